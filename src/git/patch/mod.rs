//! Patches between two trees. Git writes them, so that `git apply` takes them.

mod selection;
mod size;
mod style;
mod trees;

pub use selection::{Patch, PatchText, Selection, describe_left_out};
pub use style::PatchStyle;
