//! Which of one session's steps wrote lines that a commit still has.
//!
//! A clean-up asks this, perhaps in a hook. So it reads only that session, and neither locks nor adds to the index.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use rusqlite::Connection;

use super::brought::OtherWork;
use super::database::Database;
use super::edit::{NewEdit, blob_of, edits_of_step};
use super::line_map::{self, Link, WhiteSpace};
use super::snapshots::Snapshots;
use super::source::Writer;
use super::text::Text;
use super::trace::{FileVersion, Place, trace};
use crate::git::diff::{self, Change};
use crate::git::{Repo, commit};
use crate::model::{Checkpoint, RepoPath};
use crate::service::inspect::blame::file;

/// How many files that the steps did not change are searched for lines that have moved there.
const MAX_OTHER_FILES: usize = 2000;

/// The non-blank lines that one step wrote in one file.
pub struct Surviving {
    /// The commit of the step's checkpoint.
    pub step: ObjectId,
    pub path: RepoPath,
    pub blob: ObjectId,
    pub lines: usize,
}

/// The keys of the lines of files. Many sessions are compared with the same commit, so each file is read once.
#[derive(Default)]
pub struct KnownFiles(HashMap<ObjectId, Vec<i64>>);

/// What some steps of one session wrote.
pub struct SessionEdits<'a> {
    repo: &'a Repo,
    database: Database,
    /// The tree of the commit that the first step was made on.
    base_tree: ObjectId,
    paths: HashSet<RepoPath>,
    keys: HashSet<i64>,
}

impl<'a> SessionEdits<'a> {
    /// `steps` follow `start`, if there is one, and are oldest first.
    pub fn read(
        repo: &'a Rc<Repo>,
        start: Option<&Checkpoint>,
        steps: &[Checkpoint],
    ) -> Result<Self> {
        let mut previous = start.filter(|start| start.has_files());
        let base = previous.or(steps.first()).and_then(|at| at.head.commit);
        let mut edits = Self {
            repo,
            database: Database::new(Connection::open("")?)?,
            base_tree: commit::tree_or_empty(repo, base),
            paths: HashSet::new(),
            keys: HashSet::new(),
        };
        let mut other_work = OtherWork::new(repo);
        for step in steps.iter().filter(|step| step.has_files()) {
            edits_of_step(repo, &mut other_work, previous, step, &mut |new| {
                edits.add(new)
            })?;
            previous = Some(step);
        }
        Ok(edits)
    }

    fn add(&mut self, new: NewEdit) -> Result<()> {
        self.database.add(&new)?;
        self.keys.extend(new.keys);
        self.paths.insert(new.edit.path);
        Ok(())
    }

    /// What `blame` would give to the steps in the commit `tip`, with or without `-w`.
    pub fn surviving_in(&self, tip: ObjectId, known: &mut KnownFiles) -> Result<Vec<Surviving>> {
        let changes = diff::trees(self.repo, self.base_tree, commit::tree(self.repo, tip)?)?;
        let (mut suspects, mut others): (Vec<_>, Vec<_>) = changes
            .iter()
            .filter(|change| change.new.is_some())
            .partition(|change| self.paths.contains(&change.path));
        // A new file may be a renamed one, so those come first.
        others.sort_by_key(|change| change.old.is_some());
        for change in others.into_iter().take(MAX_OTHER_FILES) {
            if self.shares_a_line(change, known)? {
                suspects.push(change);
            }
        }
        let mut surviving = Vec::new();
        for change in suspects {
            surviving.extend(self.in_file(tip, change)?);
        }
        Ok(surviving)
    }

    fn shares_a_line(&self, change: &Change, known: &mut KnownFiles) -> Result<bool> {
        let Some(blob) = blob_of(change.new) else {
            return Ok(false);
        };
        let keys = match known.0.entry(blob) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let text = Text::of_blob(self.repo, Some(blob))?;
                let keys = (0..text.len()).flat_map(|line| text.keys(line, &change.path));
                entry.insert(keys.collect())
            }
        };
        Ok(keys.iter().any(|key| self.keys.contains(key)))
    }

    fn in_file(&self, tip: ObjectId, change: &Change) -> Result<Vec<Surviving>> {
        let Some(blob) = blob_of(change.new) else {
            return Ok(Vec::new());
        };
        let old = Text::of_blob(self.repo, blob_of(change.old))?;
        let new = Text::of_blob(self.repo, Some(blob))?;
        let links = line_map::links(&old, &new, WhiteSpace::Counts);
        let is_wanted = |line: &usize| links[*line] == Link::Added && !new.is_blank(*line);
        let wanted: Vec<usize> = (0..new.len()).filter(is_wanted).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }

        let mut lines_by_step: BTreeMap<ObjectId, HashSet<usize>> = BTreeMap::new();
        for white_space in [WhiteSpace::Counts, WhiteSpace::Ignored] {
            let version = FileVersion {
                place: Place::Commit(tip),
                path: change.path.clone(),
                content: file::read(self.repo, blob)?,
            };
            let snapshots = Snapshots::new(&self.database, white_space);
            let sources = trace(self.repo, &snapshots, version, &wanted)?;
            for (line, source) in wanted.iter().zip(sources) {
                if let Writer::Step { step, .. } = source.writer {
                    lines_by_step.entry(step.commit).or_default().insert(*line);
                }
            }
        }
        let surviving = lines_by_step.into_iter().map(|(step, lines)| Surviving {
            step,
            path: change.path.clone(),
            blob,
            lines: lines.len(),
        });
        Ok(surviving.collect())
    }
}
