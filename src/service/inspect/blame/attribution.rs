//! Following each line of a file back to the checkpoint that first had it.
//!
//! The changes to the file are replayed oldest first. A line that a change keeps has the writer that it had before.
//! So does a line that a restore, an undo or a revert brings back.

use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::file;
use super::rename::renamed_from;
use crate::engine::changes::tree_or_base;
use crate::git::{Repo, diff, tree};
use crate::model::{Checkpoint, History, Kind, RepoPath};
use crate::store::{self, Notes};

/// How many earlier versions are searched for the lines that a revert has brought back.
const MAX_VERSIONS: usize = 200;
/// How many forks and restores are followed into other sessions.
const MAX_HOPS: usize = 8;

/// What wrote a line.
#[derive(Clone)]
pub enum Writer {
    BeforeSession,
    Checkpoint(Rc<Checkpoint>),
    Unsaved,
}

/// One version of the file, with the writer of each of its lines.
#[derive(Clone, Default)]
struct Version {
    blob: Option<ObjectId>,
    writers: Rc<Vec<Writer>>,
}

/// A checkpoint that changed the file, and the file as it left it.
struct Edit {
    checkpoint: Checkpoint,
    path: RepoPath,
    blob: Option<ObjectId>,
}

/// All that one session did to the file.
struct FileHistory {
    /// The file before the session.
    original: Option<ObjectId>,
    /// Oldest first.
    edits: Vec<Edit>,
}

/// The writer of each line of `content`, which is the file `path` of `tip` with any unsaved edits.
pub fn writers(
    repo: &Repo,
    tip: &Checkpoint,
    path: RepoPath,
    content: &[u8],
) -> Result<Vec<Writer>> {
    let saved = version_at(repo, tip, path, MAX_HOPS)?;
    inherit(repo, content, &[&saved], Writer::Unsaved)
}

fn version_at(repo: &Repo, tip: &Checkpoint, path: RepoPath, hops_left: usize) -> Result<Version> {
    let history = file_history(repo, tip, path)?;
    let original = new_version(repo, history.original, &[], Writer::BeforeSession)?;
    let mut versions = vec![original];
    for edit in history.edits {
        let mut imported = None;
        if hops_left > 0
            && let Some(source) = source_in_other_session(repo, &edit.checkpoint)?
        {
            imported = Some(version_at(repo, &source, edit.path.clone(), hops_left - 1)?);
        }
        let version = version_after(repo, edit, imported.as_ref(), &versions)?;
        versions.push(version);
    }
    Ok(versions.pop().unwrap_or_default())
}

/// Walks back from `tip`, and follows the file through renames.
fn file_history(repo: &Repo, tip: &Checkpoint, mut path: RepoPath) -> Result<FileHistory> {
    let mut edits = Vec::new();
    let mut blob = file::blob_at(repo, tip.tree, &path)?;
    let mut next = Some(tip.clone());
    while let Some(checkpoint) = next {
        next = repo.previous(&checkpoint)?;
        let tree_before = tree_or_base(repo, next.as_ref(), &checkpoint);
        if tree_before == checkpoint.tree {
            continue;
        }
        let mut old_path = path.clone();
        if let Some(blob) = blob
            && tree::entry_at(repo, tree_before, &path)?.is_none()
        {
            let content = file::read(repo, blob)?;
            let renamed = renamed_from(repo, tree_before, checkpoint.tree, &content)?;
            old_path = renamed.unwrap_or(old_path);
        }
        let old_blob = file::blob_at(repo, tree_before, &old_path)?;
        if old_blob != blob {
            edits.push(Edit {
                checkpoint,
                path,
                blob,
            });
        }
        path = old_path;
        blob = old_blob;
    }
    edits.reverse();
    Ok(FileHistory {
        original: blob,
        edits,
    })
}

/// The version that `edit` made. `earlier` are the session's versions so far, oldest first. `imported` is the version
/// in another session that the edit took its files from.
fn version_after(
    repo: &Repo,
    edit: Edit,
    imported: Option<&Version>,
    earlier: &[Version],
) -> Result<Version> {
    let kind = &edit.checkpoint.kind;
    let newest_first = earlier.iter().rev();
    // A restore brings a version back whole. A revert is a merge, so it goes line by line.
    if kind.restores_files() && *kind != Kind::REVERT {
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
        Writer::Checkpoint(Rc::new(edit.checkpoint))
    };
    new_version(repo, edit.blob, &sources, writer)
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

fn new_version(
    repo: &Repo,
    blob: Option<ObjectId>,
    sources: &[&Version],
    new_writer: Writer,
) -> Result<Version> {
    let content = file::read_or_empty(repo, blob)?;
    let writers = inherit(repo, &content, sources, new_writer)?;
    Ok(Version {
        blob,
        writers: Rc::new(writers),
    })
}

/// Each line of `content` takes its writer from the first of `sources` that has it. The rest go to `new_writer`.
fn inherit(
    repo: &Repo,
    content: &[u8],
    sources: &[&Version],
    new_writer: Writer,
) -> Result<Vec<Writer>> {
    let mut inherited: Vec<Option<&Writer>> = vec![None; content.lines().count()];
    for source in sources {
        if inherited.iter().all(Option::is_some) {
            break;
        }
        let difference = diff::lines(&file::read_or_empty(repo, source.blob)?, content);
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
