//! Reading a checkpoint's conversations into a trajectory.

use anyhow::{Result, bail};
use serde_json::json;

use super::steps::Steps;
use super::trajectory::{FinalMetrics, SCHEMA_VERSION, Trajectory, TrajectoryAgent};
use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::turns;
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::text::size;
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::secrets::Redactor;
use crate::store::Notes;

/// The whole trajectory is held in memory, and then again as text.
const MAX_SIZE: usize = 128 << 20;
/// For the fields that the format requires, and that a checkpoint does not record.
const UNKNOWN: &str = "unknown";

/// The live turns of the conversation at `tip`, with those of its subagents.
pub fn trajectory(repo: &Repo, tip: &Checkpoint) -> Result<Trajectory> {
    let note = Notes::of(repo, tip)?;
    let redactor = Redactor::always(repo)?;
    let mut reader = TrajectoryReader {
        repo,
        redactor: &redactor,
        session: tip.session_label(),
        size: 0,
    };
    let mut main = None;
    let mut subagents = Vec::new();
    for (name, conversation) in &note.conversations {
        let trajectory = reader.read(name, conversation)?;
        if name == MAIN {
            main = trajectory;
        } else {
            subagents.extend(trajectory);
        }
    }
    let Some(mut main) = main else {
        let message = format!("{} has no conversation to make a trajectory of", tip.id());
        let hint = "the formats markdown and html show its changes";
        bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
    };
    if main.agent.model_name.is_none() {
        main.agent.model_name = redactor.value(&note.model)?.into_inner();
    }
    main.subagent_trajectories = subagents;
    let task = redactor.value(&note.task)?.into_inner();
    main.extra = Some(json!({"git_checkpoint": {"checkpoint": tip.id(), "task": task}}));
    Ok(main)
}

struct TrajectoryReader<'a> {
    repo: &'a Repo,
    redactor: &'a Redactor,
    session: String,
    /// That of the conversations that have been read.
    size: usize,
}

impl TrajectoryReader<'_> {
    /// `None` if it has no step, which the format does not allow.
    fn read(&mut self, name: &str, conversation: &Conversation) -> Result<Option<Trajectory>> {
        let repo = self.repo;
        let mut gathered = Steps::new(self.redactor);
        let segments = segments(repo, conversation)?;
        turns::walk(repo, &agents::readers(), &segments, |position, event| {
            gathered.add(position, event)?;
            check_size(self.size + gathered.size)
        })?;
        self.size += gathered.size;

        let agent = conversation.agent.as_deref().unwrap_or(UNKNOWN);
        let agent = TrajectoryAgent {
            name: self.redactor.text(agent).into_inner(),
            version: UNKNOWN,
            model_name: gathered.model.clone(),
        };
        let usage = gathered.total_usage.clone();
        let steps = gathered.finish();
        if steps.is_empty() {
            return Ok(None);
        }
        Ok(Some(Trajectory {
            schema_version: SCHEMA_VERSION,
            session_id: self.session.clone(),
            trajectory_id: name.to_owned(),
            agent,
            final_metrics: FinalMetrics::of(&usage, steps.len()),
            steps,
            subagent_trajectories: Vec::new(),
            extra: None,
        }))
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_SIZE {
        let message = format!("the export would be larger than {}", size(MAX_SIZE as u64));
        let hint = "end it at an earlier checkpoint";
        bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
    }
    Ok(())
}
