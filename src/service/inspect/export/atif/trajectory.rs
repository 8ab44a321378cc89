//! The objects of ATIF. Its validator refuses unknown fields, so ours go under `extra`.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::Usage;

pub const SCHEMA_VERSION: &str = "ATIF-v1.8";

/// A conversation in ATIF. Credentials are redacted from all of its text, whatever the settings.
#[derive(Serialize, JsonSchema)]
pub struct Trajectory {
    pub schema_version: &'static str,
    /// The session's name.
    pub session_id: String,
    /// The conversation's name in the session.
    pub trajectory_id: String,
    pub agent: TrajectoryAgent,
    pub steps: Vec<TrajectoryStep>,
    pub final_metrics: FinalMetrics,
    /// The session's other conversations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subagent_trajectories: Vec<Trajectory>,
    /// The checkpoint and the task, under `git_checkpoint`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct TrajectoryAgent {
    pub name: String,
    pub version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepSource {
    System,
    User,
    Agent,
}

#[derive(Serialize, JsonSchema)]
pub struct TrajectoryStep {
    /// From 1, with no gaps.
    pub step_id: usize,
    pub source: StepSource,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_name: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observation: Option<Observation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolCall {
    pub tool_call_id: String,
    pub function_name: String,
    pub arguments: Map<String, Value>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Observation {
    pub results: Vec<ObservationResult>,
}

#[derive(Serialize, JsonSchema)]
pub struct ObservationResult {
    /// A call of the same step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_call_id: Option<String>,
    pub content: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Metrics {
    /// With the cached tokens.
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub cached_tokens: u64,
    pub extra: Value,
}

impl Metrics {
    pub fn of(usage: &Usage) -> Self {
        Self {
            prompt_tokens: usage.prompt_tokens(),
            completion_tokens: usage.get("output"),
            cached_tokens: usage.get("cache_read"),
            extra: json!({
                "cache_creation_input_tokens": usage.get("cache_write"),
                "reasoning_output_tokens": usage.get("thinking"),
            }),
        }
    }
}

/// The sums over the steps. There are no counts of tokens if the conversation has none.
#[derive(Serialize, JsonSchema)]
pub struct FinalMetrics {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_prompt_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_completion_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_cached_tokens: Option<u64>,
    pub total_steps: usize,
}

impl FinalMetrics {
    pub fn of(usage: &Usage, total_steps: usize) -> Self {
        let is_known = !usage.is_empty();
        Self {
            total_prompt_tokens: is_known.then(|| usage.prompt_tokens()),
            total_completion_tokens: is_known.then(|| usage.get("output")),
            total_cached_tokens: is_known.then(|| usage.get("cache_read")),
            total_steps,
        }
    }
}
