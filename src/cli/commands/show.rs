//! `show`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, cells, paint, spans};
use crate::cli::{completion, render};
use crate::model::checkpoint::rfc3339;
use crate::model::note::MAIN;
use crate::model::provenance::describe_actions;
use crate::model::text::one_line;
use crate::service::inspect::conversation::{self, ConversationRequest};
use crate::service::inspect::describe_overlap;
use crate::service::inspect::last_work::{Effect, last_work};
use crate::service::inspect::show::{self, ConversationOutline, ShowReport, ShowRequest};

const VALUE_WIDTH: usize = 200;

/// Show one checkpoint, or its conversation
///
/// Shows what a checkpoint changed and which files it left out, with its model, tools, tokens and task. With
/// --conversation, prints the conversation in its original format.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint show
  git checkpoint show fix-login@3 --conversation > chat.json")]
pub struct Show {
    /// The checkpoint; by default the last turn that did something, or with --json or --conversation, the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Print the conversation, or the one of that name, such as a subagent's
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = MAIN)]
    conversation: Option<String>,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        if self.conversation.is_none() {
            let mut id = self.id;
            if id.is_none() && !cx.global.json {
                id = Some(last_work(&repository, Effect::OnFilesOrGit)?);
            }
            let report = show::show(&repository, ShowRequest { id })?;
            return cx.report(cx.paged_output(&repository), &report, describe);
        }
        let request = ConversationRequest {
            id: self.id,
            name: self.conversation,
            one_document: cx.global.json,
        };
        let conversation = conversation::conversation(&repository, request)?;
        let mut out = cx.paged_output(&repository);
        conversation.write_to(&mut out.exact())?;
        out.finish()
    }
}

fn describe(out: &mut Out, report: &ShowReport) -> Result<()> {
    let mut title = spans!["checkpoint ", render::id(&report.checkpoint)];
    if let Some(label) = &report.checkpoint.label {
        title.push(paint(Tone::Accent, format!(" ({label})")));
    }
    out.line(title)?;
    out.table(field_rows(report))?;
    out.line("")?;
    for line in message(report).lines() {
        out.line(format!("    {line}"))?;
    }
    if let Some(note) = &report.note {
        render::section(out, "\nNote:", note.lines().collect())?;
    }
    describe_paths(out, report)
}

/// A row for each field that has a value.
fn field_rows(report: &ShowReport) -> Vec<Vec<Line>> {
    let mut rows = Vec::new();
    let mut add = |name: &str, value: &str| {
        if !value.is_empty() {
            rows.push(cells![format!("{name}:"), one_line(value, VALUE_WIDTH)]);
        }
    };
    let checkpoint = &report.checkpoint;
    let date = rfc3339(checkpoint.time.truncate_to_second());
    add("Commit", &checkpoint.commit.to_string());
    add(
        "Date",
        &format!("{date} ({})", render::age(checkpoint.time)),
    );
    add("Kind", checkpoint.kind.as_str());
    if let Some(number) = checkpoint.turn_number {
        add("Turn", &number.to_string());
    }
    if checkpoint.has_files() {
        add("Base", &checkpoint.head.to_string());
    }
    add("Git", &describe_actions(&report.others.git));
    if report.changes_git_state {
        add("Changed", "git's state or precious files");
    }
    if let Some(overlap) = describe_overlap(checkpoint, &report.others) {
        add("Overlap", &overlap);
    }
    if let Some(parent) = &report.parent {
        add("Forked from", parent);
    }
    if let Some(model) = &report.model {
        add("Model", model);
    }
    if let Some(hash) = &report.system_prompt_hash {
        add("System prompt", hash);
    }
    if let Some(turn) = &report.whole_turn {
        add("Tools", &turn.tools_used.join(", "));
        add("Tokens", &turn.usage.to_string());
    } else {
        add("Tools", &report.tools_used.join(", "));
        add("Tokens", &report.usage.to_string());
    }
    add("Session tokens", &report.total_usage.to_string());
    if let Some(sample) = &report.context
        && let Some(percentage) = sample.used_percentage
    {
        add("Context", &format!("{percentage:.0}% full"));
    }
    if let Some(task) = &report.task {
        add("Task", &format!("{} ({})", task.task, task.status));
    }
    for (name, outline) in &report.conversations {
        add("Conversation", &describe_conversation(name, outline));
    }
    rows
}

fn describe_conversation(name: &str, outline: &ConversationOutline) -> String {
    let work = render::work(outline.turns, outline.tool_calls);
    if name == MAIN {
        format!("{}, {work}", outline.format)
    } else {
        format!("{name}: {}, {work}", outline.format)
    }
}

/// The fullest text that the summary stands for.
fn message(report: &ShowReport) -> &str {
    if let Some(message) = &report.message {
        return message;
    }
    if report.checkpoint.stands_for_turn()
        && let Some(prompt) = &report.prompt
    {
        return prompt;
    }
    &report.checkpoint.summary
}

fn describe_paths(out: &mut Out, report: &ShowReport) -> Result<()> {
    let changed = report.files_changed.iter().map(|path| out.path(path));
    render::section(out, "\nFiles changed:", changed.collect())?;
    let from_git = report.files_from_git.iter().map(|path| out.path(path));
    render::section(out, "\nChanged by git meanwhile:", from_git.collect())?;
    let by_user = report.edited_by_user.iter().map(|path| out.path(path));
    render::section(out, "\nEdited by you meanwhile:", by_user.collect())?;

    let mut uncommitted = Vec::new();
    for nested in &report.nested {
        if nested.uncommitted {
            uncommitted.push(out.path(&nested.path));
        }
    }
    let heading = "\nNested repositories with uncommitted work, checkpointed there:";
    render::section(out, heading, uncommitted)?;
    render::reasons(out, "\nOmitted:", &report.omitted)?;
    render::reasons(out, "\nRescued:", &report.rescued)
}
