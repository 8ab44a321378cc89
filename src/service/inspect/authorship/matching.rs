//! Looking among the snapshots for the lines that one commit added.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use gix::ObjectId;

use super::database::EditId;
use super::edit::{Author, Edit};
use super::line_map::{self, Link, WhiteSpace};
use super::snapshots::{Snapshots, Written};
use super::source::Writer;
use super::text::Text;
use crate::git::Repo;
use crate::model::RepoPath;

/// A run of equal lines of less weight may be chance.
const RUN_WEIGHT: usize = 20;
/// The same, for lines that have left another file, other than by a rename.
const MOVED_WEIGHT: usize = 60;
/// A diff may pair lines of less weight with the wrong ones.
const COMMON_WEIGHT: usize = 8;
/// How many versions that explain nothing are tried.
const MAX_MISSES: usize = 4;

/// A version of a file, and the lines that are new in it.
pub struct Question<'a> {
    pub repo: &'a Repo,
    pub path: &'a RepoPath,
    pub blob: ObjectId,
    pub text: &'a Text,
    /// One for each line.
    pub is_added: &'a [bool],
    /// The fingerprints of the lines that this version has taken out of its parents.
    pub removed: &'a HashSet<u64>,
    /// Whether an edit came after this version, and so cannot have led to it.
    pub is_too_late: &'a dyn Fn(&Edit) -> bool,
    /// Another file of the same commit. `None` if there is none.
    pub other_file: &'a dyn Fn(&RepoPath) -> Result<Option<Text>>,
}

/// The writer of each line, where the snapshots tell.
pub fn writers(snapshots: &Snapshots, question: &Question) -> Result<Vec<Option<Writer>>> {
    let mut search = Search {
        snapshots,
        question,
        found: vec![None; question.text.len()],
    };
    search.by_equal_file()?;
    search.by_runs()?;
    Ok(search.found)
}

pub fn is_common(text: &Text, line: usize) -> bool {
    text.weight(line) < COMMON_WEIGHT
}

struct Search<'a> {
    snapshots: &'a Snapshots<'a>,
    question: &'a Question<'a>,
    found: Vec<Option<Writer>>,
}

/// The edits of one session to one file that wrote some of the open lines.
struct Candidate {
    /// The latest of them, whose version has the most.
    edit: EditId,
    time: i64,
    /// Edits whose author is unknown are tried last, since they can only cast doubt.
    has_author: bool,
    lines: HashSet<usize>,
}

