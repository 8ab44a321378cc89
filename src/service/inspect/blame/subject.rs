//! The version of a file that `blame` or `why` is asked about.

use anyhow::{Result, bail};
use gix::ObjectId;

use super::file::{self, MAX_FILE_SIZE};
use super::source::{self, TextFile, check_is_text, no_such_file};
use crate::engine::Workspace;
use crate::git::tree::{self, Entry};
use crate::git::{Repo, commit};
use crate::model::error::kind_of;
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath, id};
use crate::service::inspect::authorship::{FileVersion, Place, microseconds, resolve_commit};
use crate::store::compare::NestedReader;

pub struct Subject {
    pub version: FileVersion,
    /// The session that has the file, if there is one to ask.
    pub in_session: Option<InSession>,
}

pub struct InSession {
    pub tip: Checkpoint,
    pub file: TextFile,
}

/// The file on disk, or as the checkpoint or commit `at` has it.
pub fn subject(
    workspace: &Workspace,
    reader: &NestedReader,
    at: Option<&str>,
    path: &RepoPath,
) -> Result<Subject> {
    let repo = &workspace.repo;
    check_is_no_directory(repo, at, path)?;
    let tip = match workspace.resolve(at) {
        Ok(tip) if tip.has_files() || at.is_some() => tip,
        Err(error) if at.is_some() => {
            // A checkpoint's name comes first.
            let commit = resolve_commit(repo, at.unwrap_or_default()).map_err(|_| error)?;
            return in_commit(repo, commit, path);
        }
        Err(error) if workspace.requested.is_some() && kind_of(&error) != ErrorKind::NotFound => {
            return Err(error);
        }
        _ if repo.has_workdir() => return on_disk(repo, path),
        _ => return in_commit(repo, resolve_commit(repo, "HEAD")?, path),
    };
    let mut place = Place::WorkingTree;
    let file = if at.is_none() && tip.remote.is_none() && repo.has_workdir() {
        source::on_disk(workspace, reader, &tip, path)?
    } else {
        place = Place::Checkpoint {
            tree: tip.tree,
            head: tip.head.commit,
            time: microseconds(&tip),
        };
        source::at_checkpoint(repo, reader, &tip, path)?
    };
    Ok(Subject {
        version: FileVersion {
            place,
            path: path.clone(),
            content: file.content.clone(),
        },
        in_session: Some(InSession { tip, file }),
    })
}

/// The version `at` may have a file where there is a directory now.
fn check_is_no_directory(repo: &Repo, at: Option<&str>, path: &RepoPath) -> Result<()> {
    let is_directory_now = || {
        let metadata = repo.on_disk(path).ok()?.symlink_metadata().ok()?;
        Some(metadata.is_dir())
    };
    let message = if path.is_root() {
        "that is the repository's top directory, not a file".to_owned()
    } else if at.is_none() && is_directory_now() == Some(true) {
        format!("'{path}' is a directory, not a file")
    } else {
        return Ok(());
    };
    let hint = "name one file; 'git checkpoint why A..B' covers all the files of some commits";
    bail!(Error::new(ErrorKind::NotFound, message).hint(hint))
}

fn in_commit(repo: &Repo, commit: ObjectId, path: &RepoPath) -> Result<Subject> {
    let entry = tree::entry_at(repo, commit::tree(repo, commit)?, path)?;
    let Some(entry) = entry.filter(Entry::has_blob) else {
        bail!(no_such_file(path, &id::short(commit)));
    };
    without_session(Place::Commit(commit), path, file::read(repo, entry.id)?)
}

fn on_disk(repo: &Repo, path: &RepoPath) -> Result<Subject> {
    let location = repo.on_disk(path)?;
    let metadata = location.symlink_metadata().ok();
    let content = match metadata {
        Some(metadata) if metadata.len() > MAX_FILE_SIZE => bail!(file::too_large()),
        Some(metadata) if metadata.is_file() => std::fs::read(location)?,
        Some(metadata) if metadata.is_symlink() => {
            location.read_link()?.into_os_string().into_encoded_bytes()
        }
        _ => bail!(no_such_file(path, "the working tree")),
    };
    file::check_lines(&content)?;
    without_session(Place::WorkingTree, path, content)
}

fn without_session(place: Place, path: &RepoPath, content: Vec<u8>) -> Result<Subject> {
    check_is_text(path, &content)?;
    let path = path.clone();
    Ok(Subject {
        version: FileVersion {
            place,
            path,
            content,
        },
        in_session: None,
    })
}
