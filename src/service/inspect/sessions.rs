//! How a session here stands to the same session at a remote.

use anyhow::Result;
use serde::Serialize;

use crate::engine::Workspace;
use crate::git::Repo;
use crate::model::{Checkpoint, Usage};
use crate::store;
use crate::store::Notes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Divergence {
    pub ahead: u64,
    pub behind: u64,
    /// One side has been rewritten since they last agreed.
    pub rewritten: bool,
}

impl Divergence {
    /// Checkpoints are matched by their ids, which a rewrite keeps; those that a rewrite has dropped do not count.
    pub fn between(repo: &Repo, ours: &Checkpoint, theirs: &Checkpoint) -> Result<Self> {
        let (mut sides, mut counts) = ([ours.clone(), theirs.clone()], [0, 0]);
        while sides[0].epoch == sides[1].epoch {
            if sides[0].commit == sides[1].commit {
                return Ok(Self {
                    ahead: counts[0],
                    behind: counts[1],
                    rewritten: false,
                });
            }
            let later = usize::from(sides[1].number > sides[0].number);
            let Some(before) = store::previous(repo, &sides[later])? else {
                break;
            };
            (sides[later], counts[later]) = (before, counts[later] + 1);
        }
        let (a, b) = (store::history(repo, ours)?, store::history(repo, theirs)?);
        let only_in = |side: &[Checkpoint], other: &[Checkpoint], other_tip: &Checkpoint| {
            let mut known =
                store::rewrite::dropped(repo, &Notes::of(repo, other_tip).unwrap_or_default())?;
            known.extend(other.iter().map(|checkpoint| checkpoint.uid));
            Ok::<_, anyhow::Error>(
                side.iter().filter(|one| !known.contains(&one.uid)).count() as u64
            )
        };
        let rewritten = ours.session_id == theirs.session_id;
        Ok(Self {
            ahead: only_in(&a, &b, theirs)?,
            behind: only_in(&b, &a, ours)?,
            rewritten,
        })
    }

    pub fn state(&self) -> &'static str {
        match (self.ahead > 0, self.behind > 0) {
            (true, true) => "diverged",
            _ if self.rewritten => "rewritten",
            (true, false) => "ahead",
            (false, true) => "behind",
            (false, false) => "up_to_date",
        }
    }
}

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
    pub state: &'static str,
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
            let standing = Divergence::between(repo, tip, theirs)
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
                store::walk(repo, tip).flatten().count()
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
