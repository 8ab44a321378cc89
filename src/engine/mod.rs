//! Changing a worktree and its sessions: transactions, checkpoints, restores and recovery.
//!
//! A command holds a worktree in one of two ways. A `Transaction` takes its lock and can write. A `Preview` takes no
//! lock and has no way to write. Code that serves both, such as a restore and its dry run, is generic over `Access`.
//!
//! Locks are taken in one order, so that no two commands wait for each other. First comes the worktree's lock. Then
//! come the locks of sessions, in the order of their names in lower case if one command needs two at once. Then come
//! those of each nested repository, from the outside in and in the same order. Git's lock of a ref comes last, and is
//! held only while that ref moves.

mod access;
mod builder;
mod capture;
pub mod changes;
mod deferred_files;
mod draft;
mod git_record;
pub mod import;
mod label;
pub mod lfs;
pub mod masking;
mod measure;
pub mod nested;
pub mod nested_worktree;
mod preview;
mod recovery;
pub mod restore;
pub mod reverse;
pub mod select;
pub mod since;
mod spot_check;
mod summary;
mod transaction;
pub mod work;
mod working_state;
mod workspace;
mod worktree;

pub use access::Access;
pub use builder::{CheckpointBuilder, Finished, JoinTurn, When};
pub use capture::{capture, capture_quickly};
pub use deferred_files::DeferredFiles;
pub use draft::Draft;
pub use preview::Preview;
pub use recovery::{begin, finish_interrupted_restore};
pub use summary::SUMMARY_LENGTH;
pub use transaction::Transaction;
pub use working_state::{WorkingState, details_digest};
pub use workspace::Workspace;
