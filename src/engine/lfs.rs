//! Keeping the LFS content that checkpoints name, for as long as they do.
//!
//! For each session, a marker file names the newest checkpoint whose content is kept. So the work follows the change,
//! and it catches up with checkpoints that were fetched, or made by a release that kept nothing.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::fs;

use anyhow::{Result, ensure};
use gix::ObjectId;

use crate::git::lfs::{Pointer, Store, upstream_tree};
use crate::git::{Repo, diff, refs, tree};
use crate::model::{Checkpoint, History, RepoPath, Uid};
use crate::store::{self, Address, Notes};
use crate::worktree::Details;

/// A file of which a checkpoint has only the pointer.
pub struct LfsFile {
    pub path: RepoPath,
    /// The blob of the pointer.
    pub blob: ObjectId,
    pub pointer: Pointer,
}

impl LfsFile {
    /// Whether `tree` has the same pointer at the same path.
    pub fn is_in(&self, repo: &Repo, tree: ObjectId) -> bool {
        matches!(tree::entry_at(repo, tree, &self.path), Ok(Some(entry)) if entry.id == self.blob)
    }
}

/// The LFS files of `checkpoint` that the one before it does not have. `notes` are those of its session.
pub fn new_files(repo: &Repo, notes: &Notes, checkpoint: &Checkpoint) -> Result<Vec<LfsFile>> {
    let details_of = |checkpoint| Details::load(repo, &notes.read(checkpoint)?.exact);
    let details = details_of(checkpoint)?;
    let mut paths: BTreeSet<&RepoPath> = details.filtered_paths().collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    // If the one before is damaged, every file counts as new.
    let previous = repo.previous_with_files(checkpoint).unwrap_or_default();
    if let Some(previous) = &previous
        && let Ok(details_before) = details_of(previous)
        && let Ok(changes) = diff::trees(repo, previous.tree, checkpoint.tree)
    {
        let changed: HashSet<&RepoPath> = changes.iter().map(|change| &change.path).collect();
        for path in details_before.filtered_paths() {
            if !changed.contains(path) {
                paths.remove(path);
            }
        }
    }

    let mut files = Vec::new();
    for path in paths {
        if let Some(entry) = tree::entry_at(repo, checkpoint.tree, path)?
            && let Some(pointer) = Pointer::in_blob(repo, entry.id)
        {
            files.push(LfsFile {
                path: path.clone(),
                blob: entry.id,
                pointer,
            });
        }
    }
    Ok(files)
}

/// Keeps the content that `tip` and the checkpoints before it name. The user is told of a failure.
pub(super) fn protect(repo: &Repo, tip: &Checkpoint) {
    let mut store = Store::of(repo);
    if !store.exists() {
        return;
    }
    if let Err(error) = try_protect(repo, &mut store, tip) {
        repo.observer.notice(&format!(
            "'git lfs prune' could delete content that a checkpoint needs: {error:#}"
        ));
    }
}

fn try_protect(repo: &Repo, store: &mut Store, tip: &Checkpoint) -> Result<()> {
    protect_session(repo, store, tip)?;

    // Sessions that have ended are not opened again, so they are all gone through once.
    let stamp = repo.paths().lfs_stamp();
    if stamp.exists() {
        return Ok(());
    }
    for tip in store::read_tips(repo, store::SESSIONS)? {
        if let Ok(tip) = tip.checkpoint {
            protect_session(repo, store, &tip)?;
        }
    }
    store.write_marker(&stamp, "")
}

fn protect_session(repo: &Repo, store: &mut Store, tip: &Checkpoint) -> Result<()> {
    let marker = repo.paths().lfs_marker(&tip.session);
    let protected = Uid::parse(&fs::read_to_string(&marker).unwrap_or_default());
    if protected == Some(tip.uid) {
        return Ok(());
    }
    // Damage is for `doctor` to report, and must not stop the rest from being kept.
    let Ok(notes) = Notes::open(repo, &Address::of(tip)) else {
        return Ok(());
    };
    let mut files = Vec::new();
    for checkpoint in repo.walk(tip).flatten() {
        if protected == Some(checkpoint.uid) {
            break;
        }
        files.extend(new_files(repo, &notes, &checkpoint).unwrap_or_default());
    }
    keep(repo, store, &files)?;
    store.write_marker(&marker, &tip.uid.to_string())
}

fn keep(repo: &Repo, store: &mut Store, files: &[LfsFile]) -> Result<()> {
    let upstream = LazyCell::new(|| upstream_tree(repo));
    for file in files {
        let pointer = &file.pointer;
        if store.is_kept(pointer) || store.keep_link(pointer) {
            continue;
        }
        // A link is free, but to copy what a remote has too could double a huge store for nothing.
        let is_pushed = upstream.is_some_and(|tree| file.is_in(repo, tree));
        if !is_pushed {
            store.keep_copy(pointer, repo.on_disk(&file.path).ok().as_deref())?;
        }
    }
    store.flush()
}

/// Stops keeping the content that no checkpoint names any more. It reads every session. The user is told of a failure.
pub fn release(repo: &Repo) {
    if let Err(error) = release_unnamed(repo, &mut Store::of(repo)) {
        let notice = format!("no LFS content was freed: {error:#}");
        repo.observer.notice(&notice);
    }
}

fn release_unnamed(repo: &Repo, store: &mut Store) -> Result<()> {
    let kept = store.kept_content();
    if kept.is_empty() {
        return Ok(());
    }
    let sessions = refs::below(repo, store::SESSIONS)?;
    for notes_ref in refs::below(repo, store::NOTES)?.keys() {
        let session_ref = notes_ref.replacen(store::NOTES, store::SESSIONS, 1);
        ensure!(
            sessions.contains_key(&session_ref),
            "{session_ref} is missing, and 'git checkpoint doctor --repair' may bring it back"
        );
    }

    let mut named = HashSet::new();
    for prefix in [store::SESSIONS, store::TRACKING] {
        for file in files_below(repo, prefix)? {
            named.insert(file.pointer.oid);
        }
    }
    for pointer in &kept {
        if !named.contains(&pointer.oid) {
            store.release(pointer)?;
        }
    }

    // Another worktree may have made a checkpoint meanwhile, and found its content kept already.
    if refs::below(repo, store::SESSIONS)? != sessions {
        keep(repo, store, &files_below(repo, store::SESSIONS)?)?;
    }
    Ok(())
}

/// The LFS files of every session whose ref is below `prefix`. It fails if any part cannot be read.
fn files_below(repo: &Repo, prefix: &str) -> Result<Vec<LfsFile>> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for tip in store::read_tips(repo, prefix)? {
        let notes = Notes::open(repo, &tip.address)?;
        for checkpoint in repo.walk(&tip.checkpoint?) {
            for file in new_files(repo, &notes, &checkpoint?)? {
                if seen.insert(file.blob) {
                    files.push(file);
                }
            }
        }
    }
    Ok(files)
}
