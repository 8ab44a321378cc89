//! Undoing what an agent has done to git's own state, and to precious files.

mod history;
mod keeping;
mod precious;
mod refs;
pub mod scene;
mod staged;
mod steps;
