//! The sessions, and the turns and checkpoints in each.

use std::collections::HashSet;

use anyhow::Result;
use xxhash_rust::xxh3::Xxh3;

use crate::git::refs::{self, RefValue};
use crate::model::note::MAIN;
use crate::model::{Checkpoint, Kind, Name};
use crate::service::Repository;
use crate::service::inspect::list::{self, ListRequest, ListRow, Sessions};
use crate::service::inspect::search::{self, TurnSearchRequest};
use crate::service::share::fetch::decrypt_fetched;
use crate::store;

const MAX_FOUND: usize = 100;
/// The index has only conversations, so the summaries of this many of the newest rows are searched as well.
const SUMMARIES_SEARCHED: usize = 500;

/// A turn or a checkpoint that the user can select.
#[derive(Clone)]
pub struct Point {
    pub checkpoint: Checkpoint,
    /// It is the latest tool call of a turn that has not ended, and stands for all of that turn.
    is_unfinished_turn: bool,
    /// The files are as it has them.
    pub is_position: bool,
    pub is_undone: bool,
    /// What git did meanwhile, such as `commit` or `pull`.
    pub marks: Vec<String>,
}

/// What gets a row.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Rows {
    #[default]
    Turns,
    Steps,
}

impl Point {
    fn of_row(row: ListRow, rows: Rows) -> Self {
        Self {
            is_unfinished_turn: rows == Rows::Turns && row.checkpoint.kind == Kind::TOOL,
            is_position: row.position,
            is_undone: row.undone,
            marks: row.marks(),
            checkpoint: row.checkpoint,
        }
    }

    pub fn stands_for_turn(&self) -> bool {
        self.is_unfinished_turn || self.checkpoint.kind == Kind::TURN
    }

    /// Whether the two are the same row, even if its turn has gone on in between.
    pub fn is_same_row(&self, other: &Self) -> bool {
        let ours = &self.checkpoint;
        let theirs = &other.checkpoint;
        let is_same_turn =
            ours.session_id == theirs.session_id && ours.turn.is_some() && ours.turn == theirs.turn;
        ours.uid == theirs.uid
            || (is_same_turn && self.stands_for_turn() && other.stands_for_turn())
    }

    /// Whether the two have the same diff and the same conversation.
    pub fn shows_the_same_as(&self, other: &Self) -> bool {
        self.checkpoint.commit == other.checkpoint.commit
            && self.checkpoint.turn_number == other.checkpoint.turn_number
            && self.is_unfinished_turn == other.is_unfinished_turn
    }

    /// The selector whose change is all that this row stands for.
    pub fn selector(&self, repository: &Repository) -> String {
        let checkpoint = &self.checkpoint;
        let session = checkpoint.session_label();
        let Some(start) = checkpoint
            .turn
            .filter(|start| self.is_unfinished_turn && *start < checkpoint.number)
        else {
            return checkpoint.id();
        };
        // After a rewind, a later turn has this one's number.
        if let Some(number) = checkpoint.turn_number {
            let turn = format!("{session}@t{number}");
            let found = repository.workspace.resolve(Some(&turn));
            if found.is_ok_and(|found| found.uid == checkpoint.uid) {
                return turn;
            }
        }
        format!("{session}@{start}..{}", checkpoint.id())
    }
}

#[derive(Default)]
pub struct SessionTips {
    /// The local sessions, newest first, and then the fetched ones that differ from those.
    pub tips: Vec<Checkpoint>,
    pub current: Option<Name>,
}

/// It reads one commit of each session, and no notes.
pub fn session_tips(repository: &Repository) -> Result<SessionTips> {
    let mut tips = store::all_tips(repository.repo())?;
    let mut seen = HashSet::new();
    tips.retain(|tip| seen.insert(tip.commit));
    Ok(SessionTips {
        tips,
        current: repository.workspace.current().unwrap_or_default(),
    })
}

/// Call it once, before `session_tips`. Returns the label of the session that `start` names.
pub fn prepare(repository: &Repository, start: Option<&str>) -> Result<Option<String>> {
    decrypt_fetched(repository.repo());
    let Some(start) = start else {
        return Ok(None);
    };
    let tips = repository.workspace.tips_of(Some(start))?;
    Ok(tips.first().map(Checkpoint::session_label))
}

/// A number that changes whenever a session does.
pub fn fingerprint(repository: &Repository) -> Result<u64> {
    let mut hasher = Xxh3::new();
    for prefix in [store::SESSIONS, store::TRACKING] {
        for (name, value) in refs::below(repository.repo(), prefix)? {
            hasher.update(name.as_bytes());
            if let RefValue::At(id) = value {
                hasher.update(id.as_bytes());
            }
        }
    }
    Ok(hasher.digest())
}

#[derive(Clone, PartialEq)]
pub struct PointsRequest {
    pub session: String,
    pub rows: Rows,
    pub limit: usize,
}

/// Newest first.
pub fn points(repository: &Repository, request: &PointsRequest) -> Result<Vec<Point>> {
    let sessions = Sessions::Named(request.session.clone());
    listed(repository, sessions, request.rows, request.limit)
}

fn listed(
    repository: &Repository,
    sessions: Sessions,
    rows: Rows,
    limit: usize,
) -> Result<Vec<Point>> {
    let request = ListRequest {
        sessions,
        limit: Some(limit),
        steps: rows == Rows::Steps,
        hide_bookkeeping: rows == Rows::Turns,
        ..ListRequest::default()
    };
    let listed = list::list(repository, request)?.rows.into_iter();
    Ok(listed.map(|row| Point::of_row(row, rows)).collect())
}

/// The points of every session that have all the words of `typed`, of which the last may be incomplete.
pub fn find(repository: &Repository, typed: &str) -> Result<Vec<Point>> {
    let words: Vec<String> = typed.split_whitespace().map(str::to_lowercase).collect();
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let mut found = listed(repository, Sessions::All, Rows::Turns, SUMMARIES_SEARCHED)?;
    found.retain(|point| {
        let summary = point.checkpoint.summary.to_lowercase();
        words.iter().all(|word| summary.contains(word))
    });

    let request = TurnSearchRequest {
        words,
        last_word_is_prefix: true,
        limit: Some(MAX_FOUND),
        ..TurnSearchRequest::default()
    };
    for turn in search::search_turns(repository, request)?.turns {
        let Ok(mut checkpoint) = repository.workspace.resolve(Some(&turn.checkpoint)) else {
            continue;
        };
        if let Some(changes) = checkpoint.turn_changes {
            checkpoint.changes = changes;
        }
        if !turn.prompt.is_empty() {
            checkpoint.summary = turn.prompt;
        }
        // One checkpoint may hold many turns, and the one that was found is the one to read.
        if turn.conversation == MAIN && turn.turn > 0 {
            checkpoint.turn_number = Some(turn.turn);
        }
        let point = Point {
            is_unfinished_turn: checkpoint.kind == Kind::TOOL,
            checkpoint,
            is_position: false,
            is_undone: false,
            marks: Vec::new(),
        };
        let is_listed = |other: &Point| {
            other.is_same_row(&point)
                && other.checkpoint.turn_number == point.checkpoint.turn_number
        };
        if !found.iter().any(is_listed) {
            found.push(point);
        }
    }
    found.truncate(MAX_FOUND);
    Ok(found)
}
