//! Patches between two trees. Git writes them, so that `git apply` takes them.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use gix::ObjectId;

use super::command::succeeded;
use super::pathspec::Pathspec;
use super::{Repo, Sink};
use crate::platform;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchStyle {
    /// With binary files in full.
    Appliable,
    /// With one line for a binary file.
    Readable,
    Stat,
    NameStatus {
        nul: bool,
    },
}

impl Repo {
    /// Hands the patch to `each_line`, a line at a time with its ending.
    pub fn patch(
        &self,
        (old, new): (ObjectId, ObjectId),
        style: PatchStyle,
        paths: &Pathspec,
        each_line: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let options: &[&str] = match style {
            PatchStyle::Appliable => &["-p", "-M", "--binary"],
            PatchStyle::Readable => &["-p", "-M"],
            PatchStyle::Stat => &["-M", "--stat", "--summary"],
            PatchStyle::NameStatus { nul: false } => &["--name-status"],
            PatchStyle::NameStatus { nul: true } => &["--name-status", "-z"],
        };
        let mut git = self
            .plumbing()
            .args(["diff-tree", "-r", "--no-ext-diff", "--no-textconv"])
            .args(options);
        git = git
            .args([old.to_string(), new.to_string(), "--".into()])
            .args(&paths.given);
        if let Some(root) = &self.workdir {
            git.0
                .current_dir(root.join(platform::to_path(self.prefix.as_bytes())));
        }
        if let Sink::Scratch(directory) = self.sink() {
            git = git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", directory);
        }
        let mut child = git.spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("git gave no output")?);
        let mut line = Vec::new();
        let mut handled = Ok(());
        while handled.is_ok() && lines.read_until(b'\n', &mut line)? > 0 {
            handled = each_line(&line);
            line.clear();
        }
        drop(lines);
        let finished = child.wait_with_output()?;
        handled.and_then(|()| succeeded(finished).map(drop))
    }

    /// The patch as text, cut after `limit` bytes. The flag says whether it was cut.
    pub fn patch_text(
        &self,
        trees: (ObjectId, ObjectId),
        style: PatchStyle,
        paths: &Pathspec,
        limit: usize,
    ) -> Result<(String, bool)> {
        let (mut text, mut cut) = (String::new(), false);
        let read = self.patch(trees, style, paths, &mut |line| {
            cut = text.len().saturating_add(line.len()) > limit;
            anyhow::ensure!(!cut, "the patch is long enough");
            text.push_str(&String::from_utf8_lossy(line));
            Ok(())
        });
        if cut {
            Ok((text, true))
        } else {
            read.map(|()| (text, false))
        }
    }
}
