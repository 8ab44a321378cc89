//! How full an agent's context is, and its compactions.

use serde_json::{Map, Value};

use super::checkpoint::Checkpoint;
use crate::model::context::{Confidence, SampleSource};
use crate::service::save::context::{ContextReport, RecordRequest, Signal};

/// A measurement for [`Checkpoints::record_context`](crate::Checkpoints::record_context).
#[derive(Default)]
#[must_use]
pub struct ContextSample {
    report: Map<String, Value>,
    is_estimate: bool,
}

impl ContextSample {
    /// `used` tokens of a context window of `window`.
    pub fn tokens(used: u64, window: u64) -> Self {
        Self::default()
            .with("used_tokens", used)
            .with("context_window", window)
    }

    /// A share of the context window, from 0 to 100.
    pub fn percentage(used: f64) -> Self {
        Self::default().with("used_percentage", used)
    }

    /// The model in use.
    pub fn model(self, model: impl Into<String>) -> Self {
        self.with("model", model.into())
    }

    /// Marks the figures as an estimate, and not what the provider reported.
    pub fn estimated(mut self) -> Self {
        self.is_estimate = true;
        self
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.report.insert(key.to_owned(), value.into());
        self
    }

    pub(super) fn request(self) -> RecordRequest {
        let mut request = RecordRequest {
            report: Value::Object(self.report),
            source: SampleSource::Result,
            confidence: Confidence::Reported,
        };
        if self.is_estimate {
            request.source = SampleSource::Estimate;
            request.confidence = Confidence::Estimated;
        }
        request
    }
}

/// An event for [`Checkpoints::signal_context`](crate::Checkpoints::signal_context).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContextEvent {
    /// The agent is about to compact its context. This makes a checkpoint.
    PreCompact,
    /// The same, at the user's request. It starts a new generation even if nothing is new.
    ManualPreCompact,
    /// The context has been compacted, so a briefing is due.
    PostCompact,
    /// The briefing has reached the agent.
    Delivered,
    /// The session is over.
    SessionEnd,
}

impl ContextEvent {
    pub(super) fn signal(self) -> Signal {
        match self {
            Self::PreCompact => Signal::PreCompact { manual: false },
            Self::ManualPreCompact => Signal::PreCompact { manual: true },
            Self::PostCompact => Signal::PostCompact,
            Self::Delivered => Signal::Delivered,
            Self::SessionEnd => Signal::SessionEnd,
        }
    }
}

/// The last measurement of the agent's context, and where its compactions stand.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ContextStatus {
    /// The size of the context window.
    pub window_tokens: Option<u64>,
    /// How much of it is used.
    pub used_tokens: Option<u64>,
    /// The same, from 0 to 100.
    pub used_percentage: Option<f64>,
    /// `observing`, `checkpointed`, `recovered`, `degraded`, or a phase that a later release stored.
    pub phase: String,
    /// Why the phase is `degraded`.
    pub reason: Option<String>,
    /// How many compactions the session has had.
    pub generation: u64,
    /// The agent has lost its context, and should be given [`brief`](crate::Checkpoints::brief).
    pub briefing_due: bool,
    /// The checkpoint that this call made, if it made one.
    pub checkpoint: Option<Checkpoint>,
}

impl ContextStatus {
    pub(super) fn of(report: ContextReport) -> Self {
        Self {
            window_tokens: report.sample.window_tokens,
            used_tokens: report.sample.used_tokens,
            used_percentage: report.sample.used_percentage,
            phase: report.phase.to_string(),
            reason: report.reason,
            generation: report.generation,
            briefing_due: report.briefing_due,
            checkpoint: report.checkpoint.as_ref().map(Checkpoint::of),
        }
    }
}
