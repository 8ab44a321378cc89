use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::cli::{completion, render};
use crate::model::text::{count, size};
use crate::service::share::push;
use crate::service::share::push::{Options, Pushed};

/// Send a session to a remote
///
/// Sends the current session's checkpoints, untracked files included, with its conversation and task. It refuses if
/// anything that would leave holds a credential, or if project commits that the remote lacks would go along.
/// --session may be repeated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint push --dry-run
  git checkpoint push origin --session fix-login")]
pub struct Push {
    /// By default checkpoint.remote, else the branch's remote, else origin
    #[arg(add = completion::remotes())]
    remote: Option<String>,
    /// Send every session
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Show what would leave, and send nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Also send the project commits that the checkpoints were made on
    #[arg(long)]
    with_commits: bool,
    /// Send it even if it seems to hold credentials, or holds files that are ignored now
    #[arg(long)]
    allow_secrets: bool,
    /// Replace the remote's copy of a session that prune, delete or forget has rewritten
    #[arg(long)]
    rewrite: bool,
}

impl Push {
    pub fn run(self, cx: &Context) -> Result<()> {
        let (
            workspace,
            Self {
                remote,
                all,
                dry_run,
                with_commits,
                allow_secrets,
                rewrite,
            },
        ) = (cx.workspace_for_many()?, self);
        let options = Options {
            remote,
            sessions: cx.global.session.clone(),
            all,
            dry_run,
            with_commits,
            allow_secrets,
            rewrite,
        };
        let report = push::push(&workspace, &options)?;
        cx.report(cx.out(Some(&workspace.repo)), &report, describe)?;
        report.refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
    }
}

fn describe(out: &mut Out, report: &Pushed) -> Result<()> {
    if report.refusal.is_some() && !report.dry_run {
        return Ok(());
    }
    if report.sessions.is_empty() {
        out.line("There is no session to push")?;
    }
    for one in &report.sessions {
        let (name, remote) = (paint(Tone::Id, &one.session), &report.remote);
        let sent = format!(
            "{}, {} of conversation and notes",
            count(one.checkpoints.len(), "checkpoint"),
            size(one.conversation_bytes)
        );
        out.line(match one.state {
            "up_to_date" => spans![name, " is up to date at ", remote],
            "behind" => spans![name, format!(" is behind {remote}, so there is nothing to push; 'git checkpoint resume {}' catches up", one.session)],
            _ => spans![if report.dry_run { "Would push " } else { "Pushed " }, name, format!(" to {remote}: {sent}")],
        })?;
        if report.dry_run {
            render::section(out, "Checkpoints:", one.checkpoints.clone())?;
            render::section(
                out,
                "Files that are not in the base commit:",
                one.untracked_files
                    .iter()
                    .map(|path| out.path(path))
                    .collect(),
            )?;
        }
        let nested = one.nested.iter().map(|path| out.path(path));
        render::section(
            out,
            "Uncommitted work in these nested repositories stays behind, unless you push from there:",
            nested.collect(),
        )?;
    }
    let commits = report
        .project_commits
        .iter()
        .rev()
        .map(|one| format!("{} {}", &one.commit[..7], one.subject));
    render::section(out, "Project commits that go along:", commits.collect())?;
    match &report.sessions[..] {
        [one] if report.pushed => out.line(format!(
            "To take it up elsewhere: git checkpoint fetch && git checkpoint resume {}",
            one.session
        )),
        _ => Ok(()),
    }
}
