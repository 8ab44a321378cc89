//! The turns of a conversation, and the results of `rewind` and `compact`.

use std::collections::BTreeMap;

use super::checkpoint::Checkpoint;
use crate::service::inspect::history::{self, HistoryReport, HistoryTurn};
use crate::service::save::compact::CompactReport;
use crate::service::save::rewind::RewindReport;

/// A prompt, and all that the agent did about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Turn {
    /// Counted from 1, across compactions.
    pub number: u64,
    /// The id of the first checkpoint that has all of it.
    pub checkpoint: String,
    /// The start of what the user asked.
    pub prompt: String,
    /// The start of what the assistant said last, unless a tool call came after it.
    pub answer: Option<String>,
    /// Whether it has its answer.
    pub finished: bool,
    /// How many tool calls it made.
    pub tool_calls: u64,
    /// The tools that it called.
    pub tools_used: Vec<String>,
    /// The tokens that it spent.
    pub usage: BTreeMap<String, u64>,
    /// The context was compacted during this turn, or before the next.
    pub compacted: bool,
    /// Its messages in full. Only [`Checkpoints::turn`](crate::Checkpoints::turn) reads them.
    pub messages: Vec<Message>,
}

impl Turn {
    pub(super) fn all_in(report: HistoryReport) -> Vec<Self> {
        match report {
            HistoryReport::Turns(turns) => turns.into_iter().map(Self::of).collect(),
            HistoryReport::Turn(turn) => vec![Self::of(*turn)],
        }
    }

    fn of(entry: HistoryTurn) -> Self {
        let turn = entry.turn;
        let messages = entry.messages.unwrap_or_default();
        Self {
            number: turn.number,
            checkpoint: entry.checkpoint,
            prompt: turn.prompt,
            answer: turn.answer,
            finished: turn.finished,
            tool_calls: turn.tool_calls,
            tools_used: turn.tools_used,
            usage: turn.usage.0,
            compacted: turn.compacted,
            messages: messages.into_iter().map(Message::of).collect(),
        }
    }
}

/// One message of a turn, whichever agent's format it was stored in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// What sort of message it is.
    pub role: Role,
    /// The name of the tool that is called.
    pub tool: Option<String>,
    /// The file, command or query that the call works on.
    pub target: Option<String>,
    /// What it says.
    pub text: String,
}

/// What sort of message one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A prompt.
    User,
    /// What the assistant said.
    Assistant,
    /// The assistant's call of a tool.
    ToolCall,
    /// What a tool returned.
    ToolResult,
    /// It marks the place where the context was compacted.
    Compaction,
}

impl Message {
    fn of(message: history::Message) -> Self {
        let role = match message.role {
            history::Role::User => Role::User,
            history::Role::Assistant => Role::Assistant,
            history::Role::ToolCall => Role::ToolCall,
            history::Role::ToolResult => Role::ToolResult,
            history::Role::Compaction => Role::Compaction,
        };
        Self {
            role,
            tool: message.tool,
            target: message.target,
            text: message.text,
        }
    }
}

/// What a rewind did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewound {
    /// The checkpoint that records it; none if no turn was dropped.
    pub checkpoint: Option<Checkpoint>,
    /// How many turns were dropped.
    pub dropped_turns: u64,
    /// The id of the checkpoint that still has them.
    pub previous: String,
}

impl Rewound {
    pub(super) fn of(report: RewindReport) -> Self {
        Self {
            checkpoint: report.checkpoint.as_ref().map(Checkpoint::of),
            dropped_turns: report.dropped_turns,
            previous: report.previous,
        }
    }
}

/// What a compaction did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compacted {
    /// The checkpoint that has the shorter conversation.
    pub checkpoint: Checkpoint,
    /// How many turns the summary replaced.
    pub folded_turns: u64,
    /// How many messages those turns had.
    pub folded_messages: u64,
    /// How many messages of an unfinished turn follow the summary.
    pub kept_messages: u64,
}

impl Compacted {
    pub(super) fn of(report: CompactReport) -> Self {
        Self {
            checkpoint: Checkpoint::of(&report.checkpoint),
            folded_turns: report.folded.folded_turns,
            folded_messages: report.folded.folded_messages,
            kept_messages: report.folded.kept_messages,
        }
    }
}
