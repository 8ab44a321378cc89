//! What an agent's tools have changed since the last checkpoint. When the user interrupts a tool, no hook saves that.

use anyhow::Result;

use crate::engine::WorkingState;
use crate::engine::reverse::Step;
use crate::engine::since::Since;
use crate::git::{ObjectBuffer, Objects};
use crate::model::{Checkpoint, RepoPath};
use crate::store::compare::OwnChanges;
use crate::store::running_tools::{self, RunningTool};

/// The step from `tip` to `present`, if it is the work of tools that ran in the turn of `tip`.
pub fn unsaved_work(
    objects: &ObjectBuffer,
    tip: &Checkpoint,
    present: &WorkingState,
) -> Result<Option<Step>> {
    if tip.turn.is_none() || present.same_files(tip) {
        return Ok(None);
    }
    let mut tools = running_tools::unfinished(objects.repo(), &tip.session);
    tools.retain(RunningTool::is_recent);
    if tools.is_empty() {
        return Ok(None);
    }
    let Some(mut step) = Since::new(objects, tip, present)?.own_steps()?.pop() else {
        return Ok(None);
    };
    let named: Option<Vec<Vec<RepoPath>>> =
        tools.into_iter().map(|tool| tool.writes_only).collect();
    if let Some(named) = named {
        step.sides = OwnChanges::new(objects).only_at(step.sides, &named.concat())?;
    }
    Ok(Some(step))
}
