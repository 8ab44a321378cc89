//! `push`.

use anyhow::{Result, bail};

use crate::cli::context::Context;
use crate::cli::output::{Line, Out, Tone, paint, spans};
use crate::cli::{completion, render};
use crate::model::shell::Shell;
use crate::model::text::{count, shell_word, size};
use crate::service::share::background;
use crate::service::share::push::{
    self, Encryption, PushReport, PushRequest, PushState, PushedSession,
};

/// Send a session to a remote
///
/// Sends the current session's checkpoints, including untracked files, with its conversation and task. It refuses if it
/// finds a credential, or if the checkpoints were made on commits that the remote does not have. --session may be
/// repeated.
///
/// After 'git checkpoint enable --encrypt', all of it is encrypted, including those commits. A session that has been
/// pushed or fetched encrypted is never sent unencrypted, unless you give --plaintext.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  git checkpoint push --dry-run
  git checkpoint push origin --session fix-login")]
pub struct Push {
    /// By default checkpoint.remote, else the remote that 'git push' would use
    #[arg(add = completion::remotes())]
    remote: Option<String>,
    /// Send every session
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Show what would be sent, and send nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Also send the project commits that the checkpoints were made on
    #[arg(long)]
    with_commits: bool,
    /// Send it even if it seems to contain credentials, or has files that are now ignored
    #[arg(long)]
    allow_secrets: bool,
    /// Replace the remote's copy of a session that prune, delete or forget has rewritten
    #[arg(long)]
    rewrite: bool,
    /// Send it even if it records submodule commits that have not been pushed
    #[arg(long)]
    allow_unpushed_submodules: bool,
    /// Do not run the pre-push hook; the check for credentials still runs
    #[arg(long)]
    no_verify: bool,
    /// Send it unencrypted, even if encryption is on or it was encrypted before
    #[arg(long)]
    plaintext: bool,
    /// Encrypt it even to recipients that another clone has removed from it
    #[arg(long)]
    allow_former_recipients: bool,
    /// For the process that 'enable --sync' makes hooks start
    #[arg(long, hide = true, exclusive = true)]
    queued: bool,
}

impl Push {
    pub fn run(self, cx: &Context) -> Result<()> {
        let repository = cx.repository_for_many()?;
        if self.queued {
            return background::work(&repository);
        }
        let request = PushRequest {
            remote: self.remote,
            sessions: cx.global.session.clone(),
            all: self.all,
            dry_run: self.dry_run,
            with_commits: self.with_commits,
            allow_secrets: self.allow_secrets,
            rewrite: self.rewrite,
            allow_unpushed_submodules: self.allow_unpushed_submodules,
            no_verify: self.no_verify,
            plaintext: self.plaintext,
            allow_former_recipients: self.allow_former_recipients,
            is_automatic: false,
        };
        let report = push::push(&repository, request)?;
        cx.report(cx.output(&repository), &report, describe)?;
        if let Some(refusal) = report.refusal {
            bail!(refusal);
        }
        Ok(())
    }
}

fn describe(out: &mut Out, report: &PushReport) -> Result<()> {
    // Nothing was sent, and the error says why.
    if report.refusal.is_some() && !report.dry_run {
        return Ok(());
    }
    if report.sessions.is_empty() {
        out.line("There is no session to push")?;
    }
    for session in &report.sessions {
        describe_session(out, report, session)?;
    }
    if let Some(carried) = &report.carried {
        render::carried(out, carried)?;
    }

    let mut commits = Vec::new();
    for commit in report.project_commits.iter().rev() {
        commits.push(format!("{} {}", commit.short_id(), commit.subject));
    }
    match &report.encryption {
        Some(encryption) => {
            render::section(
                out,
                "Project commits that go inside the ciphertext:",
                commits,
            )?;
            describe_recipients(out, encryption)?;
        }
        None => render::section(out, "Project commits that go along:", commits)?,
    }

    if report.pushed
        && let [only] = report.sessions.as_slice()
    {
        let resume = format!("git checkpoint resume {}", only.session);
        let mut fetch = "git checkpoint fetch".to_owned();
        if !report.is_fetch_default {
            fetch = format!("{fetch} {}", shell_word(&report.remote));
        }
        let command = Shell::of_user().and_then(&fetch, &resume);
        out.line(format!("To take it up elsewhere: {command}"))?;
    }
    Ok(())
}

fn describe_recipients(out: &mut Out, encryption: &Encryption) -> Result<()> {
    let added = Vec::from_iter(encryption.added.iter().cloned());
    render::section(
        out,
        "New recipients, who can read the whole session (--all shares the others too):",
        added,
    )?;
    let removed = Vec::from_iter(encryption.removed.iter().cloned());
    let heading = "No longer recipients, since checkpoint.recipient here lacks them; they keep what they had:";
    render::section(out, heading, removed)
}

fn describe_session(out: &mut Out, report: &PushReport, session: &PushedSession) -> Result<()> {
    out.line(headline(report, session))?;
    if report.dry_run {
        render::section(out, "Checkpoints:", session.checkpoints.clone())?;
        let untracked = session.untracked_files.iter().map(|path| out.path(path));
        let heading = "Files that are not in the base commit:";
        render::section(out, heading, untracked.collect())?;
    }
    let nested = session.nested.iter().map(|path| out.path(path));
    let heading =
        "Uncommitted work in these nested repositories stays behind, unless you push from there:";
    render::section(out, heading, nested.collect())
}

fn headline(report: &PushReport, session: &PushedSession) -> Line {
    let name = paint(Tone::Id, &session.session);
    let remote = &report.remote;
    match session.state {
        PushState::UpToDate if report.encryption.is_some() && report.pushed => {
            spans![name, " has no new checkpoint for ", remote]
        }
        PushState::UpToDate => spans![name, " is up to date at ", remote],
        PushState::Behind => {
            let advice = format!("'git checkpoint resume {}' catches up", session.session);
            let rest = format!(" is behind {remote}, so there is nothing to push; {advice}");
            spans![name, rest]
        }
        PushState::New | PushState::Ahead | PushState::Rewritten => {
            let verb = if report.dry_run {
                "Would push "
            } else {
                "Pushed "
            };
            let checkpoints = count(session.checkpoints.len(), "checkpoint");
            let bytes = size(session.conversation_bytes);
            let mut how = String::new();
            if let Some(encryption) = &report.encryption {
                how = format!(
                    ", encrypted to {}",
                    count(encryption.recipients.len(), "key")
                );
            }
            let rest =
                format!(" to {remote}{how}: {checkpoints}, {bytes} of conversation and notes");
            spans![verb, name, rest]
        }
    }
}
