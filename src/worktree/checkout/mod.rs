//! From a tree to the disk: plan, prepare, then apply under a journal.
//!
//! 1. `make_plan` changes nothing. It compares the two trees (`compare`), refuses unsafe names (`safety`), looks on
//!    disk for what is in the way (`obstacles`), finds the ignored paths to hold (`hold`), and checks that whatever it
//!    replaces is saved (`verify`).
//! 2. `prepare` writes the new files into the state directory, and returns the `Work` that is left: mostly renames.
//! 3. The caller writes that to the `journal`, and calls `apply`. After a crash, the next command calls it again,
//!    unless git has moved on meanwhile (`interrupted`).
//!
//! A file whose bytes no checkpoint holds is never overwritten. It is *rescued*: moved into the git directory.

mod apply;
mod blob;
mod compare;
mod context;
mod filter_files;
mod hold;
pub mod interrupted;
pub mod journal;
mod link;
mod matching;
mod obstacles;
pub mod originals;
pub mod plan;
mod planner;
mod prepare;
pub mod rescue;
mod safety;
mod verify;
mod work;

pub use apply::{Attempt, apply, clear_leftovers};
pub use planner::make_plan;
pub use prepare::prepare;
pub use work::Work;
