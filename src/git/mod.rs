//! The repository: opening it, durable object and ref writes, and the only place that runs `git`.

mod command;
pub mod config;
pub mod filter;
mod flush;
pub mod head;
mod loose;
pub mod maintenance;
pub mod merge;
mod objects;
mod open;
pub mod patch;
pub mod pathspec;
mod permissions;
pub mod refs;
pub mod transport;
pub mod tree;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::model::{Observer, RepoPath, Uid, refuse};
use crate::platform;

pub use command::REPOSITORY_VARIABLES;
pub use objects::{LARGE_BLOB, Sink};

pub struct Repo {
    pub gix: gix::Repository,
    /// This worktree's git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    workdir: Option<PathBuf>,
    /// The directory that the user is in, from the root of the working tree.
    pub prefix: RepoPath,
    pub observer: Arc<dyn Observer>,
    reftable: bool,
    staged: RefCell<objects::Staged>,
    /// Another view of the objects, and the bytes read since it was opened.
    passing_view: RefCell<(Option<gix::odb::Handle>, usize)>,
    /// The trees that the last lookup of a path went through, outermost first.
    walked: RefCell<Vec<(gix::ObjectId, tree::Entries)>>,
    worktree_id: OnceCell<Uid>,
}

impl Repo {
    pub fn has_workdir(&self) -> bool {
        self.workdir.is_some()
    }

    pub fn workdir(&self) -> Result<&Path> {
        self.workdir.as_deref().ok_or_else(|| {
            refuse("this command needs a working tree, and the repository is bare")
                .hint("get one with 'git checkpoint clone <this repository>'")
                .into()
        })
    }

    /// Where `path` is on disk.
    pub fn on_disk(&self, path: &RepoPath) -> Result<PathBuf> {
        Ok(self.workdir()?.join(platform::to_path(path.as_bytes())))
    }

    pub fn state_dir(&self) -> PathBuf {
        self.git_dir.join("checkpoint")
    }

    pub fn hash(&self) -> gix::hash::Kind {
        self.gix.object_hash()
    }

    /// An opaque id of this worktree. It is derived, not drawn, so that it outlives the state directory.
    pub fn worktree_id(&self) -> Uid {
        *self.worktree_id.get_or_init(|| {
            let inode = platform::lstat(&self.git_dir).map(|stat| stat.inode).ok();
            let seed = match self
                .git_dir
                .metadata()
                .and_then(|metadata| metadata.created())
            {
                Ok(born) => format!("{inode:?} {born:?}"),
                Err(_) => format!("{inode:?} {:?}", self.git_dir),
            };
            Uid(xxhash_rust::xxh3::xxh3_128(seed.as_bytes()))
        })
    }
}

/// Seconds since 1970, for a date in any form that git takes.
pub fn parse_date(text: &str) -> Option<i64> {
    gix::date::parse(text, Some(gix::date::ZonedDateTime::now()))
        .ok()
        .map(|time| time.seconds)
}
