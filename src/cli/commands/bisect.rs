use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::output::spans;
use crate::cli::{completion, render};
use crate::git::REPOSITORY_VARIABLES;
use crate::git::patch::PatchStyle;
use crate::git::pathspec::Pathspec;
use crate::model::refuse;
use crate::platform;
use crate::service::restore::bisect;
use crate::service::restore::bisect::Options;

/// Find the first checkpoint at which a command fails
///
/// Runs the command on checkpoints of the session, halving the range each time. As for 'git bisect run', it exits
/// with 0 for good, 125 to skip, and 1 to 127 for bad; anything else stops the search. It runs in a temporary copy,
/// which has no ignored files and no submodules.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint bisect -- cargo test parser
  git checkpoint bisect --in-place --good 4 -- npm test")]
pub struct Bisect {
    /// The oldest checkpoint to try; by default the first
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    good: Option<String>,
    /// The newest checkpoint to try; by default the newest
    #[arg(long, value_name = "ID", add = completion::checkpoints())]
    bad: Option<String>,
    /// Run in the working tree, which is put back at the end and on Ctrl-C
    #[arg(long)]
    in_place: bool,
    /// The command, and its arguments
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

impl Bisect {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let options = Options {
            good: self.good.as_deref(),
            bad: self.bad.as_deref(),
            in_place: self.in_place,
        };
        cx.terminal.catch_signals();
        let report = bisect::bisect(&workspace, &options, &mut |checkpoint, directory| {
            cx.terminal.say(&format!(
                "Testing {}: {}",
                checkpoint.id(),
                checkpoint.summary
            ));
            self.test(cx, directory)
        })?;
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, report| {
            let bad = &report.first_bad;
            out.line(spans![
                render::id(bad),
                " is the first bad checkpoint: ",
                &bad.summary
            ])?;
            render::section(
                out,
                "Prompt:",
                report
                    .prompt
                    .iter()
                    .flat_map(|prompt| prompt.lines())
                    .map(str::to_owned)
                    .collect(),
            )?;
            render::section(
                out,
                "These were skipped, and any of them may be the first:",
                report.skipped.clone(),
            )?;
            let before = report.last_good.as_ref().map_or_else(
                || workspace.repo.tree_or_empty(bad.head.commit),
                |good| good.tree,
            );
            render::patch(
                out,
                &crate::git::ObjectBuffer::scratch(workspace.repo.clone()),
                (before, bad.tree),
                PatchStyle::Stat,
                &Pathspec::everything(),
            )?;
            if report.last_good.is_none() {
                out.line(
                    "No earlier checkpoint passes, so the fault may be older than the session.",
                )
            } else {
                Ok(())
            }
        })
    }

    fn test(&self, cx: &Context, directory: &std::path::Path) -> Result<i32> {
        // A script in the working tree may be newer than the checkpoint.
        let (typed, here) = (
            std::path::Path::new(&self.command[0]),
            std::env::current_dir()?,
        );
        let is_path = typed.components().count() > 1;
        let program = [directory, &here]
            .iter()
            .map(|base| base.join(typed))
            .find(|found| is_path && found.exists());
        let mut command = Command::new(program.as_deref().unwrap_or(typed));
        command
            .args(&self.command[1..])
            .current_dir(directory)
            .stdin(Stdio::null())
            .stdout(std::io::stderr());
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        let mut child = command.spawn().map_err(|error| {
            refuse(format!("cannot run '{}': {error}", typed.display()))
                .hint("check the command; one that needs ignored files needs --in-place")
        })?;
        loop {
            if let Some(signal) = cx.terminal.deferred_signal() {
                platform::pass_signal(&child, signal);
                child.wait()?;
                bail!("interrupted");
            }
            match child.try_wait()? {
                Some(status) if cx.terminal.deferred_signal().is_none() => {
                    return Ok(platform::exit_code(status));
                }
                _ => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }
}
