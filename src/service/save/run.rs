//! `run`: a command, with checkpoints before it, while it works, and after it.

use std::ffi::OsString;
use std::io;
use std::process::Command;

use anyhow::{Result, bail};

use super::auto::{Edits, POLL_INTERVAL, Saver};
use crate::model::{Author, Error, ErrorKind};
use crate::platform;
use crate::secrets::Redactor;
use crate::service::share::background;
use crate::service::{Repository, Signals};
use crate::timeline::last_turns::AFTER_COMMAND;

/// How much of the command line the summaries of its checkpoints repeat.
const COMMAND_EXCERPT: usize = 80;
/// The exit codes that a shell gives to a command that it cannot start.
const NOT_FOUND: i32 = 127;
const NOT_EXECUTABLE: i32 = 126;

pub struct RunRequest {
    /// The program, and its arguments.
    pub command: Vec<OsString>,
}

pub struct RunReport {
    /// The command's own, or what a shell would give if it could not be started.
    pub exit_code: i32,
    /// Why it could not be started.
    pub failure: Option<Error>,
}

pub fn run(
    repository: &Repository,
    request: RunRequest,
    signals: &dyn Signals,
) -> Result<RunReport> {
    let Some((program, arguments)) = request.command.split_first() else {
        bail!(Error::new(ErrorKind::Usage, "there is no command to run"));
    };
    let command_line = request.command.join(" ".as_ref());
    let redactor = Redactor::configured(repository.repo())?;
    let excerpt = redactor
        .text(&command_line.to_string_lossy())
        .one_line(COMMAND_EXCERPT);

    let mut saver = Saver::new(&repository.workspace);
    saver.set_author(Author::User);
    saver.save(Some(&format!("Before: {excerpt}")))?;
    saver.set_author(Author::Agent);
    let mut edits = Edits::watch(repository.repo())?;
    edits.warn_if_refused();
    signals.catch();
    let mut child = match Command::new(program).args(arguments).spawn() {
        Ok(child) => child,
        Err(error) => return Ok(not_started(program, &error)),
    };

    let shares_terminal = platform::is_in_foreground();
    let status = loop {
        if let Some(signal) = signals.take() {
            // A terminal sends its own signals to the command too, and a second copy would read as a second Ctrl-C.
            let child_has_it = shares_terminal && platform::KEYBOARD_SIGNALS.contains(&signal);
            if !child_has_it {
                platform::pass_signal(&child, signal);
            }
        }
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if edits.take_due() || saver.is_retry_due() {
            saver.try_save(None);
            edits.watch_new_directories();
        } else {
            std::thread::sleep(POLL_INTERVAL);
        }
    };
    drop(edits);
    saver.try_save(Some(&format!("{AFTER_COMMAND}{excerpt}")));
    background::push_current_later(repository);
    // The command's exit code says whether a signal ended it.
    signals.take();
    Ok(RunReport {
        exit_code: platform::exit_code(status),
        failure: None,
    })
}

fn not_started(program: &OsString, error: &io::Error) -> RunReport {
    let message = format!("cannot run '{}': {error}", program.display());
    let exit_code = if platform::is_missing(error) {
        NOT_FOUND
    } else {
        NOT_EXECUTABLE
    };
    RunReport {
        exit_code,
        failure: Some(Error::new(ErrorKind::Io, message)),
    }
}
