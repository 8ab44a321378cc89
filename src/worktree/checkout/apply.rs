//! Changing the working tree as a journal says. Doing it twice is the same as doing it once.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::journal::WrittenAt;
use super::rescue;
use super::work::{Operation, Work, has_real_parents, is_real_directory};
use crate::git::Repo;
use crate::model::error::io_kind;
use crate::model::note::Omission;
use crate::model::{Error, ErrorKind, RepoPath, text};
use crate::platform::{self, FileKind, disk};
use crate::worktree::digest::digest_of;

const PROGRESS_LABEL: &str = "Restoring files";
const MAX_REASON_CHARS: usize = 300;

/// What becomes of an error of the filesystem at one path. The other paths are done either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    /// It is returned, so that the caller can keep the journal and a later command can try again.
    First,
    /// The path is reported as skipped. So is a file that has been written since the journal was.
    Last(WrittenAt),
}

impl Attempt {
    /// For the files that the journal has no digest of.
    fn check_not_newer(self, on_disk: &Path) -> Result<()> {
        if let Self::Last(journal) = self
            && journal.is_before_last_write(on_disk)
        {
            bail!(changed_meanwhile());
        }
        Ok(())
    }
}

/// Does whatever is still to do, and returns the paths that it had to leave as they are.
pub fn apply(repo: &Repo, work: &Work, attempt: Attempt) -> Result<Vec<Omission>> {
    let mut applier = Applier {
        repo,
        work,
        attempt,
        skipped: Vec::new(),
        first_io_error: None,
    };
    applier.rescue_files();
    applier.remove_files();
    applier.remove_vacated_directories()?;
    applier.remove_emptied_directories()?;
    applier.update_files();
    applier.set_directory_modes()?;
    flush_directories(repo, work)?;
    if attempt == Attempt::First
        && let Some(error) = applier.first_io_error
    {
        return Err(error);
    }
    // A file that could not be rescued cannot be replaced either, and the first reason is the one that matters.
    applier.skipped.sort_by(|a, b| a.path.cmp(&b.path));
    applier.skipped.dedup_by(|a, b| a.path == b.path);
    Ok(applier.skipped)
}

