//! What restore, undo, redo, revert and resume share: plan, prepare, save the present state, then apply.

mod apply;
mod options;
mod plan;
mod report;
mod run;
mod target;

pub(super) use apply::{PostApply, carry_out};
pub use apply::{Record, apply, prepare};
pub use options::{BranchToDelete, HookFiles, Placement, RestoreOptions, Switch};
pub use plan::plan;
pub use report::{FileAction, FileChange, RestoreReport};
pub use run::Restorer;
pub use target::Target;
