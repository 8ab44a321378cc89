//! Reading refs, and moving them durably by compare-and-swap.
//!
//! gix does not flush a ref, and in a reftable repository it writes files that git ignores. So loose refs are
//! written here, and a reftable is left to `git`.

mod claim;
mod logged;
mod obstacle;
mod read;
mod stamp;
mod update;

pub use claim::Claim;
pub use logged::{RefMove, move_with_message};
pub use read::{RefValue, below, broken, loose_below, names_below, read, value};
pub use stamp::Stamp;
pub use update::{RefUpdate, delete, delete_below, delete_if_at, drop_reflog, force_all};
