//! What restore, undo, redo, revert and resume share: plan, prepare, save the present state, then apply.

mod apply;
mod effects;
mod finish;
mod git_plan;
mod git_position;
mod obsolete;
mod options;
mod plan;
mod precious_files;
mod report;
mod reversal;
mod revert;
mod run;
mod target;
pub mod unsaved;

pub use apply::{Record, apply, prepare};
pub use finish::PostApply;
pub(super) use finish::{carry_out, delete_branch};
pub use git_plan::{GitPlanner, GitRestore, PushedCommits, Span};
pub(super) use obsolete::{Verdict, give_up, moved_aside, verdict};
pub use options::{BranchToDelete, HookFiles, Placement, RestoreOptions, Switch};
pub use plan::{RestorePlan, plan};
pub use report::{FileAction, FileChange, RestoreReport, YourEdits};
pub use revert::Reverser;
pub use run::Restorer;
pub use target::Target;
