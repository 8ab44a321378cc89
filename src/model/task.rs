//! What the agent is doing, in its own words.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::{Refusal, refuse};
use super::note::Unknown;

pub const MAX_TASK_SIZE: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub task: String,
    pub status: String,
    pub created: String,
    pub updated: String,
    pub progress: Vec<Step>,
    pub state: Map<String, Value>,
    pub decisions: Vec<String>,
    pub blocked: Vec<String>,
    pub unresolved: Vec<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: String,
    pub status: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

pub const STEP_STATUSES: [&str; 4] = ["pending", "in_progress", "completed", "cancelled"];
pub const TASK_STATUSES: [&str; 5] = [
    "pending",
    "in_progress",
    "blocked",
    "completed",
    "cancelled",
];

/// The fields that a write or an update gives.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TaskChange {
    pub task: Option<String>,
    pub status: Option<String>,
    /// Accepted, so that what `task read` prints can be written back.
    pub created: Option<String>,
    pub updated: Option<String>,
    pub progress: Option<Vec<StepChange>>,
    pub state: Option<Map<String, Value>>,
    pub decisions: Option<Vec<String>>,
    pub blocked: Option<Vec<String>>,
    pub unresolved: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepChange {
    pub step: String,
    pub status: Option<String>,
    pub result: Option<String>,
}

impl TaskChange {
    pub fn from_json(document: Value) -> Result<Self, Refusal> {
        let invalid = |cause: String| {
            refuse(format!("invalid task document: {cause}"))
                .hint("'git checkpoint task -h' lists the fields")
        };
        let Value::Object(fields) = &document else {
            return Err(invalid(
                "it must be a mapping of field names to values".into(),
            ));
        };
        // One field at a time, so that the error can name it.
        for (key, value) in fields {
            let alone = Value::Object(Map::from_iter([(key.clone(), value.clone())]));
            Self::deserialize(alone).map_err(|error| invalid(format!("in '{key}': {error}")))?;
        }
        Self::deserialize(document).map_err(|error| invalid(error.to_string()))
    }
}

impl Task {
    pub fn apply(&mut self, change: TaskChange) -> Result<(), Refusal> {
        if let Some(task) = change.task {
            self.task = super::text::one_line(&task, MAX_TASK_SIZE);
        }
        if self.task.is_empty() {
            return Err(refuse("the field 'task' is required")
                .hint("say in one line what the task is, with --task"));
        }
        if let Some(status) = change.status {
            self.status = one_of(status, &TASK_STATUSES)?;
        }
        for given in change.progress.unwrap_or_default() {
            self.apply_step(given)?;
        }
        self.state.extend(change.state.unwrap_or_default());
        for decision in change.decisions.unwrap_or_default() {
            if !self.decisions.contains(&decision) {
                self.decisions.push(decision);
            }
        }
        for (list, given) in [
            (&mut self.blocked, change.blocked),
            (&mut self.unresolved, change.unresolved),
        ] {
            if let Some(given) = given {
                *list = given
                    .into_iter()
                    .filter(|item| !item.trim().is_empty())
                    .collect();
            }
        }
        Ok(())
    }

    fn apply_step(&mut self, given: StepChange) -> Result<(), Refusal> {
        if given.step.trim().is_empty() {
            return Err(
                refuse("a step in 'progress' has no text").hint("describe it in its field 'step'")
            );
        }
        let status = given
            .status
            .map(|status| one_of(status, &STEP_STATUSES))
            .transpose()?;
        match self
            .progress
            .iter_mut()
            .find(|known| known.step == given.step)
        {
            Some(known) => {
                known.status = status.unwrap_or_else(|| known.status.clone());
                known.result = given.result.or(known.result.take());
            }
            None => {
                let status = status.unwrap_or_else(|| "pending".to_owned());
                self.progress.push(Step {
                    step: given.step,
                    status,
                    result: given.result,
                });
            }
        }
        Ok(())
    }
}

fn one_of(status: String, allowed: &[&str]) -> Result<String, Refusal> {
    if allowed.contains(&status.as_str()) {
        return Ok(status);
    }
    Err(refuse(format!(
        "unknown status '{}'",
        super::text::one_line(&status, 60)
    ))
    .hint(format!("use one of: {}", allowed.join(", "))))
}

pub fn too_large() -> Refusal {
    refuse(format!(
        "the task document is larger than {}",
        super::text::size(MAX_TASK_SIZE as u64)
    ))
    .hint("the stored task is unchanged; shorten it, and keep long output in a file")
}
