//! The checkpoints of every session, newest first, read from commits alone.

use std::collections::{BinaryHeap, HashSet};

use anyhow::Result;
use serde::Serialize;
use time::OffsetDateTime;

use crate::engine::Workspace;
use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::model::History;
use crate::model::{Checkpoint, Kind};
use crate::store;
use crate::timeline::turns::BEFORE_PROMPT;
use crate::timeline::undo;

pub struct Options {
    pub limit: usize,
    pub since: Option<OffsetDateTime>,
    /// Every checkpoint, not one for each of an agent's turns.
    pub steps: bool,
    pub paths: Pathspec,
    /// Only this session.
    pub session: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            limit: usize::MAX,
            since: None,
            steps: false,
            paths: Pathspec::everything(),
            session: None,
        }
    }
}

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    /// The files are as this checkpoint has them, apart from unsaved edits.
    pub position: bool,
}

/// One session being walked.
struct Cursor {
    next: Checkpoint,
    /// The turn that a later checkpoint already stands for.
    shown_turn: Option<u64>,
}

impl Cursor {
    /// Whether `next` says something that the rows for whole turns do not.
    fn stands_alone(&mut self, repo: &Repo) -> bool {
        let next = &self.next;
        let changed = || {
            repo.previous(next)
                .is_ok_and(|before| before.is_none_or(|before| !before.same_files(next)))
        };
        if next.kind == Kind::PROMPT {
            // A prompt that nothing has followed is the turn so far.
            return self.shown_turn != next.turn || changed();
        }
        let is_work = next.kind == Kind::TOOL || next.kind == Kind::TURN;
        if is_work && next.turn.is_some() {
            return std::mem::replace(&mut self.shown_turn, next.turn) != next.turn;
        }
        next.kind != Kind::RECOVERY || changed()
    }
}

pub fn list(workspace: &Workspace, options: &Options) -> Result<Vec<Listed>> {
    let repo = &workspace.repo;
    let tips = workspace.tips_of(options.session.as_deref())?;
    let current = workspace.current().ok().flatten();
    let own_tip = tips
        .iter()
        .find(|tip| tip.remote.is_none() && Some(&tip.session) == current.as_ref());
    let origin = own_tip
        .filter(|_| repo.has_workdir())
        .and_then(|tip| undo::position(crate::git::Objects::repo(repo), tip).ok())
        .map(|found| found.origin);
    let mut cursors: Vec<Cursor> = tips
        .into_iter()
        .map(|next| Cursor {
            next,
            shown_turn: None,
        })
        .collect();
    // Of a checkpoint that is both here and fetched, the local one comes first.
    let key = |at: usize, next: &Checkpoint| (next.time, std::cmp::Reverse(at));
    let mut queue: BinaryHeap<_> = cursors
        .iter()
        .enumerate()
        .map(|(at, cursor)| key(at, &cursor.next))
        .collect();
    let (mut rows, mut seen) = (Vec::new(), HashSet::new());
    while rows.len() < options.limit
        && let Some((time, std::cmp::Reverse(at))) = queue.pop()
    {
        if options.since.is_some_and(|since| time < since) {
            continue;
        }
        let cursor = &mut cursors[at];
        let wanted = options.steps || cursor.stands_alone(repo);
        if seen.insert(cursor.next.uid) && wanted {
            let mut checkpoint = cursor.next.clone();
            let whole_turn =
                checkpoint.kind == Kind::TURN || (!options.steps && checkpoint.kind == Kind::TOOL);
            checkpoint.changes = checkpoint
                .turn_changes
                .filter(|_| whole_turn)
                .unwrap_or(checkpoint.changes);
            if checkpoint.kind == Kind::TOOL && whole_turn {
                let start = crate::timeline::turns::turn_start(
                    crate::git::Objects::repo(repo),
                    &checkpoint,
                )
                .ok()
                .flatten();
                let prompt = start
                    .and_then(|start| start.summary.strip_prefix(BEFORE_PROMPT).map(str::to_owned));
                checkpoint.summary = prompt.unwrap_or(checkpoint.summary);
            }
            if touches(repo, &checkpoint, &options.paths)? {
                rows.push(Listed {
                    checkpoint,
                    position: false,
                });
            }
        }
        match repo.previous(&cursor.next) {
            Ok(Some(before)) => {
                queue.push(key(at, &before));
                cursor.next = before;
            }
            Ok(None) => {}
            Err(error) => repo.observer.notice(&format!("{error:#}")),
        }
    }
    if let Some(origin) = origin {
        // The origin itself may be a step that is not shown; the first row after it with the same files stands for it.
        let stands_for = |row: &&mut Listed| {
            let row = &row.checkpoint;
            row.remote.is_none()
                && row.session == origin.session
                && row.number >= origin.number
                && row.same_files(&origin)
        };
        rows.iter_mut()
            .rev()
            .find(stands_for)
            .into_iter()
            .for_each(|row| row.position = true);
    }
    Ok(rows)
}

fn touches(repo: &Repo, checkpoint: &Checkpoint, paths: &Pathspec) -> Result<bool> {
    if paths.is_everything() {
        return Ok(true);
    }
    let changes = repo.diff_trees(
        crate::engine::changes::tree_before(repo, checkpoint)?,
        checkpoint.tree,
    )?;
    Ok(changes.iter().any(|change| paths.matches(&change.path)))
}

/// The rows that `list` shows for one session, newest first. `session` may name a fetched one.
pub(in crate::service) fn session_rows(
    workspace: &Workspace,
    session: &str,
) -> Result<Vec<Checkpoint>> {
    let options = Options {
        session: Some(session.to_owned()),
        ..Options::default()
    };
    let rows = list(workspace, &options)?;
    Ok(rows.into_iter().map(|row| row.checkpoint).collect())
}
