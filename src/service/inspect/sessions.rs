//! How a session here stands to the same session at a remote.

use anyhow::Result;
use serde::Serialize;

use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::History;
use crate::model::{Checkpoint, Usage};
use crate::store;
use crate::store::Notes;

#[derive(Serialize)]
pub struct Session {
    pub name: String,
    /// Set if the session is only at that remote.
    pub remote: Option<String>,
    pub current: bool,
    pub checkpoints: usize,
    pub newest: Checkpoint,
    pub agent: Option<String>,
    pub parent: Option<String>,
    pub turns: u64,
    pub tool_calls: u64,
    pub total_usage: Usage,
    pub remotes: Vec<AtRemote>,
}

#[derive(Serialize)]
pub struct AtRemote {
    pub remote: String,
    pub state: crate::timeline::divergence::SyncState,
    pub ahead: u64,
    pub behind: u64,
}

pub fn sessions(workspace: &Workspace) -> Result<Vec<Session>> {
    let (repo, current) = (&workspace.repo, workspace.current().ok().flatten());
    let (local, fetched) = (
        store::tips(repo, store::SESSIONS)?,
        store::tips(repo, store::TRACKING)?,
    );
    let only_fetched = fetched
        .iter()
        .filter(|theirs| local.iter().all(|ours| ours.session != theirs.session));
    let describe = |tip: &Checkpoint| {
        let mut session = Session::of(repo, tip, &fetched);
        session.current =
            tip.remote.is_none() && repo.has_workdir() && Some(&tip.session) == current.as_ref();
        session
    };
    Ok(local.iter().chain(only_fetched).map(describe).collect())
}

impl Session {
    pub fn of(repo: &Repo, tip: &Checkpoint, fetched: &[Checkpoint]) -> Self {
        let report = |error: &anyhow::Error| repo.observer.notice(&format!("{error:#}"));
        let note = Notes::of(repo, tip).inspect_err(report).unwrap_or_default();
        let at_remote = |theirs: &Checkpoint| {
            let standing = crate::sync::divergence::between(repo, tip, theirs)
                .inspect_err(report)
                .ok()?;
            Some(AtRemote {
                remote: theirs.remote.clone()?,
                state: standing.state(),
                ahead: standing.ahead,
                behind: standing.behind,
            })
        };
        let conversation = note.conversation().cloned().unwrap_or_default();
        Self {
            name: tip.session.to_string(),
            remote: tip.remote.clone(),
            current: false,
            // Until a rewrite, no number is missing.
            checkpoints: if tip.epoch == 0 {
                tip.number as usize
            } else {
                repo.walk(tip).flatten().count()
            },
            newest: tip.clone(),
            turns: conversation.turns(),
            tool_calls: conversation.tool_calls(),
            agent: conversation.agent,
            parent: note
                .parent
                .map(|parent| format!("{}@{}", parent.session, parent.number)),
            total_usage: note.usage.session,
            remotes: fetched
                .iter()
                .filter(|theirs| tip.remote.is_none() && theirs.session == tip.session)
                .filter_map(at_remote)
                .collect(),
        }
    }
}
