//! From the disk to a tree: find the directories that changed, list those again, and rebuild the trees above them.
//!
//! # The stat cache
//!
//! The cache has a record for each directory: its tree, and for each name in it a blob or the reason why it is left
//! out. The directory and each file also have a *signature*, a hash of their times, size, inode and mode. A scan
//! compares the signatures with the disk (`sweep`), or asks a running watcher, and lists again only the directories that
//! differ. A file that changed in the same tick of the filesystem's clock as the scan began is *racy*: it could change
//! again and keep its signature. It gets the signature `UNKNOWN`, so the next scan reads it again. Records also depend
//! on things that have no signature there, so the cache's header keeps digests of them. When the ignore settings, the
//! limits or the held paths change, every decision to leave a path in or out is *invalidated*; when the attribute
//! settings change, every converted file is. A changed `.gitignore` or `.gitattributes` does the same for its directory
//! and all below it, and a changed index for the records that depend on what git tracks. The cache is only a shortcut:
//! deleting it costs one slow scan.
//!
//! Only refs keep the cache's objects alive. If its tree is not that of a session's newest checkpoint, git may have
//! deleted some, so the scan makes sure of those in which it differs, and starts afresh if one has gone.
//!
//! # Held paths
//!
//! An ignore rule can go away, by a switch of branch or a restore, and so expose a file such as `.env` that was never
//! meant to be saved. `forget` removes a file from history, but leaves it on disk. The next checkpoint would capture
//! either. Such paths are therefore *held*: a scan omits them, with a reason that the user can read. `seen_ignored`
//! has every path that a scan has found ignored or held. The worktree's state lists those that a restore or `forget`
//! holds, which no scan need have seen. A hold ends when git tracks the path, or `create --include` names it.
//!
//! # The steps of a scan
//!
//! `scanner` runs them in this order: `dirty` (which uses `sweep`), `lister` (which asks `admission` about each name),
//! `budget`, `content`, `trees` and `snapshot`.

mod admission;
mod budget;
pub(super) mod cache;
mod cache_file;
mod content;
mod context;
mod dirty;
mod evidence;
mod freshen;
#[cfg(feature = "fuzzing")]
pub(super) mod fuzzing;
mod header;
mod held;
mod index_blobs;
pub(super) mod item;
pub(super) mod layout;
mod limits;
mod lister;
mod listing;
mod mode_counts;
mod record;
mod release;
mod request;
mod scanner;
mod seen_ignored;
mod seen_ignored_ref;
mod snapshot;
mod sweep;
mod trees;
pub(super) mod watcher_query;

pub use held::private_among;
pub use request::{Detection, ScanRequest};
pub use scanner::Scanner;
