//! An open repository: where it is, and how it is configured.

use std::cell::{Cell, OnceCell};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use gix::ObjectId;
use tempfile::TempDir;

use super::command::Git;
use super::config::Config;
use super::config_file::ConfigFile;
use super::config_sources::{self, Conditions};
use super::environment::Environment;
use super::open::{self, Found, RefStorage, Search};
use super::programs::{self, DisabledFilters};
use super::read_cache::ReadCache;
use super::state_paths::StatePaths;
use super::submodules::{Nesting, Submodules};
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind, Observer, RepoPath, Uid};
use crate::platform;
use crate::platform::sharing::SharedPermissions;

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
    pub(super) environment: Environment,
    /// The size of the object files that have been written through this.
    pub(super) bytes_written: Cell<u64>,
    /// How many times one of our own refs has been moved through this, by git.
    pub(super) own_ref_updates: Cell<u64>,
    /// The object directory through which gix sees the alternates of the environment.
    alternates_view: Option<TempDir>,
    workdir: Option<PathBuf>,
    worktree_id: OnceCell<Uid>,
    /// `None` unless it was opened from the repository that it is in.
    nesting: Option<Nesting>,
    submodules: OnceCell<Arc<Submodules>>,
    disabled_filters: DisabledFilters,
}

impl Repo {
    /// The repository that git would use in `directory`, following `GIT_DIR` and the like.
    pub fn discover(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        let found = open::find(directory, Search::Environment)?;
        Self::new(found, directory, observer)
    }

    /// The repository that holds `directory`, whatever the environment names.
    pub fn open(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        Self::new(open::find(directory, Search::Upwards)?, directory, observer)
    }

    /// The repository that we have just made at `directory`. The environment is not about it.
    pub fn open_new(directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        let found = Found {
            gix: open::find(directory, Search::Upwards)?.gix,
            environment: Environment::default(),
        };
        Self::new(found, directory, observer)
    }

    /// The repository whose working tree is `path` in this one.
    pub fn open_nested(&self, path: &RepoPath) -> Result<Self> {
        let root = self.on_disk(path)?;
        let found = open::find(&root, Search::Root)?;
        let mut nested = Self::new(found, &root, self.observer.clone())?;
        let submodules = self.submodules.get_or_init(|| {
            let outer = self.nesting.clone();
            Arc::new(Submodules::new(
                self.root(),
                &self.git_dir,
                self.hash(),
                outer,
            ))
        });
        nested.set_nesting(Some(Nesting::new(submodules.clone(), path.clone())))?;
        Ok(nested)
    }

    fn set_nesting(&mut self, nesting: Option<Nesting>) -> Result<()> {
        self.nesting = nesting;
        // Telling whether it is a submodule may read the outer index, so that comes second.
        if programs::has_drivers(&self.config()) && !self.may_run_programs() {
            self.disabled_filters = programs::remove_drivers(&mut self.gix)?;
        }
        Ok(())
    }

    /// Whether the programs that the configuration names may be run. Git runs none in a nested repository that is
    /// no submodule, which may be an archive that somebody has unpacked.
    pub fn may_run_programs(&self) -> bool {
        self.nesting.as_ref().is_none_or(Nesting::is_submodule)
    }

    /// Whether the filter `driver` is configured, and is not run because of `may_run_programs`.
    pub fn has_disabled_filter(&self, driver: &str) -> bool {
        self.disabled_filters.contains(driver)
    }

    /// `path` as the repository that the command was run in has it.
    pub fn path_from_outermost(&self, path: &RepoPath) -> RepoPath {
        match &self.nesting {
            Some(nesting) => nesting.path_from_outermost().join(path.as_bytes()),
            None => path.clone(),
        }
    }

    /// The same repository, with its configuration as it is now.
    pub fn reopen(&self) -> Result<Self> {
        let mut gix = self.gix.clone();
        gix.reload()?;
        if let Some(root) = &self.workdir {
            gix.set_workdir(root.clone())?;
        }
        let environment = self.environment.clone();
        let found = Found { gix, environment };
        let mut repo = Self::new(found, self.root(), self.observer.clone())?;
        repo.prefix = self.prefix.clone();
        repo.set_nesting(self.nesting.clone())?;
        Ok(repo)
    }

