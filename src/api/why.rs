//! The result of `why`.

use crate::service::inspect::why;

/// A turn that wrote some of the lines that [`Checkpoints::why`](crate::Checkpoints::why) was asked about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnBehind {
    /// The id of the checkpoint at the end of the turn.
    pub checkpoint: String,
    /// The start of what the user asked, or else the checkpoint's summary.
    pub prompt: String,
    /// The start of what the agent said last.
    pub answer: Option<String>,
    /// The agent, if it is known.
    pub agent: Option<String>,
    /// How many of the lines it wrote.
    pub lines: usize,
    /// False if a line was found by the run of lines around it, or has been reformatted.
    pub exact: bool,
}

impl TurnBehind {
    pub(super) fn of(turn: why::TurnBehind) -> Self {
        Self {
            checkpoint: turn.checkpoint,
            prompt: turn.prompt,
            answer: turn.answer,
            agent: turn.agent,
            lines: turn.lines,
            exact: turn.exact,
        }
    }
}
