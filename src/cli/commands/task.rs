use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::output::spans;
use crate::cli::{completion, input, render};
use crate::model::refuse;
use crate::model::task::{MAX_TASK_SIZE, StepChange, TaskChange};
use crate::model::text::one_line;
use crate::service::save::task;

/// Write, update, read or clear the session's task
///
/// The task lives in the checkpoint's note, so it rewinds with the code and travels with a push. Its fields are task
/// (one line), status, progress (a list of step, status and result), state (any keys), decisions, blocked and
/// unresolved. A step is pending, in_progress, completed or cancelled; the task may also be blocked.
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
    state: Vec<(String, Value)>,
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

fn parse_state(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .ok_or("write it as KEY=VALUE")?;
    Ok((
        key.to_owned(),
        serde_json::from_str(value).unwrap_or_else(|_| value.into()),
    ))
}

/// A last `=word` in lower case is a status, so that a misspelt one is refused and does not become a new step.
fn parse_step(text: String) -> StepChange {
    let is_status = |word: &str| {
        word.len() > 3
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c == '_' || c == '-')
    };
    match text.rsplit_once('=').filter(|(_, word)| is_status(word)) {
        Some((step, status)) => StepChange {
            step: step.to_owned(),
            status: Some(status.to_owned()),
            result: None,
        },
        None => StepChange {
            step: text,
            status: None,
            result: None,
        },
    }
}

impl Fields {
    fn into_change(self) -> Result<TaskChange> {
        let mut change = self
            .from
            .as_deref()
            .map(read_document)
            .transpose()?
            .unwrap_or_default();
        (change.task, change.status) = (self.task.or(change.task), self.status.or(change.status));
        (change.blocked, change.unresolved) = (
            self.blocked.or(change.blocked),
            self.unresolved.or(change.unresolved),
        );
        change
            .progress
            .get_or_insert_default()
            .extend(self.steps.into_iter().map(parse_step));
        change.state.get_or_insert_default().extend(self.state);
        change
            .decisions
            .get_or_insert_default()
            .extend(self.decisions);
        Ok(change)
    }
}

fn read_document(path: &std::path::Path) -> Result<TaskChange> {
    let text = input::text(path, "task document", MAX_TASK_SIZE as u64)?;
    let document = crate::model::json::parse::<Value>(text.as_bytes()).or_else(|as_json| {
        serde_saphyr::from_str(&text).map_err(|as_yaml| {
            let cause = if text.trim_start().starts_with(['{', '[']) {
                as_json.to_string()
            } else {
                as_yaml.to_string()
            };
            refuse(format!(
                "the task document '{}' is neither JSON nor YAML: {}",
                path.display(),
                one_line(cause.lines().next().unwrap_or_default(), 200)
            ))
            .hint("the stored task is unchanged")
        })
    })?;
    Ok(TaskChange::from_json(document)?)
}

impl Task {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let (out, update) = (
            cx.out(Some(&workspace.repo)),
            matches!(self.action, Action::Update(_)),
        );
        let (task, checkpoint, done) = match self.action {
            Action::Read { id } => {
                return cx.report(out, &task::read(&workspace, id.as_deref())?, |out, task| {
                    out.json(task)
                });
            }
            Action::Clear => (None, task::clear(&workspace)?, "Cleared"),
            Action::Write(fields) | Action::Update(fields) => {
                let (task, checkpoint) = task::write(&workspace, fields.into_change()?, update)?;
                (
                    Some(task),
                    Some(checkpoint),
                    if update { "Updated" } else { "Wrote" },
                )
            }
        };
        cx.report(
            out,
            &serde_json::json!({"task": task, "checkpoint": checkpoint}),
            |out, _| {
                out.line(
                    checkpoint
                        .as_ref()
                        .map_or("There is no task to clear".into(), |checkpoint| {
                            spans![done, " the task in ", render::id(checkpoint)]
                        }),
                )
            },
        )
    }
}
