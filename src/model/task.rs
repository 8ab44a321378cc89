//! What the agent is doing, in its own words.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::{Error, ErrorKind};
use super::extension::Unknown;
use super::text::{one_line, single_spaced, size};

/// The limit on a task, as JSON.
pub const MAX_TASK_SIZE: usize = 256 << 10;

/// The statuses that a user may give to a step.
pub const STEP_STATUSES: [&str; 4] = ["pending", "in_progress", "completed", "cancelled"];

/// The statuses that a user may give to a task.
pub const TASK_STATUSES: [&str; 5] = [
    "pending",
    "in_progress",
    "blocked",
    "completed",
    "cancelled",
];

/// How far a task has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    InProgress,
    Blocked,
    Completed,
    Cancelled,
    /// A status of a later release.
    #[serde(untagged)]
    Other(String),
}

serde_plain::derive_display_from_serialize!(TaskStatus);

/// A stored task that has no status shows an empty one.
impl Default for TaskStatus {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// How far a step has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
    /// A status of a later release.
    #[serde(untagged)]
    Other(String),
}

serde_plain::derive_display_from_serialize!(StepStatus);

/// What the agent is doing, in its own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Task {
    /// The task in one line.
    pub task: String,
    pub status: TaskStatus,
    /// When it was written, in RFC 3339.
    pub created: String,
    /// When it was last changed, in RFC 3339.
    pub updated: String,
    pub progress: Vec<Step>,
    /// Any facts that the agent wants to keep.
    pub state: Map<String, Value>,
    pub decisions: Vec<String>,
    /// What stands in the way.
    pub blocked: Vec<String>,
    /// Open questions.
    pub unresolved: Vec<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Task {
    /// Merges `change` into the task. It shortens no text, because the text has not been redacted yet.
    pub fn apply(&mut self, change: TaskChange) -> Result<(), Error> {
        if let Some(task) = change.task {
            self.task = single_spaced(&task);
        }
        if self.task.is_empty() {
            let error = Error::new(ErrorKind::InvalidInput, "the field 'task' is required");
            return Err(error.hint("say in one line what the task is, with --task"));
        }
        if let Some(status) = change.status {
            self.status = parse_status(&status, &TASK_STATUSES)?;
        }
        for step in change.progress.unwrap_or_default() {
            self.apply_step(step)?;
        }
        self.state.extend(change.state.unwrap_or_default());
        for decision in change.decisions.unwrap_or_default() {
            if !self.decisions.contains(&decision) {
                self.decisions.push(decision);
            }
        }
        if let Some(blocked) = change.blocked {
            self.blocked = without_blanks(blocked);
        }
        if let Some(unresolved) = change.unresolved {
            self.unresolved = without_blanks(unresolved);
        }
        Ok(())
    }

    /// Changes the step that has the same text, or else appends a step.
    fn apply_step(&mut self, change: StepChange) -> Result<(), Error> {
        if change.step.trim().is_empty() {
            let error = Error::new(ErrorKind::InvalidInput, "a step in 'progress' has no text");
            return Err(error.hint("describe it in its field 'step'"));
        }
        let status = match &change.status {
            Some(status) => Some(parse_status(status, &STEP_STATUSES)?),
            None => None,
        };
        let mut steps = self.progress.iter_mut();
        let Some(step) = steps.find(|step| step.step == change.step) else {
            self.progress.push(Step {
                step: change.step,
                status: status.unwrap_or(StepStatus::Pending),
                result: change.result,
                unknown: Unknown::default(),
            });
            return Ok(());
        };
        if let Some(status) = status {
            step.status = status;
        }
        if change.result.is_some() {
            step.result = change.result;
        }
        Ok(())
    }
}

/// One step of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// What is to be done.
    pub step: String,
    pub status: StepStatus,
    /// What came of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Step {
    pub fn is_completed(&self) -> bool {
        self.status == StepStatus::Completed
    }
}

/// The fields that a write or an update gives.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskChange {
    /// The task in one line. Required by write.
    pub task: Option<String>,
    // It is text until `Task::apply` checks it, so that the flags and the document get the same error.
    #[schemars(schema_with = "task_status_schema")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// Ignored. It is accepted so that what `task read` prints can be written back.
    #[schemars(skip)]
    pub created: Option<String>,
    /// Ignored, as `created` is.
    #[schemars(skip)]
    pub updated: Option<String>,
    /// Steps. Update changes a step with the same text, and appends the others.
    pub progress: Option<Vec<StepChange>>,
    /// Any facts worth keeping, such as tests_status. Update merges them by key.
    pub state: Option<Map<String, Value>>,
    /// What was decided, and why. Update appends.
    pub decisions: Option<Vec<String>>,
    /// What blocks the task. Replaces the list; an empty one clears it.
    pub blocked: Option<Vec<String>>,
    /// Open questions. Replaces the list; an empty one clears it.
    pub unresolved: Option<Vec<String>>,
}

impl TaskChange {
    pub fn from_json(document: Value) -> Result<Self, Error> {
        let Value::Object(fields) = &document else {
            return Err(invalid_document(
                "it must be a mapping of field names to values",
            ));
        };
        // Each field is first read alone, so that the error can name it.
        for (key, value) in fields {
            let alone = Map::from_iter([(key.clone(), value.clone())]);
            if let Err(error) = Self::deserialize(Value::Object(alone)) {
                return Err(invalid_document(&format!("in '{key}': {error}")));
            }
        }
        Self::deserialize(document).map_err(|error| invalid_document(&error.to_string()))
    }
}

/// A new step, or a change to the step that has the same text.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepChange {
    pub step: String,
    #[schemars(schema_with = "step_status_schema")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    pub result: Option<String>,
}

fn task_status_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": TASK_STATUSES})
}

fn step_status_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": STEP_STATUSES})
}

/// Reads a status that a user gave. Unlike a stored one, it must be one that this release knows.
fn parse_status<T: DeserializeOwned>(text: &str, allowed: &[&str]) -> Result<T, Error> {
    if allowed.contains(&text)
        && let Ok(status) = serde_plain::from_str(text)
    {
        return Ok(status);
    }
    let message = format!("unknown status '{}'", one_line(text, 60));
    let hint = format!("use one of: {}", allowed.join(", "));
    Err(Error::new(ErrorKind::InvalidInput, message).hint(hint))
}

fn without_blanks(mut items: Vec<String>) -> Vec<String> {
    items.retain(|item| !item.trim().is_empty());
    items
}

fn invalid_document(cause: &str) -> Error {
    let message = format!("invalid task document: {cause}");
    Error::new(ErrorKind::InvalidInput, message).hint("'git checkpoint task -h' lists the fields")
}

pub fn too_large() -> Error {
    let limit = size(MAX_TASK_SIZE as u64);
    let message = format!("the task document is larger than {limit}");
    Error::new(ErrorKind::TooLarge, message)
        .hint("the stored task is unchanged; shorten it, and keep long output in a file")
}
