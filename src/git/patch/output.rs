//! Reading a patch from git, a line at a time.

use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;

use anyhow::{Context, Result};

use crate::git::command::{Git, stdout_if_successful};

/// Runs `git`, and hands each line to `each_line` with its ending, until that breaks or fails.
pub(super) fn read_lines(
    git: Git,
    each_line: &mut dyn FnMut(&[u8]) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut child = git.arg("--").spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("git gave no output")?);
    let mut line = Vec::new();
    let mut handled = Ok(ControlFlow::Continue(()));
    while matches!(handled, Ok(ControlFlow::Continue(())))
        && lines.read_until(b'\n', &mut line)? > 0
    {
        handled = each_line(&line);
        line.clear();
    }
    // If we stopped early, closing the pipe ends git, and its exit code means nothing.
    drop(lines);
    let output = child.wait_with_output()?;
    if handled?.is_continue() {
        stdout_if_successful(output)?;
    }
    Ok(())
}
