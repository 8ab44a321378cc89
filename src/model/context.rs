//! How full the agent's context window is, and where its session stands around a compaction.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_default;
use super::text::one_line;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub window_tokens: Option<u64>,
    pub used_tokens: Option<u64>,
    pub used_percentage: Option<f64>,
    pub model: Option<String>,
    pub source: String,
    pub confidence: String,
}

impl Sample {
    pub const SOURCES: [&str; 5] = ["hook", "native_event", "result", "transcript", "estimate"];
    pub const CONFIDENCES: [&str; 3] = ["exact", "reported", "estimated"];

    /// Picks the figures out of whatever a harness reports.
    pub fn from_report(report: &Value, source: &str, confidence: &str) -> Self {
        let number = |pointer: &str| {
            report
                .pointer(pointer)?
                .as_f64()
                .filter(|number| *number >= 0.0)
        };
        let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| number(pointer));
        let request = |at: &str| {
            let parts = [
                "input_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ];
            parts
                .iter()
                .filter_map(|part| number(&format!("{at}/{part}")))
                .reduce(|sum, part| sum + part)
        };
        let window = first(&[
            "/context_window/context_window_size",
            "/context_window/window_tokens",
            "/context_window_size",
            "/context_window",
        ]);
        let used = first(&[
            "/context_window/used_tokens",
            "/context_window/input_tokens",
            "/used_tokens",
        ])
        .or_else(|| request("/context_window/current_usage"))
        .or_else(|| request("/usage"));
        let model = ["/model", "/model/id", "/model/display_name"]
            .iter()
            .find_map(|at| report.pointer(at)?.as_str());
        Self {
            window_tokens: window
                .map(|tokens| tokens as u64)
                .filter(|tokens| *tokens > 0),
            used_tokens: used.map(|tokens| tokens as u64),
            used_percentage: first(&["/context_window/used_percentage", "/used_percentage"]),
            model: model.map(|model| one_line(model, 200)),
            source: source.to_owned(),
            confidence: confidence.to_owned(),
        }
        .with_percentage()
    }

    /// Computes the percentage if it was not reported, and holds it to 0-100.
    pub fn with_percentage(mut self) -> Self {
        let window = self.window_tokens.filter(|window| *window > 0);
        let computed = self
            .used_tokens
            .zip(window)
            .map(|(used, window)| used as f64 * 100.0 / window as f64);
        // Two decimals read back from JSON exactly, so that an identical sample compares as identical.
        let rounded = |percent: f64| (percent.clamp(0.0, 100.0) * 100.0).round() / 100.0;
        self.used_percentage = self.used_percentage.or(computed).map(rounded);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.window_tokens.is_none() && self.used_tokens.is_none() && self.used_percentage.is_none()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Checkpointed,
    Recovered,
    Degraded,
    #[default]
    #[serde(other)]
    Observing,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Observing => "observing",
            Self::Checkpointed => "checkpointed",
            Self::Recovered => "recovered",
            Self::Degraded => "degraded",
        }
    }
}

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
}
