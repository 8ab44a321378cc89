//! What restore, undo, redo, revert and resume share: plan, prepare, save the present state, then apply.

mod apply;
mod effects;
mod finish;
mod git_state;
mod obsolete;
mod options;
mod plan;
mod report;
mod reversal;
mod revert;
mod run;
mod target;
pub mod unsaved;

pub use apply::{Record, apply, prepare};
pub use finish::PostApply;
pub(super) use finish::{carry_out, delete_branch};
pub(super) use obsolete::{Verdict, give_up, moved_aside, verdict};
pub use options::{BranchToDelete, HookFiles, Placement, RestoreOptions, Switch};
pub use plan::{RestorePlan, plan};
pub use report::{FileAction, FileChange, RestoreReport};
pub use revert::Reverser;
pub use run::Restorer;
pub use target::Target;
