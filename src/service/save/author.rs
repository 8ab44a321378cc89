//! Whose a step is, going by the agent's tools that ran during it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::engine::{CheckpointBuilder, JoinTurn};
use crate::git::{Repo, tree};
use crate::model::note::{AgentSession, EDITED_BY_USER, OVERLAPS};
use crate::model::{Author, Name, RepoPath};
use crate::store::running_tools::{self, RunningTool};

/// A note could not list more. Such a step is the user's, so that nothing of theirs is taken for the agent's.
const MAX_USER_PATHS: usize = 100_000;

/// What an agent has been doing since its session's newest checkpoint.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Activity {
    /// The tools that have run, or still do.
    pub tools: Vec<RunningTool>,
    /// The other agents whose tools ran at the same time.
    pub overlaps: Vec<AgentSession>,
}

/// Whose a step is.
pub struct Attribution {
    pub author: Author,
    /// In an agent's step, the paths that none of its tools can have changed.
    edited_by_user: Vec<RepoPath>,
    overlaps: Vec<AgentSession>,
}

impl Activity {
    /// Read it after the files: a tool is recorded before it writes, so none that they show is then missed.
    pub fn of(repo: &Repo, session: &Name) -> Self {
        Self {
            tools: running_tools::unfinished(repo, session),
            overlaps: running_tools::overlaps(repo, session),
        }
    }

    /// Whose the changes since the builder's newest checkpoint are.
    pub fn attribute(&self, builder: &mut CheckpointBuilder) -> Result<Attribution> {
        let mut named = Vec::new();
        for tool in &self.tools {
            match &tool.writes_only {
                Some(files) => named.extend(files),
                None => return Ok(self.agents_except(Vec::new())),
            }
        }
        if named.is_empty() {
            return Ok(Attribution::to_user());
        }
        let changed = builder.changed_paths()?;
        let mut by_user = changed.clone();
        by_user.retain(|path| !named.contains(&path));
        let is_agents = by_user.len() < changed.len()
            || named
                .iter()
                .any(|path| may_have_changed_unseen(builder, path, &changed));
        if is_agents && by_user.len() <= MAX_USER_PATHS {
            return Ok(self.agents_except(by_user));
        }
        Ok(Attribution::to_user())
    }

    fn agents_except(&self, edited_by_user: Vec<RepoPath>) -> Attribution {
        Attribution {
            author: Author::Agent,
            edited_by_user,
            overlaps: self.overlaps.clone(),
        }
    }
}

/// An ignored file such as `.env` is in no tree, so a change to it is not among the `changed` paths.
fn may_have_changed_unseen(
    builder: &CheckpointBuilder,
    path: &RepoPath,
    changed: &[RepoPath],
) -> bool {
    let repo = builder.repo();
    if let Some(tip) = builder.tip()
        && let Ok(Some(_)) = tree::entry_at(repo, tip.tree, path)
    {
        return false;
    }
    changed.is_empty() || repo.on_disk(path).is_ok_and(|file| file.exists())
}

impl Attribution {
    fn to_user() -> Self {
        Self {
            author: Author::User,
            edited_by_user: Vec::new(),
            overlaps: Vec::new(),
        }
    }

    pub fn record(&self, builder: &mut CheckpointBuilder) {
        builder.set_author(self.author);
        if !self.edited_by_user.is_empty() {
            builder.set_own(EDITED_BY_USER, json!(self.edited_by_user));
        }
        if !self.overlaps.is_empty() {
            builder.set_own(OVERLAPS, json!(self.overlaps));
        }
    }
}

/// A checkpoint that no hook makes, in the middle of a tool, is a step of the agent's turn.
pub fn attribute_to_running_tools(builder: &mut CheckpointBuilder) -> Result<()> {
    let mut activity = Activity::of(builder.repo(), builder.session_name());
    activity.tools.retain(RunningTool::is_recent);
    if activity.tools.is_empty() || !builder.has_step()? {
        return Ok(());
    }
    let attribution = activity.attribute(builder)?;
    attribution.record(builder);
    if attribution.author == Author::Agent {
        builder.join_turn(JoinTurn::Latest);
    }
    Ok(())
}
