use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, cells, paint, spans};
use crate::cli::{completion, render};
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::service::inspect::show;
use crate::service::inspect::show::ShowReport;

/// Show one checkpoint, or its conversation
///
/// Shows what a checkpoint changed and omitted, with its model, tools, tokens and task. With --conversation, prints
/// the conversation in the form in which it was given.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint show
  git checkpoint show fix-login@3 --conversation > chat.json")]
pub struct Show {
    /// The checkpoint; by default the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Print the conversation, or the one of that name, such as a subagent's
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = MAIN)]
    conversation: Option<String>,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let (repo, checkpoint) = (&workspace.repo, workspace.resolve(self.id.as_deref())?);
        let Some(name) = self.conversation else {
            return cx.report(cx.paged(repo), &show::show(repo, &checkpoint)?, describe);
        };
        let mut conversation = show::conversation_of(repo, &checkpoint, &name)?;
        let mut out = cx.paged(repo);
        if cx.global.json && !conversation.layout.document {
            // JSON Lines are many documents, and --json promises one.
            conversation.layout = crate::model::conversation::Layout {
                document: true,
                ..Default::default()
            };
            out.json_part("[")?;
            show::write_conversation(repo, &conversation, &mut out.exact())?;
            out.json_part("]\n")?;
        } else {
            show::write_conversation(repo, &conversation, &mut out.exact())?;
        }
        out.finish()
    }
}

fn describe(out: &mut Out, shown: &ShowReport) -> Result<()> {
    let checkpoint = &shown.checkpoint;
    let label = checkpoint
        .label
        .as_ref()
        .map(|label| paint(Tone::Accent, format!(" ({label})")))
        .unwrap_or_default();
    out.line(spans!["checkpoint ", render::id(checkpoint), label])?;
    let conversations = shown.conversations.iter().map(|(name, one)| {
        let work = format!(
            "{}, {}, {}",
            one.format,
            count(one.turns, "turn"),
            count(one.tool_calls, "tool call")
        );
        (
            "Conversation",
            Some(if name == MAIN {
                work
            } else {
                format!("{name}: {work}")
            }),
        )
    });
    let tokens = |usage: &crate::model::Usage| Some(usage.to_string());
    let fields = [
        ("Commit", Some(checkpoint.commit.to_string())),
        (
            "Date",
            Some(format!(
                "{} ({})",
                crate::model::checkpoint::rfc3339(checkpoint.time.truncate_to_second()),
                render::age(checkpoint.time)
            )),
        ),
        ("Kind", Some(checkpoint.kind.as_str().to_owned())),
        ("Base", Some(checkpoint.head.to_string())),
        ("Forked from", shown.parent.clone()),
        ("Model", shown.model.clone()),
        ("System prompt", shown.system_prompt_hash.clone()),
        ("Tools", Some(shown.tools_used.join(", "))),
        ("Tokens", tokens(&shown.usage)),
        ("Session tokens", tokens(&shown.total_usage)),
        (
            "Context",
            shown
                .context
                .as_ref()
                .and_then(|sample| sample.used_percentage)
                .map(|percent| format!("{percent:.0}% full")),
        ),
        (
            "Task",
            shown
                .task
                .as_ref()
                .map(|task| format!("{} ({})", task.task, task.status)),
        ),
    ];
    let given = fields
        .into_iter()
        .chain(conversations)
        .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
    out.table(given.map(|(name, value)| cells![format!("{name}:"), one_line(&value, 200)]))?;
    out.line("")?;
    let message = shown.message.as_ref().or(shown
        .prompt
        .as_ref()
        .filter(|_| checkpoint.kind == crate::model::Kind::TURN));
    message
        .unwrap_or(&checkpoint.summary)
        .lines()
        .try_for_each(|line| out.line(format!("    {line}")))?;
    render::section(
        out,
        "\nNote:",
        shown
            .note
            .iter()
            .flat_map(|note| note.lines())
            .map(str::to_owned)
            .collect(),
    )?;
    render::section(
        out,
        "\nFiles changed:",
        shown
            .files_changed
            .iter()
            .map(|path| out.path(path))
            .collect(),
    )?;
    let nested = shown
        .nested
        .iter()
        .filter(|nested| nested.uncommitted)
        .map(|nested| out.path(&nested.path));
    render::section(
        out,
        "\nNested repositories with uncommitted work, checkpointed there:",
        nested.collect(),
    )?;
    render::reasons(out, "\nOmitted:", &shown.omitted)?;
    render::reasons(out, "\nRescued:", &shown.rescued)
}