/// Removes the temporary files that a move between filesystems leaves when it is cut short.
pub fn clear_leftovers(repo: &Repo, work: &Work) -> Result<()> {
    let parents = work
        .operations
        .iter()
        .map(|operation| operation.path.parent());
    for directory in BTreeSet::from_iter(parents) {
        let Ok(entries) = repo.on_disk(&directory)?.read_dir() else {
            continue;
        };
        for entry in entries.flatten() {
            if disk::is_sibling(entry.file_name().as_encoded_bytes()) {
                disk::remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// Goes through the work, and collects the failures.
struct Applier<'a> {
    repo: &'a Repo,
    work: &'a Work,
    attempt: Attempt,
    skipped: Vec<Omission>,
    first_io_error: Option<anyhow::Error>,
}

impl Applier<'_> {
    fn record(&mut self, path: &RepoPath, result: Result<()>) {
        let Err(error) = result else {
            return;
        };
        let reason = text::one_line(&format!("{error:#}"), MAX_REASON_CHARS);
        self.skipped.push(Omission::new(path.clone(), reason));
        if self.first_io_error.is_none() && io_kind(&error).is_some() {
            self.first_io_error = Some(error);
        }
    }

    fn rescue_files(&mut self) {
        for path in &self.work.rescues {
            self.record(path, rescue_file(self.repo, self.work, path, self.attempt));
        }
    }

    fn remove_files(&mut self) {
        for operation in &self.work.operations {
            if operation.is_removal() {
                self.record(&operation.path, remove_file(self.repo, operation));
            }
        }
    }

    fn remove_vacated_directories(&mut self) -> Result<()> {
        for directory in &self.work.vacated {
            if is_real_directory(self.repo, directory) {
                let on_disk = self.repo.on_disk(directory)?;
                self.record(directory, disk::remove_directory(&on_disk));
            }
        }
        Ok(())
    }

    /// Removes the directories that the removals have left empty, unless a file is about to be written into them.
    fn remove_emptied_directories(&mut self) -> Result<()> {
        let mut above_removed = BTreeSet::new();
        let mut above_updated = BTreeSet::new();
        for operation in &self.work.operations {
            if operation.is_removal() {
                above_removed.extend(operation.path.ancestors());
            } else {
                above_updated.extend(operation.path.ancestors());
            }
        }
        for directory in above_removed.into_iter().rev() {
            if above_updated.contains(directory) {
                continue;
            }
            let directory = RepoPath::new(directory);
            let on_disk = self.repo.on_disk(&directory)?;
            // As git does, leave the directory that the user is in.
            let holds_user = self.repo.prefix.is_within(&directory);
            if !holds_user && is_real_directory(self.repo, &directory) && is_empty(&on_disk) {
                self.record(&directory, disk::remove_directory(&on_disk));
            }
        }
        Ok(())
    }

    fn update_files(&mut self) {
        let repo = self.repo;
        let operations = self.work.operations.iter();
        let updates: Vec<&Operation> = operations
            .filter(|operation| !operation.is_removal())
            .collect();
        let total = updates.len();
        for (done, operation) in updates.into_iter().enumerate() {
            repo.observer.progress(PROGRESS_LABEL, done, total);
            self.record(&operation.path, update_file(repo, operation, self.attempt));
        }
        repo.observer.progress(PROGRESS_LABEL, total, total);
    }

    fn set_directory_modes(&mut self) -> Result<()> {
        for (directory, permissions) in &self.work.directory_modes {
            if !is_real_directory(self.repo, directory) {
                continue;
            }
            let on_disk = self.repo.on_disk(directory)?;
            if platform::lstat(&on_disk).is_ok_and(|stat| stat.permissions != *permissions) {
                self.record(directory, disk::set_permissions(&on_disk, *permissions));
            }
        }
        Ok(())
    }
}

/// Makes the renames and removals durable.
fn flush_directories(repo: &Repo, work: &Work) -> Result<()> {
    let paths = work.paths();
    let touched: BTreeSet<&[u8]> = paths
        .iter()
        .flat_map(RepoPath::ancestors_and_root)
        .collect();
    let mut directories = Vec::new();
    for directory in touched {
        let on_disk = repo.on_disk(&RepoPath::new(directory))?;
        if on_disk.is_dir() {
            directories.push(on_disk);
        }
    }
    disk::flush_all(&directories)
}

fn rescue_file(repo: &Repo, work: &Work, path: &RepoPath, attempt: Attempt) -> Result<()> {
    let from = repo.on_disk(path)?;
    let is_there = has_real_parents(repo, path)
        && platform::try_lstat(&from)?.is_some_and(|stat| stat.kind != FileKind::Directory);
    // After an earlier attempt, the file at the path may be the restored one.
    let is_restored = work
        .operation_at(path)
        .is_some_and(|operation| operation.is_moved(repo));
    if !is_there || is_restored || work.has_rescued(repo, path) {
        return Ok(());
    }
    attempt.check_not_newer(&from)?;
    rescue::move_in(repo, &from, &work.rescue_to.on_disk(repo), path)
}

fn remove_file(repo: &Repo, operation: &Operation) -> Result<()> {
    let path = &operation.path;
    let on_disk = repo.on_disk(path)?;
    // What has taken its place, or a parent's, is a later operation's work from an earlier attempt.
    if !has_real_parents(repo, path) || platform::is_directory(&on_disk) {
        return Ok(());
    }
    check_replaceable(operation, &on_disk)?;
    disk::remove(&on_disk)
}

/// Moves a file into place, or sets its mode.
fn update_file(repo: &Repo, operation: &Operation, attempt: Attempt) -> Result<()> {
    let on_disk = repo.on_disk(&operation.path)?;
    if operation.is_moved(repo) {
        return Ok(());
    }
    if operation.replaces.is_some() && platform::try_lstat(&on_disk)?.is_none() {
        bail!(Error::new(ErrorKind::Conflict, "it was removed meanwhile"));
    }
    ensure_parents(repo, operation)?;
    if let Some(source) = &operation.source {
        return move_into_place(operation, &source.on_disk(repo), &on_disk);
    }
    attempt.check_not_newer(&on_disk)?;
    let is_file = platform::try_lstat(&on_disk)?.is_some_and(|stat| stat.kind == FileKind::File);
    match operation.permissions {
        Some(permissions) if is_file => disk::set_permissions(&on_disk, permissions),
        _ => bail!(Error::new(ErrorKind::Conflict, "it is no longer a file")),
    }
}

/// Checks that the path leads through directories alone, and makes those that a new file lacks.
fn ensure_parents(repo: &Repo, operation: &Operation) -> Result<()> {
    for directory in operation.path.ancestors().map(RepoPath::new) {
        let on_disk = repo.on_disk(&directory)?;
        match platform::try_lstat(&on_disk)? {
            Some(stat) if stat.kind == FileKind::Directory => {}
            None if operation.source.is_some() => {
                disk::make_directories(&on_disk)?;
            }
            _ => {
                let message = format!("'{directory}' is no longer a directory");
                bail!(Error::new(ErrorKind::Conflict, message));
            }
        }
    }
    Ok(())
}

fn move_into_place(operation: &Operation, source: &Path, destination: &Path) -> Result<()> {
    let Err(error) = check_replaceable(operation, destination) else {
        return disk::relocate(source, destination);
    };
    // An earlier attempt may have copied the file to another filesystem, and stopped before it removed the source.
    if digest_of(destination)? == digest_of(source)? {
        return disk::remove(source);
    }
    Err(error)
}

/// Fails if there is something at the path other than what was saved.
fn check_replaceable(operation: &Operation, on_disk: &Path) -> Result<()> {
    if platform::try_lstat(on_disk)?.is_none() {
        return Ok(());
    }
    if operation.replaces.is_none() || digest_of(on_disk)? != operation.replaces {
        bail!(changed_meanwhile());
    }
    Ok(())
}

fn changed_meanwhile() -> Error {
    Error::new(ErrorKind::Conflict, "it was changed meanwhile")
}

fn is_empty(directory: &Path) -> bool {
    directory
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none())
}
