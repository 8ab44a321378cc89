//! Comparing two states of the files, inside their nested repositories too.
//!
//! A tree has only the HEAD of a nested repository. The note's link leads to the checkpoint, in that repository, that
//! has its files.

mod changes;
mod nested;
mod own;
mod side;
mod split;

pub use changes::{Comparison, Measured, measure};
pub use nested::{NestedReader, Place, nested_changes};
pub use own::{OwnChanges, may_involve_git, recorded_git_part};
pub use side::{Scanned, Side, Sides};
pub use split::{End, Split, position_of};
