//! Git's own state beside each checkpoint: HEAD, the index, branches, tags, the stash, and precious ignored files.
//!
//! 1. `snapshot` reads it, and reads again only the parts whose files have changed.
//! 2. `log` keeps each state that a session has seen, and its objects, under a ref that is never pushed.
//! 3. `plan` works out what it takes to reverse some steps, and leaves alone what has changed since.
//! 4. `work` moves the refs and sets the index, under a restore's journal.

mod cache;
mod changes;
mod index_work;
pub mod log;
mod plan;
pub mod precious;
mod pushed;
mod report;
mod section;
mod snapshot;
mod state;
mod step;
mod values;
mod work;

pub use cache::Cache;
pub use index_work::index_work;
pub use plan::{Plan, Planner, Precious};
pub use pushed::check_not_pushed;
pub use report::{GitChange, GitItem, GitLeft};
pub use snapshot::{Snapshot, Surroundings};
pub use step::Step;
pub use work::Work;
