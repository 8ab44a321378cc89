//! Checking a few objects that the stat cache is about to vouch for.
//!
//! A scan reuses the objects of unchanged files without reading them, so one that is damaged would be part of every
//! later checkpoint. To check them all would cost too much. The newest are the likeliest to be hit by a crash.

use anyhow::Result;

use crate::git::{Objects, Repo, damage, tree};
use crate::model::error::kind_of;
use crate::model::{Checkpoint, ErrorKind, History, RepoPath};
use crate::store::{Notes, Session};

const MAX_PATHS: usize = 4;

/// Says what is damaged among the files that the session has changed last, if anything is.
pub(super) fn find_damage(repo: &Repo, session: &Session) -> Option<String> {
    let tip = session.tip.as_ref()?;
    let mut paths = &session.note.files_changed;
    let previous_note;
    if paths.is_empty() && tip.kind.ends_turn() {
        previous_note = Notes::of(repo, &repo.previous(tip).ok()??).ok()?;
        paths = &previous_note.files_changed;
    }
    for path in paths.iter().take(MAX_PATHS) {
        let is_damaged = match is_lost(repo, tip, path) {
            Ok(is_lost) => is_lost,
            Err(error) => kind_of(&error) == ErrorKind::Damaged,
        };
        if is_damaged {
            return Some(format!("'{path}' is damaged in {}", tip.id()));
        }
    }
    None
}

fn is_lost(repo: &Repo, checkpoint: &Checkpoint, path: &RepoPath) -> Result<bool> {
    match tree::entry_at(repo, checkpoint.tree, path)? {
        Some(entry) if entry.has_blob() && !repo.contains(entry.id) => {
            damage::is_lost(repo, entry.id)
        }
        _ => Ok(false),
    }
}
