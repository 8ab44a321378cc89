//! Searching the files that a checkpoint changed.

use std::cmp::Ordering;
use std::collections::HashSet;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::hit::{Hit, OnHit, Source};
use super::pattern::Pattern;
use crate::engine::changes::tree_or_base;
use crate::git::diff::{self, Change};
use crate::git::tree::Entry;
use crate::git::{Objects, Repo};
use crate::model::{Checkpoint, History};

const MAX_FILE_SIZE: u64 = 32 << 20;

/// Reports the files in which the number of matches changed, as `git log -S` does.
pub fn search(
    repo: &Repo,
    pattern: &Pattern,
    checkpoint: &Checkpoint,
    on_hit: &mut OnHit,
) -> Result<()> {
    let previous = repo.previous(checkpoint)?;
    let tree_before = tree_or_base(repo, previous.as_ref(), checkpoint);
    for change in diff::trees(repo, tree_before, checkpoint.tree)? {
        let Ok(Sides { old, new }) = Sides::read(repo, &change) else {
            repo.observer.notice(&format!(
                "{}: '{}' is too large to search, or cannot be read",
                checkpoint.id(),
                change.path
            ));
            continue;
        };
        let source = match pattern.count_in(&new).cmp(&pattern.count_in(&old)) {
            Ordering::Greater => Source::Added,
            Ordering::Less => Source::Removed,
            Ordering::Equal => continue,
        };
        let context = if source == Source::Added {
            changed_match(pattern, &new, &old)
        } else {
            changed_match(pattern, &old, &new)
        };
        on_hit(Hit {
            checkpoint: checkpoint.clone(),
            source,
            path: Some(change.path),
            context,
        })?;
    }
    Ok(())
}

/// The content of a file before and after a change.
struct Sides {
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Sides {
    fn read(repo: &Repo, change: &Change) -> Result<Self> {
        Ok(Self {
            old: read_or_empty(repo, change.old)?,
            new: read_or_empty(repo, change.new)?,
        })
    }
}

fn read_or_empty(repo: &Repo, entry: Option<Entry>) -> Result<Vec<u8>> {
    match entry {
        Some(entry) if entry.has_blob() => repo.read_at_most(entry.id, Kind::Blob, MAX_FILE_SIZE),
        _ => Ok(Vec::new()),
    }
}

/// An excerpt of the first matching line of `content` that `other_side` lacks, or else of its first match.
fn changed_match(pattern: &Pattern, content: &[u8], other_side: &[u8]) -> String {
    if diff::is_binary(content) {
        return String::new();
    }
    let unchanged: HashSet<&[u8]> = other_side
        .lines()
        .filter(|line| pattern.is_in(line))
        .collect();
    let changed_line = content
        .lines()
        .find(|line| pattern.is_in(line) && !unchanged.contains(line));
    let excerpt = pattern.excerpt(changed_line.unwrap_or(content));
    excerpt.unwrap_or_default()
}
