//! `task`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::output::spans;
use crate::cli::{completion, input, render};
use crate::model::task::{MAX_TASK_SIZE, StepChange, TaskChange};
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind, json};
use crate::service::Repository;
use crate::service::save::task::{self, ReadTaskRequest, TaskReport};

/// Write, update, read or clear the session's task
///
/// The task is stored with each checkpoint, so restore takes it back and push sends it. Its fields are task (one line),
/// status, progress (a list of step, status and result), state (any keys), decisions, blocked and unresolved. A step is
/// pending, in_progress, completed or cancelled; the task may also be blocked.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint task write --task 'Fix the login timeout' --step 'Add a test'
  git checkpoint task update --step 'Add a test=completed'
  git checkpoint task read

Fields:
  task, status, progress [{step, status, result}], state {...},
  decisions [...], blocked [...], unresolved [...]")]
pub struct Task {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Replace the task
    ///
    /// Takes the fields from flags, or from a JSON or YAML document of up to 256 KiB. The field 'task' is required.
    #[command(after_help = "Examples:
  git checkpoint task write --task 'Fix the login timeout'
  git checkpoint task write --from task.yaml")]
    Write(Fields),
    /// Change part of the task
    ///
    /// Appends new steps and changes a step with the same text in place, merges state by key, appends decisions, and
    /// replaces blocked and unresolved when they are given.
    #[command(after_help = "Examples:
  git checkpoint task update --step 'Add a test=completed' --state tests_status=passing
  git checkpoint task update --blocked ''")]
    Update(Fields),
    /// Print the task as JSON
    ///
    /// What it prints can be edited and given back to 'task write --from'.
    #[command(after_help = "Examples:
  git checkpoint task read
  git checkpoint task read origin/fix-login")]
    Read {
        /// The checkpoint; by default the newest
        #[arg(add = completion::checkpoints())]
        id: Option<String>,
    },
    /// Remove the task
    ///
    /// Earlier checkpoints keep it.
    #[command(after_help = "Examples:
  git checkpoint task clear")]
    Clear,
}

#[derive(clap::Args)]
struct Fields {
    /// A JSON or YAML document with the fields; '-' is standard input
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// What the task is, in one line
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    /// pending, in_progress, blocked, completed or cancelled
    #[arg(long)]
    status: Option<String>,
    /// A step, which may end in =pending, =in_progress, =completed or =cancelled; may be repeated
    #[arg(long = "step", value_name = "TEXT[=STATUS]")]
    steps: Vec<String>,
    /// A key of the state, whose value is JSON or else text; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_state)]
    state: Vec<StateEntry>,
    /// A decision that was made; may be repeated
    #[arg(long = "decision", value_name = "TEXT")]
    decisions: Vec<String>,
    /// What blocks the task; may be repeated, and '' clears the list
    #[arg(long, value_name = "TEXT")]
    blocked: Option<Vec<String>>,
    /// An open question; may be repeated, and '' clears the list
    #[arg(long, value_name = "TEXT")]
    unresolved: Option<Vec<String>>,
}

/// One `--state`.
#[derive(Clone)]
struct StateEntry {
    key: String,
    value: Value,
}

fn parse_state(text: &str) -> Result<StateEntry, &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok(StateEntry {
            key: key.to_owned(),
            value: serde_json::from_str(value).unwrap_or_else(|_| value.into()),
        }),
        _ => Err("write it as KEY=VALUE"),
    }
}

/// A last `=word` in lower case is a status, so that a misspelt one is refused and does not become a new step.
fn parse_step(text: String) -> StepChange {
    let is_status_character = |c: char| c.is_ascii_lowercase() || c == '_' || c == '-';
    if let Some((step, status)) = text.rsplit_once('=')
        && status.len() > 3
        && status.chars().all(is_status_character)
    {
        return StepChange {
            step: step.to_owned(),
            status: Some(status.to_owned()),
            result: None,
        };
    }
    StepChange {
        step: text,
        status: None,
        result: None,
    }
}

impl Fields {
    /// The flags, on top of the document if there is one.
    fn into_change(self) -> Result<TaskChange> {
        let mut change = match &self.from {
            Some(path) => read_document(path)?,
            None => TaskChange::default(),
        };
        change.task = self.task.or(change.task);
        change.status = self.status.or(change.status);
        change.blocked = self.blocked.or(change.blocked);
        change.unresolved = self.unresolved.or(change.unresolved);
        let steps = self.steps.into_iter().map(parse_step);
        change.progress.get_or_insert_default().extend(steps);
        let state = self.state.into_iter().map(|entry| (entry.key, entry.value));
        change.state.get_or_insert_default().extend(state);
        change
            .decisions
            .get_or_insert_default()
            .extend(self.decisions);
        Ok(change)
    }
}

fn read_document(path: &Path) -> Result<TaskChange> {
    let text = input::text(path, "task document", MAX_TASK_SIZE as u64)?;
    let json_error = match json::parse::<Value>(text.as_bytes()) {
        Ok(document) => return Ok(TaskChange::from_json(document)?),
        Err(error) => error,
    };
    let yaml_error = match serde_saphyr::from_str(&text) {
        Ok(document) => return Ok(TaskChange::from_json(document)?),
        Err(error) => error,
    };
    let looks_like_json = text.trim_start().starts_with(['{', '[']);
    let cause = if looks_like_json {
        json_error.to_string()
    } else {
        yaml_error.to_string()
    };
    let message = format!(
        "the task document '{}' is neither JSON nor YAML: {}",
        path.display(),
        one_line(cause.lines().next().unwrap_or_default(), 200)
    );
    bail!(Error::new(ErrorKind::InvalidInput, message).hint("the stored task is unchanged"))
}

impl Task {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        match self.action {
            Action::Read { id } => {
                let task = task::read(&repository, ReadTaskRequest { id })?;
                cx.report(cx.output(&repository), &task, |out, task| out.json(task))
            }
            Action::Write(fields) => {
                let report = task::write(&repository, fields.into_change()?)?;
                print(cx, &repository, &report, "Wrote")
            }
            Action::Update(fields) => {
                let report = task::update(&repository, fields.into_change()?)?;
                print(cx, &repository, &report, "Updated")
            }
            Action::Clear => print(cx, &repository, &task::clear(&repository)?, "Cleared"),
        }
    }
}

fn print(cx: &Context, repository: &Repository, report: &TaskReport, verb: &str) -> Result<()> {
    cx.report(cx.output(repository), report, |out, report| {
        match &report.checkpoint {
            Some(checkpoint) => out.line(spans![verb, " the task in ", render::id(checkpoint)]),
            None => out.line("There is no task to clear"),
        }
    })
}
