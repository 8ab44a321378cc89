//! The commands that change the working tree.

pub mod apply;
pub mod bisect;
mod bisect_in_place;
pub mod checkpoint;
mod conversation_file;
pub mod fork;
pub mod hunk;
mod leftovers;
pub mod previous_turn;
pub mod reminders;
pub mod resume;
pub mod revert;
mod shared;
pub mod test_command;
pub mod undo;
mod undo_checks;
mod undo_commit;
mod undo_goal;
mod unfinished_tools;
mod whole_git;
mod work_elsewhere;

pub use crate::agents::native::Continuation;
pub use crate::engine::restore::{FileAction, RestoreReport, YourEdits};
pub use crate::git_state::{GitChange, GitItem, GitLeft};
