//! `history`.

use anyhow::Result;

use crate::cli::completion;
use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, cells, paint, spans};
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::service::inspect::history::{
    self, HistoryReport, HistoryRequest, HistoryTurn, Message, Role, Turn,
};

const PROMPT_WIDTH: usize = 50;
const TOOLS_WIDTH: usize = 30;
const ANSWER_WIDTH: usize = 40;

/// List a conversation's turns, or read one
///
/// Turns are numbered from 1, and the numbers continue across compactions. Each row says what happened in the turn, and
/// names the first checkpoint that has all of it. A turn that the agent's own rewind dropped is marked as abandoned,
/// and has no number.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint history
  git checkpoint history last
  git checkpoint history 2 --session origin/fix-login")]
pub struct History {
    /// A turn to print in full: its number, or 'last'
    #[arg(allow_negative_numbers = true)]
    turn: Option<String>,
    /// Read the conversation as of this checkpoint
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    at: Option<String>,
    /// Read this named conversation, such as a subagent's
    #[arg(long, value_name = "NAME", default_value = MAIN)]
    conversation: String,
}

impl History {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let request = HistoryRequest {
            turn: self.turn,
            at: self.at,
            conversation: Some(self.conversation),
        };
        let report = history::history(&repository, request)?;
        cx.report(cx.paged_output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &HistoryReport) -> Result<()> {
    match report {
        HistoryReport::Turn(turn) => describe_turn(out, turn),
        HistoryReport::Turns(turns) if turns.is_empty() => {
            out.line("The conversation has no turns yet.")
        }
        HistoryReport::Turns(turns) => out.table(turns.iter().flat_map(table_rows)),
    }
}

/// The turn's row, and those of the abandoned turns beside it.
fn table_rows(saved: &HistoryTurn) -> Vec<Vec<Line>> {
    let turn = &saved.turn;
    let mut rows = Vec::new();
    for abandoned in &turn.abandoned {
        rows.push(cells![
            "-",
            paint(Tone::Faint, "abandoned"),
            paint(Tone::Faint, one_line(&abandoned.prompt, PROMPT_WIDTH)),
            what_happened(abandoned),
        ]);
    }
    let replaces_them = turn
        .abandoned
        .iter()
        .any(|abandoned| abandoned.number == turn.number);
    let place = if replaces_them { rows.len() } else { 0 };
    let row = cells![
        turn.number.to_string(),
        paint(Tone::Id, &saved.checkpoint),
        one_line(&turn.prompt, PROMPT_WIDTH),
        what_happened(turn),
    ];
    rows.insert(place, row);
    rows
}

fn what_happened(turn: &Turn) -> Line {
    let mut parts: Vec<Line> = Vec::new();
    if turn.tool_calls > 0 {
        let calls = count(turn.tool_calls, "tool call");
        let tools = one_line(&turn.tools_used.join(", "), TOOLS_WIDTH);
        parts.push(format!("{calls} ({tools})").into());
    }
    match &turn.answer {
        Some(answer) => parts.push(one_line(answer, ANSWER_WIDTH).into()),
        None => parts.push(paint(Tone::Removed, "unfinished")),
    }
    if turn.compacted {
        parts.push(paint(Tone::Accent, "compacted"));
    }
    Line::join(parts, "; ")
}

fn describe_turn(out: &mut Out, saved: &HistoryTurn) -> Result<()> {
    let number = saved.turn.number;
    let checkpoint = paint(Tone::Id, &saved.checkpoint);
    let state = if saved.turn.finished {
        ""
    } else {
        ", unfinished"
    };
    out.line(spans![format!("Turn {number} ("), checkpoint, state, ")"])?;
    for message in saved.messages.iter().flatten() {
        out.line(spans!["\n", heading(message)])?;
        for line in message.text.lines() {
            out.line(format!("    {line}").trim_end())?;
        }
    }
    Ok(())
}

fn heading(message: &Message) -> Line {
    match message.role {
        Role::User => paint(Tone::Strong, "User:"),
        Role::Assistant => paint(Tone::Strong, "Assistant:"),
        Role::ToolCall => {
            let tool = message.tool.as_deref().unwrap_or_default();
            paint(Tone::Accent, format!("Call {tool}:"))
        }
        Role::ToolResult => paint(Tone::Faint, "Result:"),
        Role::Compaction => paint(Tone::Faint, "The context was compacted here."),
    }
}
