//! Going back in some lines of one file. It is recorded as a revert, so `undo` reverses it.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use gix::object::Kind as ObjectKind;

use super::shared::default_options;
use crate::engine::restore::{RestoreReport, Restorer, StepMerger};
use crate::engine::reverse::Step;
use crate::engine::{self, Draft, Preview, WorkingState, capture};
use crate::git::pathspec::Pathspec;
use crate::git::tree::{self, Entry, EntryKind, TreeEdit};
use crate::git::{LARGE_BLOB, ObjectBuffer, Objects, diff};
use crate::model::{Error, ErrorKind, Kind, RepoPath, Scope};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::inspect::browse::comparison::{FileDiff, Hunk, hunks};
use crate::store::compare::{Side, Sides};

#[derive(Clone)]
pub struct HunkRequest {
    path: RepoPath,
    /// The file on the new side of the comparison.
    content: Arc<Vec<u8>>,
    hunk: Hunk,
    goal: HunkGoal,
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HunkGoal {
    /// Make those lines what the new side has, whatever has become of them.
    Restore,
    /// Take the hunk's change out, unless a later one conflicts with that.
    Revert,
    /// The same, in a comparison whose new side is the working tree.
    RestoreOldSide,
}

impl HunkRequest {
    pub fn new(file: &FileDiff, hunk: &Hunk, goal: HunkGoal) -> Self {
        Self {
            path: file.path.clone(),
            content: file.new_content.clone(),
            hunk: hunk.clone(),
            goal,
            dry_run: false,
        }
    }

    pub fn summary(&self) -> String {
        let verb = match self.goal {
            HunkGoal::Restore | HunkGoal::RestoreOldSide => "Restore",
            HunkGoal::Revert => "Revert",
        };
        format!("{verb} a hunk of {}", self.path)
    }
}

pub struct HunkReport {
    pub restored: RestoreReport,
    /// How the file in the working tree changes.
    pub hunks: Vec<Hunk>,
}

pub fn go_back(repository: &Repository, request: &HunkRequest) -> Result<HunkReport> {
    let workspace = &repository.workspace;
    workspace.repo.workdir()?;
    if request.dry_run {
        run(Preview::new(workspace)?, request)
    } else {
        run(engine::begin(workspace)?, request)
    }
}

fn run<A: Restorer>(mut access: A, request: &HunkRequest) -> Result<HunkReport> {
    let path = &request.path;
    let mut session = access.current_session()?;
    let present = capture(&mut access, session.as_ref())?;
    let objects = access.objects();
    let file = regular_file(objects, &present, path)?;
    let now = objects.read_at_most(file.id, ObjectKind::Blob, LARGE_BLOB)?;

    let with_content = |content: Vec<u8>| -> Result<Side> {
        let id = objects.add(ObjectKind::Blob, content)?;
        let edit = TreeEdit {
            path: path.clone(),
            entry: Some(Entry { id, ..file }),
        };
        Ok(Side::committed(tree::edit(
            objects,
            present.files.tree,
            &[edit],
        )?))
    };
    let Hunk {
        changed, replaced, ..
    } = &request.hunk;
    let sides = match request.goal {
        HunkGoal::Restore => Sides {
            old: with_content(with_lines_of(&request.content, changed, &now))?,
            new: Side::committed(present.files.tree),
        },
        HunkGoal::Revert | HunkGoal::RestoreOldSide => {
            let mut lines: Vec<&[u8]> = request.content.lines_with_terminator().collect();
            lines.splice(changed.clone(), [replaced.as_slice()]);
            Sides {
                old: with_content(lines.concat())?,
                new: with_content(request.content.to_vec())?,
            }
        }
    };
    let step = Step {
        sides,
        label: "before".to_owned(),
    };

    let everything = Pathspec::everything();
    let mut merger = StepMerger::back(&everything);
    let revert = merger.merge(&access, &RepoPath::default(), &present, &[step])?;
    if !merger.conflicts.is_empty() {
        let message = format!("later changes conflict with this hunk of {path}");
        let hint = "nothing was changed; restore the hunk or the file from an earlier turn instead";
        bail!(Error::new(ErrorKind::Conflict, message).hint(hint));
    }
    let merged = regular_file(objects, revert.target(), path)?;
    let hunks = hunks(&now, &objects.read(merged.id, ObjectKind::Blob)?);

    let plan = revert.plan(&mut access, &present, &default_options())?;
    if plan.is_empty() {
        let restored = plan.report();
        return Ok(HunkReport { restored, hunks });
    }
    let mut draft = Draft::new(Kind::REVERT, session.as_ref());
    draft.set_summary(Redactor::built_in().text(&request.summary()));
    draft.scope = Some(Scope::Files);
    let restored = access.restore(&mut session, &present, plan, draft)?;
    Ok(HunkReport { restored, hunks })
}

fn regular_file(objects: &ObjectBuffer, state: &WorkingState, path: &RepoPath) -> Result<Entry> {
    let entry = tree::entry_at(objects, state.files.tree, path)?;
    let is_regular =
        |entry: &Entry| matches!(entry.kind, EntryKind::Blob | EntryKind::BlobExecutable);
    let Some(file) = entry.filter(is_regular) else {
        let message = format!("{path} is not a regular file of this working tree now");
        let hint = "choose the whole file; that works in a nested repository too";
        bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
    };
    Ok(file)
}

/// `now`, without those of its differences from `saved` that touch the lines `wanted` of `saved`.
fn with_lines_of(saved: &[u8], wanted: &Range<usize>, now: &[u8]) -> Vec<u8> {
    let saved_lines: Vec<&[u8]> = saved.lines_with_terminator().collect();
    let mut lines: Vec<&[u8]> = now.lines_with_terminator().collect();
    let differences = Vec::from_iter(diff::lines(saved, now).hunks());
    for difference in differences.iter().rev() {
        let was = difference.before.start as usize..difference.before.end as usize;
        let is = difference.after.start as usize..difference.after.end as usize;
        let overlaps = was.start < wanted.end && wanted.start < was.end;
        // A hunk that only removed lines has none of its own, and is undone by what was put in at its place.
        let fills_gap = wanted.is_empty() && was.start <= wanted.start && wanted.end <= was.end;
        if overlaps || fills_gap {
            lines.splice(is, saved_lines[was].iter().copied());
        }
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::with_lines_of;

    #[test]
    fn only_the_wanted_lines_come_back() {
        let saved = "a\nb\nc\nd\ne\n";
        let cases = [
            (1..2, "a\nB\nc\nd\nE\n", "a\nb\nc\nd\nE\n"),
            (1..3, "new\na\nd\ne\n", "new\na\nb\nc\nd\ne\n"),
            (
                1..3,
                "a\nb\nbetween\nc\nafter\nd\ne\n",
                "a\nb\nc\nafter\nd\ne\n",
            ),
            (2..2, "a\nb\nback\nc\nd\nE\n", "a\nb\nc\nd\nE\n"),
            (0..1, "a\nB\nc\nd\ne\n", "a\nB\nc\nd\ne\n"),
        ];
        for (wanted, now, expected) in cases {
            let restored = with_lines_of(saved.as_bytes(), &wanted, now.as_bytes());
            assert_eq!(restored, expected.as_bytes(), "{wanted:?} {now:?}");
        }
    }
}
