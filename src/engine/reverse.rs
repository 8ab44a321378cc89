//! Merging the reverse of an earlier change into some files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::nested;
use super::restore::Target;
use super::working_state::WorkingState;
use crate::git::diff::{self, Change};
use crate::git::merge::{self, Sides};
use crate::git::pathspec::Pathspec;
use crate::git::tree::{self, Entry, TreeEdit};
use crate::git::{ObjectBuffer, Objects, Repo, commit};
use crate::model::{Error, ErrorKind, RepoPath};
use crate::timeline::spans::Span;
use crate::worktree::{DetailChange, Files};

/// Takes the change of `span` out of `files`, as far as `paths` match. Returns the paths that conflict.
pub fn reverse_span(
    objects: &ObjectBuffer,
    files: &mut Files,
    span: &Span,
    paths: &Pathspec,
) -> Result<BTreeSet<RepoPath>> {
    let repo = objects.repo();
    let after = Target::load(repo, &span.after)?.state;
    let before = state_before(repo, span, &after)?;
    for path in nested::changed(&before.links, &after.links) {
        repo.observer.notice(&format!(
            "the change inside the nested repository '{path}' is not reverted; revert it there"
        ));
    }
    let before = before.files;
    let after = after.files;

    // A path that one side omitted only seems to have been added or removed.
    let omissions = before.omitted.iter().chain(&after.omitted);
    let omitted: BTreeSet<&[u8]> = omissions.map(|omission| omission.path.as_bytes()).collect();
    let is_selected =
        |path: &RepoPath| paths.matches(path) && !path.lineage().any(|part| omitted.contains(part));
    let mut changes = diff::trees(objects, before.tree, after.tree)?;
    changes.retain(|change| is_selected(&change.path) && is_between_files(change));

    let mut old_entries: BTreeMap<RepoPath, Entry> = BTreeMap::new();
    for change in &changes {
        if let Some(old) = change.old {
            old_entries.insert(change.path.clone(), old);
        }
    }
    old_entries.extend(before.differing_details(objects, &after.details)?);
    old_entries.retain(|path, _| is_selected(path));
    for (path, old) in old_entries {
        let new_kind = tree::entry_at(objects, after.tree, &path)?.map(|new| new.kind);
        let change = DetailChange {
            before: &before.details,
            kind_before: old.kind,
            after: &after.details,
            kind_after: new_kind,
        };
        files.details.revert(&path, &change);
    }

    let undone = changes.into_iter().map(|change| TreeEdit {
        path: change.path,
        entry: change.old,
    });
    let sides = Sides {
        base: after.tree,
        ours: files.tree,
        theirs: tree::edit(objects, after.tree, &Vec::from_iter(undone))?,
        their_label: format!("before {}", span.after.id()),
    };
    let merged = merge::trees(objects, &sides)?;
    files.tree = merged.tree;
    Ok(merged.conflicts)
}

/// Whether neither side is a nested repository.
fn is_between_files(change: &Change) -> bool {
    change.old.iter().chain(&change.new).all(Entry::has_blob)
}

fn state_before(repo: &Repo, span: &Span, after: &WorkingState) -> Result<WorkingState> {
    if let Some(before) = &span.before {
        return Ok(Target::load(repo, before)?.state);
    }
    let base = span.after.head.commit;
    if base.is_some_and(|base| !repo.contains(base)) {
        let message = format!(
            "the commit that {} was made on is not here",
            span.after.id()
        );
        bail!(Error::new(ErrorKind::NotFound, message).hint("fetch the branch that has it"));
    }
    // A commit says nothing of modes or line endings, so those count as unchanged.
    let mut state = after.clone();
    state.files.tree = commit::tree_or_empty(repo, base);
    state.files.omitted.clear();
    Ok(state)
}
