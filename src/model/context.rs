//! How full the agent's context window is, and where its session stands around a compaction.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::extension::Unknown;
use super::json::is_default;
use super::text::one_line;

const MAX_MODEL_LENGTH: usize = 200;

// Where harnesses put each figure in their reports, as JSON pointers. The first that is present counts.
const WINDOW_POINTERS: [&str; 4] = [
    "/context_window/context_window_size",
    "/context_window/window_tokens",
    "/context_window_size",
    "/context_window",
];
const USED_POINTERS: [&str; 3] = [
    "/context_window/used_tokens",
    "/context_window/input_tokens",
    "/used_tokens",
];
const REQUEST_POINTERS: [&str; 3] = ["/context_window/current_usage", "/usage", "/usageMetadata"];
const PERCENTAGE_POINTERS: [&str; 2] = ["/context_window/used_percentage", "/used_percentage"];
const MODEL_POINTERS: [&str; 3] = ["/model", "/model/id", "/model/display_name"];

/// The counts that add up to the size of one request, in the words of each provider.
const REQUEST_PARTS: [&str; 7] = [
    "promptTokenCount",
    "inputTokens",
    "cacheReadInputTokens",
    "cacheWriteInputTokens",
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
];

/// Where the figures of a sample come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SampleSource {
    Hook,
    NativeEvent,
    Result,
    Transcript,
    Estimate,
    /// A source of a later release, or empty if there is no sample.
    #[serde(untagged)]
    Other(String),
}

serde_plain::derive_display_from_serialize!(SampleSource);
serde_plain::derive_fromstr_from_deserialize!(SampleSource);

impl Default for SampleSource {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// How sure the figures of a sample are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Exact,
    Reported,
    Estimated,
    /// A level of a later release, or empty if there is no sample.
    #[serde(untagged)]
    Other(String),
}

serde_plain::derive_display_from_serialize!(Confidence);
serde_plain::derive_fromstr_from_deserialize!(Confidence);

impl Default for Confidence {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// One measurement of how full the context window is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sample {
    /// The size of the context window.
    pub window_tokens: Option<u64>,
    pub used_tokens: Option<u64>,
    /// From 0 to 100.
    pub used_percentage: Option<f64>,
    pub model: Option<String>,
    pub source: SampleSource,
    pub confidence: Confidence,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Sample {
    /// The sources that a user may give.
    pub const SOURCES: [&str; 5] = ["hook", "native_event", "result", "transcript", "estimate"];
    /// The levels of confidence that a user may give.
    pub const CONFIDENCES: [&str; 3] = ["exact", "reported", "estimated"];

    /// Picks the figures out of whatever a harness reports. The model's name is kept whole, so that it can be
    /// redacted before it is [shortened](Self::shortened).
    pub fn from_report(report: &Value, source: SampleSource, confidence: Confidence) -> Self {
        let window = first_number(report, &WINDOW_POINTERS).map(|tokens| tokens as u64);
        let used = first_number(report, &USED_POINTERS).or_else(|| request_tokens(report));
        let model = MODEL_POINTERS
            .iter()
            .find_map(|pointer| report.pointer(pointer)?.as_str());
        let sample = Self {
            window_tokens: window.filter(|tokens| *tokens > 0),
            used_tokens: used.map(|tokens| tokens as u64),
            used_percentage: first_number(report, &PERCENTAGE_POINTERS),
            model: model.map(str::to_owned),
            source,
            confidence,
            unknown: Unknown::default(),
        };
        sample.with_percentage()
    }

    /// Puts the model's name on one short line. Redact first: a credential that has been cut is not recognised.
    pub fn shortened(mut self) -> Self {
        self.model = self.model.map(|model| one_line(&model, MAX_MODEL_LENGTH));
        self
    }

    /// Computes the percentage if it was not reported, and holds it to 0-100.
    pub fn with_percentage(mut self) -> Self {
        if let Some(percent) = self.used_percentage.or(self.computed_percentage()) {
            // Two decimals read back from JSON exactly, so that an identical sample compares as identical.
            let rounded = (percent.clamp(0.0, 100.0) * 100.0).round() / 100.0;
            self.used_percentage = Some(rounded);
        }
        self
    }

    fn computed_percentage(&self) -> Option<f64> {
        let used = self.used_tokens?;
        let window = self.window_tokens?;
        if window == 0 {
            return None;
        }
        Some(used as f64 * 100.0 / window as f64)
    }

    pub fn is_empty(&self) -> bool {
        self.window_tokens.is_none() && self.used_tokens.is_none() && self.used_percentage.is_none()
    }
}

fn non_negative(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| *number >= 0.0)
}

fn first_number(report: &Value, pointers: &[&str]) -> Option<f64> {
    pointers
        .iter()
        .find_map(|pointer| non_negative(report.pointer(pointer)?))
}

/// The size of the last request, if the report has its usage.
fn request_tokens(report: &Value) -> Option<f64> {
    REQUEST_POINTERS.iter().find_map(|pointer| {
        let usage = report.pointer(pointer)?;
        // It includes the cached tokens, which a gateway may also give under another provider's name.
        if let Some(whole) = non_negative(&usage["prompt_tokens"]) {
            return Some(whole);
        }
        let counts = REQUEST_PARTS
            .iter()
            .filter_map(|part| non_negative(&usage[part]));
        counts.reduce(|sum, count| sum + count)
    })
}

/// Where a session stands around a compaction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// No compaction is near.
    #[default]
    Observing,
    /// A checkpoint has been made ahead of a compaction.
    Checkpointed,
    /// The briefing has been delivered after a compaction.
    Recovered,
    /// A compaction had no checkpoint before it.
    Degraded,
    /// A phase of a later release.
    #[serde(untagged)]
    Other(String),
}

serde_plain::derive_display_from_serialize!(Phase);

/// The session's progress through compactions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recovery {
    /// How many compactions have been prepared for.
    pub generation: u64,
    pub phase: Phase,
    /// Why the phase is degraded.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The generation that has had its `pressure` checkpoint.
    #[serde(skip_serializing_if = "is_default")]
    pub pressure_generation: Option<u64>,
    /// A compaction has been prepared for, and the briefing has not been delivered since.
    #[serde(skip_serializing_if = "is_default")]
    pub prepared: bool,
    /// The agent has lost its context, and has not been briefed yet.
    #[serde(skip_serializing_if = "is_default")]
    pub briefing_due: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}
