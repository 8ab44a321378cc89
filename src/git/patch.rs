//! Patches between two trees. Git writes them, so that `git apply` takes them.

use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;

use anyhow::{Context, Result};
use gix::ObjectId;

use super::buffer::ObjectBuffer;
use super::command::stdout_if_successful;
use super::objects::Objects;
use super::pathspec::Pathspec;
use crate::platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchStyle {
    /// With binary files in full.
    Appliable,
    /// With one line for a binary file.
    Readable,
    /// How much each file changed.
    Stat,
    /// The status and name of each file.
    NameStatus,
    /// As `NameStatus`, with a NUL after each field and no quoting.
    NameStatusNul,
}

impl PatchStyle {
    fn options(self) -> &'static [&'static str] {
        match self {
            Self::Appliable => &["-p", "-M", "--binary"],
            Self::Readable => &["-p", "-M"],
            Self::Stat => &["-M", "--stat", "--summary"],
            Self::NameStatus => &["--name-status"],
            Self::NameStatusNul => &["--name-status", "-z"],
        }
    }
}

/// A patch that git can be asked for. If both trees are stored, an empty scratch buffer serves as `objects`.
pub struct Patch<'a> {
    pub objects: &'a ObjectBuffer,
    pub old: ObjectId,
    pub new: ObjectId,
    pub style: PatchStyle,
    pub paths: &'a Pathspec,
}

#[derive(Default)]
pub struct PatchText {
    pub text: String,
    pub is_truncated: bool,
}

impl Patch<'_> {
    /// Hands the patch to `each_line`, a line at a time with its ending.
    pub fn stream(&self, each_line: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.read_lines(&mut |line| {
            each_line(line)?;
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The whole lines of the patch that fit in `limit` bytes.
    pub fn text(&self, limit: usize) -> Result<PatchText> {
        let mut patch = PatchText::default();
        self.read_lines(&mut |line| {
            if patch.text.len().saturating_add(line.len()) > limit {
                patch.is_truncated = true;
                return Ok(ControlFlow::Break(()));
            }
            patch.text.push_str(&String::from_utf8_lossy(line));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(patch)
    }

    fn read_lines(
        &self,
        each_line: &mut dyn FnMut(&[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let repo = self.objects.repo();
        // The pathspecs are relative to the user's directory.
        let directory = repo.root().join(platform::to_path(repo.prefix.as_bytes()));
        let git = repo
            .plumbing()
            .current_dir(directory)
            .args(["diff-tree", "-r", "--no-ext-diff", "--no-textconv"])
            .args(self.style.options())
            .args([self.old.to_string(), self.new.to_string()])
            .arg("--")
            .args(&self.paths.given);
        let mut child = self.objects.readable_by(git)?.spawn()?;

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
}
