//! `push`: sending sessions to a remote, after checking all that would leave.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::carried::{Carried, carried};
use crate::conversation::is_secret_file;
use crate::git::Repo;
use crate::model::text::{one_line, shell_word};
use crate::model::{Checkpoint, Error, ErrorKind, RepoPath, Uid};
pub use crate::secrets::scan::Leak;
use crate::service::Repository;
use crate::service::maintain::search_index;
use crate::sync::check::IfRewritten;
pub use crate::sync::check::PushState;
use crate::sync::inspect::inspect;
use crate::sync::objections::{self, Allowed};
pub use crate::sync::outgoing::{ProjectCommit, PushedSession, UnpushedSubmodule};
use crate::sync::plan::{PushPlan, Wire, plan_push};
use crate::sync::queue;
use crate::sync::remedies::Remedies;
use crate::sync::remote;
use crate::sync::send::{PrePushHook, Sent, send};
use crate::{settings, store};

/// A recipient of the usual kind is shown whole.
const RECIPIENT_LENGTH: usize = 70;

#[derive(Clone, Default)]
pub struct PushRequest {
    /// By default `checkpoint.remote`, else the remote that `git push` would use.
    pub remote: Option<String>,
    /// The current session if it is empty.
    pub sessions: Vec<String>,
    /// Send every local session, whatever `sessions` holds.
    pub all: bool,
    pub dry_run: bool,
    /// Also send the project commits that the checkpoints were made on.
    pub with_commits: bool,
    /// Go ahead even with credentials, or with files that are ignored now.
    pub allow_secrets: bool,
    /// Replace the remote's copy of a session that has been rewritten here.
    pub rewrite: bool,
    /// Go ahead even if the checkpoints record submodule commits that have not been pushed.
    pub allow_unpushed_submodules: bool,
    /// Do not run the pre-push hook.
    pub no_verify: bool,
    /// Send plain text, even if encryption is on or the session has travelled encrypted.
    pub plaintext: bool,
    /// Encrypt to recipients that another clone has removed from the session.
    pub allow_former_recipients: bool,
    /// Nobody has asked for this very push, so it must not bring back a session that was deleted at the remote.
    pub is_automatic: bool,
}

/// What a push sent, or would have sent.
#[derive(Serialize, JsonSchema)]
pub struct PushReport {
    pub remote: String,
    /// Whether a `fetch` that names no remote goes there too.
    #[serde(skip)]
    pub is_fetch_default: bool,
    pub dry_run: bool,
    /// Whether anything changed at the remote.
    pub pushed: bool,
    pub sessions: Vec<PushedSession>,
    /// The commits of the project that go along, oldest first.
    pub project_commits: Vec<ProjectCommit>,
    /// Where there are credentials in what leaves.
    pub secrets: Vec<Leak>,
    /// Files that would leave although they are ignored now, as when their rule was missing for a while.
    pub ignored_files: Vec<RepoPath>,
    /// Submodule commits that are recorded in what leaves, and that others cannot get.
    pub unpushed_submodules: Vec<UnpushedSubmodule>,
    /// What the conversations carry besides talk. Only a dry run looks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried: Option<Carried>,
    /// It is absent if the sessions go as plain text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encryption: Option<Encryption>,
    /// What the pre-push hook and the server said, line by line.
    pub messages: Vec<String>,
    /// How many commits and blobs were checked for credentials.
    pub scanned_objects: usize,
    /// Why the push did not, or would not, go ahead. Its kind is `WouldPublish`.
    #[serde(skip)]
    pub refusal: Option<Error>,
}

/// Who can read an encrypted push.
#[derive(Default, Serialize, JsonSchema)]
pub struct Encryption {
    pub recipients: BTreeSet<String>,
    /// Those to whom a session had not been encrypted before. They get all of it.
    pub added: BTreeSet<String>,
    /// Those to whom a session is no longer encrypted. They keep what they had.
    pub removed: BTreeSet<String>,
}

fn encryption_of(plans: &[PushPlan]) -> Option<Encryption> {
    let mut report = Encryption::default();
    for plan in plans {
        let encryption = plan.encryption.as_ref()?;
        report.recipients = encryption.recipients().clone();
        for session in &plan.sessions {
            let changes = encryption.recipient_changes(&session.outbound());
            report.added.extend(changes.added);
            // These come from the remote, and may be any text.
            let removed = changes.removed.iter();
            report
                .removed
                .extend(removed.map(|name| one_line(name, RECIPIENT_LENGTH)));
        }
    }
    Some(report)
}

/// A push that is refused for what it would publish still returns its report, which lists that in full. The caller
/// must check `PushReport::refusal`.
pub fn push(repository: &Repository, request: PushRequest) -> Result<PushReport> {
    let _lock = queue::exclude_background_push(repository.repo())?;
    // Even a dry run or a refused push may have fetched a rewritten session.
    let report = check_and_send(repository, &request);
    search_index::clean_after(repository.repo(), report)
}

