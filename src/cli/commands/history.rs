use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, cells, paint, spans};
use crate::cli::{completion, input, render};
use crate::model::Observer;
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::service::inspect::history;
use crate::service::inspect::history::Placed;
use crate::service::inspect::history::Role;

/// List a conversation's turns, or read one
///
/// Turns are numbered from 1, straight across compactions. Each is shown with what happened in it and the first
/// checkpoint that has all of it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint history
  git checkpoint history last
  git checkpoint history 2 --session origin/fix-login")]
pub struct History {
    /// A turn to print in full: its number, or 'last'
    #[arg(allow_negative_numbers = true)]
    turn: Option<String>,
    /// The conversation as this checkpoint has it
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    at: Option<String>,
    /// Another of its conversations, such as a subagent's
    #[arg(long, value_name = "NAME", default_value = MAIN)]
    conversation: String,
}

impl History {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let (repo, at) = (&workspace.repo, workspace.resolve(self.at.as_deref())?);
        if let Some(typed) = &self.turn {
            let turn = history::turn(repo, &at, &self.conversation, typed)?;
            return cx.report(cx.paged(repo), &turn, describe_turn);
        }
        let row = |Placed {
                       turn, checkpoint, ..
                   }: &Placed| {
            let mut happened = Vec::from_iter((turn.tool_calls > 0).then(|| {
                Line::from(format!(
                    "{} ({})",
                    count(turn.tool_calls, "tool call"),
                    one_line(&turn.tools_used.join(", "), 30)
                ))
            }));
            happened.push(
                turn.answer
                    .as_ref()
                    .map_or(paint(Tone::Removed, "unfinished"), |answer| {
                        one_line(answer, 40).into()
                    }),
            );
            happened.extend(turn.compacted.then(|| paint(Tone::Accent, "compacted")));
            cells![
                turn.number.to_string(),
                paint(Tone::Id, checkpoint.as_deref().unwrap_or_default()),
                one_line(&turn.prompt, 50),
                Line::join(happened, "; "),
            ]
        };
        let turns = history::history(repo, &at, &self.conversation)?;
        cx.report(cx.paged(repo), &turns, |out, turns| {
            if turns.is_empty() {
                out.line("The conversation has no turns yet.")
            } else {
                out.table(turns.iter().map(row))
            }
        })
    }
}

fn describe_turn(
    out: &mut Out,
    Placed {
        turn,
        checkpoint,
        messages,
        ..
    }: &Placed,
) -> Result<()> {
    let state = if turn.finished { "" } else { ", unfinished" };
    out.line(spans![
        format!("Turn {} (", turn.number),
        paint(Tone::Id, checkpoint.as_deref().unwrap_or_default()),
        state,
        ")"
    ])?;
    for message in messages.iter().flatten() {
        let heading = match (message.role, &message.tool) {
            (Role::User, _) => paint(Tone::Strong, "User:"),
            (Role::Assistant, _) => paint(Tone::Strong, "Assistant:"),
            (_, Some(tool)) => paint(Tone::Accent, format!("Call {tool}:")),
            (Role::Compaction, _) => paint(Tone::Faint, "The context was compacted here."),
            _ => paint(Tone::Faint, "Result:"),
        };
        out.line(spans!["\n", heading])?;
        message
            .text
            .lines()
            .try_for_each(|line| out.line(format!("    {line}").trim_end()))?;
    }
    Ok(())
}

/// Make the conversation end at an earlier turn
///
/// Leaves the files alone, and appends a checkpoint, so the later turns stay readable in earlier ones. With no turn,
/// it drops nothing and says where the conversation stands.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint rewind
  git checkpoint rewind 3")]
pub struct Rewind {
    /// The turn to end with: its number, or 'last'
    #[arg(allow_negative_numbers = true)]
    turn: Option<String>,
}

impl Rewind {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let report = history::rewind(&workspace, self.turn.as_deref())?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let Some(checkpoint) = &report.checkpoint else {
                return out.line(format!(
                    "The conversation ends at turn {}; nothing was dropped",
                    report.turn
                ));
            };
            out.line(spans![
                format!("Rewound to turn {} in ", report.turn),
                render::id(checkpoint),
                ", dropping ",
                count(report.dropped_turns, "turn"),
                "; no file was changed"
            ])?;
            out.line(format!(
                "To go on from there: git checkpoint {}",
                if report.agent.is_some() {
                    "resume"
                } else {
                    "show --conversation"
                }
            ))?;
            out.line(format!(
                "To reverse this: git checkpoint restore {} --only conversation",
                report.previous
            ))
        })?;
        if !report.finished && report.turn > 0 {
            cx.terminal.notice(&format!(
                "turn {} is unfinished: it has no answer",
                report.turn
            ));
            if report.turn > 1 {
                cx.terminal.hint(&format!(
                    "'git checkpoint rewind {}' drops it",
                    report.turn - 1
                ));
            }
        }
        Ok(())
    }
}

/// Fold a conversation into a summary
///
/// For agents that keep their own list of messages. Starts a new segment with the system prompt, your summary, the
/// task and the turn in flight. No model is called, and the earlier turns stay readable in 'git checkpoint history'.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint compact --summary summary.txt
  git checkpoint show --conversation > chat.json")]
pub struct Compact {
    /// The summary of the earlier turns; '-' is standard input
    #[arg(long, value_name = "FILE")]
    summary: PathBuf,
}

impl Compact {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let report =
            history::compact(&workspace, &input::text(&self.summary, "summary", 4 << 20)?)?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let folded = &report.folded;
            out.line(spans![
                "Folded ",
                count(folded.folded_turns, "turn"),
                " (",
                count(folded.folded_messages, "message"),
                ") into the summary in ",
                render::id(&report.checkpoint)
            ])?;
            let kept = [
                (folded.kept_system_messages > 0).then(|| "the system prompt".to_owned()),
                folded.kept_task.then(|| "the task".to_owned()),
                (folded.kept_messages > 0).then(|| {
                    format!(
                        "the turn in flight ({})",
                        count(folded.kept_messages, "message")
                    )
                }),
                (report.redacted > 0).then(|| {
                    format!(
                        "the summary with {} redacted",
                        count(report.redacted, "value")
                    )
                }),
            ];
            let kept = kept.into_iter().flatten().collect::<Vec<_>>().join(", ");
            out.line(format!(
                "Kept {}",
                if kept.is_empty() {
                    "only the summary"
                } else {
                    &kept
                }
            ))?;
            out.line("To get the new list of messages: git checkpoint show --conversation")
        })
    }
}
