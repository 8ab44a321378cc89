//! What restore, undo, redo, revert, apply and resume share: plan, prepare, save the present state, then apply.

mod apply;
mod committing;
mod effects;
mod finish;
mod forward;
mod forward_index;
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
pub use committing::{index_restore, record_commit, save_before_commit};
pub use finish::PostApply;
pub(super) use finish::{carry_out, delete_branch};
pub use forward::LaterWork;
pub use forward_index::{IndexMerge, StatusTrees, merge_into_index};
pub use git_plan::{GitPlanner, GitRestore, PushedCommits, Span};
pub(super) use obsolete::{Verdict, give_up, moved_aside, verdict};
pub use options::{BranchToDelete, HookFiles, Placement, RestoreOptions, Switch};
pub use plan::{RestorePlan, plan};
pub use report::{FileAction, FileChange, RestoreReport, YourEdits};
pub use revert::StepMerger;
pub use run::Restorer;
pub use target::Target;
