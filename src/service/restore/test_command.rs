//! A program as the test of a bisection.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};

use crate::git::REPOSITORY_VARIABLES;
use crate::model::{Error, ErrorKind};
use crate::platform;
use crate::service::Signals;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Runs `command` in `directory`, and returns its exit code. Its output goes to standard error, clear of the report.
pub fn run(command: &[OsString], directory: &Path, signals: &dyn Signals) -> Result<i32> {
    let Some((typed, arguments)) = command.split_first() else {
        bail!(Error::new(ErrorKind::Usage, "there is no command to run"));
    };
    let mut process = Command::new(find_program(Path::new(typed), directory)?);
    process.args(arguments).current_dir(directory);
    process.stdin(Stdio::null()).stdout(std::io::stderr());
    for variable in REPOSITORY_VARIABLES {
        process.env_remove(variable);
    }
    let mut child = process.spawn().map_err(|error| {
        Error::new(
            ErrorKind::Io,
            format!("cannot run '{}': {error}", typed.display()),
        )
        .hint("check the command; one that needs ignored files needs --in-place")
    })?;

    loop {
        let status = child.try_wait()?;
        // This comes second: a test that Ctrl-C has ended says nothing about the checkpoint.
        if let Some(signal) = signals.pending() {
            if status.is_none() {
                platform::pass_signal(&child, signal);
                child.wait()?;
            }
            bail!(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        if let Some(status) = status {
            return Ok(platform::exit_code(status));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// A script that is newer than the checkpoint is not in its `directory`, so the user's own is tried next.
fn find_program(typed: &Path, directory: &Path) -> Result<PathBuf> {
    let is_path = typed.components().count() > 1;
    if is_path {
        for base in [directory, &std::env::current_dir()?] {
            let program = base.join(typed);
            if program.exists() {
                return Ok(program);
            }
        }
    }
    Ok(typed.to_owned())
}
