//! `browse`.

use std::env;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};

use crate::cli::context::Context;
use crate::cli::{completion, input};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::service::Repository;
use crate::service::inspect::browse::points;
use crate::service::restore::checkpoint::RestoreRequest;
use crate::service::restore::resume::ResumeRequest;
use crate::tui::{self, Choice, Options};

/// Browse sessions and turns on a whole screen
///
/// Shows the sessions and their turns beside the selected turn's diff, conversation or files, and follows a running
/// agent. From there you can search, compare two points, restore or revert all, one file or one hunk, undo, fork, and
/// resume in an agent. Each of those shows its plan first. '?' lists the keys.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint browse
  git checkpoint browse fix-login")]
pub struct Browse {
    /// The session to start in; by default the current one
    #[arg(value_name = "SESSION", add = completion::sessions())]
    start: Option<String>,
}

impl Browse {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository_for_many()?;
        if cx.global.json {
            let error = Error::new(ErrorKind::Usage, "browse has no JSON");
            bail!(
                error.hint("use 'git checkpoint list --json' or 'git checkpoint sessions --json'")
            );
        }
        let start = self.start.or(cx.global.session.first().cloned());
        let Some(Choice::Resume { checkpoint, agent }) = open(cx, &repository, start, None)? else {
            return Ok(());
        };
        resume(cx, &checkpoint, agent)
    }
}

/// It runs once the screen has closed, since it may fetch and ask for a password, and prints a command to copy.
pub fn resume(cx: &Context, checkpoint: &Checkpoint, agent: Option<String>) -> Result<()> {
    let request = ResumeRequest {
        id: Some(checkpoint.id()),
        agent,
        ..ResumeRequest::default()
    };
    super::resume::run(cx, request)
}

/// Shows the screen until the user leaves it, and then says what they have done there.
pub fn open(
    cx: &Context,
    repository: &Repository,
    start: Option<String>,
    picking: Option<RestoreRequest>,
) -> Result<Option<Choice>> {
    let is_dumb = env::var("TERM").is_ok_and(|term| term == "dumb");
    if !input::is_interactive() || is_dumb {
        let error = Error::new(ErrorKind::Usage, "browsing needs a terminal");
        bail!(error.hint(
            "'git checkpoint list' prints the checkpoints, and other commands take their names"
        ));
    }
    let directory = env::current_dir().context("cannot find the current directory")?;
    // A fetched session can be looked at, but nothing is recorded in it.
    let mut recorded_in = cx.requested_session()?.filter(|name| !name.contains('/'));
    let session = points::prepare(repository, start.as_deref())?;
    // A prefix must not become the name of a new session.
    if recorded_in.is_some() && recorded_in == start {
        recorded_in = session.clone().filter(|name| !name.contains('/'));
    }
    let options = Options {
        open: Arc::new(move |observer| {
            Repository::discover(&directory, recorded_in.clone(), observer)
        }),
        uses_colour: cx.output(repository).uses_colour(),
        session,
        picking,
    };
    let parting = tui::browse(options, &*cx.terminal)?;
    for line in &parting.log {
        cx.terminal.say(line);
    }
    Ok(parting.choice)
}
