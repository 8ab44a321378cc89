//! Applying a plan. The work is written down first, and doing it twice is the same as doing it once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::prepare::digest_of;
use crate::git::Repo;
use crate::model::error::io_kind;
use crate::model::note::Omission;
use crate::model::{RepoPath, Uid, text};
use crate::platform;
use crate::platform::{FileKind, disk};

/// Moves `source` to `path`; or sets the mode of `path`; or, with neither, removes it.
#[derive(Default, Serialize, Deserialize)]
pub struct Operation {
    pub path: RepoPath,
    /// A digest of the saved content that may be replaced. Anything else there is someone's newer work.
    pub replaces: Option<Uid>,
    pub source: Option<RepoPath>,
    pub permissions: Option<u16>,
}

/// Paths in the git directory are kept relative to it, so that the repository may move before the work is finished.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub rescue_to: RepoPath,
    pub rescues: Vec<RepoPath>,
    pub vacated: Vec<RepoPath>,
    pub operations: Vec<Operation>,
    pub directory_modes: Vec<(RepoPath, u16)>,
}

/// The work, and what the caller must record once it is done.
#[derive(Serialize, Deserialize)]
pub struct Journal<T> {
    pub work: Work,
    pub sequel: T,
}

fn journal_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("journal.json")
}

pub fn is_open(repo: &Repo) -> bool {
    journal_path(repo).exists()
}

/// Ends the work, and clears what it staged.
pub fn close(repo: &Repo) -> Result<()> {
    if is_open(repo) {
        disk::remove(&journal_path(repo))?;
        disk::flush(&repo.state_dir())?;
    }
    disk::remove_ours(&Work::staging_directory(repo))
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    pub fn write(&self, repo: &Repo) -> Result<()> {
        let path = journal_path(repo);
        disk::replace_via(
            &path.with_extension("new"),
            &path,
            disk::PRIVATE,
            &serde_json::to_vec(self)?,
            disk::Durability::Flushed,
        )
    }

    pub fn read(repo: &Repo) -> Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(journal_path(repo))?)?)
    }
}

impl Work {
    pub fn staging_directory(repo: &Repo) -> PathBuf {
        repo.state_dir().join("staged")
    }

    pub fn encode_source(repo: &Repo, path: &Path) -> RepoPath {
        RepoPath::new(platform::to_bytes(
            path.strip_prefix(&repo.common_dir).unwrap_or(path),
        ))
    }

    fn source(repo: &Repo, path: &RepoPath) -> PathBuf {
        repo.common_dir.join(platform::to_path(path.as_bytes()))
    }

    pub fn paths(&self) -> Vec<RepoPath> {
        let directories = self.directory_modes.iter().map(|(path, _)| path);
        self.operations
            .iter()
            .map(|operation| &operation.path)
            .chain(&self.rescues)
            .chain(directories)
            .cloned()
            .collect()
    }

