//! `list`: the checkpoints of every session, newest first. Without paths it reads only commits, except for
//! a turn in which git or the user changed files too.

use std::ffi::OsString;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::mention_left_out;
use crate::engine::Workspace;
use crate::engine::work::{Others, Work};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects, date};
use crate::model::{Checkpoint, Kind};
use crate::service::Repository;
use crate::store::compare::{Comparison, NestedReader};
use crate::store::turn_numbers;
use crate::timeline::rows::{self, Detail, Rows};
use crate::timeline::undo;

#[derive(Clone, Default)]
pub struct ListRequest {
    pub sessions: Sessions,
    /// The most rows to list. `None` lists them all.
    pub limit: Option<usize>,
    /// Only those made since then, as in `2 hours ago`.
    pub since: Option<String>,
    /// A row for every checkpoint, not one for each of an agent's turns.
    pub steps: bool,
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
    } else {
        Detail::Turns
    };
    let limit = request.limit.unwrap_or(usize::MAX);

    let mut candidates = Rows::new(repo, tips, detail, since);
    let reader = RowReader {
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
            Err(_) if paths.is_everything() => rows.push(ListRow {
                changes_git_state: checkpoint.git_changes > 0,
                checkpoint,
                position: false,
                others: Others::default(),
            }),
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

struct RowReader<'a> {
    objects: ObjectBuffer,
    nested: NestedReader,
    detail: Detail,
    paths: &'a Pathspec,
}

impl RowReader<'_> {
    /// `None` if its own change is at none of the paths.
    fn read(&self, checkpoint: &Checkpoint) -> Result<Option<ListRow>> {
        let objects = &self.objects;
        let repo = objects.repo();
        let work = if self.detail == Detail::Turns && checkpoint.kind == Kind::TOOL {
            Work::of_turn(repo, checkpoint)?
        } else {
            Work::of(repo, checkpoint)?
        };
        let mut row = ListRow {
            checkpoint: checkpoint.clone(),
            position: false,
            changes_git_state: work.changes_git_state(),
            others: work.others(objects)?,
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
