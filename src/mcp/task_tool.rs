//! The tool that keeps the agent's task.

use anyhow::{Result, bail};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tool::{Effect, Tool};
use crate::model::task::{Task, TaskChange};
use crate::model::{Error, ErrorKind};
use crate::service::Repository;
use crate::service::save::task::{self, ReadTaskRequest, TaskReport};

// The fields are read late, since `read` and `clear` ignore the document, and its errors name the field at fault.
#[derive(Deserialize, JsonSchema)]
pub struct KeepTask {
    #[schemars(with = "Action")]
    action: Option<Value>,
    #[serde(flatten)]
    #[schemars(with = "TaskChange")]
    document: JsonObject,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Write,
    Update,
    Read,
    Clear,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum TaskResult {
    /// The result of `write` and `update`.
    Changed {
        /// The checkpoint that records the change.
        checkpoint: Option<String>,
        task: Option<Task>,
    },
    /// The result of `read`.
    Read { task: Task },
    /// The result of `clear`.
    Cleared {
        /// Null if there was no task.
        checkpoint: Option<String>,
    },
}

impl TaskResult {
    fn changed(report: TaskReport) -> Self {
        Self::Changed {
            checkpoint: report.checkpoint.map(|checkpoint| checkpoint.id()),
            task: report.task,
        }
    }
}

impl Tool for KeepTask {
    const NAME: &str = "checkpoint";
    const DESCRIPTION: &str = "Keep your task's state outside your context, so that it survives compaction and restarts. \
        Write it when you begin work of several steps, update it after each step or decision, read it when unsure where \
        you were, and clear it when done. Earlier versions are kept.";
    const EFFECT: Effect = Effect::Adds;

    type Output = TaskResult;

    /// `TaskChange` checks the names.
    fn check_names(_: &JsonObject) -> Result<()> {
        Ok(())
    }

    fn call(self, repository: &Repository) -> Result<TaskResult> {
        let Ok(action) = Action::deserialize(self.action.unwrap_or_default()) else {
            let message = "the argument 'action' must be write, update, read or clear";
            bail!(Error::new(ErrorKind::Usage, message));
        };
        let document = Value::Object(self.document);
        match action {
            Action::Write => {
                let report = task::write(repository, TaskChange::from_json(document)?)?;
                Ok(TaskResult::changed(report))
            }
            Action::Update => {
                let report = task::update(repository, TaskChange::from_json(document)?)?;
                Ok(TaskResult::changed(report))
            }
            Action::Read => {
                let task = task::read(repository, ReadTaskRequest::default())?;
                Ok(TaskResult::Read { task })
            }
            Action::Clear => {
                let report = task::clear(repository)?;
                let checkpoint = report.checkpoint.map(|checkpoint| checkpoint.id());
                Ok(TaskResult::Cleared { checkpoint })
            }
        }
    }
}
