//! Carrying a tree across a change: a three-way merge whose caller settles each file that both sides changed.
//!
//! It is for telling whose change is whose, and its result is never checked out. Unlike `merge`, it runs no driver or
//! filter, fetches nothing, and writes no conflict markers.

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;

use super::blend::{blend, similarity};
use super::buffer::ObjectBuffer;
use super::diff::{self, Change};
use super::objects::Objects;
use super::tree::{self, Entry, EntryKind, TreeEdit};
use crate::model::RepoPath;

/// A larger file goes whole.
const MAX_FILE_SIZE: u64 = 4 << 20;
/// How many files one carry reads in search of renames.
const MAX_RENAME_READS: usize = 1000;
/// The percentage that git asks of a rename.
const MIN_SIMILARITY: usize = 50;

#[derive(Clone, Copy)]
pub struct Carry {
    /// The tree to carry.
    pub ours: ObjectId,
    /// The change is from `base` to `theirs`.
    pub base: ObjectId,
    pub theirs: ObjectId,
}

/// A file that the two sides changed in different ways.
pub struct Clash {
    /// Its name in the result.
    pub path: RepoPath,
    /// Its name in the base, which differs if a side renamed it.
    pub base_path: RepoPath,
    pub base: Option<Entry>,
    pub ours: Option<Entry>,
    pub theirs: Option<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Winner {
    Ours,
    Theirs,
}

pub struct Settled {
    pub entry: Option<Entry>,
    /// Some of the loser's change had to give way.
    pub overlaps: bool,
}

/// Says what the result has for a file that both sides changed.
pub type Settle<'a> = &'a dyn Fn(&Clash) -> Result<Option<Entry>>;

impl Carry {
    /// `ours`, with the change applied. It follows renames.
    pub fn run(self, objects: &ObjectBuffer, settle: Settle) -> Result<ObjectId> {
        if self.ours == self.base {
            return Ok(self.theirs);
        }
        let their_changes = diff::trees(objects, self.base, self.theirs)?;
        let mut edits = Vec::new();
        let mut clashes = Vec::new();
        for change in &their_changes {
            let ours = file_at(objects, self.ours, &change.path)?;
            if ours == change.old {
                edits.push(TreeEdit {
                    path: change.path.clone(),
                    entry: change.new,
                });
            } else if ours != change.new {
                clashes.push(Clash {
                    path: change.path.clone(),
                    base_path: change.path.clone(),
                    base: change.old,
                    ours,
                    theirs: change.new,
                });
            }
        }

        let mut our_changes = Vec::new();
        if clashes.iter().any(|clash| clash.ours.is_none()) {
            our_changes = diff::trees(objects, self.base, self.ours)?;
        }
        let mut renames = Renames {
            objects,
            reads_left: MAX_RENAME_READS,
        };
        for mut clash in clashes {
            if clash.theirs.is_none()
                && let Some(added) = renames.find(clash.base, &their_changes)
            {
                edits.push(TreeEdit {
                    path: clash.base_path.clone(),
                    entry: None,
                });
                clash.path = added.path.clone();
                clash.theirs = added.new;
            } else if clash.ours.is_none()
                && let Some(added) = renames.find(clash.base, &our_changes)
            {
                clash.path = added.path.clone();
                clash.ours = added.new;
            }
            edits.push(TreeEdit {
                entry: settle(&clash)?,
                path: clash.path,
            });
        }
        tree::edit(objects, self.ours, &edits)
    }
}

impl Clash {
    /// The file with both changes. What cannot be merged by lines is the winner's.
    pub fn blend(&self, objects: &ObjectBuffer, winner: Winner) -> Result<Settled> {
        let (winning, losing) = match winner {
            Winner::Ours => (self.ours, self.theirs),
            Winner::Theirs => (self.theirs, self.ours),
        };
        let whole = Settled {
            entry: winning,
            overlaps: true,
        };
        let Some(mut entry) = winning else {
            return Ok(whole);
        };
        let [Some(base), Some(won), Some(lost)] =
            [self.base, winning, losing].map(|entry| text_of(objects, entry))
        else {
            return Ok(whole);
        };
        let blended = blend(&base, &won, &lost);
        entry.id = objects.add(Kind::Blob, blended.content)?;
        if let Some(losing) = losing
            && self.base.is_some_and(|base| base.kind == entry.kind)
        {
            entry.kind = losing.kind;
        }
        Ok(Settled {
            entry: Some(entry),
            overlaps: blended.overlaps || losing.is_none(),
        })
    }
}

/// What `root` has at `path`, unless that is a directory.
pub fn file_at(objects: &dyn Objects, root: ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
    let entry = tree::entry_at(objects, root, path)?;
    Ok(entry.filter(|entry| !entry.is_tree()))
}

/// The content of a text file that is here and not too large. A file that does not exist is empty.
pub fn text_of(objects: &dyn Objects, entry: Option<Entry>) -> Option<Vec<u8>> {
    let Some(entry) = entry else {
        return Some(Vec::new());
    };
    let is_file = matches!(entry.kind, EntryKind::Blob | EntryKind::BlobExecutable);
    if !is_file || objects.header(entry.id).ok()?.size > MAX_FILE_SIZE {
        return None;
    }
    let content = objects.read(entry.id, Kind::Blob).ok()?;
    (!diff::is_binary(&content)).then_some(content)
}

struct Renames<'a> {
    objects: &'a ObjectBuffer,
    reads_left: usize,
}

impl Renames<'_> {
    /// The file that `changes` add in the place of `removed`.
    fn find<'c>(&mut self, removed: Option<Entry>, changes: &'c [Change]) -> Option<&'c Change> {
        let removed = removed?;
        let added = changes.iter().filter(|change| change.old.is_none());
        if let Some(same) = added.clone().find(|change| change.new == Some(removed)) {
            return Some(same);
        }
        let content = text_of(self.objects, Some(removed))?;
        let mut best = None;
        let mut score_to_beat = MIN_SIMILARITY;
        for change in added.take(self.reads_left) {
            self.reads_left -= 1;
            let Some(candidate) = text_of(self.objects, change.new) else {
                continue;
            };
            let score = similarity(&content, &candidate);
            if score >= score_to_beat {
                best = Some(change);
                score_to_beat = score + 1;
            }
        }
        best
    }
}
