//! The task as JSON text, so that the public interface does not depend on a JSON library.

use anyhow::{Context, Result};

use super::checkpoint::Checkpoint;
use crate::model::task::TaskChange;
use crate::model::{Error, ErrorKind};
use crate::service::Repository;
use crate::service::save::task::{self, ReadTaskRequest, TaskReport};

pub fn read(repository: &Repository, id: &str) -> Result<String> {
    let id = Some(id.to_owned());
    let task = task::read(repository, ReadTaskRequest { id })?;
    Ok(serde_json::to_string(&task)?)
}

pub fn write(repository: &Repository, json: &str) -> Result<Checkpoint> {
    checkpoint_of(task::write(repository, parse(json)?)?)
}

pub fn update(repository: &Repository, json: &str) -> Result<Checkpoint> {
    checkpoint_of(task::update(repository, parse(json)?)?)
}

fn parse(json: &str) -> Result<TaskChange> {
    let document = serde_json::from_str(json)
        .map_err(|error| Error::new(ErrorKind::InvalidInput, error.to_string()))?;
    Ok(TaskChange::from_json(document)?)
}

fn checkpoint_of(report: TaskReport) -> Result<Checkpoint> {
    let checkpoint = report.checkpoint.context("no checkpoint was made")?;
    Ok(Checkpoint::of(&checkpoint))
}
