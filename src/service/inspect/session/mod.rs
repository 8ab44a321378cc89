//! What is worked out about one session as a whole.

pub mod changes;
pub mod facts;
pub mod title;
pub mod worktrees;
