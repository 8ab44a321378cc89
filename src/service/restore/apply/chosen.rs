//! The changes that the arguments of `apply` name.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::Workspace;
use crate::engine::reverse::{self, Step};
use crate::engine::work::Work;
use crate::git::{ObjectBuffer, Objects};
use crate::model::Checkpoint;
use crate::model::text::one_line;
use crate::service::inspect::describe_overlap;
use crate::service::restore::revert::{require_base, resolve_range};
use crate::store::Notes;
use crate::timeline::{spans, turns};

/// Git's usual limit for the first line of a message.
const SUBJECT_WIDTH: usize = 72;

/// One turn, or one checkpoint's step.
pub(super) struct Source {
    pub end: Checkpoint,
    work: Work,
}

/// What `ids` name, in their order. A range is each of its checkpoints, oldest first.
pub(super) fn resolve(workspace: &Workspace, ids: &[String]) -> Result<Vec<Source>> {
    let repo = workspace.repo();
    let mut sources = Vec::new();
    for id in ids {
        let range = resolve_range(workspace, id)?;
        range.after.require_files()?;
        if !id.contains("..") {
            sources.push(Source {
                work: Work::of(repo, &range.after)?,
                end: range.after,
            });
            continue;
        }
        let newest_first = spans::in_range(repo, range.before.as_ref(), &range.after)?;
        for span in newest_first.into_iter().rev() {
            if span.after.has_files() {
                sources.push(Source {
                    work: Work::of_step(repo, &span.after)?,
                    end: span.after,
                });
            }
        }
    }
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(source.end.uid));
    Ok(sources)
}

pub(super) struct Chosen {
    pub ids: Vec<String>,
    /// In the order in which they are merged.
    pub steps: Vec<Step>,
    /// One line about each turn that changed files.
    subjects: Vec<String>,
}

impl Chosen {
    pub fn of(objects: &ObjectBuffer, sources: &[Source]) -> Result<Self> {
        let mut steps = Vec::new();
        let mut subjects = Vec::new();
        for Source { end, work } in sources {
            let sides = work.sides(objects)?;
            if sides.old.checkpoint().is_none() {
                require_base(objects, end)?;
            }
            if let Some(overlap) = describe_overlap(end, &work.others(objects)?) {
                let notice = format!("{}: {overlap}", end.id());
                objects.repo().observer.notice(&notice);
            }
            if sides.old.tree != sides.new.tree {
                subjects.push(subject_of(objects, end)?);
            }
            steps.push(Step {
                sides,
                label: end.id(),
            });
        }
        subjects.dedup();
        let mut steps = reverse::join(steps);
        steps.reverse();
        Ok(Self {
            ids: sources.iter().map(|source| source.end.id()).collect(),
            steps,
            subjects,
        })
    }

    /// The message of a commit for which none was given.
    pub fn message(&self) -> String {
        let Some((first, others)) = self.subjects.split_first() else {
            return String::new();
        };
        let mut message = first.clone();
        if !others.is_empty() {
            message.push('\n');
        }
        for subject in others {
            message.push_str(&format!("\n- {subject}"));
        }
        message
    }
}

/// The first line of the prompt behind `end`, or else its summary.
fn subject_of(objects: &ObjectBuffer, end: &Checkpoint) -> Result<String> {
    let repo = objects.repo();
    let prompt_of = |checkpoint: &Checkpoint| Notes::of(repo, checkpoint).ok()?.prompt;
    let start = turns::turn_start(repo, end)?;
    let prompt = prompt_of(end).or_else(|| prompt_of(start.as_ref()?));
    let mut lines = prompt.iter().flat_map(|prompt| prompt.lines());
    let first = lines.find(|line| !line.trim().is_empty());
    Ok(one_line(first.unwrap_or(&end.summary), SUBJECT_WIDTH))
}
