//! What a commit changes, in a form that stays the same when it is rebased, picked or squashed.
//!
//! Like `git patch-id`, it leaves out where in a file the lines are. Unlike that, it has no context lines, and it can
//! tell whether one change is a part of another.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_128;

use crate::git::carry::text_of;
use crate::git::diff::{self, Change, DirectoryPair};
use crate::git::tree::EntryKind;
use crate::git::{Objects, Repo};
use crate::model::RepoPath;

/// How much text one push reads in order to compare changes. Past it, a file counts as a whole.
const MAX_BYTES_READ: usize = 256 << 20;

/// One thing that is done to a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edit {
    /// It has the line with this hash more often than before.
    AddLine(u128),
    RemoveLine(u128),
    ReorderLines,
    /// It is not compared by lines, and has this content now.
    Replace(ObjectId),
    /// It is new, or has changed its mode.
    Become(EntryKind),
    Delete,
}

impl Edit {
    pub fn adds_content(&self) -> bool {
        matches!(self, Self::AddLine(_) | Self::Replace(_) | Self::Become(_))
    }
}

/// The edits to each file.
pub type Edits = HashMap<RepoPath, HashSet<Edit>>;

pub struct EditReader<'a> {
    repo: &'a Repo,
    bytes_read: usize,
}

impl<'a> EditReader<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self {
            repo,
            bytes_read: 0,
        }
    }

    /// What is done to `paths` between two trees.
    pub fn between(
        &mut self,
        old: ObjectId,
        new: ObjectId,
        paths: &BTreeSet<RepoPath>,
    ) -> Result<Edits> {
        let mut should_enter = |directory: &DirectoryPair| has_path_in(paths, &directory.path);
        let mut edits = Edits::new();
        for change in diff::trees_within(self.repo, old, new, &mut should_enter)? {
            if paths.contains(&change.path) {
                let of_file = self.of_file(&change);
                edits.insert(change.path, of_file);
            }
        }
        Ok(edits)
    }

    pub fn of_file(&mut self, change: &Change) -> HashSet<Edit> {
        let Some(new) = change.new else {
            return HashSet::from([Edit::Delete]);
        };
        let mut edits = HashSet::new();
        if change.old.is_none_or(|old| old.kind != new.kind) {
            edits.insert(Edit::Become(new.kind));
        }
        if change.old.is_some_and(|old| old.id == new.id) {
            return edits;
        }
        let objects: &dyn Objects = self.repo;
        if self.bytes_read < MAX_BYTES_READ
            && let Some(old_text) = text_of(objects, change.old)
            && let Some(new_text) = text_of(objects, change.new)
        {
            self.bytes_read += old_text.len() + new_text.len();
            edits.extend(line_edits(&old_text, &new_text));
        } else {
            edits.insert(Edit::Replace(new.id));
        }
        edits
    }
}

fn has_path_in(paths: &BTreeSet<RepoPath>, directory: &RepoPath) -> bool {
    if directory.is_root() {
        return true;
    }
    let prefix = RepoPath::new([directory.as_bytes(), b"/"].concat());
    let next = paths.range(prefix.clone()..).next();
    next.is_some_and(|path| path.as_bytes().starts_with(prefix.as_bytes()))
}

/// Lines are counted and not aligned, since a diff may align them otherwise once their neighbours have changed.
fn line_edits(old: &[u8], new: &[u8]) -> Vec<Edit> {
    let mut gains: HashMap<&[u8], i64> = HashMap::new();
    for line in old.lines_with_terminator() {
        *gains.entry(line).or_default() -= 1;
    }
    for line in new.lines_with_terminator() {
        *gains.entry(line).or_default() += 1;
    }
    let mut edits = Vec::new();
    for (line, gain) in gains {
        if gain > 0 {
            edits.push(Edit::AddLine(xxh3_128(line)));
        } else if gain < 0 {
            edits.push(Edit::RemoveLine(xxh3_128(line)));
        }
    }
    if edits.is_empty() && old != new {
        edits.push(Edit::ReorderLines);
    }
    edits
}
