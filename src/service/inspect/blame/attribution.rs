//! Following each line of a file back to the checkpoint that first had it.
//!
//! The changes to the file are replayed oldest first. A line that a change keeps has the writer that it had before.
//! So does a line that a restore, an undo or a revert brings back.

use std::rc::Rc;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;

use super::file::{self, Blob};
use super::rename::renamed_from;
use super::source::TextFile;
use crate::git::{ObjectBuffer, Repo, commit, diff};
use crate::model::{Checkpoint, Error, ErrorKind, History, Kind, RepoPath};
use crate::store::compare::{NestedReader, OwnChanges, Place, Side, may_involve_git};
use crate::store::{self, Notes};

/// How many earlier versions are searched for the lines that a revert has brought back.
const MAX_VERSIONS: usize = 200;
/// How many forks and restores are followed into other sessions.
const MAX_HOPS: usize = 8;
/// The writers of so many lines, in all the versions of a file, take about 500 MB.
const MAX_REMEMBERED_LINES: usize = 32_000_000;

/// What wrote a line.
#[derive(Clone)]
pub enum Writer {
    BeforeSession,
    Checkpoint(Rc<Checkpoint>),
    /// The user, during the agent's step that this checkpoint ends.
    User(Rc<Checkpoint>),
    /// A pull, a switch or the like.
    Git,
    Unsaved,
}

/// One version of the file, with the writer of each of its lines.
#[derive(Clone, Default)]
struct Version {
    blob: Option<Blob>,
    writers: Rc<Vec<Writer>>,
}

/// A checkpoint that changed the file, and the file as it left it.
struct Edit {
    checkpoint: Checkpoint,
    path: RepoPath,
    blob: Option<Blob>,
    source: Source,
}

/// Which part of a step an edit is.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Own,
    User,
    Git,
}

/// All that one session did to the file.
struct FileHistory {
    /// The file before the session.
    original: Option<Blob>,
    /// Oldest first.
    edits: Vec<Edit>,
}

/// The writer of each line of `file`, which is that of `tip` with any unsaved edits.
pub fn writers(
    repo: &Rc<Repo>,
    reader: &NestedReader,
    tip: &Checkpoint,
    file: &TextFile,
) -> Result<Vec<Writer>> {
    let versions = versions_up_to(repo, reader, tip, file.saved_path.clone(), MAX_HOPS)?;
    let mut latest = versions.last().cloned().unwrap_or_default();
    if file.from_git.is_some() {
        // A switch back to a branch brings a version back whole.
        latest = match versions
            .iter()
            .rfind(|version| version.blob == file.from_git)
        {
            Some(known) => known.clone(),
            None => new_version(file.from_git.clone(), &[&latest], Writer::Git)?,
        };
    }
    inherit(&file.content, &[&latest], Writer::Unsaved)
}

/// Oldest first.
fn versions_up_to(
    repo: &Rc<Repo>,
    reader: &NestedReader,
    tip: &Checkpoint,
    path: RepoPath,
    hops_left: usize,
) -> Result<Vec<Version>> {
    let history = file_history(repo, reader, tip, path)?;
    let original = new_version(history.original, &[], Writer::BeforeSession)?;
    let mut versions = vec![original];
    let mut remembered_lines = 0;
    for edit in history.edits {
        let mut imported = None;
        if hops_left > 0
            && let Some(source) = source_in_other_session(repo, &edit.checkpoint)?
        {
            let path = edit.path.clone();
            imported = versions_up_to(repo, reader, &source, path, hops_left - 1)?.pop();
        }
        let version = version_after(edit, imported.as_ref(), &versions)?;
        remembered_lines += version.writers.len();
        if remembered_lines > MAX_REMEMBERED_LINES {
            let message =
                format!("its versions have more than {MAX_REMEMBERED_LINES} lines together");
            bail!(
                Error::new(ErrorKind::TooLarge, message)
                    .hint("--at ID blames it as of an earlier checkpoint")
            );
        }
        versions.push(version);
    }
    Ok(versions)
}

/// Walks back from `tip`, and follows the file through renames.
fn file_history(
    repo: &Rc<Repo>,
    reader: &NestedReader,
    tip: &Checkpoint,
    mut path: RepoPath,
) -> Result<FileHistory> {
    let scratch = ObjectBuffer::scratch(repo.clone());
    let own = OwnChanges::new(&scratch);
    let mut edits = Vec::new();
    let mut place = reader.locate(repo, Side::of(tip), &path)?;
    let mut blob = Blob::at(&place, &path)?;
    let mut next = Some(tip.clone());
    while let Some(checkpoint) = next {
        next = repo.previous_with_files(&checkpoint)?;
        let old_place = match &next {
            Some(previous) if previous.same_files(&checkpoint) => continue,
            Some(previous) => reader.locate(repo, Side::of(previous), &path)?,
            None => place_before_session(&place, &checkpoint),
        };
        let mut old_path = path.clone();
        if let Some(blob) = &blob
            && old_place.root == place.root
            && old_place.entry(&path)?.is_none()
            && let Some(renamed) =
                renamed_from(&place.repo, old_place.tree, place.tree, &blob.read()?)?
        {
            old_path = place.root.join(renamed.as_bytes());
        }
        let old_blob = Blob::at(&old_place, &old_path)?;
        let mut before_own = old_blob.clone();
        if let Some(previous) = &next
            && old_blob != blob
            && may_involve_git(previous, &checkpoint)
            && place.root.is_root()
        {
            let sides = own.without_git(Some(previous), &checkpoint)?;
            let carried = |path| Blob::carried(repo, &scratch, sides.old.tree, path);
            before_own = carried(&path)?.or(carried(&old_path)?);
        }
        if before_own != blob {
            let is_users = own.edited_by_user(&checkpoint).contains(&path);
            edits.push(Edit {
                checkpoint: checkpoint.clone(),
                path: path.clone(),
                blob,
                source: if is_users { Source::User } else { Source::Own },
            });
        }
        if before_own != old_blob {
            edits.push(Edit {
                checkpoint,
                path,
                blob: before_own,
                source: Source::Git,
            });
        }
        path = old_path;
        blob = old_blob;
        place = old_place;
    }
    edits.reverse();
    Ok(FileHistory {
        original: blob,
        edits,
    })
}

