//! Ending the holds on paths that a commit has, or that the user has included.
//!
//! To be in the index is not enough: `git add -A` on a branch without the rule stages a private file by accident.

use super::context::ScanContext;
use super::item::{EntryState, Item};
use super::listing::Listing;
use crate::git::tree::{self, Entries};
use crate::git::{Objects, commit};
use crate::model::RepoPath;
use crate::platform::FileKind;

pub fn end_holds(context: &ScanContext, listing: &Listing) {
    let repo = context.objects.repo();
    let seen_ignored = context.seen_ignored;
    let mut released = Vec::new();
    for (directory, listed) in &listing.directories {
        let mut committed = None;
        for item in listed.items.iter().filter(|item| is_forced_in(item)) {
            let path = directory.join(&item.name);
            let kind = match item.state {
                EntryState::Directory => FileKind::Directory,
                _ => FileKind::File,
            };
            let is_covered = seen_ignored.covers(repo, &path, kind);
            if !is_covered && !seen_ignored.contains(repo, &path) {
                continue;
            }
            let names = committed.get_or_insert_with(|| committed_in(context, directory));
            if context.request.includes(&path) || names.contains_key(&*item.name) {
                released.push(path);
            } else if is_covered {
                seen_ignored.hold(repo, &path, kind);
            }
        }
    }
    // This comes last, so that each name that stays held in a released directory has an entry of its own by now.
    for path in &released {
        seen_ignored.remove(repo, path);
    }
    for path in &context.request.include {
        if !path.is_root() {
            seen_ignored.set_included(repo, path);
        }
    }
}

/// Whether it is captured only because git tracks it or the user has included it.
fn is_forced_in(item: &Item) -> bool {
    let is_omitted =
        matches!(item.state, EntryState::Omitted(_)) && item.state != EntryState::PENDING;
    item.forced && !is_omitted && !item.state.is_ignored()
}

/// What the commit that is checked out has in `directory`. A tree that cannot be read ends no hold.
fn committed_in(context: &ScanContext, directory: &RepoPath) -> Entries {
    let repo = context.objects.repo();
    let mut id = commit::tree_or_empty(repo, context.request.head);
    if !directory.is_root() {
        match tree::entry_at(repo, id, directory) {
            Ok(Some(entry)) if entry.is_tree() => id = entry.id,
            _ => return Entries::new(),
        }
    }
    tree::read(repo, id).unwrap_or_default()
}
