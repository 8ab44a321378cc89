//! `sessions`: what each session holds, and how it compares with the copies at remotes.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::Repo;
use crate::model::text::one_line;
use crate::model::{Checkpoint, History, Name, Note, Usage};
use crate::service::Repository;
use crate::service::share::fetch::decrypt_fetched;
use crate::store::{self, Notes};
use crate::sync::divergence;
pub use crate::timeline::divergence::SyncState;

/// A summary is kept of every session, so it takes only this much of a note, which may be as large as it likes.
const MAX_NAME_LENGTH: usize = 200;
const MAX_USAGE_NAMES: usize = 100;

/// The local sessions, newest first, then those that are only at a remote.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct SessionsReport {
    pub sessions: Vec<SessionSummary>,
}

/// One session, as of its newest checkpoint.
#[derive(Serialize, JsonSchema)]
pub struct SessionSummary {
    pub name: String,
    /// Set if the session is only at that remote.
    pub remote: Option<String>,
    /// It is this worktree's current session.
    pub current: bool,
    /// How many checkpoints it has.
    pub checkpoints: usize,
    pub newest: Checkpoint,
    /// The agent whose conversation it holds.
    pub agent: Option<String>,
    /// The checkpoint that it was forked from.
    pub parent: Option<String>,
    pub turns: u64,
    pub tool_calls: u64,
    /// The tokens that it has spent.
    pub total_usage: Usage,
    pub remotes: Vec<RemoteCopy>,
}

/// How a session compares with a remote's copy, as of the last fetch or push.
#[derive(Serialize, JsonSchema)]
pub struct RemoteCopy {
    pub remote: String,
    pub state: SyncState,
    /// How many checkpoints only the local session has.
    pub ahead: u64,
    /// How many checkpoints only the remote has.
    pub behind: u64,
}

pub fn sessions(repository: &Repository) -> Result<SessionsReport> {
    decrypt_fetched(repository.repo());
    let repo = repository.repo();
    let current = current_session(repository);
    let local = store::tips(repo, store::SESSIONS)?;
    let fetched = store::tips(repo, store::TRACKING)?;

    let mut sessions = Vec::new();
    for tip in &local {
        let mut session = summarize(repo, tip);
        session.current = current.as_ref() == Some(&tip.session);
        session.remotes = remote_copies(repo, tip, &fetched);
        sessions.push(session);
    }
    let local_names: BTreeSet<&str> = local.iter().map(|tip| tip.session.as_str()).collect();
    for tip in &fetched {
        if !local_names.contains(tip.session.as_str()) {
            sessions.push(summarize(repo, tip));
        }
    }
    Ok(SessionsReport { sessions })
}

/// The newest checkpoint of each local session, then of each fetched copy. This reads no notes.
pub fn newest_checkpoints(repository: &Repository) -> Result<Vec<Checkpoint>> {
    store::all_tips(repository.repo())
}

/// A bare repository has none.
fn current_session(repository: &Repository) -> Option<Name> {
    if !repository.repo().has_workdir() {
        return None;
    }
    repository.workspace.current().ok()?
}

fn summarize(repo: &Repo, tip: &Checkpoint) -> SessionSummary {
    let note = note_or_empty(repo, tip);
    let conversation = note.conversation().cloned().unwrap_or_default();
    SessionSummary {
        name: tip.session.to_string(),
        remote: tip.remote.clone(),
        current: false,
        checkpoints: count_checkpoints(repo, tip),
        newest: tip.clone(),
        turns: conversation.turns(),
        tool_calls: conversation.tool_calls(),
        agent: conversation
            .agent
            .map(|agent| one_line(&agent, MAX_NAME_LENGTH)),
        parent: note.parent.map(|parent| parent.label()),
        total_usage: shortened(&note.usage.session),
        remotes: Vec::new(),
    }
}

fn shortened(usage: &Usage) -> Usage {
    let counts = usage.0.iter().take(MAX_USAGE_NAMES);
    Usage(
        counts
            .map(|(name, count)| (one_line(name, MAX_NAME_LENGTH), *count))
            .collect(),
    )
}

/// The note of `tip`. If it cannot be read, the user is told, and the session is still listed.
pub(super) fn note_or_empty(repo: &Repo, tip: &Checkpoint) -> Note {
    Notes::of(repo, tip).unwrap_or_else(|error| {
        repo.observer.notice(&format!("{error:#}"));
        Note::default()
    })
}

fn count_checkpoints(repo: &Repo, tip: &Checkpoint) -> usize {
    // Until a rewrite, no number is missing.
    if tip.epoch == 0 {
        return tip.number as usize;
    }
    repo.walk(tip).flatten().count()
}

/// Compares the local session that ends in `tip` with each of its copies among the `fetched` tips.
pub(super) fn remote_copies(
    repo: &Repo,
    tip: &Checkpoint,
    fetched: &[Checkpoint],
) -> Vec<RemoteCopy> {
    let mut copies = Vec::new();
    for theirs in fetched
        .iter()
        .filter(|theirs| theirs.session == tip.session)
    {
        let Some(remote) = theirs.remote.clone() else {
            continue;
        };
        match divergence::between(repo, tip, theirs) {
            Ok(divergence) => copies.push(RemoteCopy {
                remote,
                state: divergence.state(),
                ahead: divergence.ahead,
                behind: divergence.behind,
            }),
            Err(error) => repo.observer.notice(&format!("{error:#}")),
        }
    }
    copies
}
