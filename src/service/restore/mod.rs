//! The commands that change the working tree.

pub mod bisect;
pub mod checkpoint;
pub mod resume;
pub mod revert;
pub mod undo;
