//! Which checkpoint, and which prompt, wrote each line of a file.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind as ObjectKind;
use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::{Access, Preview};
use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::diff::{is_binary, lines as diff_lines};
use crate::git::tree::Entry;
use crate::model::History;
use crate::model::{Checkpoint, Kind, RepoPath, Uid, bad_usage, refuse};
use crate::store;
use crate::store::Notes;

const MAX_FILE_SIZE: u64 = 8 << 20;
/// How many earlier versions are searched for the lines that a revert has brought back.
const MAX_VERSIONS: usize = 200;
/// How many forks and restores are followed into other sessions.
const MAX_HOPS: usize = 8;

#[derive(Serialize)]
pub struct Line {
    pub line: usize,
    pub text: String,
    /// `checkpoint`, `between_turns`, `before_session` or `unsaved`.
    pub origin: &'static str,
    pub checkpoint: Option<String>,
    pub prompt: Option<String>,
}

#[derive(Clone)]
enum Origin {
    Before,
    At(Rc<Checkpoint>),
    Unsaved,
}

/// One version of the file, with the origin of each of its lines.
#[derive(Clone, Default)]
struct Version {
    blob: Option<ObjectId>,
    origins: Rc<Vec<Origin>>,
}

/// The file as it is on disk, or with `at`, as that checkpoint has it.
pub fn blame(
    workspace: &Workspace,
    typed: &Path,
    at: Option<&str>,
    range: Option<&str>,
) -> Result<Vec<Line>> {
    let (repo, path, tip) = (
        &workspace.repo,
        workspace.repo.locate_inside(typed)?,
        workspace.resolve(at)?,
    );
    // Its objects must outlive the blame.
    let mut edit = Preview::new(&workspace.in_session(&tip.session))?;
    let on_disk = at.is_none() && tip.remote.is_none() && repo.has_workdir();
    let tree = if on_disk {
        {
            let session = edit.current_session()?;
            crate::engine::capture(&mut edit, &session)?
        }
        .files
        .tree
    } else {
        tip.tree
    };
    let repo = edit.objects();
    let Some(entry) = repo.entry_at(tree, &path)?.filter(Entry::has_blob) else {
        let place = if on_disk {
            "the working tree, apart from what is ignored or omitted".to_owned()
        } else {
            tip.id()
        };
        bail!(
            refuse(format!("there is no file '{path}' in {place}"))
                .hint("--at ID blames a file as a checkpoint has it; for one in a nested repository, run this there")
        );
    };
    let content = repo.read_at_most(entry.id, ObjectKind::Blob, MAX_FILE_SIZE)?;
    if is_binary(&content) {
        bail!(
            refuse(format!("'{path}' is a binary file"))
                .hint("'git checkpoint list -- PATH' shows the checkpoints that changed it")
        );
    }
    let saved = version_at(
        repo,
        &tip,
        earlier_name(repo, &path, tree, tip.tree)?,
        MAX_HOPS,
    )?;
    let origins = derive(repo, Some(entry.id), [&saved], Origin::Unsaved)?.origins;
    let (first, last) = parse_range(range, origins.len())?;
    let mut prompts: HashMap<Uid, String> = HashMap::new();
    let mut prompt_of = |checkpoint: &Checkpoint| {
        let read = || {
            Notes::of(repo, checkpoint)
                .ok()
                .and_then(|note| note.prompt)
                .unwrap_or_else(|| checkpoint.summary.clone())
        };
        prompts.entry(checkpoint.uid).or_insert_with(read).clone()
    };
    let describe = |(line, (text, origin)): (usize, (&[u8], &Origin))| {
        let (origin, checkpoint, prompt) = match origin {
            Origin::Before => ("before_session", None, None),
            Origin::Unsaved => ("unsaved", None, None),
            Origin::At(found) if found.kind == Kind::PROMPT || found.kind == Kind::SAFETY => {
                ("between_turns", Some(found.id()), None)
            }
            Origin::At(found) => ("checkpoint", Some(found.id()), Some(prompt_of(found))),
        };
        Line {
            line,
            text: text.to_str_lossy().into_owned(),
            origin,
            checkpoint,
            prompt,
        }
    };
    Ok((1..)
        .zip(content.lines().zip(origins.iter()))
        .take(last)
        .skip(first - 1)
        .map(describe)
        .collect())
}

/// `N`, `N,M`, `N,+COUNT`, `N,` or `,M`, as `git blame -L` takes them.
fn parse_range(range: Option<&str>, lines: usize) -> Result<(usize, usize)> {
    let Some(range) = range else {
        return Ok((1, lines));
    };
    let (first, last) = range.split_once(',').unwrap_or((range, ""));
    let first = if first.is_empty() {
        Some(1)
    } else {
        first.parse::<usize>().ok()
    };
    let last = match last.strip_prefix('+') {
        Some(count) => count
            .parse::<usize>()
            .ok()
            .zip(first)
            .map(|(count, first)| first.saturating_add(count).saturating_sub(1)),
        None if last.is_empty() => Some(lines),
        None => last.parse().ok(),
    };
    first
        .zip(last)
        .filter(|(first, last)| (1..=lines.min(*last)).contains(first))
        .ok_or_else(|| {
            bad_usage(format!(
                "'{range}' is not a range in this file, whose lines run from 1 to {lines}"
            ))
            .hint("write it like 10,20 or 10,+5")
            .into()
        })
}

fn content_of(repo: &ObjectBuffer, blob: Option<ObjectId>) -> Result<Vec<u8>> {
    blob.map_or(Ok(Vec::new()), |blob| {
        repo.read_at_most(blob, ObjectKind::Blob, MAX_FILE_SIZE)
    })
}

