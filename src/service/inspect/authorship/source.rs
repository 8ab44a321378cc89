//! The answer for one line.

use gix::ObjectId;

use super::edit::Step;

#[derive(Clone, Debug, PartialEq)]
pub struct LineSource {
    /// The commit that added the line. `None` if it is not committed.
    pub commit: Option<ObjectId>,
    pub writer: Writer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Writer {
    /// It is exact if the whole file is as a checkpoint has it, and the line has not been reformatted.
    Step { step: Step, is_exact: bool },
    /// No checkpoint shows an agent writing it.
    Person,
    /// An agent may have written it, and that cannot be told.
    Unknown,
}

impl Writer {
    pub(super) fn inexact(mut self) -> Self {
        if let Self::Step { is_exact, .. } = &mut self {
            *is_exact = false;
        }
        self
    }
}
