//! `resume`: taking a session up in this worktree.

mod adopt;
mod branch;
mod choice;
mod command;
mod nested;
mod set_aside;
mod worktree;

pub use adopt::KeptSession;
pub use command::{ResumeReport, ResumeRequest, resume};
