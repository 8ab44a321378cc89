//! `context`.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::cli::{input, render};
use crate::model::context::Sample;
use crate::model::{Error, ErrorKind, json};
use crate::service::save::context::{self, ContextReport, RecordRequest, Signal};

const MAX_REPORT_SIZE: u64 = 16 << 20;

/// Record how full an agent's context is
///
/// For agents that 'git checkpoint enable' does not support. The first time that context use reaches
/// checkpoint.pressure (80%) after each compaction, a checkpoint is made.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo '{\"context_window\": 200000, \"used_tokens\": 170000}' | git checkpoint context record
  git checkpoint context status")]
pub struct ContextUse {
    #[command(subcommand)]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Event {
    /// The context is about to be compacted
    PreCompact,
    /// It has been compacted
    PostCompact,
    /// The briefing has reached the agent
    Delivered,
    /// The agent is stopping
    SessionEnd,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record an agent's context use, given as JSON on standard input
    ///
    /// Reads the size of the context window, the tokens or percentage used, and the model, from the field names that
    /// agents commonly use. A sample that is the same as the last one is ignored.
    #[command(after_help = "Examples:
  echo '{\"used_percentage\": 42}' | git checkpoint context record --source result")]
    Record {
        /// Where the figures come from
        #[arg(long, default_value = "hook", value_parser = Sample::SOURCES)]
        source: String,
        /// How reliable the figures are
        #[arg(long, default_value = "reported", value_parser = Sample::CONFIDENCES)]
        confidence: String,
    },
    /// Show the latest sample, and the session's phase
    ///
    /// The phase is observing, checkpointed (before a compaction), recovered (once the briefing was delivered), or
    /// degraded (after a compaction that had no checkpoint).
    #[command(after_help = "Examples:
  git checkpoint context status --json")]
    Status,
    /// Report an event around a compaction
    ///
    /// Send pre-compact before compacting, post-compact after it, and delivered once the model has been given the
    /// output of 'git checkpoint brief'.
    #[command(after_help = "Examples:
  git checkpoint context signal pre-compact
  git checkpoint context signal delivered")]
    Signal {
        /// What has happened
        event: Event,
        /// The user asked for the compaction, so record it even if nothing has changed since the last one
        #[arg(long)]
        manual: bool,
    },
}

impl ContextUse {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let report = match self.action {
            Action::Status => context::status(&repository)?,
            Action::Record { source, confidence } => {
                let request = RecordRequest {
                    report: read_report()?,
                    source: source.parse()?,
                    confidence: confidence.parse()?,
                };
                context::record(&repository, request)?
            }
            Action::Signal { event, manual } => {
                let signal = match event {
                    Event::PreCompact => Signal::PreCompact { manual },
                    Event::PostCompact => Signal::PostCompact,
                    Event::Delivered => Signal::Delivered,
                    Event::SessionEnd => Signal::SessionEnd,
                };
                context::signal(&repository, signal)?
            }
        };
        cx.report(cx.output(&repository), &report, describe)
    }
}

fn read_report() -> Result<Value> {
    let text = input::text(Path::new("-"), "report", MAX_REPORT_SIZE)?;
    let message = match json::parse(text.as_bytes()) {
        Ok(report @ Value::Object(_)) => return Ok(report),
        Ok(_) => "the report on standard input is not a JSON object".to_owned(),
        Err(error) => format!("the report on standard input is not JSON: {error}"),
    };
    let hint =
        r#"pipe in one JSON object, such as {"context_window": 200000, "used_tokens": 50000}"#;
    bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint))
}

fn describe(out: &mut Out, report: &ContextReport) -> Result<()> {
    out.line(format!("Context: {}", describe_sample(&report.sample)))?;
    let mut phase = report.phase.to_string();
    if let Some(reason) = &report.reason {
        phase.push_str(&format!(": {reason}"));
    }
    out.line(format!("Phase: {phase} (generation {})", report.generation))?;
    if let Some(checkpoint) = &report.checkpoint {
        out.line(render::created(checkpoint))?;
    }
    Ok(())
}

fn describe_sample(sample: &Sample) -> String {
    let mut parts = Vec::new();
    if let Some(percentage) = sample.used_percentage {
        parts.push(format!("{percentage:.0}% full"));
    }
    match (sample.used_tokens, sample.window_tokens) {
        (Some(used), Some(window)) => parts.push(format!("{used} of {window} tokens")),
        (Some(used), None) => parts.push(format!("{used} tokens")),
        (None, Some(window)) => parts.push(format!("a window of {window} tokens")),
        (None, None) => {}
    }
    parts.extend(sample.model.clone());
    if parts.is_empty() {
        return "no sample yet".to_owned();
    }
    format!(
        "{} ({}, {})",
        parts.join(", "),
        sample.source,
        sample.confidence
    )
}
