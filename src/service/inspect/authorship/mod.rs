//! Which turn wrote each line, worked out from content, so that no rebase or squash can lose the link.
//!
//! `trace` finds the commit that added a line, as `git blame` does. `matching` then looks for that line among the
//! versions of files that checkpoints hold, which `index` lists.

mod brought;
mod database;
mod edit;
mod gap;
mod git_command;
mod index;
mod line_map;
mod matching;
mod query;
mod range;
mod snapshots;
mod source;
mod surviving;
mod text;
mod trace;
mod turn_story;

pub use edit::{Step, microseconds};
pub use index::remove_stale;
pub use line_map::WhiteSpace;
pub use query::{AddedLine, Authorship, FileChange};
pub use range::{CommitRange, resolve_commit};
pub use source::{LineSource, Writer};
pub use surviving::{KnownFiles, SessionEdits};
pub use trace::{FileVersion, Place};
pub use turn_story::{Share, TurnStory, agent_of};
