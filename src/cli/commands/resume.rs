use anyhow::Result;
use serde::Serialize;

use super::enable::agent_name_parser;
use super::restore::{Continued, continuation};
use crate::cli::context::Context;
use crate::cli::output::spans;
use crate::cli::{completion, render};
use crate::service::inspect::brief;
use crate::service::restore::resume;
use crate::service::restore::resume::{Options, Resumed};

/// Take up a session here: its files, conversation and task
///
/// Saves any unsaved work in another session, makes this one current, and restores it. A fetched session becomes a
/// local one. For an agent's session, it writes the conversation where the agent finds it, and prints the command
/// that continues it. It ends with the briefing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint resume origin/fix-login
  git checkpoint resume fix-login@4 --branch
  git checkpoint resume claude-1a2b3c4d --agent codex")]
pub struct Resume {
    /// A session or a checkpoint; by default the current session, or else the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Switch to a new branch at the checkpoint's base
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    branch: Option<String>,
    /// Hand the work to this agent; one that did not have the conversation gets the briefing
    #[arg(long, value_parser = agent_name_parser())]
    agent: Option<String>,
    /// Leave files that the checkpoint does not have
    #[arg(long)]
    keep_new: bool,
    /// Go ahead during a merge or rebase, or with --branch, drop content that only the index has
    #[arg(short, long)]
    force: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    resumed: Resumed,
    briefing: Option<String>,
}

impl Resume {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let resumed = resume::resume(
            &workspace,
            self.id.as_deref(),
            &Options {
                branch: self.branch,
                keep_new: self.keep_new,
                force: self.force,
            },
        )?;
        let (target, workspace) = (
            resumed.target.clone(),
            workspace.in_session(&resumed.target.session),
        );
        let briefed = workspace
            .resolve(Some(&target.number.to_string()))
            .unwrap_or(target.clone());
        let briefing = brief::brief(&workspace, &briefed)
            .inspect_err(|error| workspace.repo.observer.notice(&format!("{error:#}")));
        let report = Report {
            resumed,
            briefing: briefing.ok().map(|briefing| briefing.text),
        };
        let report = Continued {
            report,
            continuation: continuation(
                &workspace,
                &target,
                self.agent.as_deref().and_then(crate::agents::named),
            ),
        };
        cx.report(cx.out(Some(&workspace.repo)), &report, |out, Continued { report: Report { resumed, briefing }, continuation }| {
            render::restored(out, &resumed.travelled, spans!["Resumed ", render::id(&target), ": ", &target.summary], None)?;
            if let Some(before) = &resumed.return_to {
                out.line(format!("To return to what was here: git checkpoint resume {before}"))?;
            }
            if resumed.base_differs {
                out.line(format!("It was made on {}, which is not HEAD, so 'git status' also shows the difference between the two.", target.head))?;
                out.line(format!("To work on that base: git checkpoint resume {} --branch", briefed.id()))?;
            }
            render::continuation(out, continuation.as_ref())?;
            briefing.iter().try_for_each(|text| out.line(format!("\n{}", text.trim_end())))
        })?;
        render::outcome(&report.report.resumed.travelled)
    }
}

/// Start a new session from a checkpoint
///
/// The new session has the checkpoint's files, conversation and task, records its parent, and becomes the current
/// one. The working tree is not changed. This is how to keep both sides when a session has diverged.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint fork last other-approach
  git checkpoint fork origin/fix-login fix-login-theirs")]
pub struct Fork {
    /// The checkpoint to start from
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: String,
    /// The new session's name
    name: String,
}

impl Fork {
    pub fn run(self, cx: &Context) -> Result<()> {
        let workspace = cx.workspace()?;
        let source = workspace.resolve(Some(&self.id))?;
        let first = resume::fork(&workspace, &source, &self.name)?;
        cx.report(cx.out(Some(&workspace.repo)), &crate::service::inspect::show::show(&workspace.repo, &first)?, |out, _| {
            out.line(spans!["Forked ", render::id(&source), " as ", render::id(&first), ", now the current session"])?;
            out.line(format!(
                "The working tree is unchanged. To get that checkpoint's files: git checkpoint resume {}",
                first.session
            ))
        })
    }
}
