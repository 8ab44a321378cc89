//! `undo` and `redo`.

use std::num::NonZeroU32;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::reminders::{self, Restart};
use crate::cli::render;
use crate::model::Observer;
use crate::service::Repository;
use crate::service::restore::RestoreReport;
use crate::service::restore::previous_turn::{self, PreviousTurnReport, PreviousTurnRequest};
use crate::service::restore::undo::{self, UndoRequest};

#[derive(clap::Args)]
struct Flags {
    /// Step by tool call, not by whole turns
    #[arg(long)]
    steps: bool,
    /// Run even if HEAD has moved, another session has made edits, a pushed commit would leave its branch, or a merge
    /// is in progress
    #[arg(short, long)]
    force: bool,
    /// For an agent to run: act on its last turn before the current one, and keep all other edits
    #[arg(long, conflicts_with_all = ["steps", "force"])]
    previous_turn: bool,
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

/// Take back the last turn or edit
///
/// Goes back one step each time. Unsaved edits are the first step, and are saved so that redo can bring them back. An
/// agent's whole turn is one step. To remove a turn and keep your own edits, use 'git checkpoint revert'.
///
/// It also reverses what the agent, or the command under 'run', did to the index, HEAD, branches, tags, the stash and
/// ignored files such as .env (see checkpoint.precious). Your own changes to those stay, unless you add --git. Undoing
/// a restore reverses all that the restore did.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint undo
  git checkpoint undo 3
  git checkpoint undo --steps")]
pub struct Undo {
    /// How many steps to take back at once
    #[arg(
        value_name = "N",
        default_value = "1",
        conflicts_with = "previous_turn"
    )]
    count: NonZeroU32,
    /// Put back all of git's state, including your own changes to it
    #[arg(long, conflicts_with = "previous_turn")]
    git: bool,
    #[command(flatten)]
    flags: Flags,
}

/// Reverse the last undo
///
/// Reverses the undos one by one, ending with the unsaved edits that the first of them saved. Any new unsaved edits are
/// saved first.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint redo")]
pub struct Redo {
    #[command(flatten)]
    flags: Flags,
}

impl Undo {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        if self.flags.previous_turn {
            let report = previous_turn::take_back(&repository, self.flags.turn_request())?;
            return print_turn(cx, &repository, &report, "redo --previous-turn");
        }
        let request = UndoRequest {
            count: Some(self.count),
            git: self.git,
            ..self.flags.request()
        };
        let report = undo::undo(&repository, request)?;
        print(cx, &repository, &report, "back", "redo")
    }
}

impl Redo {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository()?;
        if self.flags.previous_turn {
            let report = previous_turn::bring_back(&repository, self.flags.turn_request())?;
            return print_turn(cx, &repository, &report, "undo --previous-turn");
        }
        let report = undo::redo(&repository, self.flags.request())?;
        let reverse = match &report.saved {
            // An undo would go back past the edits that were saved.
            Some(saved) => format!("restore {}", saved.id()),
            None if self.flags.steps => "undo --steps".to_owned(),
            None => "undo".to_owned(),
        };
        print(cx, &repository, &report, "forward", &reverse)
    }
}

impl Flags {
    fn turn_request(&self) -> PreviousTurnRequest {
        PreviousTurnRequest {
            dry_run: self.dry_run,
        }
    }

    fn request(&self) -> UndoRequest {
        UndoRequest {
            steps: self.steps,
            force: self.force,
            dry_run: self.dry_run,
            ..UndoRequest::default()
        }
    }
}

/// `reverse` is the command that takes this one back.
fn print(
    cx: &Context,
    repository: &Repository,
    report: &RestoreReport,
    direction: &str,
    reverse: &str,
) -> Result<()> {
    let verb = if report.dry_run { "Would go" } else { "Went" };
    let verb = format!("{verb} {direction} to");
    let headline = report
        .target
        .as_ref()
        .map(|target| render::headline(&verb, target));
    cx.report(cx.output(repository), report, |out, report| {
        render::restored(out, report, headline.unwrap_or_default(), Some(reverse))
    })?;
    reminders::about_agents(cx, repository, report, Restart::NotPrinted)?;
    render::outcome(report)
}

/// The agent that runs the command needs no reminder that it is open.
fn print_turn(
    cx: &Context,
    repository: &Repository,
    report: &PreviousTurnReport,
    reverse: &str,
) -> Result<()> {
    cx.report(cx.output(repository), &report.restored, |out, restored| {
        render::restored(out, restored, report.summary.as_str(), Some(reverse))
    })?;
    for note in &report.notes {
        cx.terminal.notice(note);
    }
    render::outcome(&report.restored)
}