    fn new(found: Found, directory: &Path, observer: Arc<dyn Observer>) -> Result<Self> {
        let Found { gix, environment } = found;
        let mut ref_storage = open::check_format(&gix)?;
        if environment.moves_refs() {
            ref_storage = RefStorage::Reftable;
        }

        let real_path = |path: &Path| platform::real_path(&gix.current_dir().join(path));
        let workdir = gix.workdir().map(real_path).transpose()?;
        let directory = real_path(directory)?;
        let mut prefix = RepoPath::default();
        if let Some(root) = &workdir
            && let Ok(inside) = directory.strip_prefix(root)
        {
            prefix = RepoPath::new(platform::to_bytes(inside));
        }
        let objects_dir = match environment.objects_dir() {
            Some(named) => named.to_owned(),
            None => gix.current_dir().join(gix.objects.store_ref().path()),
        };
        let mut repo = Self {
            git_dir: real_path(gix.git_dir())?,
            common_dir: real_path(gix.common_dir())?,
            objects_dir,
            gix,
            prefix,
            observer,
            ref_storage,
            read_cache: ReadCache::default(),
            bytes_written: Cell::new(0),
            own_ref_updates: Cell::new(0),
            environment,
            alternates_view: None,
            workdir,
            worktree_id: OnceCell::new(),
            nesting: None,
            submodules: OnceCell::new(),
            disabled_filters: DisabledFilters::default(),
        };
        repo.agree_with_git()?;
        repo.paths()
            .share(repo.gix.refs.shared_repository_permissions);
        Ok(repo)
    }

    /// Corrects what gix has made of the configuration and the environment.
    fn agree_with_git(&mut self) -> Result<()> {
        self.environment.check_common_dir(&self.common_dir)?;
        let conditions = Conditions {
            git_dir: &self.git_dir,
            common_dir: &self.common_dir,
            gix_reads_head: self.ref_storage == RefStorage::Files
                && self.gix.refs.namespace.is_none(),
        };
        if config_sources::needs_git(self.gix.config_snapshot().plumbing(), &conditions) {
            let listing = self.list_config()?;
            config_sources::replace(&mut self.gix, &listing)?;
        }
        if let Some(root) = &self.workdir {
            config_sources::anchor_rule_files(&mut self.gix, root)?;
        }
        self.alternates_view = self
            .environment
            .attach_objects(&mut self.gix, &self.objects_dir)?;
        // Git applies GIT_NAMESPACE only when it serves a fetch or a push.
        self.gix.refs.namespace = None;
        // A replacement would make a checkpoint read as something other than what was saved.
        self.gix.objects.ignore_replacements = true;
        Ok(())
    }

    fn list_config(&self) -> Result<Vec<u8>> {
        // Git completes a relative path with $PWD, which `includeIf` may depend on.
        let git_dir = match self.git_dir.strip_prefix(self.root()) {
            Ok(relative) if relative == Path::new(".git") => relative,
            _ => &self.git_dir,
        };
        let git = self.git().arg("--git-dir").arg(git_dir);
        git.args(["config", "--list", "-z"]).run()
    }

    /// The object directory that leads, with its alternates, to every object.
    pub(super) fn readable_objects_dir(&self) -> &Path {
        match &self.alternates_view {
            Some(view) => view.path(),
            None => &self.objects_dir,
        }
    }

    /// How many bytes of new objects this process has stored since the last call.
    pub fn take_bytes_written(&self) -> u64 {
        self.bytes_written.take()
    }

    /// How many updates of a reftable since the last call were of our own refs.
    pub fn take_own_ref_updates(&self) -> u64 {
        self.own_ref_updates.take()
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

    /// Whether `core.sharedRepository` is set.
    pub fn is_shared(&self) -> bool {
        self.gix.refs.shared_repository_permissions != SharedPermissions::Umask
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

    /// The tree whose attribute files replace those on disk, if `GIT_ATTR_SOURCE` or `attr.tree` names one.
    pub fn attribute_tree(&self) -> Option<ObjectId> {
        let name = env::var("GIT_ATTR_SOURCE")
            .ok()
            .or_else(|| self.config().text("attr.tree"))?;
        // A git that knows neither refuses the option.
        let resolve = self
            .plumbing()
            .arg(format!("--attr-source={name}"))
            .args(["rev-parse", "--quiet", "--verify", "--end-of-options"])
            .arg(format!("{name}^{{tree}}"));
        parse_object_id(resolve.text().ok()?)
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
        let mut git = self
            .environment
            .pass_to(Git::anywhere())
            .arg("--git-dir")
            .arg(&self.git_dir)
            .current_dir(self.root());
        if !self.may_run_programs() {
            git = programs::forbid(git, &self.disabled_filters);
        }
        match &self.workdir {
            Some(root) => git.arg("--work-tree").arg(root),
            None => git,
        }
    }

    /// Git for our own bookkeeping: it runs no hook, takes objects as they are, and flushes what it writes.
    pub(super) fn plumbing(&self) -> Git {
        // git-lfs makes this directory if it can. Below a file it cannot, on any system.
        let mut no_hooks = OsString::from("core.hooksPath=");
        no_hooks.push(self.git_dir.join("HEAD"));
        let mut git = self.git().setting(no_hooks);
        // Unlike `-c`, this option allows a `=` in the hook's name.
        for hook in self.config().hooks() {
            git = git.env("GIT_CHECKPOINT_FALSE", "false").arg(format!(
                "--config-env=hook.{hook}.enabled=GIT_CHECKPOINT_FALSE"
            ));
        }
        git.setting("core.fsmonitor=false")
            .setting("core.fsync=committed,reference")
            .arg("--no-replace-objects")
    }
}
