//! `sessions`: what each session holds, and how it compares with the copies at remotes.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::session::facts::FactCache;
use super::session::title::MAX_TITLE_LENGTH;
use super::session::worktrees::Worktrees;
use crate::git::Repo;
use crate::model::text::one_line;
use crate::model::{Changes, Checkpoint, Name, Note, Usage};
use crate::service::Repository;
use crate::service::share::fetch::decrypt_fetched;
use crate::store::{self, Address, Notes, abbreviation, resolve};
use crate::sync::divergence;
pub use crate::timeline::divergence::SyncState;

/// A summary is kept of every session, so it takes only this much of a note, which may be as large as it likes.
const MAX_NAME_LENGTH: usize = 200;
const MAX_USAGE_NAMES: usize = 100;

const PROGRESS_STAGE: &str = "Reading sessions";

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
    /// What `rename` set, or else its first prompt, or else its first summary.
    pub title: String,
    /// The branch of its newest checkpoint.
    pub branch: Option<String>,
    /// The size of its own change, without what git brought in and the user's edits between an agent's steps.
    pub changes: Changes,
    /// An agent has been prompted in it within a day, on this machine, and has not said that it has ended.
    pub running: bool,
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
    let local = store::tips(repo, store::SESSIONS)?;
    let fetched = store::tips(repo, store::TRACKING)?;
    let local_names: BTreeSet<&Name> = local.iter().map(|tip| &tip.session).collect();
    let only_fetched = fetched
        .iter()
        .filter(|tip| !local_names.contains(&tip.session));
    let tips: Vec<&Checkpoint> = local.iter().chain(only_fetched).collect();

    let mut summarizer = Summarizer::new(repository);
    let mut sessions = Vec::new();
    for (index, tip) in tips.iter().enumerate() {
        repo.observer.progress(PROGRESS_STAGE, index, tips.len());
        sessions.push(summarizer.summarize(tip, &fetched));
    }
    repo.observer
        .progress(PROGRESS_STAGE, tips.len(), tips.len());
    let labels: BTreeSet<String> = tips.iter().map(|tip| tip.session_label()).collect();
    summarizer.cache.keep_only(|label| labels.contains(label));
    summarizer.cache.save();
    Ok(SessionsReport { sessions })
}

/// The session that ends in `tip`. The first call for each tip reads all of the session's commits.
pub fn summary_of(repository: &Repository, tip: &Checkpoint) -> SessionSummary {
    let repo = repository.repo();
    let mut copies = Vec::new();
    for remote in repo.remotes() {
        // A copy that cannot be read is left out, and `sessions` reports it.
        copies.extend(
            Address::at(&remote, &tip.session)
                .tip(repo)
                .unwrap_or_default(),
        );
    }
    let mut summarizer = Summarizer::new(repository);
    let summary = summarizer.summarize(tip, &copies);
    summarizer.cache.save();
    summary
}

/// The whole name of the session that `typed` is the title or a unique prefix of, or else `typed` itself.
pub fn full_name(repository: &Repository, typed: &str) -> Result<String> {
    let repo = repository.repo();
    if resolve::session(repo, typed).is_ok() {
        return Ok(typed.to_owned());
    }
    decrypt_fetched(repo);
    let name = abbreviation::full_name(repo, typed)?;
    Ok(name.unwrap_or_else(|| typed.to_owned()))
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

struct Summarizer<'a> {
    repo: &'a Repo,
    current: Option<Name>,
    worktrees: Worktrees<'a>,
    cache: FactCache,
}

impl<'a> Summarizer<'a> {
    fn new(repository: &'a Repository) -> Self {
        Self {
            repo: repository.repo(),
            current: current_session(repository),
            worktrees: Worktrees::of(repository.repo()),
            cache: FactCache::load(repository.workspace.repo.clone()),
        }
    }

    /// `fetched` are tips of remotes' sessions, among which are this one's copies.
    fn summarize(&mut self, tip: &Checkpoint, fetched: &[Checkpoint]) -> SessionSummary {
        let repo = self.repo;
        let facts = self.cache.facts_of(tip);
        let note = note_or_empty(repo, tip);
        let conversation = note.conversation().cloned().unwrap_or_default();
        let title = match note.title() {
            Some(title) => Some(one_line(title, MAX_TITLE_LENGTH)),
            None => facts
                .title
                .and_then(|source| source.read(repo, &Address::of(tip))),
        };
        let is_local = tip.remote.is_none();
        let mut remotes = Vec::new();
        if is_local {
            remotes = remote_copies(repo, tip, fetched);
        }
        SessionSummary {
            name: tip.session.to_string(),
            remote: tip.remote.clone(),
            current: is_local && self.current.as_ref() == Some(&tip.session),
            checkpoints: count_checkpoints(tip, facts.checkpoints),
            newest: tip.clone(),
            turns: conversation.turns(),
            tool_calls: conversation.tool_calls(),
            agent: conversation
                .agent
                .map(|agent| one_line(&agent, MAX_NAME_LENGTH)),
            parent: note.parent.map(|parent| parent.label()),
            total_usage: shortened(&note.usage.session),
            remotes,
            title: title.unwrap_or_else(|| tip.session.to_string()),
            branch: tip.head.branch.clone(),
            changes: facts.changes(),
            running: self.worktrees.is_running(tip),
        }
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

fn count_checkpoints(tip: &Checkpoint, readable: usize) -> usize {
    // Until a rewrite, no number is missing, even if a shallow clone lacks the earlier ones.
    if tip.epoch == 0 {
        return tip.number as usize;
    }
    readable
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