    /// Does whatever is still to do, and returns the paths that it had to leave as they are.
    ///
    /// Unless this is the `last_try`, an error of the filesystem is returned, so that the rest can be tried again.
    pub fn apply(&self, repo: &Repo, last_try: bool) -> Result<Vec<Omission>> {
        let (mut skipped, mut failure) = (Vec::new(), None);
        let mut attempt = |path: &RepoPath, result: Result<()>| {
            if let Err(error) = result {
                skipped.push(Omission::new(
                    path.clone(),
                    text::one_line(&format!("{error:#}"), 300),
                ));
                failure = failure
                    .take()
                    .or(Some(error).filter(|error| !last_try && io_kind(error).is_some()));
            }
        };
        for path in &self.rescues {
            attempt(path, self.rescue(repo, path));
        }
        let (removals, others): (Vec<_>, Vec<_>) = self
            .operations
            .iter()
            .partition(|operation| operation.source.is_none() && operation.permissions.is_none());
        for operation in &removals {
            attempt(&operation.path, operation.remove(repo));
        }
        for directory in self
            .vacated
            .iter()
            .filter(|directory| is_real_directory(repo, directory.lineage()))
        {
            attempt(directory, disk::remove_directory(&repo.on_disk(directory)?));
        }
        let needed: BTreeSet<&[u8]> = others
            .iter()
            .flat_map(|operation| operation.path.ancestors())
            .collect();
        let emptied: BTreeSet<&[u8]> = removals
            .iter()
            .flat_map(|operation| operation.path.ancestors())
            .collect();
        for directory in emptied
            .difference(&needed)
            .map(|directory| RepoPath::new(*directory))
            .collect::<Vec<_>>()
            .iter()
            .rev()
        {
            let on_disk = repo.on_disk(directory)?;
            let is_empty = || {
                on_disk
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_none())
            };
            // As git does, leave the directory that the user is in.
            if !repo.prefix.is_within(directory)
                && is_real_directory(repo, directory.lineage())
                && is_empty()
            {
                attempt(directory, disk::remove_directory(&on_disk));
            }
        }
        for (done, operation) in others.iter().enumerate() {
            repo.observer
                .progress("Restoring files", done, others.len());
            attempt(&operation.path, operation.write(repo));
        }
        repo.observer
            .progress("Restoring files", others.len(), others.len());
        for (directory, permissions) in self
            .directory_modes
            .iter()
            .filter(|(path, _)| is_real_directory(repo, path.lineage()))
        {
            let on_disk = repo.on_disk(directory)?;
            if platform::lstat(&on_disk).is_ok_and(|stat| stat.permissions != *permissions) {
                attempt(directory, disk::set_permissions(&on_disk, *permissions));
            }
        }
        let paths = self.paths();
        let touched: BTreeSet<&[u8]> = paths
            .iter()
            .flat_map(RepoPath::ancestors_and_root)
            .collect();
        let touched: Result<Vec<_>> = touched
            .into_iter()
            .map(|directory| repo.on_disk(&RepoPath::new(directory)))
            .collect();
        disk::flush_all(
            &touched?
                .into_iter()
                .filter(|directory| directory.is_dir())
                .collect::<Vec<_>>(),
        )?;
        failure.map_or(Ok(skipped), Err)
    }

    fn rescue(&self, repo: &Repo, path: &RepoPath) -> Result<()> {
        let (from, root) = (repo.on_disk(path)?, Self::source(repo, &self.rescue_to));
        let to = root.join(platform::to_path(path.as_bytes()));
        let is_there = is_real_directory(repo, path.ancestors())
            && platform::try_lstat(&from)?.is_some_and(|stat| stat.kind != FileKind::Directory);
        let planned = self
            .operations
            .binary_search_by(|operation| operation.path.cmp(path));
        let moved_on = planned.is_ok_and(|at| self.operations[at].is_moved(repo));
        if !is_there || moved_on || to.symlink_metadata().is_ok() {
            return Ok(());
        }
        disk::make_private_directory(root.parent().unwrap_or(&root))?;
        let made = disk::make_directories(to.parent().unwrap_or(&root))?;
        disk::relocate(&from, &to)?;
        disk::flush_parents(
            made.iter()
                .chain([&to, &root.parent().unwrap_or(&root).to_owned()]),
        )
    }

    /// Removes the temporary files that a move between filesystems leaves when it is cut short.
    pub fn clear_leftovers(&self, repo: &Repo) -> Result<()> {
        for directory in BTreeSet::from_iter(
            self.operations
                .iter()
                .map(|operation| operation.path.parent()),
        ) {
            let entries = repo
                .on_disk(&directory)?
                .read_dir()
                .into_iter()
                .flatten()
                .flatten();
            for entry in
                entries.filter(|entry| disk::is_sibling(entry.file_name().as_encoded_bytes()))
            {
                disk::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

/// Whether each of `lineage` is a directory, and not a link that would lead elsewhere.
fn is_real_directory<'a>(repo: &Repo, mut lineage: impl Iterator<Item = &'a [u8]>) -> bool {
    lineage.all(|part| {
        repo.on_disk(&RepoPath::new(part))
            .is_ok_and(|path| path.symlink_metadata().is_ok_and(|found| found.is_dir()))
    })
}

impl Operation {
    fn is_moved(&self, repo: &Repo) -> bool {
        self.source
            .as_ref()
            .is_some_and(|source| Work::source(repo, source).symlink_metadata().is_err())
    }

    fn check_replaceable(&self, on_disk: &Path) -> Result<()> {
        if platform::try_lstat(on_disk)?.is_some()
            && (self.replaces.is_none() || digest_of(on_disk)? != self.replaces)
        {
            bail!("it was changed meanwhile");
        }
        Ok(())
    }

    fn remove(&self, repo: &Repo) -> Result<()> {
        let on_disk = repo.on_disk(&self.path)?;
        // What has taken its place, or a parent's, is the work of a later operation.
        if !is_real_directory(repo, self.path.ancestors())
            || is_real_directory(repo, self.path.lineage())
        {
            return Ok(());
        }
        self.check_replaceable(&on_disk)?;
        disk::remove(&on_disk)
    }

    fn write(&self, repo: &Repo) -> Result<()> {
        let on_disk = repo.on_disk(&self.path)?;
        if self.is_moved(repo) {
            return Ok(());
        }
        for directory in self.path.ancestors().map(RepoPath::new) {
            match platform::try_lstat(&repo.on_disk(&directory)?)? {
                None if self.source.is_some() => {
                    drop(disk::make_directories(&repo.on_disk(&directory)?)?)
                }
                Some(stat) if stat.kind == FileKind::Directory => {}
                _ => bail!("'{directory}' is no longer a directory"),
            }
        }
        let Some(source) = self
            .source
            .as_ref()
            .map(|source| Work::source(repo, source))
        else {
            let stat = platform::try_lstat(&on_disk)?.filter(|stat| stat.kind == FileKind::File);
            return disk::set_permissions(
                &on_disk,
                stat.and(self.permissions)
                    .context("it is no longer a file")?,
            );
        };
        match self.check_replaceable(&on_disk) {
            Err(_) if digest_of(&on_disk)? == digest_of(&source)? => disk::remove(&source),
            checked => checked.and_then(|()| disk::relocate(&source, &on_disk)),
        }
    }
}
