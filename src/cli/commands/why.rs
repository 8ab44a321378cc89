//! `why`.

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, cells, paint, spans};
use crate::model::text::{count, one_line};
use crate::service::inspect::why::{self, Rest, TurnBehind, WhyReport, WhyRequest};

const PROMPT_WIDTH: usize = 50;

/// Show the prompts behind a line, a commit or a range
///
/// Searches every session, local or fetched. Lines are matched by content, so it still works after a rebase, a squash
/// or a cherry-pick. A line that has only been reformatted still belongs to the turn that wrote it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint why src/parser.rs:42
  git checkpoint why HEAD
  git checkpoint why main..HEAD")]
pub struct Why {
    /// PATH:LINE, PATH:FIRST,LAST, a commit, or a range A..B
    #[arg(value_name = "WHAT")]
    subject: String,
}

impl Why {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        let subject = self.subject;
        let report = why::why(&repository, WhyRequest { subject })?;
        cx.report(cx.paged_output(&repository), &report, describe)
    }
}

fn describe(out: &mut Out, report: &WhyReport) -> Result<()> {
    let rest = &report.rest;
    match report.turns.as_slice() {
        [] if rest.unknown > 0 => out.line("No turn is known to be behind this.")?,
        [] => out.line("No turn of any session here is behind this.")?,
        [turn] => describe_turn(out, turn)?,
        turns => {
            out.table(turns.iter().map(row))?;
            if turns.iter().any(|turn| !turn.exact) {
                out.line(paint(Tone::Faint, "~ marks an inexact match"))?;
            }
        }
    }
    describe_rest(out, rest)
}

fn describe_turn(out: &mut Out, turn: &TurnBehind) -> Result<()> {
    let mut title = spans!["checkpoint ", paint(Tone::Id, &turn.checkpoint)];
    if let Some(number) = turn.turn {
        title.push(format!(" (turn {number})"));
    }
    out.line(title)?;
    let mut rows = Vec::new();
    if let Some(agent) = &turn.agent {
        rows.push(cells!["Agent:", agent.as_str()]);
    }
    if let Some(model) = &turn.model {
        rows.push(cells!["Model:", model.as_str()]);
    }
    let exactness = if turn.exact { "" } else { ", an inexact match" };
    rows.push(cells!["Date:", turn.created_at.as_str()]);
    rows.push(cells!["Wrote:", format!("{}{exactness}", share(turn))]);
    rows.push(cells!["Resume:", turn.resume.as_str()]);
    out.table(rows)?;
    passage(out, "Prompt:", &turn.prompt)?;
    match &turn.answer {
        Some(answer) => passage(out, "Answer:", answer),
        None => Ok(()),
    }
}

fn passage(out: &mut Out, heading: &str, text: &str) -> Result<()> {
    out.line(spans!["\n", paint(Tone::Strong, heading)])?;
    for line in text.lines() {
        out.line(format!("    {line}").trim_end())?;
    }
    Ok(())
}

fn row(turn: &TurnBehind) -> Vec<Line> {
    let mark = if turn.exact { "" } else { "~" };
    cells![
        paint(Tone::Id, &turn.checkpoint),
        format!("{mark}{}", share(turn)),
        one_line(&turn.prompt, PROMPT_WIDTH),
    ]
}

fn share(turn: &TurnBehind) -> String {
    if turn.lines == 0 {
        return "no new lines".to_owned();
    }
    format!("{} ({:.0}%)", count(turn.lines, "line"), turn.share * 100.0)
}

fn describe_rest(out: &mut Out, rest: &Rest) -> Result<()> {
    if rest.by_hand > 0 {
        let lines = count(rest.by_hand, "line");
        match &rest.commit {
            Some(commit) => out.line(format!("By hand: {lines}, in {commit}"))?,
            None => out.line(format!("By hand: {lines}"))?,
        }
    }
    if rest.unknown > 0 {
        out.line(format!("Unknown: {}", count(rest.unknown, "line")))?;
    }
    Ok(())
}