fn blob_at(repo: &ObjectBuffer, tree: ObjectId, path: &RepoPath) -> Result<Option<ObjectId>> {
    Ok(repo
        .entry_at(tree, path)?
        .filter(Entry::has_blob)
        .map(|entry| entry.id))
}

/// What `path` of `later` was called in `earlier`: a file that went as it came, and has most of its lines.
fn earlier_name(
    repo: &ObjectBuffer,
    path: &RepoPath,
    later: ObjectId,
    earlier: ObjectId,
) -> Result<RepoPath> {
    let Some(blob) = blob_at(repo, later, path)?.filter(|_| later != earlier) else {
        return Ok(path.clone());
    };
    if repo.entry_at(earlier, path)?.is_some() {
        return Ok(path.clone());
    }
    let content = content_of(repo, Some(blob))?;
    let gone = repo
        .diff_trees(earlier, later)?
        .into_iter()
        .filter(|change| change.new.is_none())
        .take(1000);
    let scored = gone.filter_map(|change| {
        let diff = diff_lines(&content_of(repo, Some(change.old?.id)).ok()?, &content);
        Some((diff.count_additions() + diff.count_removals(), change.path))
    });
    Ok(scored
        .min()
        .filter(|(distance, _)| (*distance as usize) < content.lines().count())
        .map_or_else(|| path.clone(), |(_, name)| name))
}

fn version_at(
    repo: &ObjectBuffer,
    tip: &Checkpoint,
    mut path: RepoPath,
    hops: usize,
) -> Result<Version> {
    let mut changes = Vec::new();
    let (mut later, mut blob) = (Some(tip.clone()), blob_at(repo, tip.tree, &path)?);
    while let Some(checkpoint) = later {
        later = repo.previous(&checkpoint)?;
        let before = later.as_ref().map_or_else(
            || repo.tree_or_empty(checkpoint.head.commit),
            |before| before.tree,
        );
        if before != checkpoint.tree {
            let name = earlier_name(repo, &path, checkpoint.tree, before)?;
            let old = blob_at(repo, before, &name)?;
            if old != blob {
                changes.push((checkpoint, path, blob));
            }
            (path, blob) = (name, old);
        }
    }
    let mut versions = vec![derive(repo, blob, [], Origin::Before)?];
    for (checkpoint, path, blob) in changes.into_iter().rev() {
        let previous = versions.last().cloned().unwrap_or_default();
        let source = source_of(repo, &checkpoint, hops)?
            .map(|source| version_at(repo, &source, path, hops - 1))
            .transpose()?;
        let found_there = checkpoint.previous.is_none() && checkpoint.kind != Kind::MANUAL;
        let (travels, reverts) = (
            checkpoint.kind.restores_files(),
            checkpoint.kind == Kind::REVERT,
        );
        let origin = if found_there {
            Origin::Before
        } else {
            Origin::At(Rc::new(checkpoint))
        };
        let same = source
            .iter()
            .chain(versions.iter().rev())
            .find(|old| travels && !reverts && old.blob == blob)
            .cloned();
        let earlier = versions
            .iter()
            .rev()
            .skip(1)
            .take(if travels { MAX_VERSIONS } else { 0 });
        let version = same.map_or_else(
            || {
                derive(
                    repo,
                    blob,
                    source.iter().chain([&previous]).chain(earlier),
                    origin,
                )
            },
            Ok,
        )?;
        versions.push(version);
    }
    Ok(versions.pop().unwrap_or_default())
}

/// The checkpoint of another session that this one took its files from.
fn source_of(
    repo: &ObjectBuffer,
    checkpoint: &Checkpoint,
    hops: usize,
) -> Result<Option<Checkpoint>> {
    let uid = if checkpoint.kind == Kind::FORK {
        Notes::of(repo, checkpoint)?.parent.map(|parent| parent.id)
    } else {
        checkpoint.to
    };
    let Some(uid) = uid.filter(|_| hops > 0 && !checkpoint.kind.is_undo_or_redo()) else {
        return Ok(None);
    };
    let is_source = |found: &Checkpoint| found.uid == uid;
    if repo.find(checkpoint, is_source)?.is_some() {
        return Ok(None);
    }
    Ok(store::all_tips(repo)?
        .iter()
        .find_map(|tip| repo.find(tip, is_source).ok()?))
}

/// Each line takes its origin from the first of `sources` that has it, and else is `new`.
fn derive<'a>(
    repo: &ObjectBuffer,
    blob: Option<ObjectId>,
    sources: impl IntoIterator<Item = &'a Version>,
    new: Origin,
) -> Result<Version> {
    let content = content_of(repo, blob)?;
    let mut origins: Vec<Option<Origin>> = vec![None; content.lines().count()];
    for source in sources {
        if origins.iter().all(Option::is_some) {
            break;
        }
        let diff = diff_lines(&content_of(repo, source.blob)?, &content);
        let kept = source
            .origins
            .iter()
            .zip(0..)
            .filter(|(_, line)| !diff.is_removed(*line));
        for ((slot, _), (origin, _)) in origins
            .iter_mut()
            .zip(0..)
            .filter(|(_, line)| !diff.is_added(*line))
            .zip(kept)
        {
            slot.get_or_insert_with(|| origin.clone());
        }
    }
    Ok(Version {
        blob,
        origins: Rc::new(
            origins
                .into_iter()
                .map(|origin| origin.unwrap_or_else(|| new.clone()))
                .collect(),
        ),
    })
}
