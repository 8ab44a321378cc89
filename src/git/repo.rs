//! An open repository: where it is, and how it is configured.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::command::Git;
use super::config::Config;
use super::config_file::ConfigFile;
use super::open::{self, RefStorage};
use super::read_cache::ReadCache;
use super::state_paths::StatePaths;
use crate::model::{Error, ErrorKind, Observer, RepoPath, Uid};
use crate::platform;

/// It reads objects, and writes none: new objects go through an `ObjectBuffer`.
pub struct Repo {
    pub gix: gix::Repository,
    /// This worktree's git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    /// The directory that the user is in, from the root of the working tree.
    pub prefix: RepoPath,
    pub observer: Arc<dyn Observer>,
    pub(super) objects_dir: PathBuf,
    pub(super) ref_storage: RefStorage,
    pub(super) read_cache: ReadCache,
    workdir: Option<PathBuf>,
    worktree_id: OnceCell<Uid>,
}

impl Repo {
    /// The repository that git would use in `directory`, following `GIT_DIR` and the like.
    pub fn discover(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        Self::new(open::with_environment(directory)?, directory, observer)
    }

    /// The repository that holds `directory`, whatever the environment names.
    pub fn open(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        Self::new(open::containing(directory)?, directory, observer)
    }

    /// The repository whose working tree is `path` in this one.
    pub fn open_nested(&self, path: &RepoPath) -> Result<Self> {
        let root = self.on_disk(path)?;
        Self::new(open::rooted_at(&root)?, &root, self.observer.clone())
    }

    /// The same repository, with its configuration as it is now.
    pub fn reopen(&self) -> Result<Self> {
        let mut gix = self.gix.clone();
        gix.reload()?;
        if let Some(root) = &self.workdir {
            gix.set_workdir(root.clone())?;
        }
        let mut repo = Self::new(gix, self.root(), self.observer.clone())?;
        repo.prefix = self.prefix.clone();
        Ok(repo)
    }

    fn new(
        mut gix: gix::Repository,
        directory: &Path,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let ref_storage = open::check_format(&gix)?;
        // A replacement would make a checkpoint read as something other than what was saved.
        gix.objects.ignore_replacements = true;

        let real_path = |path: &Path| platform::real_path(&gix.current_dir().join(path));
        let workdir = gix.workdir().map(real_path).transpose()?;
        let directory = real_path(directory)?;
        let mut prefix = RepoPath::default();
        if let Some(root) = &workdir
            && let Ok(inside) = directory.strip_prefix(root)
        {
            prefix = RepoPath::new(platform::to_bytes(inside));
        }
        Ok(Self {
            git_dir: real_path(gix.git_dir())?,
            common_dir: real_path(gix.common_dir())?,
            objects_dir: gix.current_dir().join(gix.objects.store_ref().path()),
            gix,
            prefix,
            observer,
            ref_storage,
            read_cache: ReadCache::default(),
            workdir,
            worktree_id: OnceCell::new(),
        })
    }

    pub fn has_workdir(&self) -> bool {
        self.workdir.is_some()
    }

    /// The root of the working tree. It is an error if the repository is bare.
    pub fn workdir(&self) -> Result<&Path> {
        let Some(root) = &self.workdir else {
            let message = "this command needs a working tree, and the repository is bare";
            bail!(
                Error::new(ErrorKind::NoRepository, message)
                    .hint("get one with 'git checkpoint clone <this repository>'")
            );
        };
        Ok(root)
    }

    /// The root of the working tree, or the git directory of a bare repository.
    pub fn root(&self) -> &Path {
        self.workdir.as_ref().unwrap_or(&self.git_dir)
    }

    /// Where `path` is on disk.
    pub fn on_disk(&self, path: &RepoPath) -> Result<PathBuf> {
        Ok(self.workdir()?.join(platform::to_path(path.as_bytes())))
    }

    pub fn paths(&self) -> StatePaths<'_> {
        StatePaths {
            git_dir: &self.git_dir,
            common_dir: &self.common_dir,
        }
    }

    pub fn config(&self) -> Config<'_> {
        Config(self.gix.config_snapshot())
    }

    /// The repository's own configuration file, for changing it.
    pub fn config_file(&self) -> ConfigFile {
        ConfigFile::At(self.common_dir.join("config"))
    }

    pub fn hash(&self) -> gix::hash::Kind {
        self.gix.object_hash()
    }

    pub fn empty_tree(&self) -> ObjectId {
        ObjectId::empty_tree(self.hash())
    }

    pub fn remotes(&self) -> Vec<String> {
        let names = self.gix.remote_names();
        names.iter().map(ToString::to_string).collect()
    }

    pub fn is_shallow(&self) -> bool {
        self.gix.is_shallow().unwrap_or(false)
    }

    /// Whether this is a partial clone, which gets missing objects from a remote when they are needed.
    pub fn is_partial(&self) -> bool {
        let config = self.config();
        if config.text("extensions.partialClone").is_some() {
            return true;
        }
        self.remotes().iter().any(|remote| {
            let key = format!("remote.{remote}.promisor");
            config.flag(&key, false).unwrap_or(false)
        })
    }

    /// An opaque id of this worktree. It is derived and not random, so that it outlives the state directory.
    pub fn worktree_id(&self) -> Uid {
        *self.worktree_id.get_or_init(|| {
            let inode = platform::lstat(&self.git_dir).map(|stat| stat.inode).ok();
            let seed = match self.git_dir.metadata().and_then(|found| found.created()) {
                Ok(created) => format!("{inode:?} {created:?}"),
                Err(_) => format!("{inode:?} {:?}", self.git_dir),
            };
            Uid(xxhash_rust::xxh3::xxh3_128(seed.as_bytes()))
        })
    }

    /// The pager that git would use, unless that is none.
    pub fn pager(&self) -> Option<String> {
        let pager = self.git().args(["var", "GIT_PAGER"]).text().ok()?;
        if pager.is_empty() || pager == "cat" {
            return None;
        }
        Some(pager)
    }

    /// The user's git, as they have configured it, at the root of this repository.
    pub(super) fn git(&self) -> Git {
        let git = Git::anywhere()
            .arg("--git-dir")
            .arg(&self.git_dir)
            .current_dir(self.root());
        match &self.workdir {
            Some(root) => git.arg("--work-tree").arg(root),
            None => git,
        }
    }

    /// Git for our own bookkeeping: it runs no hook, takes objects as they are, and flushes what it writes.
    pub(super) fn plumbing(&self) -> Git {
        self.git()
            .setting("core.hooksPath=/dev/null")
            .setting("core.fsmonitor=false")
            .setting("core.fsync=committed,reference")
            .arg("--no-replace-objects")
    }
}
