//! The last lines of a command that has gone back.

use anyhow::Result;

use super::context::Context;
use super::render;
use crate::model::{Checkpoint, Kind};
use crate::service::Repository;
use crate::service::restore::RestoreReport;
use crate::service::restore::reminders::{self, OpenAgent};

/// Whether the command has told the user how to continue the restored conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum Restart {
    Printed,
    NotPrinted,
}

/// Says so if an agent may still be open, or may still be running a tool.
pub fn about_agents(
    cx: &Context,
    repository: &Repository,
    report: &RestoreReport,
    restart: Restart,
) -> Result<()> {
    if report.checkpoint.is_none() {
        return Ok(());
    }
    let mut lines = Vec::new();
    if let Some(agent) = reminders::open_agent(repository, report) {
        lines.push(format!(
            "If {} is still open, it remembers all of its turns.",
            agent.name
        ));
        lines.push(how_to_restart(&agent, restart));
    }
    for tool in reminders::unfinished_tools(repository) {
        lines.push(format!(
            "{}'s tool {}, started {}, is still running unless you have interrupted or denied it. It may change files again.",
            tool.agent,
            tool.name,
            render::age(tool.started)
        ));
    }
    print(cx, repository, &lines)
}

fn how_to_restart(agent: &OpenAgent, restart: Restart) -> String {
    if restart == Restart::Printed {
        return "To restart it from there, quit it and run the command above.".to_owned();
    }
    match &agent.restart_from {
        Some(id) => format!(
            "To restart it from there, quit it and run 'git checkpoint restore {id} --only conversation', which prints the command to resume it."
        ),
        None => "To restart it without them, begin a new conversation; 'git checkpoint resume ID' goes back to an earlier one, with its files.".to_owned(),
    }
}

/// Says how the `target` of a restore relates to the turns. `typed` is how it was named.
pub fn about_turns(
    cx: &Context,
    repository: &Repository,
    typed: Option<&str>,
    target: &Checkpoint,
) -> Result<()> {
    let Some(typed) = typed else {
        return Ok(());
    };
    let mut lines = Vec::new();
    if let Some(meant) = reminders::turn_perhaps_meant(repository, typed, target) {
        let place = render::place_in_turn(target).unwrap_or_else(|| "in no turn".to_owned());
        lines.push(format!(
            "{typed} is the number of a checkpoint, which is {place}. For turn {meant}, write @t{meant}."
        ));
    }
    if let Some(number) = target.turn_number
        && !typed.ends_with('^')
    {
        let before = if target.kind == Kind::TURN {
            Some(target.id())
        } else if target.kind == Kind::TOOL {
            Some(format!("{}@t{number}", target.session_label()))
        } else {
            None
        };
        if let Some(before) = before {
            lines.push(format!(
                "This keeps the changes of turn {number}. The state before it is {before}^"
            ));
        }
    }
    print(cx, repository, &lines)
}

/// With `--json`, standard output has only the report.
fn print(cx: &Context, repository: &Repository, lines: &[String]) -> Result<()> {
    if cx.global.json {
        for line in lines {
            cx.terminal.say(line);
        }
        return Ok(());
    }
    let mut out = cx.output(repository);
    for line in lines {
        out.line(line.as_str())?;
    }
    out.finish()
}
