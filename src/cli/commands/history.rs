use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, cells, paint, spans};
use crate::cli::{completion, input, render};
use crate::model::Observer;
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::service::inspect::history;
use crate::service::inspect::history::HistoryTurn;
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
        let row = |HistoryTurn {
                       turn, checkpoint, ..
                   }: &HistoryTurn| {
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
        let turns = history::turns_of(repo, &at, &self.conversation)?;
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
    HistoryTurn {
        turn,
        checkpoint,
        messages,
        ..
    }: &HistoryTurn,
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
