//! `task`: the task document. It lives in the note, so each change appends a checkpoint.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::finish::finish;
use crate::engine::{CheckpointBuilder, JoinTurn, When};
use crate::git::{Repo, head};
use crate::model::checkpoint::{now, rfc3339};
use crate::model::task::{MAX_TASK_SIZE, Task, TaskChange, TaskStatus, too_large};
use crate::model::{Checkpoint, Error, ErrorKind, Kind};
use crate::service::Repository;
use crate::store::Notes;

#[derive(Default)]
pub struct ReadTaskRequest {
    /// By default the newest checkpoint.
    pub id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskReport {
    /// The task as it is now.
    pub task: Option<Task>,
    /// The checkpoint that records the change. There is none if there was no task to clear.
    pub checkpoint: Option<Checkpoint>,
}

pub fn read(repository: &Repository, request: ReadTaskRequest) -> Result<Task> {
    let workspace = &repository.workspace;
    let checkpoint = match workspace.resolve(request.id.as_deref()) {
        Ok(checkpoint) => checkpoint,
        Err(error) if request.id.is_some() || workspace.tip()?.is_some() => return Err(error),
        Err(_) => {
            let error = anyhow::Error::new(no_task());
            return Err(match &workspace.requested {
                Some(name) => error.context(format!("the session '{name}' has no checkpoints")),
                None => error,
            });
        }
    };
    let note = Notes::of(repository.repo(), &checkpoint)?;
    Ok(note.task.ok_or_else(no_task)?)
}

/// Replaces the task.
pub fn write(repository: &Repository, change: TaskChange) -> Result<TaskReport> {
    let builder = CheckpointBuilder::begin(&repository.workspace, Kind::TASK)?;
    let time = timestamp();
    let task = Task {
        status: TaskStatus::InProgress,
        created: time.clone(),
        updated: time,
        ..Task::default()
    };
    store(repository, builder, task, change, "Task")
}

/// Merges `change` into the task.
pub fn update(repository: &Repository, change: TaskChange) -> Result<TaskReport> {
    let builder = CheckpointBuilder::begin(&repository.workspace, Kind::TASK)?;
    let mut task = builder.note().task.clone().ok_or_else(no_task)?;
    task.updated = timestamp();
    store(repository, builder, task, change, "Update task")
}

pub fn clear(repository: &Repository) -> Result<TaskReport> {
    let mut builder = CheckpointBuilder::begin(&repository.workspace, Kind::TASK)?;
    if builder.note().task.is_none() {
        return Ok(TaskReport {
            task: None,
            checkpoint: None,
        });
    }
    builder.set_task(None);
    builder.set_summary("Clear the task");
    record(repository, builder)
}

/// `heading` starts the checkpoint's summary.
fn store(
    repository: &Repository,
    mut builder: CheckpointBuilder,
    mut task: Task,
    change: TaskChange,
    heading: &str,
) -> Result<TaskReport> {
    task.apply(change)?;
    add_head(repository.repo(), &mut task)?;
    check_limits(&task)?;
    let task = builder.redactor().value(&task)?;
    builder.set_summary(&format!("{heading}: {}", task.task));
    builder.set_task(Some(task));
    record(repository, builder)
}

fn record(repository: &Repository, mut builder: CheckpointBuilder) -> Result<TaskReport> {
    builder.join_turn(JoinTurn::Open);
    let finished = finish(&repository.workspace, builder, When::Always)?;
    Ok(TaskReport {
        task: finished.note.task,
        checkpoint: Some(finished.checkpoint),
    })
}

fn add_head(repo: &Repo, task: &mut Task) -> Result<()> {
    let head = head::read(repo)?;
    let commit = head.commit.map(|commit| commit.to_string());
    task.state
        .insert("active_branch".into(), head.branch.into());
    task.state.insert("last_commit".into(), commit.into());
    Ok(())
}

fn check_limits(task: &Task) -> Result<()> {
    if serde_json::to_vec(task)?.len() > MAX_TASK_SIZE {
        bail!(too_large());
    }
    // The parser limits the depth, and the note that holds the task adds to it.
    let as_deep_as_in_a_note = serde_json::to_vec(&json!([[task]]))?;
    if serde_json::from_slice::<Value>(&as_deep_as_in_a_note).is_err() {
        bail!(
            Error::new(
                ErrorKind::TooLarge,
                "the task document is nested too deeply"
            )
            .hint("the stored task is unchanged; flatten 'state'")
        );
    }
    Ok(())
}

fn timestamp() -> String {
    rfc3339(now().truncate_to_second())
}

fn no_task() -> Error {
    Error::new(ErrorKind::NotFound, "there is no task in this session")
        .hint("write one first, with 'git checkpoint task write --task TEXT'")
}
