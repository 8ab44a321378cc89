//! `resume`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::enable::agent_name_parser;
use crate::cli::context::Context;
use crate::cli::output::Out;
use crate::cli::{completion, render};
use crate::model::text::shell_word;
use crate::model::{Error, ErrorKind};
use crate::service::restore::resume::{self, KeptSession, ResumeReport, ResumeRequest};

/// Take up a session here: its files, conversation and task
///
/// Saves any unsaved work in another session, makes this one current, and restores it. A fetched session becomes a
/// local one, in submodules too; if it has been rewritten, yours is kept under another name. For an agent's session,
/// it writes the conversation where the agent finds it, and prints the command that continues it.
///
/// After 'git checkpoint enable --sync', it fetches first, and with no ID takes up your newest work from any machine.
///
/// --branch alone makes the branch checkpoint/SESSION-NUMBER at the checkpoint's base. With a NAME, it may also be the
/// branch that the work was on, whether or not that is here already. No branch is ever moved.
///
/// --worktree leaves this working tree and its session alone. A session that is here already goes on as a fork.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint resume origin/fix-login
  git checkpoint resume fix-login@4 --branch=fix
  git checkpoint resume fix-login@4 --worktree ../second-try
  git checkpoint resume claude-1a2b3c4d --agent codex")]
pub struct Resume {
    /// A session or a checkpoint; by default the current session, or else the newest
    #[arg(allow_negative_numbers = true, add = completion::checkpoints())]
    id: Option<String>,
    /// Switch to a new branch at the checkpoint's base, or to the branch that the work was on
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    branch: Option<String>,
    /// The NAME of --branch, if a space and not '=' comes before it
    #[arg(hide = true, requires = "branch")]
    branch_name: Option<String>,
    /// Resume in a new git worktree at this path
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    worktree: Option<PathBuf>,
    /// Hand the work to this agent, with the conversation so far; with no ID, unsaved edits stay
    #[arg(long, value_parser = agent_name_parser())]
    agent: Option<String>,
    /// Leave files that the checkpoint does not have
    #[arg(long)]
    keep_new: bool,
    /// Go ahead during a merge or rebase, or with --branch, drop content that only the index has
    #[arg(short, long)]
    force: bool,
}

impl Resume {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.branch_name.is_some() && self.branch.as_deref() != Some("") {
            let error = Error::new(ErrorKind::Usage, "there is one argument too many");
            bail!(error.hint("name one session or checkpoint, and one branch"));
        }
        let request = ResumeRequest {
            id: self.id,
            branch: self.branch_name.or(self.branch),
            worktree: self.worktree,
            agent: self.agent,
            keep_new: self.keep_new,
            force: self.force,
        };
        run(cx, request)
    }
}

pub fn run(cx: &Context, request: ResumeRequest) -> Result<()> {
    let repository = cx.repository()?;
    let report = resume::resume(&repository, request)?;
    cx.report(cx.output(&repository), &report, describe)?;
    render::outcome(&report.restored)
}

fn describe(out: &mut Out, report: &ResumeReport) -> Result<()> {
    let headline = render::headline("Resumed", &report.target);
    render::restored(out, &report.restored, headline, None)?;
    if let Some(source) = &report.fork_of {
        out.line(format!(
            "It is a fork of {source}, whose session stays as it is"
        ))?;
    }
    if let Some(root) = &report.new_worktree {
        out.line(format!("It is in a new worktree: {}", shell_word(root)))?;
    }
    for kept in &report.kept {
        describe_kept(out, kept)?;
    }
    if let Some(before) = &report.return_to {
        // It reads "BRANCH at COMMIT", and a branch has no space in its name.
        let left = report.restored.switched_from.as_deref();
        let option = match left.and_then(|head| head.split_once(" at ")) {
            None | Some((_, "no commit")) => String::new(),
            Some(("detached HEAD", _)) => " --branch".to_owned(),
            Some((branch, _)) => format!(" --branch={}", shell_word(branch)),
        };
        out.line(format!(
            "To return to what was here: git checkpoint resume {before}{option}"
        ))?;
    }
    if report.base_differs {
        out.line(format!(
            "It was made on {}, which is not HEAD, so 'git status' also shows the difference between the two.",
            report.target.head
        ))?;
        // A new worktree starts at the base, if that is here at all.
        if report.new_worktree.is_none() {
            out.line(format!(
                "To work on that base: git checkpoint resume {} --branch",
                report.local_id
            ))?;
            // That branch may have moved on from the base, so it is a choice of its own.
            let restored = &report.restored;
            let made_here = restored.checkpoint.as_ref().or(restored.saved.as_ref());
            if let Some(branch) = &report.target.head.branch
                && restored.switched_to.is_none()
                && made_here.is_none_or(|here| here.head.branch.as_ref() != Some(branch))
            {
                out.line(format!(
                    "To work on its branch: git checkpoint resume {} --branch={}",
                    report.local_id,
                    shell_word(branch)
                ))?;
            }
        }
    }
    if report.continuation.is_none() && report.briefing.is_some() {
        let session = &report.target.session;
        out.line(format!(
            "To read the briefing: git checkpoint brief {session}"
        ))?;
    }
    render::continuation(out, report.continuation.as_ref())
}

fn describe_kept(out: &mut Out, kept: &KeptSession) -> Result<()> {
    let place = match &kept.repository {
        Some(path) => format!(" in {path}"),
        None => String::new(),
    };
    out.line(format!(
        "The fetched session replaces yours{place}, which is kept as {} until you delete it",
        kept.session
    ))
}
