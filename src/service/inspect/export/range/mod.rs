//! The export of commits: who wrote each line that they add, and what was asked for.

pub(super) mod agent_trace;
mod attribution;
pub(super) mod commits;
pub(super) mod description;
mod excerpts;
mod file_diff;
pub(super) mod git_ai;
pub(super) mod html;
pub(super) mod markdown;
pub(super) mod notes_ref;