fn check_and_send(repository: &Repository, request: &PushRequest) -> Result<PushReport> {
    let repo = repository.repo();
    let remote = remote::choose_for_push(repo, request.remote.as_deref())?;
    let tips = tips_to_push(repository, request)?;
    let if_rewritten = if request.rewrite {
        IfRewritten::Replace
    } else {
        IfRewritten::Refuse
    };
    let wire = if request.plaintext {
        Wire::ForcedPlain
    } else if settings::ENCRYPT.get(repo)? {
        Wire::Encrypted
    } else {
        Wire::Plain
    };
    let plans = plan_push(repo, &remote, &tips, if_rewritten, wire)?;
    check_nothing_comes_back(repo, &plans, request)?;
    let outgoing = inspect(&repository.workspace.repo, &plans, is_secret_file)?;

    let allowed = Allowed {
        secrets: request.allow_secrets,
        project_commits: request.with_commits,
        unpushed_submodules: request.allow_unpushed_submodules,
    };
    let remedies = Remedies {
        repo,
        remote: &remote,
        options: options_of(request, &tips),
        plans: &plans,
        outgoing: &outgoing,
    };
    let refusal = objections::refusal(&outgoing, allowed, &remedies);
    let mut sent = Sent::default();
    if refusal.is_none() && !request.dry_run {
        let hook = PrePushHook::unless(request.no_verify);
        sent = send(repo, &plans, &outgoing, hook)?;
        queue::remember_at(repo, &remote, &tips)?;
    }
    let carried = if request.dry_run {
        Some(carried(repo, &plans)?)
    } else {
        None
    };
    let is_fetch_default = remote::choose(repo, None).is_ok_and(|fetched| fetched == remote);
    Ok(PushReport {
        remote,
        is_fetch_default,
        dry_run: request.dry_run,
        pushed: sent.changed,
        sessions: outgoing.sessions,
        project_commits: outgoing.project_commits,
        secrets: outgoing.secrets,
        ignored_files: outgoing.ignored_files,
        unpushed_submodules: outgoing.unpushed_submodules,
        carried,
        encryption: encryption_of(&plans),
        messages: sent.messages,
        scanned_objects: outgoing.scanned_objects,
        refusal,
    })
}

/// Refuses to undo what somebody has done on purpose: to remove a recipient, or to delete a session at the remote.
fn check_nothing_comes_back(repo: &Repo, plans: &[PushPlan], request: &PushRequest) -> Result<()> {
    for plan in plans {
        let remote = &plan.endpoint.remote;
        for session in &plan.sessions {
            if let Some(encryption) = &plan.encryption
                && !request.allow_former_recipients
            {
                encryption.check_former_recipients(repo, &plan.endpoint, &session.outbound())?;
            }
            // With encryption newly on, the remote lacks only the ciphertext.
            let is_missing = session.state == PushState::New && !session.has_other_form;
            if request.is_automatic && is_missing && queue::was_at(repo, remote, &session.tip) {
                let name = &session.tip.session;
                let message = format!(
                    "{remote} had the session {name} and no longer lists it, so it is not synced"
                );
                let hint = format!(
                    "to send it again: git checkpoint push {} --session {name}",
                    shell_word(remote)
                );
                bail!(Error::new(ErrorKind::WouldPublish, message).hint(hint));
            }
        }
    }
    Ok(())
}

/// The options that repeat `request` on the command line, whichever session is current by then.
fn options_of(request: &PushRequest, tips: &[Checkpoint]) -> Vec<String> {
    let mut options = Vec::new();
    if !request.all {
        options.extend(tips.iter().map(|tip| format!("--session {}", tip.session)));
    }
    let flags = [
        ("--all", request.all),
        ("--dry-run", request.dry_run),
        ("--with-commits", request.with_commits),
        ("--allow-secrets", request.allow_secrets),
        ("--rewrite", request.rewrite),
        (
            "--allow-unpushed-submodules",
            request.allow_unpushed_submodules,
        ),
        ("--no-verify", request.no_verify),
        ("--plaintext", request.plaintext),
        ("--allow-former-recipients", request.allow_former_recipients),
    ];
    for (flag, is_given) in flags {
        if is_given {
            options.push(flag.to_owned());
        }
    }
    options
}

/// The newest checkpoint of each requested session. One that is named twice is pushed once.
fn tips_to_push(repository: &Repository, request: &PushRequest) -> Result<Vec<Checkpoint>> {
    let workspace = &repository.workspace;
    if request.all {
        return all_but_replaced(repository.repo());
    }
    if request.sessions.is_empty() {
        return Ok(vec![workspace.local_tip()?]);
    }
    let mut seen = BTreeSet::new();
    let mut tips = Vec::new();
    for name in &request.sessions {
        let tip = workspace.requesting(Some(name.clone())).local_tip()?;
        if seen.insert(tip.session.clone()) {
            tips.push(tip);
        }
    }
    Ok(tips)
}

/// Leaves out each copy that `resume` has kept of a session since rewritten. It has what the rewrite was to remove.
fn all_but_replaced(repo: &Repo) -> Result<Vec<Checkpoint>> {
    let all = store::tips(repo, store::SESSIONS)?;
    let mut latest_epochs: BTreeMap<Uid, u64> = BTreeMap::new();
    for tip in &all {
        let latest = latest_epochs.entry(tip.session_id).or_default();
        *latest = tip.epoch.max(*latest);
    }
    let mut tips = Vec::new();
    for tip in all {
        if latest_epochs.get(&tip.session_id) == Some(&tip.epoch) {
            tips.push(tip);
        } else {
            repo.observer.notice(&format!(
                "leaving out {}, which has what a rewrite removed; --session sends it anyway",
                tip.session
            ));
        }
    }
    Ok(tips)
}
