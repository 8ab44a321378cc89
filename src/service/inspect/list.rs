//! `list`: the checkpoints of every session, newest first. Without paths it reads only commits, except for
//! a turn in which git or the user changed files too.

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::mention_left_out;
use super::head_moves::HeadMoves;
use crate::engine::Workspace;
use crate::engine::work::{Others, Work};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects, Repo, date};
use crate::model::provenance::GitAction;
use crate::model::{Checkpoint, History, Kind};
use crate::service::Repository;
use crate::store::compare::{Comparison, NestedReader};
use crate::store::turn_numbers;
use crate::timeline::last_turns::changes_something;
use crate::timeline::rows::{self, Detail, Rows};
use crate::timeline::undo;
use crate::timeline::undone::Undone;

#[derive(Clone, Default)]
pub struct ListRequest {
    pub sessions: Sessions,
    /// The most rows to list. `None` lists them all.
    pub limit: Option<usize>,
    /// Only those made since then, as in `2 hours ago`.
    pub since: Option<String>,
    /// A row for every checkpoint, not one for each of an agent's turns.
    pub steps: bool,
    /// Leave out the checkpoints that only keep records, such as a session's end. What one of those found between
    /// turns gets a row of the kind `edit`. It has no effect with `steps`.
    pub hide_bookkeeping: bool,
    /// Only those that changed what these pathspecs match.
    pub paths: Vec<OsString>,
}

/// Which sessions to list.
#[derive(Clone, Default)]
pub enum Sessions {
    /// All of them, fetched ones too.
    #[default]
    All,
    /// This one, which must exist. It may be a fetched one.
    Named(String),
    /// The one that the repository was opened with, or all if there is none. A local one need not exist yet.
    Requested,
    /// The current one, or all if it has no checkpoints.
    Current,
}

/// Checkpoints, newest first.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct ListReport {
    pub rows: Vec<ListRow>,
}

/// A checkpoint, or an agent's whole turn.
#[derive(Serialize, JsonSchema)]
pub struct ListRow {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    /// The files are as this checkpoint has them, apart from unsaved edits.
    pub position: bool,
    /// It changed the index, refs, stash or precious files. For an agent's turn, any of its steps did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_git_state: bool,
    #[serde(flatten)]
    pub others: Others,
    #[serde(flatten)]
    pub head: HeadMoves,
    /// It is an agent's work, and an undo, a restore or a revert has taken all of it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
}

impl ListRow {
    /// A row with only what the checkpoint's commit says.
    fn plain(checkpoint: Checkpoint) -> Self {
        Self {
            changes_git_state: checkpoint.git_changes > 0,
            checkpoint,
            position: false,
            others: Others::default(),
            head: HeadMoves::default(),
            undone: false,
        }
    }

    /// A short word for each thing that happened besides the change to the files.
    pub fn marks(&self) -> Vec<String> {
        let mut marks = Vec::new();
        if self.head.switched && !self.others.git.contains(&GitAction::Switch) {
            marks.push(GitAction::Switch.to_string());
        }
        if self.head.committed {
            marks.push("commit".to_owned());
        }
        marks.extend(self.others.git.iter().map(GitAction::to_string));
        if marks.is_empty() && self.head.moved {
            marks.push(GitAction::Move.to_string());
        }
        if marks.is_empty() && self.changes_git_state {
            marks.push("git".to_owned());
        }
        if !self.others.overlaps.is_empty() {
            marks.push("overlap".to_owned());
        }
        if self.undone {
            marks.insert(0, "undone".to_owned());
        }
        marks
    }
}

pub fn list(repository: &Repository, request: ListRequest) -> Result<ListReport> {
    list_in(&repository.workspace, request)
}

/// The rows that `list` shows for one session, newest first. `session` may name a fetched one.
pub(in crate::service) fn session_rows(
    workspace: &Workspace,
    session: &str,
) -> Result<Vec<Checkpoint>> {
    let request = ListRequest {
        sessions: Sessions::Named(session.to_owned()),
        ..ListRequest::default()
    };
    let report = list_in(workspace, request)?;
    Ok(report.rows.into_iter().map(|row| row.checkpoint).collect())
}

fn list_in(workspace: &Workspace, request: ListRequest) -> Result<ListReport> {
    let repo = workspace.repo();
    let since = request.since.as_deref().map(date::parse).transpose()?;
    let paths = Pathspec::parse(repo, &request.paths)?;
    let tips = tips_of(workspace, &request.sessions)?;
    let origin = undo_origin(workspace, &tips);
    let detail = if request.steps {
        Detail::Steps
    } else if request.hide_bookkeeping {
        Detail::Work
    } else {
        Detail::Turns
    };
    let limit = request.limit.unwrap_or(usize::MAX);

    let mut candidates = Rows::new(repo, tips.clone(), detail, since);
    let mut reader = RowReader {
        repo,
        tips,
        undone: HashMap::new(),
        objects: ObjectBuffer::scratch(workspace.repo.clone()),
        nested: NestedReader::default(),
        detail,
        paths: &paths,
    };
    let mut rows = Vec::new();
    while rows.len() < limit
        && let Some(mut checkpoint) = candidates.next()
    {
        turn_numbers::fill_in(repo, &mut checkpoint);
        match reader.read(&checkpoint) {
            Ok(row) => rows.extend(row),
            // The row is what its commit says. Damage further back is reported when the walk reaches it.
            Err(_) if paths.is_everything() => rows.push(ListRow::plain(checkpoint)),
            Err(error) => {
                let notice = format!("skipping {}: {error:#}", checkpoint.id());
                repo.observer.notice(&notice);
            }
        }
    }
    for error in candidates.into_errors() {
        repo.observer.notice(&format!("{error:#}"));
    }
    if let Some(origin) = origin {
        mark_position(&mut rows, &origin);
    }
    Ok(ListReport { rows })
}

