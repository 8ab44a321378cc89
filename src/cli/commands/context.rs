use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::output::{Out, spans};
use crate::cli::{input, render};
use crate::model::context::Sample;
use crate::model::{Observer, refuse};
use crate::service::save::context;
use crate::service::save::context::{Signal, Status};

/// Record how full an agent's context is
///
/// For harnesses that have no hooks of ours. Crossing checkpoint.pressure (80%) makes one checkpoint in each
/// generation, which is the time between two compactions.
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
    /// Record a harness's report, given as JSON on standard input
    ///
    /// Reads the window's size, the tokens or percentage used, and the model, under the names that harnesses give
    /// them. A sample that is the same as the last changes nothing.
    #[command(after_help = "Examples:
  echo '{\"used_percentage\": 42}' | git checkpoint context record --source result")]
    Record {
        /// Where the figures come from
        #[arg(long, default_value = "hook", value_parser = Sample::SOURCES)]
        source: String,
        /// How sure they are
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
        /// The user asked for the compaction, so it starts a new generation even if nothing is new
        #[arg(long)]
        manual: bool,
    },
}

impl ContextUse {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let status = match self.action {
            Action::Status => context::status(&workspace)?,
            Action::Record { source, confidence } => {
                let sample =
                    Sample::from_report(&read_report()?, source.parse()?, confidence.parse()?);
                if sample.is_empty() {
                    cx.terminal
                        .notice("the report has no window size, token count or percentage, so nothing was recorded");
                }
                context::record(&workspace, sample)?
            }
            Action::Signal { event, manual } => {
                let signal = match event {
                    Event::PreCompact => Signal::PreCompact { manual },
                    Event::PostCompact => Signal::PostCompact,
                    Event::Delivered => Signal::Delivered,
                    Event::SessionEnd => Signal::SessionEnd,
                };
                context::signal(&workspace, signal)?
            }
        };
        cx.report(cx.out(Some(&workspace.repo)), &status, describe)
    }
}

fn read_report() -> Result<Value> {
    let hint =
        "pipe in one JSON object, such as {\"context_window\": 200000, \"used_tokens\": 50000}";
    match crate::model::json::parse(input::text(Path::new("-"), "report", 16 << 20)?.as_bytes()) {
        Ok(report @ Value::Object(_)) => Ok(report),
        Ok(_) => bail!(refuse("the report on standard input is not a JSON object").hint(hint)),
        Err(error) => {
            bail!(refuse(format!("the report on standard input is not JSON: {error}")).hint(hint))
        }
    }
}

fn describe(out: &mut Out, status: &Status) -> Result<()> {
    let Sample {
        window_tokens,
        used_tokens,
        used_percentage,
        model,
        source,
        confidence,
        ..
    } = &status.sample;
    let tokens = match (used_tokens, window_tokens) {
        (Some(used), Some(window)) => Some(format!("{used} of {window} tokens")),
        (used, window) => used
            .map(|used| format!("{used} tokens"))
            .or(window.map(|window| format!("a window of {window} tokens"))),
    };
    let parts: Vec<String> = [
        used_percentage.map(|percent| format!("{percent:.0}% full")),
        tokens,
        model.clone(),
    ]
    .into_iter()
    .flatten()
    .collect();
    out.line(if parts.is_empty() {
        "Context: no sample yet".to_owned()
    } else {
        format!("Context: {} ({source}, {confidence})", parts.join(", "))
    })?;
    let reason = status
        .reason
        .as_ref()
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    out.line(format!(
        "Phase: {}{reason} (generation {})",
        status.phase, status.generation
    ))?;
    status.checkpoint.iter().try_for_each(|checkpoint| {
        out.line(spans![
            "Created ",
            render::id(checkpoint),
            ": ",
            &checkpoint.summary
        ])
    })
}
