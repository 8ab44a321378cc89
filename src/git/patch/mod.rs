//! Patches between two trees. Git writes them, so that `git apply` takes them.

mod custom;
mod options;
mod output;
mod selection;
mod size;
mod style;
mod trees;

pub use custom::CustomDiff;
pub use options::{DiffFormat, DiffOption};
pub use selection::{Patch, PatchText, Selection, describe_left_out};
pub use style::PatchStyle;
