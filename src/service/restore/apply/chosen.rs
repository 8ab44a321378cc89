//! The changes that the arguments of `apply` name.

use std::collections::HashSet;

use anyhow::{Result, bail};
use gix::ObjectId;

use crate::engine::Workspace;
use crate::engine::restore::{StatusTrees, merge_into_index};
use crate::engine::reverse::{self, Step};
use crate::engine::work::Work;
use crate::git::diff::{self, Change};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects};
use crate::model::text::{listing, one_line};
use crate::model::{Checkpoint, Error, ErrorKind};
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
    parts: Vec<Part>,
}

/// A turn that changed files.
struct Part {
    /// One line about it.
    subject: String,
    step: Step,
}

impl Chosen {
    pub fn of(objects: &ObjectBuffer, sources: &[Source]) -> Result<Self> {
        let mut steps = Vec::new();
        let mut parts = Vec::new();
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
                parts.push(Part {
                    subject: subject_of(objects, end)?,
                    step: Step {
                        sides: sides.clone(),
                        label: end.id(),
                    },
                });
            }
            steps.push(Step {
                sides,
                label: end.id(),
            });
        }
        let mut steps = reverse::join(steps);
        steps.reverse();
        Ok(Self {
            ids: sources.iter().map(|source| source.end.id()).collect(),
            steps,
            parts,
        })
    }

    /// Refuses a pattern that matches no file, among those of the changes or in the tree `present`.
    pub fn check_paths(
        &self,
        objects: &ObjectBuffer,
        paths: &Pathspec,
        present: ObjectId,
    ) -> Result<()> {
        for pattern in &paths.given {
            let alone = Pathspec::parse(objects.repo(), std::slice::from_ref(pattern))?;
            if !self.has_match(objects, &alone, present)? {
                let ids = listing(&self.ids, 5);
                let message = format!("'{}' matches no file, here or in {ids}", pattern.display());
                let hint = "paths are relative to the current directory; 'git checkpoint show ID' lists those of a change";
                bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
            }
        }
        Ok(())
    }

    fn has_match(
        &self,
        objects: &ObjectBuffer,
        pattern: &Pathspec,
        present: ObjectId,
    ) -> Result<bool> {
        let is_match = |file: &Change| {
            // A tree has only the root of a nested repository, and none of the files in it.
            let is_nested = file.new.is_some_and(|entry| !entry.has_blob());
            pattern.matches(&file.path) || (is_nested && pattern.may_match_within(&file.path))
        };
        for Step { sides, .. } in &self.steps {
            if diff::trees(objects, sides.old.tree, sides.new.tree)?
                .iter()
                .any(is_match)
            {
                return Ok(true);
            }
        }
        Ok(diff::all_files(objects, present)?.iter().any(is_match))
    }

    /// The subjects of the turns that add something to the tree `committed`, or else those of all.
    fn subjects(
        &self,
        objects: &ObjectBuffer,
        committed: ObjectId,
        paths: &Pathspec,
    ) -> Result<Vec<String>> {
        let mut subjects = Vec::new();
        let mut tree = committed;
        for part in &self.parts {
            let trees = StatusTrees {
                head: tree,
                index: tree,
                files: tree,
            };
            let merged =
                merge_into_index(objects, trees, std::slice::from_ref(&part.step), paths)?.head;
            // All of them merge together, so one that conflicts alone has been committed and then rewritten.
            if merged.conflicts.is_empty() && merged.tree != tree {
                subjects.push(part.subject.clone());
                tree = merged.tree;
            }
        }
        if subjects.is_empty() {
            subjects.extend(self.parts.iter().map(|part| part.subject.clone()));
        }
        subjects.dedup();
        Ok(subjects)
    }

    /// The message for a commit on the tree `committed`, if none was given.
    pub fn message(
        &self,
        objects: &ObjectBuffer,
        committed: ObjectId,
        paths: &Pathspec,
    ) -> Result<String> {
        let subjects = self.subjects(objects, committed, paths)?;
        let Some((first, others)) = subjects.split_first() else {
            return Ok(String::new());
        };
        let mut message = first.clone();
        if !others.is_empty() {
            message.push('\n');
        }
        for subject in others {
            message.push_str(&format!("\n- {subject}"));
        }
        Ok(message)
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
