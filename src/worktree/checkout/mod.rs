//! From a tree to the disk: plan, prepare, then apply under a journal.

pub mod journal;
pub mod obstacles;
pub mod plan;
pub mod prepare;
pub mod rescue;
