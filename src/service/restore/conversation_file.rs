//! The file of `restore --conversation-out`. It is written aside, and the restore moves it into place.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tempfile::{NamedTempFile, TempPath};

use crate::conversation::output;
use crate::engine::restore::{FileAction, FileChange, Placement, Target};
use crate::git::{Repo, pathspec};
use crate::model::conversation::Conversation;
use crate::model::{Error, ErrorKind, Note, RepoPath, Uid};
use crate::platform::{self, disk};
use crate::worktree::checkout::rescue;
use crate::worktree::same_content;

#[derive(Clone, Copy)]
pub enum Purpose {
    /// The restore with this id. Its caller holds the worktree's lock.
    Restore(Uid),
    DryRun,
}

pub struct ConversationFile {
    /// Where the conversation is to be.
    destination: PathBuf,
    /// The same, from the root of the working tree, if it is in there.
    in_worktree: Option<RepoPath>,
    /// Where it has been written for now.
    prepared: PathBuf,
    /// The destination holds this conversation already.
    is_up_to_date: bool,
    purpose: Purpose,
    /// It removes a dry run's file.
    _temporary: Option<TempPath>,
}

impl ConversationFile {
    pub fn prepare(repo: &Repo, target: &Target, typed: &Path, purpose: Purpose) -> Result<Self> {
        let Some(conversation) = target.note.as_ref().and_then(Note::conversation) else {
            let message = format!("{} has no conversation", target.checkpoint.id());
            bail!(
                Error::new(ErrorKind::NotFound, message)
                    .hint("leave out --conversation-out; nothing was changed")
            );
        };
        let destination = resolve_destination(repo, typed)?;

        let mut temporary = None;
        let prepared = match purpose {
            Purpose::Restore(_) => write_to_state_directory(repo, conversation)?,
            Purpose::DryRun => {
                let mut file = NamedTempFile::new()?;
                write(repo, conversation, file.as_file_mut())?;
                temporary.insert(file.into_temp_path()).to_path_buf()
            }
        };
        let permissions =
            platform::lstat(&destination).map_or(disk::PRIVATE, |stat| stat.permissions);
        disk::set_permissions(&prepared, permissions)?;
        let is_up_to_date = same_content(&destination, &prepared);
        if is_up_to_date {
            disk::remove(&prepared)?;
        }

        let in_worktree = if destination.starts_with(&repo.common_dir) {
            None
        } else {
            pathspec::locate(repo, &destination)
        };
        Ok(Self {
            destination,
            in_worktree,
            prepared,
            is_up_to_date,
            purpose,
            _temporary: temporary,
        })
    }

    pub fn path_in_worktree(&self) -> Option<&RepoPath> {
        self.in_worktree.as_ref()
    }

    /// What the restore's plan must move, if the file is in the working tree.
    pub fn placement(&self) -> Option<Placement> {
        if self.is_up_to_date {
            return None;
        }
        Some(Placement {
            path: self.in_worktree.clone()?,
            source: self.prepared.clone(),
        })
    }

    pub fn changes_outside_worktree(&self) -> bool {
        self.in_worktree.is_none() && !self.is_up_to_date
    }

    /// Moves the file into place, unless this is a dry run. What it replaces is kept for an undo.
    pub fn write_outside_worktree(&self, repo: &Repo) -> Result<FileChange> {
        let action = if self.destination.exists() {
            FileAction::Modified
        } else {
            FileAction::Added
        };
        if let Purpose::Restore(restore) = self.purpose {
            rescue::replace_outside(repo, restore, &self.destination, Some(&self.prepared))?;
        }
        let path = RepoPath::new(platform::to_bytes(&self.destination));
        Ok(FileChange { path, action })
    }
}

fn resolve_destination(repo: &Repo, typed: &Path) -> Result<PathBuf> {
    if typed == Path::new("-") {
        bail!(
            Error::new(ErrorKind::Usage, "--conversation-out needs a file")
                .hint("'git checkpoint show --conversation' prints it")
        );
    }
    match follow_links(&repo.on_disk(&repo.prefix)?.join(typed)) {
        Some(path) if path.is_file() || !path.exists() => Ok(path),
        _ => {
            let message = format!("cannot write the conversation to '{}'", typed.display());
            bail!(Error::new(ErrorKind::Io, message).hint(
                "name a file in a directory that exists; 'git checkpoint show --conversation' prints it"
            ))
        }
    }
}

/// The program that reads the file will go through any symbolic link, so we write where that leads.
fn follow_links(path: &Path) -> Option<PathBuf> {
    if let Ok(existing) = platform::real_path(path) {
        return Some(existing);
    }
    let directory = platform::real_path(path.parent()?).ok()?;
    Some(directory.join(path.file_name()?))
}

/// The journal will name this file, so it must survive a power cut.
fn write_to_state_directory(repo: &Repo, conversation: &Conversation) -> Result<PathBuf> {
    let path = repo.paths().prepared_conversation();
    disk::remove(&path)?;
    disk::create_with(&path, disk::ORDINARY, |file| {
        write(repo, conversation, file)
    })?;
    disk::flush_all(&[&path, &repo.paths().directory()])?;
    Ok(path)
}

fn write(repo: &Repo, conversation: &Conversation, file: &mut File) -> Result<()> {
    let mut out = BufWriter::new(file);
    output::write(repo, conversation, conversation.layout.encoding, &mut out)?;
    Ok(out.flush()?)
}
