//! The task document. It lives in the note, so each change appends a checkpoint.

use anyhow::{Result, bail};
use serde_json::Value;

use super::create::CheckpointBuilder;
use crate::engine::Workspace;
use crate::model::checkpoint::{now, rfc3339};
use crate::model::task::{MAX_TASK_SIZE, Task, TaskChange, TaskStatus, too_large};
use crate::model::{Checkpoint, Kind, refuse};
use crate::store::Notes;

fn no_task() -> anyhow::Error {
    refuse("there is no task in this session")
        .hint("write one first, with 'git checkpoint task write --task TEXT'")
        .into()
}

pub fn read(workspace: &Workspace, id: Option<&str>) -> Result<Task> {
    match workspace.resolve(id) {
        Ok(checkpoint) => Notes::of(&workspace.repo, &checkpoint)?
            .task
            .ok_or_else(no_task),
        Err(_) if id.is_none() && workspace.tip()?.is_none() => Err(match &workspace.requested {
            Some(name) => no_task().context(format!("the session '{name}' has no checkpoints")),
            None => no_task(),
        }),
        Err(error) => Err(error),
    }
}

/// Replaces the task, or if `update`, merges into it.
pub fn write(
    workspace: &Workspace,
    change: TaskChange,
    update: bool,
) -> Result<(Task, Checkpoint)> {
    let mut step = CheckpointBuilder::begin(workspace, Kind::TASK)?;
    let time = rfc3339(now().truncate_to_second());
    let fresh = Task {
        status: TaskStatus::InProgress,
        created: time.clone(),
        ..Task::default()
    };
    let mut task = if update {
        step.note().task.clone().ok_or_else(no_task)?
    } else {
        fresh
    };
    task.apply(change)?;
    task.updated = time;
    let head = workspace.repo.head()?;
    task.state.insert(
        "active_branch".into(),
        head.branch.map_or(Value::Null, Value::String),
    );
    task.state.insert(
        "last_commit".into(),
        head.commit
            .map_or(Value::Null, |commit| commit.to_string().into()),
    );
    let json = serde_json::to_vec(&task)?;
    if json.len() > MAX_TASK_SIZE {
        bail!(too_large());
    }
    // Read back as it will be from the note, whose own nesting counts towards the limit too.
    let wrapped = [b"[[", &step.redactor.json(&json)[..], b"]]"].concat();
    let [[task]]: [[Task; 1]; 1] = serde_json::from_slice(&wrapped).map_err(|_| {
        refuse("the task document is nested too deeply")
            .hint("the stored task is unchanged; flatten 'state'")
    })?;
    step.note().task = Some(task.clone());
    step.summarise(&format!(
        "{}: {}",
        if update { "Update task" } else { "Task" },
        task.task
    ));
    step.join_turn(false)?;
    Ok((task, step.finish(true)?.shown.checkpoint))
}

/// `None` if there was no task.
pub fn clear(workspace: &Workspace) -> Result<Option<Checkpoint>> {
    let mut step = CheckpointBuilder::begin(workspace, Kind::TASK)?;
    if step.note().task.take().is_none() {
        return Ok(None);
    }
    step.summarise("Clear the task");
    step.join_turn(false)?;
    Ok(Some(step.finish(true)?.shown.checkpoint))
}