impl Search<'_> {
    fn is_open(&self, line: usize) -> bool {
        let is_explained = matches!(self.found[line], Some(Writer::Step { .. }));
        self.question.is_added[line] && !is_explained
    }

    fn by_equal_file(&mut self) -> Result<()> {
        let question = self.question;
        let writers = self.snapshots.writers_of(question.blob, question.path)?;
        if writers.len() != question.text.len() {
            return Ok(());
        }
        for Stretch { lines, written } in stretches(&writers, 0..writers.len()) {
            if question.is_added[lines.clone()].contains(&true)
                && !(question.is_too_late)(&*self.snapshots.edit(written.edit)?)
            {
                let writer = self.snapshots.writer(written)?;
                // The step's own diff is the better guide to which of several equal short lines is new.
                for line in lines {
                    if question.is_added[line] || is_common(question.text, line) {
                        self.found[line] = Some(writer.clone());
                    }
                }
            }
        }
        Ok(())
    }

    fn by_runs(&mut self) -> Result<()> {
        let mut votes: HashMap<EditId, Vec<usize>> = HashMap::new();
        for line in (0..self.found.len()).filter(|line| self.is_open(*line)) {
            for key in self.question.text.keys(line, self.question.path) {
                for edit in self.snapshots.database.that_wrote(key)? {
                    votes.entry(edit).or_default().push(line);
                }
            }
        }
        let mut misses = 0;
        while misses < MAX_MISSES
            && let Some(best) = self.best_candidate(&votes)?
        {
            votes.remove(&best);
            if self.compare_with(&*self.snapshots.edit(best)?)? == 0 {
                misses += 1;
            }
        }
        Ok(())
    }

    /// The version that promises to explain the most. Of two that promise the same, the first.
    fn best_candidate(&self, votes: &HashMap<EditId, Vec<usize>>) -> Result<Option<EditId>> {
        let mut candidates = HashMap::new();
        for (&id, lines) in votes {
            let mut open = lines.iter().filter(|line| self.is_open(**line)).peekable();
            if open.peek().is_none() {
                continue;
            }
            let edit = self.snapshots.edit(id)?;
            let has_author = edit.details.author != Author::Unknown;
            let is_in_doubt = |line: &usize| self.found[*line].is_some();
            if (!has_author && lines.iter().all(is_in_doubt)) || (self.question.is_too_late)(&edit)
            {
                continue;
            }
            let file = (edit.step.session_ref.clone(), edit.path.clone(), has_author);
            let candidate = candidates.entry(file).or_insert_with(|| Candidate {
                edit: id,
                time: edit.time,
                has_author,
                lines: HashSet::new(),
            });
            candidate.lines.extend(open);
            if edit.time > candidate.time {
                candidate.edit = id;
                candidate.time = edit.time;
            }
        }
        let rank = |candidate: &Candidate| {
            let weights = candidate
                .lines
                .iter()
                .map(|line| self.question.text.weight(*line));
            (
                candidate.has_author,
                weights.sum::<usize>(),
                -candidate.time,
                -candidate.edit,
            )
        };
        Ok(candidates
            .into_values()
            .max_by_key(rank)
            .map(|best| best.edit))
    }

    /// Takes the writers of the lines that the version after `edit` has too. Returns how many lines that explains.
    fn compare_with(&mut self, edit: &Edit) -> Result<usize> {
        let question = self.question;
        let Some(blob) = edit.after else {
            return Ok(0);
        };
        let version = Text::of_blob(question.repo, Some(blob))?;
        let writers = self.snapshots.writers_of(blob, &edit.path)?;
        // Neighbours that have been reformatted still show that a line is no chance match.
        let links = line_map::links(&version, question.text, WhiteSpace::Ignored);
        let mut former_file = None;
        if edit.path != *question.path {
            former_file = (question.other_file)(&edit.path)?;
        }
        let is_split_off = edit.path != *question.path
            && former_file.is_none()
            && question.text.is_much_smaller_than(&version);
        let written_at = |line: &usize| match links[*line] {
            Link::Reformatted(_) if self.snapshots.white_space == WhiteSpace::Counts => None,
            link => *writers.get(link.old_line()?)?,
        };
        let written: Vec<_> = (0..links.len()).map(|line| written_at(&line)).collect();

        let committed_before = self.committed_before(&written);

        let mut explained = 0;
        for run in line_map::runs(&links) {
            let is_sure = match &former_file {
                Some(former) => self.has_left(former, run.clone()),
                None if is_split_off => question.text.weight_of(run.clone()) >= MOVED_WEIGHT,
                None => self.is_beyond_chance(run.clone(), edit, version.len()),
            };
            for Stretch { lines, written } in stretches(&written, run) {
                if !lines.clone().any(|line| self.is_open(line))
                    || (question.is_too_late)(&*self.snapshots.edit(written.edit)?)
                {
                    continue;
                }
                let writer = self.snapshots.writer(written)?.inexact();
                for line in lines {
                    // Its line is in the parent, so whoever has changed the white space since came later.
                    if committed_before.contains(&written.edit)
                        && question.removed.contains(&question.text.fingerprint(line))
                    {
                        continue;
                    }
                    let is_open = self.is_open(line);
                    let may_be_new = self.found[line].is_none() && is_common(question.text, line);
                    if is_sure && (is_open || may_be_new) {
                        self.found[line] = Some(writer.clone());
                        explained += usize::from(is_open && !self.is_open(line));
                    } else if is_open
                        && (edit.path == *question.path || is_split_off)
                        && !question.text.is_blank(line)
                    {
                        self.found[line] = Some(Writer::Unknown);
                    }
                }
            }
        }
        Ok(explained)
    }

    /// The edits whose work a parent has already. `written` has an item for each line.
    fn committed_before(&self, written: &[Option<Written>]) -> HashSet<EditId> {
        let mut weights: HashMap<EditId, usize> = HashMap::new();
        for (line, written) in written.iter().enumerate() {
            if let Some(written) = written
                && !self.question.is_added[line]
            {
                *weights.entry(written.edit).or_default() += self.question.text.weight(line);
            }
        }
        weights.retain(|_, weight| *weight >= MOVED_WEIGHT);
        weights.into_keys().collect()
    }

    fn is_beyond_chance(&self, run: Range<usize>, edit: &Edit, version_length: usize) -> bool {
        let question = self.question;
        let is_whole_file = edit.path == *question.path && run.len() == version_length;
        is_whole_file || question.text.weight_of(run) >= RUN_WEIGHT
    }

    /// Whether the lines have moved here from `former`. If it still has them, a person may have written the same.
    fn has_left(&self, former: &Text, run: Range<usize>) -> bool {
        let text = self.question.text;
        let remaining: HashSet<u64> = (0..former.len())
            .map(|line| former.fingerprint(line))
            .collect();
        let gone = run.filter(|line| !remaining.contains(&text.fingerprint(*line)));
        gone.map(|line| text.weight(line)).sum::<usize>() >= MOVED_WEIGHT
    }
}

/// Neighbouring lines that one edit wrote.
struct Stretch {
    lines: Range<usize>,
    written: Written,
}

fn stretches(writers: &[Option<Written>], within: Range<usize>) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let mut start = within.start;
    for same in writers[within].chunk_by(|a, b| a == b) {
        let lines = start..start + same.len();
        start = lines.end;
        stretches.extend(same[0].map(|written| Stretch { lines, written }));
    }
    stretches
}
