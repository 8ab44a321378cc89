//! `resume`: taking a session up in this worktree.

mod adopt;
mod command;
mod nested;
mod set_aside;

pub use adopt::KeptSession;
pub use command::{ResumeReport, ResumeRequest, resume};
