//! The added lines of each file as runs with one origin. Every format is made from these.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use anyhow::Result;
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;

use super::commits;
use crate::git::{Repo, commit};
use crate::secrets::Redactor;
use crate::service::inspect::authorship::{
    Authorship, CommitRange, FileChange, Step, TurnStory, Writer,
};

const PROGRESS_LABEL: &str = "Reading commits";

pub struct Attribution {
    pub files: Vec<AttributedFile>,
    /// Oldest first. Nothing in them is redacted yet.
    pub turns: Vec<TurnStory>,
}

pub struct AttributedFile {
    pub change: FileChange,
    /// In the order of the file.
    pub runs: Vec<Run>,
    /// The indexes of the turns that removed lines.
    pub removed_by: Vec<usize>,
}

/// Consecutive added lines with one origin.
pub struct Run {
    pub lines: LineRange,
    pub origin: Origin,
    /// False if the lines were reformatted, or found by their text in a file that no checkpoint has.
    pub is_exact: bool,
    is_blank: bool,
}

impl Run {
    /// Blank lines that no turn wrote are not worth a mention.
    pub fn is_notable(&self) -> bool {
        !self.is_blank || matches!(self.origin, Origin::Turn(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// An index of `Attribution::turns`.
    Turn(usize),
    Person,
    Unknown,
}

/// Lines of a file, counted from 1. Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LineRange {
    pub first: usize,
    pub last: usize,
}

impl LineRange {
    pub fn count(&self) -> usize {
        self.last - self.first + 1
    }
}

impl fmt::Display for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            return write!(f, "{}", self.first);
        }
        write!(f, "{}-{}", self.first, self.last)
    }
}

impl Attribution {
    pub fn of_range(repo: &Rc<Repo>, range: &CommitRange) -> Result<Self> {
        let authorship = Authorship::open(repo)?;
        let changes = authorship.of_range(range)?;
        Self::of_changes(&authorship, changes)
    }

    /// Hands `each` what every commit that `revisions` names adds by itself, oldest first.
    pub fn for_each_commit(
        repo: &Rc<Repo>,
        revisions: &str,
        mut each: impl FnMut(ObjectId, Self) -> Result<()>,
    ) -> Result<()> {
        let commits = commits::named(repo, revisions)?;
        let authorship = Authorship::open(repo)?;
        for (done, &id) in commits.iter().enumerate() {
            repo.observer.progress(PROGRESS_LABEL, done, commits.len());
            let mut changes = authorship.of_range(&CommitRange::of_commit(repo, id)?)?;
            // What a merge brings in belongs to the commits of the other branch.
            if commit::parents(repo, id)?.len() > 1 {
                for change in &mut changes {
                    change.added.retain(|line| line.source.commit == Some(id));
                }
            }
            each(id, Self::of_changes(&authorship, changes)?)?;
        }
        repo.observer
            .progress(PROGRESS_LABEL, commits.len(), commits.len());
        Ok(())
    }

    fn of_changes(authorship: &Authorship, changes: Vec<FileChange>) -> Result<Self> {
        let mut turn_of_step = HashMap::new();
        let mut turns = Vec::new();
        for share in authorship.turns_behind(&changes)? {
            for step in share.steps {
                turn_of_step.insert(step, turns.len());
            }
            turns.push(share.turn);
        }
        let files = changes
            .into_iter()
            .map(|change| AttributedFile::new(change, &turn_of_step));
        Ok(Self {
            files: files.collect(),
            turns,
        })
    }
}

impl AttributedFile {
    fn new(change: FileChange, turn_of_step: &HashMap<Step, usize>) -> Self {
        let removers = change.removed_by.iter();
        let removers = removers.filter_map(|step| turn_of_step.get(step));
        let mut removed_by: Vec<usize> = removers.copied().collect();
        removed_by.sort_unstable();
        removed_by.dedup();
        Self {
            runs: runs(&change, turn_of_step),
            removed_by,
            change,
        }
    }

    pub fn run_at(&self, line: usize) -> Option<&Run> {
        let index = self.runs.partition_point(|run| run.lines.last < line);
        self.runs.get(index).filter(|run| run.lines.first <= line)
    }

    /// The path, for a format that a program reads. `None`, with a notice, if that could not name the file.
    pub fn plain_path(&self, repo: &Repo, redactor: &Redactor) -> Option<&str> {
        let path = &self.change.path;
        let reason = match str::from_utf8(path.as_bytes()) {
            Err(_) => "is not UTF-8",
            Ok(text) if text.contains(['\n', '\r']) => "has a line break",
            Ok(text) if *redactor.text(text) != *text => "has a credential",
            Ok(text) => return Some(text),
        };
        let shown = redactor.text(&path.to_string()).into_inner();
        repo.observer
            .notice(&format!("{shown} is left out: its name {reason}"));
        None
    }
}

fn runs(change: &FileChange, turn_of_step: &HashMap<Step, usize>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for line in &change.added {
        let mut run = Run {
            lines: LineRange {
                first: line.number,
                last: line.number,
            },
            origin: Origin::Unknown,
            is_exact: true,
            is_blank: line.is_blank,
        };
        match &line.source.writer {
            Writer::Step { step, is_exact } => {
                if let Some(&index) = turn_of_step.get(step) {
                    run.origin = Origin::Turn(index);
                    run.is_exact = *is_exact;
                }
            }
            Writer::Person => run.origin = Origin::Person,
            Writer::Unknown => {}
        }
        if let Some(previous) = runs.last_mut()
            && previous.lines.last + 1 == line.number
            && previous.origin == run.origin
            && previous.is_exact == run.is_exact
        {
            previous.lines.last = line.number;
            previous.is_blank &= run.is_blank;
        } else {
            runs.push(run);
        }
    }
    runs
}

/// The lines of `runs`, with ranges that touch joined.
pub fn joined<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<LineRange> {
    let mut ranges: Vec<LineRange> = Vec::new();
    for run in runs {
        match ranges.last_mut() {
            Some(previous) if previous.last + 1 == run.lines.first => {
                previous.last = run.lines.last;
            }
            _ => ranges.push(run.lines),
        }
    }
    ranges
}

/// A plain `create`, with no conversation and no model, may have saved anybody's work.
pub fn is_by_agent(turn: &TurnStory) -> bool {
    turn.agent.is_some() || turn.model.is_some() || turn.note.conversation().is_some()
}
