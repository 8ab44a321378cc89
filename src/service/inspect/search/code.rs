//! Searching the files that a checkpoint changed.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use super::hit::{Hit, OnHit, Source};
use super::pattern::Pattern;
use crate::git::diff::{self, Change};
use crate::git::pathspec::Pathspec;
use crate::git::tree::Entry;
use crate::git::{Objects, Repo};
use crate::model::{Checkpoint, History, RepoPath};
use crate::service::inspect::diff::mention_left_out;
use crate::store::compare::{Comparison, NestedReader, Sides};

const MAX_FILE_SIZE: u64 = 32 << 20;
/// What has been remembered is dropped when it has this many entries.
const MAX_REMEMBERED: usize = 500_000;

/// The first checkpoints of many sessions differ from their base in the same files, so this remembers what it has read.
pub struct CodeSearch<'a> {
    repo: &'a Repo,
    nested: NestedReader,
    files: FileSearch<'a>,
    /// The old and new tree of each directory in which there was nothing to report.
    quiet_directories: HashSet<[ObjectId; 2]>,
}

impl<'a> CodeSearch<'a> {
    pub fn new(repo: &'a Repo, pattern: &'a Pattern) -> Self {
        Self {
            repo,
            nested: NestedReader::default(),
            files: FileSearch {
                pattern,
                matches_by_blob: HashMap::new(),
            },
            quiet_directories: HashSet::new(),
        }
    }

    /// Reports the files in which the number of matches changed, as `git log -S` does.
    pub fn search(&mut self, checkpoint: &Checkpoint, on_hit: &mut OnHit) -> Result<()> {
        let repo = self.repo;
        let sides = Sides::between(repo, repo.previous(checkpoint)?.as_ref(), checkpoint);
        self.search_outermost(checkpoint, &sides, on_hit)?;

        let comparison = Comparison {
            reader: &self.nested,
            objects: repo,
            sides: &sides,
            paths: &Pathspec::everything(),
        };
        let left_out = comparison.for_each_nested(&mut |objects, changes| {
            self.files.search(objects, checkpoint, changes, on_hit)?;
            Ok(())
        })?;
        mention_left_out(repo, checkpoint, &left_out);
        Ok(())
    }

    fn search_outermost(
        &mut self,
        checkpoint: &Checkpoint,
        sides: &Sides,
        on_hit: &mut OnHit,
    ) -> Result<()> {
        let mut entered = Vec::new();
        let changes = diff::trees_within(
            self.repo,
            sides.old.tree,
            sides.new.tree,
            &mut |directory| {
                if self
                    .quiet_directories
                    .contains(&[directory.old, directory.new])
                {
                    return false;
                }
                entered.push(directory.clone());
                true
            },
        )?;
        let reported = self.files.search(self.repo, checkpoint, changes, on_hit)?;

        if self.quiet_directories.len() >= MAX_REMEMBERED {
            self.quiet_directories.clear();
        }
        let with_reports: HashSet<&[u8]> = reported
            .iter()
            .flat_map(RepoPath::ancestors_and_root)
            .collect();
        for directory in entered {
            if !with_reports.contains(directory.path.as_bytes()) {
                self.quiet_directories
                    .insert([directory.old, directory.new]);
            }
        }
        Ok(())
    }
}

struct FileSearch<'a> {
    pattern: &'a Pattern,
    matches_by_blob: HashMap<ObjectId, usize>,
}

impl FileSearch<'_> {
    /// Returns the paths that it has reported, as hits or as files that it could not search.
    fn search(
        &mut self,
        objects: &dyn Objects,
        checkpoint: &Checkpoint,
        changes: Vec<Change>,
        on_hit: &mut OnHit,
    ) -> Result<Vec<RepoPath>> {
        let mut reported = Vec::new();
        for change in changes {
            match self.hit_in(objects, checkpoint, &change) {
                Ok(None) => continue,
                Ok(Some(hit)) => on_hit(hit)?,
                Err(_) => objects.repo().observer.notice(&format!(
                    "{}: '{}' is too large to search, or cannot be read",
                    checkpoint.id(),
                    change.path
                )),
            }
            reported.push(change.path);
        }
        Ok(reported)
    }

    fn hit_in(
        &mut self,
        objects: &dyn Objects,
        checkpoint: &Checkpoint,
        change: &Change,
    ) -> Result<Option<Hit>> {
        let before = self.count_matches(objects, change.old)?;
        let source = match self.count_matches(objects, change.new)?.cmp(&before) {
            Ordering::Greater => Source::Added,
            Ordering::Less => Source::Removed,
            Ordering::Equal => return Ok(None),
        };
        let old = read_or_empty(objects, change.old)?;
        let new = read_or_empty(objects, change.new)?;
        let context = if source == Source::Added {
            changed_match(self.pattern, &new, &old)
        } else {
            changed_match(self.pattern, &old, &new)
        };
        Ok(Some(Hit {
            checkpoint: checkpoint.clone(),
            source,
            path: Some(change.path.clone()),
            context,
        }))
    }

    fn count_matches(&mut self, objects: &dyn Objects, entry: Option<Entry>) -> Result<usize> {
        let Some(file) = entry else {
            return Ok(0);
        };
        if let Some(count) = self.matches_by_blob.get(&file.id) {
            return Ok(*count);
        }
        let count = self.pattern.count_in(&read_or_empty(objects, entry)?);
        if self.matches_by_blob.len() >= MAX_REMEMBERED {
            self.matches_by_blob.clear();
        }
        self.matches_by_blob.insert(file.id, count);
        Ok(count)
    }
}

fn read_or_empty(objects: &dyn Objects, entry: Option<Entry>) -> Result<Vec<u8>> {
    match entry {
        Some(entry) if entry.has_blob() => {
            objects.read_at_most(entry.id, Kind::Blob, MAX_FILE_SIZE)
        }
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