/// The commit that the repository of `place` was at when the session's `first` checkpoint was made.
fn place_before_session(place: &Place, first: &Checkpoint) -> Place {
    Place {
        repo: place.repo.clone(),
        root: place.root.clone(),
        tree: commit::tree_or_empty(&place.repo, place.head.or(first.head.commit)),
        head: place.head,
    }
}

/// The version that `edit` made. `earlier` are the session's versions so far, oldest first. `imported` is the version
/// in another session that the edit took its files from.
fn version_after(edit: Edit, imported: Option<&Version>, earlier: &[Version]) -> Result<Version> {
    let kind = &edit.checkpoint.kind;
    let newest_first = earlier.iter().rev();
    // A restore brings a version back whole, as do a switch back to a branch and the pop of a stash.
    // A revert goes line by line.
    let is_by_git =
        edit.source == Source::Git || (edit.checkpoint.git_changes > 0 && !kind.restores_files());
    if is_by_git || (kind.restores_files() && *kind != Kind::REVERT) {
        for version in imported.into_iter().chain(newest_first.clone()) {
            if version.blob == edit.blob {
                return Ok(version.clone());
            }
        }
    }
    let depth = if kind.restores_files() {
        1 + MAX_VERSIONS
    } else {
        1
    };
    let mut sources = Vec::from_iter(imported);
    sources.extend(newest_first.take(depth));

    // A first checkpoint that nobody asked for only records what was there.
    let writer = if edit.checkpoint.previous.is_none() && *kind != Kind::MANUAL {
        Writer::BeforeSession
    } else {
        match edit.source {
            Source::Own => Writer::Checkpoint(Rc::new(edit.checkpoint)),
            Source::User => Writer::User(Rc::new(edit.checkpoint)),
            Source::Git => Writer::Git,
        }
    };
    new_version(edit.blob, &sources, writer)
}

/// The checkpoint of another session that this one took its files from, by a fork or a restore.
fn source_in_other_session(repo: &Repo, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    if checkpoint.kind.is_undo_or_redo() {
        return Ok(None);
    }
    let source_uid = if checkpoint.kind == Kind::FORK {
        Notes::of(repo, checkpoint)?.parent.map(|parent| parent.id)
    } else {
        checkpoint.to
    };
    let Some(source_uid) = source_uid else {
        return Ok(None);
    };
    let is_source = |candidate: &Checkpoint| candidate.uid == source_uid;
    if repo.find(checkpoint, is_source)?.is_some() {
        return Ok(None);
    }
    for tip in store::all_tips(repo)? {
        if let Ok(Some(source)) = repo.find(&tip, is_source) {
            return Ok(Some(source));
        }
    }
    Ok(None)
}

fn new_version(blob: Option<Blob>, sources: &[&Version], new_writer: Writer) -> Result<Version> {
    let content = file::read_or_empty(blob.as_ref())?;
    let writers = inherit(&content, sources, new_writer)?;
    Ok(Version {
        blob,
        writers: Rc::new(writers),
    })
}

/// Each line of `content` takes its writer from the first of `sources` that has it. The rest go to `new_writer`.
fn inherit(content: &[u8], sources: &[&Version], new_writer: Writer) -> Result<Vec<Writer>> {
    let mut inherited: Vec<Option<&Writer>> = vec![None; content.lines().count()];
    for source in sources {
        if inherited.iter().all(Option::is_some) {
            break;
        }
        let difference = diff::lines(&file::read_or_empty(source.blob.as_ref())?, content);
        // The lines that were neither removed nor added are the same on both sides, in the same order.
        let old_lines =
            (0..source.writers.len()).filter(|line| !difference.is_removed(*line as u32));
        let new_lines = (0..inherited.len()).filter(|line| !difference.is_added(*line as u32));
        for (old_line, new_line) in old_lines.zip(new_lines) {
            inherited[new_line].get_or_insert(&source.writers[old_line]);
        }
    }
    let writers = inherited
        .into_iter()
        .map(|writer| writer.unwrap_or(&new_writer).clone());
    Ok(writers.collect())
}
