//! The questions that commands ask about authorship.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;

use super::edit::{Step, blob_of};
use super::index::{self, Index};
use super::line_map::WhiteSpace;
use super::range::CommitRange;
use super::snapshots::Snapshots;
use super::source::{LineSource, Writer};
use super::text::Text;
use super::trace::{FileVersion, Place, trace};
use super::turn_story::{Share, Storyteller, end_of_turn};
use crate::git::diff::{self, Change};
use crate::git::{Repo, commit};
use crate::model::{Checkpoint, RepoPath};
use crate::service::inspect::blame::file;
use crate::service::inspect::blame::rename::closest;

/// It holds the index's lock, so drop it before anything that removes checkpoints.
pub struct Authorship {
    repo: Rc<Repo>,
    index: Index,
}

/// What some commits did to one file.
pub struct FileChange {
    pub path: RepoPath,
    pub old_path: RepoPath,
    pub old: Option<ObjectId>,
    pub new: Option<ObjectId>,
    /// It is empty for a binary file.
    pub added: Vec<AddedLine>,
    pub removed: usize,
    /// The steps that only took lines out, where that can be told.
    pub removed_by: Vec<Step>,
}

pub struct AddedLine {
    /// Counted from 1.
    pub number: usize,
    pub is_blank: bool,
    pub source: LineSource,
}

impl Authorship {
    pub fn open(repo: &Rc<Repo>) -> Result<Self> {
        let index = index::open(repo)?;
        if !index.has_sessions {
            let notice = "there are no sessions here to look through; 'git checkpoint fetch' gets a remote's";
            repo.observer.notice(notice);
        }
        let repo = repo.clone();
        Ok(Self { repo, index })
    }

    /// The sources of the lines of `file` that have the indexes `wanted`.
    pub fn of_lines(
        &self,
        file: FileVersion,
        wanted: &[usize],
        white_space: WhiteSpace,
    ) -> Result<Vec<LineSource>> {
        let snapshots = Snapshots::new(&self.index.database, white_space);
        trace(&self.repo, &snapshots, file, wanted)
    }

    /// In a clone that has fetched no session, an agent's lines would pass for a person's.
    pub fn doubt_without_sessions(&self, lines: &mut [AddedLine]) {
        if self.index.has_sessions {
            return;
        }
        for line in lines {
            line.source.writer = Writer::Unknown;
        }
    }

    /// A line that has only been reformatted counts for whoever wrote it first.
    pub fn of_range(&self, range: &CommitRange) -> Result<Vec<FileChange>> {
        let repo = &*self.repo;
        let old_tree = match range.base {
            Some(base) => commit::tree(repo, base)?,
            None => repo.empty_tree(),
        };
        let changes = diff::trees(repo, old_tree, commit::tree(repo, range.tip)?)?;
        let mut deleted: Vec<&Change> = changes
            .iter()
            .filter(|change| change.new.is_none())
            .collect();
        let mut files = Vec::new();
        for change in changes.iter().filter(|change| change.new.is_some()) {
            let mut origin = change;
            if change.old.is_none() && !deleted.is_empty() {
                let new = Text::of_blob(repo, blob_of(change.new))?;
                let paths = deleted.iter().map(|change| change.path.clone()).collect();
                let old_path = closest(repo, old_tree, paths, new.content());
                if let Some(index) = deleted
                    .iter()
                    .position(|change| Some(&change.path) == old_path.as_ref())
                {
                    origin = deleted.remove(index);
                }
            }
            files.push(self.file_change(range, origin, change)?);
        }
        for change in deleted {
            files.push(self.file_change(range, change, change)?);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// `origin` has the old version, which is that of `change` unless the file was renamed.
    fn file_change(
        &self,
        range: &CommitRange,
        origin: &Change,
        change: &Change,
    ) -> Result<FileChange> {
        let repo = &*self.repo;
        let mut file = FileChange {
            path: change.path.clone(),
            old_path: origin.path.clone(),
            old: blob_of(origin.old),
            new: blob_of(change.new),
            added: Vec::new(),
            removed: 0,
            removed_by: Vec::new(),
        };
        let new = Text::of_blob(repo, file.new)?;
        let difference = diff::lines(Text::of_blob(repo, file.old)?.content(), new.content());
        file.removed = difference.count_removals() as usize;
        let snapshots = Snapshots::new(&self.index.database, WhiteSpace::Ignored);
        if let Some(old) = file.old {
            file.removed_by = snapshots.steps_between(old, file.new, &file.path)?;
        }
        let added = (0..new.len()).filter(|line| difference.is_added(*line as u32));
        let added: Vec<usize> = added.collect();
        if let Some(blob) = file.new
            && !added.is_empty()
        {
            let version = FileVersion {
                place: Place::Commit(range.tip),
                path: file.path.clone(),
                content: file::read(repo, blob)?,
            };
            let sources = trace(repo, &snapshots, version, &added)?;
            for (line, source) in added.into_iter().zip(sources) {
                file.added.push(AddedLine {
                    number: line + 1,
                    is_blank: new.is_blank(line),
                    source,
                });
            }
        }
        self.doubt_without_sessions(&mut file.added);
        Ok(file)
    }

    /// The turns behind the changes, oldest first.
    pub fn turns_behind(&self, changes: &[FileChange]) -> Result<Vec<Share>> {
        let mut parts: HashMap<&Step, Part> = HashMap::new();
        for change in changes {
            for step in &change.removed_by {
                parts.entry(step).or_default().add_file(&change.path);
            }
            for line in &change.added {
                if let Writer::Step { step, is_exact } = &line.source.writer {
                    let part = parts.entry(step).or_default();
                    part.add_file(&change.path);
                    part.lines += 1;
                    part.has_inexact |= !is_exact;
                }
            }
        }
        let mut steps = Vec::new();
        for (step, part) in parts {
            let end = end_of_turn(&self.repo, step)?;
            steps.push(StepInTurn { step, part, end });
        }
        steps.sort_by_key(|step| (step.end.time, step.end.uid.0));

        let mut storyteller = Storyteller::default();
        let mut shares = Vec::new();
        for turn in steps.chunk_by(|a, b| a.end.uid == b.end.uid).rev() {
            let mut files: Vec<RepoPath> = turn
                .iter()
                .flat_map(|step| step.part.files.clone())
                .collect();
            files.sort();
            files.dedup();
            shares.push(Share {
                turn: storyteller.tell(&self.repo, turn[0].end.clone()),
                steps: turn.iter().map(|step| step.step.clone()).collect(),
                lines: turn.iter().map(|step| step.part.lines).sum(),
                files,
                is_exact: turn.iter().all(|step| !step.part.has_inexact),
            });
        }
        shares.reverse();
        Ok(shares)
    }
}

/// One step's part in a change.
#[derive(Default)]
struct Part {
    lines: usize,
    files: Vec<RepoPath>,
    has_inexact: bool,
}

impl Part {
    fn add_file(&mut self, path: &RepoPath) {
        if self.files.last() != Some(path) {
            self.files.push(path.clone());
        }
    }
}

struct StepInTurn<'a> {
    step: &'a Step,
    part: Part,
    /// The last checkpoint of the step's turn.
    end: Checkpoint,
}
