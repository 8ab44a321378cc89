//! A temporary copy of the refs of a large push, so that one wildcard refspec names them and nothing else.
//!
//! Git compares each refspec and each lease with each ref, so to name thousands of refs takes minutes. A wildcard over
//! the sessions themselves would also send those that were left out, and checkpoints made since the check.

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::git::command::Git;
use crate::git::config_file::ConfigFile;
use crate::git::refs::{self, RefUpdate};
use crate::git::repo::Repo;
use crate::git::wait;
use crate::platform::disk::Lock;

const PREFIX: &str = "refs/checkpoint-push/";
/// What the remote's refs are to become.
const NEW: &str = "refs/checkpoint-push/new/";
/// What they must be for a forced push to go through.
const LEASES: &str = "refs/checkpoint-push/leases/";

/// The copies are removed when this is dropped.
pub(super) struct GatheredRefs<'a> {
    repo: &'a Repo,
    /// It has the configuration file that leads git to the leases.
    scratch: Option<TempDir>,
    _lock: Lock,
}

impl<'a> GatheredRefs<'a> {
    /// `updates` have the names that the refs have at the remote.
    pub fn new(repo: &'a Repo, updates: &[RefUpdate]) -> Result<Self> {
        let held = lock(repo)?;
        // A push that was killed may have left some.
        refs::delete_below(repo, PREFIX)?;
        let gathered = Self {
            repo,
            scratch: None,
            _lock: held,
        };
        gathered.copy_below(NEW, updates)?;
        Ok(gathered)
    }

    /// Without leases, the remote takes only new refs and fast-forwards.
    pub fn refspec(&self) -> String {
        format!("{NEW}*:refs/*")
    }

    /// Lets the push `git` force each ref, but only if the remote has what `leases` say, or lacks a ref that has none.
    ///
    /// Git takes a lease from where the first fetch refspec that matches would put the ref. That must not be our
    /// tracking ref, which a fetch may move at any time. So a refspec goes ahead of the system's configuration, which
    /// git reads first.
    pub fn with_leases(&mut self, git: Git, remote: &str, leases: &[RefUpdate]) -> Result<Git> {
        self.copy_below(LEASES, leases)?;
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        let path = self.scratch.insert(scratch).path().join("config");
        let file = ConfigFile::At(path.clone());
        let refspec = format!("+refs/*:{LEASES}*");
        file.add(&format!("remote.{remote}.fetch"), &refspec)?;
        if let Some(system) = system_config_file(self.repo)? {
            file.add("include.path", &system)?;
        }
        Ok(git
            .env("GIT_CONFIG_SYSTEM", path)
            .env("GIT_CONFIG_NOSYSTEM", "false")
            .args(["--force-with-lease", "--no-force-if-includes"]))
    }

    fn copy_below(&self, prefix: &str, originals: &[RefUpdate]) -> Result<()> {
        let mut copies = Vec::new();
        for original in originals {
            copies.push(RefUpdate {
                name: original.name.replacen("refs/", prefix, 1),
                new: original.new,
            });
        }
        refs::force_all(self.repo, prefix, &copies)
    }
}

impl Drop for GatheredRefs<'_> {
    fn drop(&mut self) {
        // The next push tries again.
        let _ = refs::delete_below(self.repo, PREFIX);
    }
}

/// `None` if git reads no setting from it.
fn system_config_file(repo: &Repo) -> Result<Option<String>> {
    let list = ["config", "--list", "-z", "--show-scope", "--show-origin"];
    let listing = repo.git().args(list).text()?;
    // Each setting has three fields: its scope, its origin, and its key with its value.
    let fields: Vec<&str> = listing.split('\0').collect();
    for setting in fields.chunks(3) {
        if let ["system", origin, _] = setting
            && let Some(path) = origin.strip_prefix("file:")
        {
            return Ok(Some(repo.root().join(path).to_string_lossy().into_owned()));
        }
    }
    Ok(None)
}

/// Removes the copies that a killed push has left, which would keep dropped checkpoints alive.
pub fn remove_leftovers(repo: &Repo) -> Result<()> {
    if refs::below(repo, PREFIX)?.is_empty() {
        return Ok(());
    }
    let _lock = lock(repo)?;
    refs::delete_below(repo, PREFIX)
}

fn lock(repo: &Repo) -> Result<Lock> {
    wait::for_lock(&*repo.observer, &repo.paths().push_lock(), "a large push")
}
