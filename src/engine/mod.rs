//! Changing a worktree and its sessions: transactions, checkpoints, restores and recovery.

pub mod apply;
pub mod edit;
pub mod travel;
pub mod workspace;

pub use workspace::Workspace;