fn tips_of(workspace: &Workspace, sessions: &Sessions) -> Result<Vec<Checkpoint>> {
    match sessions {
        Sessions::All => workspace.tips_of(None),
        Sessions::Named(name) => workspace.tips_of(Some(name)),
        Sessions::Requested => match workspace.requested.as_deref() {
            Some(name) if !names_a_remote(name) => Ok(Vec::from_iter(workspace.tip()?)),
            requested => workspace.tips_of(requested),
        },
        Sessions::Current => match workspace.tip()? {
            Some(tip) => Ok(vec![tip]),
            None => workspace.tips_of(None),
        },
    }
}

/// Whether `session` is written `<remote>/<session>`.
fn names_a_remote(session: &str) -> bool {
    session.contains('/')
}

/// The checkpoint that made the files what they are, if the current session is among `tips`.
fn undo_origin(workspace: &Workspace, tips: &[Checkpoint]) -> Option<Checkpoint> {
    let repo = workspace.repo();
    if !repo.has_workdir() {
        return None;
    }
    // A fetched session has no undo position, so the worktree's own session is marked.
    let mut workspace = workspace.clone();
    workspace.requested.take_if(|name| names_a_remote(name));

    let current = workspace.current().ok()??;
    let tip = tips
        .iter()
        .find(|tip| tip.remote.is_none() && tip.session == current)?;
    let position = undo::position(repo, tip).ok()?;
    Some(position.origin)
}

fn mark_position(newest_first: &mut [ListRow], origin: &Checkpoint) {
    for row in newest_first.iter_mut().rev() {
        if rows::stands_for(&row.checkpoint, origin) {
            row.position = true;
            return;
        }
    }
}

/// The checkpoints with files from the number `start`, or the nearest before it, up to `last`. Oldest first.
fn checkpoints_from(repo: &Repo, start: u64, last: &Checkpoint) -> Result<Vec<Checkpoint>> {
    let mut checkpoints = Vec::new();
    for checkpoint in repo.walk(last) {
        let checkpoint = checkpoint?;
        let is_start = checkpoint.number <= start;
        if checkpoint.has_files() {
            checkpoints.push(checkpoint);
        }
        if is_start {
            break;
        }
    }
    checkpoints.reverse();
    Ok(checkpoints)
}

struct RowReader<'a> {
    repo: &'a Repo,
    tips: Vec<Checkpoint>,
    /// By `[<remote>/]<session>`.
    undone: HashMap<String, Undone<'a>>,
    objects: ObjectBuffer,
    nested: NestedReader,
    detail: Detail,
    paths: &'a Pathspec,
}

impl RowReader<'_> {
    /// `None` if its own change is at none of the paths.
    fn read(&mut self, checkpoint: &Checkpoint) -> Result<Option<ListRow>> {
        let Some(mut row) = self.measure(checkpoint)? else {
            return Ok(None);
        };
        let is_turn = checkpoint.stands_for_turn() || self.is_unfinished_turn(checkpoint);
        let mut start = checkpoint.number.saturating_sub(1);
        if is_turn && let Some(turn) = checkpoint.turn {
            start = start.min(turn);
        }
        let checkpoints = checkpoints_from(self.repo, start, checkpoint)?;
        row.head = HeadMoves::among(&self.objects, &checkpoints)?;
        row.undone = self.is_undone(checkpoints.get(1..).unwrap_or_default());
        Ok(Some(row))
    }

    fn is_unfinished_turn(&self, checkpoint: &Checkpoint) -> bool {
        self.detail != Detail::Steps && checkpoint.kind == Kind::TOOL
    }

    /// Whether an agent changed something in `steps`, and all of that has been taken back.
    fn is_undone(&mut self, steps: &[Checkpoint]) -> bool {
        let is_work = |step: &&Checkpoint| step.is_agents_step() && changes_something(step);
        let work: Vec<&Checkpoint> = steps.iter().filter(is_work).collect();
        let Some(first) = work.first() else {
            return false;
        };
        let is_its_tip =
            |tip: &&Checkpoint| tip.session == first.session && tip.remote == first.remote;
        let Some(tip) = self.tips.iter().find(is_its_tip) else {
            return false;
        };
        let undone = self.undone.entry(tip.session_label());
        let undone = undone.or_insert_with(|| Undone::in_session(self.repo, tip));
        work.iter().all(|step| undone.contains(step.number))
    }

    fn measure(&self, checkpoint: &Checkpoint) -> Result<Option<ListRow>> {
        let objects = &self.objects;
        let repo = objects.repo();
        let work = if self.is_unfinished_turn(checkpoint) {
            Work::of_turn(repo, checkpoint)?
        } else {
            Work::of(repo, checkpoint)?
        };
        let mut row = ListRow {
            changes_git_state: work.changes_git_state(),
            others: work.others(objects)?,
            ..ListRow::plain(checkpoint.clone())
        };
        if work.is_as_recorded() && self.paths.is_everything() {
            return Ok(Some(row));
        }

        let sides = work.sides(objects)?;
        let within = |paths| Comparison {
            reader: &self.nested,
            objects,
            sides: &sides,
            paths,
        };
        let everything = Pathspec::everything();
        if !self.paths.is_everything() {
            let difference = within(self.paths).difference()?;
            mention_left_out(repo, checkpoint, &difference.left_out);
            if difference.changes.is_empty() {
                return Ok(None);
            }
        }
        if !work.is_as_recorded() {
            row.checkpoint.changes = within(&everything).measure()?.size;
        }
        Ok(Some(row))
    }
}
