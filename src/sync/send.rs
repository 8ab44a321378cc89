//! Changing refs at a remote.

use anyhow::{Result, bail};

use super::encrypted::push::EncryptedPush;
use super::outgoing::Outgoing;
use super::plan::PushPlan;
use super::{refspecs, rejection};
use crate::git::lfs::put_back;
use crate::git::refs::RefUpdate;
use crate::git::transport::push::{Outcome, PushOptions, RefPush, push};
use crate::git::transport::{Endpoint, gathered, lfs};
use crate::git::{Repo, refs};
use crate::model::text::listing;
use crate::store::{NOTES, SESSIONS, encrypted, tracking_prefix};

/// Whether git runs the pre-push hook.
#[derive(Clone, Copy, PartialEq)]
pub enum PrePushHook {
    Run,
    Skip,
}

impl PrePushHook {
    pub fn unless(no_verify: bool) -> Self {
        if no_verify { Self::Skip } else { Self::Run }
    }
}

/// What a push has done.
#[derive(Default)]
pub struct Sent {
    /// Whether anything changed at the remote.
    pub changed: bool,
    /// What the pre-push hook and the server said.
    pub messages: Vec<String>,
}

/// Carries out the plan for each push URL of a remote, and updates our tracking refs. It stops at the first failure.
pub fn send(
    repo: &Repo,
    plans: &[PushPlan],
    outgoing: &Outgoing,
    hook: PrePushHook,
) -> Result<Sent> {
    gathered::remove_leftovers(repo)?;
    put_back(repo)?;
    let mut sent = Sent::default();
    for (index, plan) in plans.iter().enumerate() {
        let mut sender = Sender::new(repo, &plan.endpoint, hook);
        let mut updates = plan.tracking_updates.clone();
        let result = if let Some(encryption) = &plan.encryption {
            sender.send_encrypted(plan, encryption, &mut updates)
        } else if outgoing.has_lfs_files && lfs::is_configured(repo) {
            sender.send_with_lfs(&plan.ref_pushes())
        } else {
            sender.send(&plan.ref_pushes())
        };
        if result.is_err() && sent.changed {
            let done = plans[..index].iter().map(|plan| &plan.endpoint);
            let notice = format!("the push has reached only {}", listing(done, 10));
            repo.observer.notice(&notice);
        }
        result?;
        let prefix = tracking_prefix(&plan.endpoint.remote);
        refs::force_all(repo, &prefix, &updates)?;
        sent.changed |= sender.sent.changed;
        sent.messages.extend(sender.sent.messages);
    }
    Ok(sent)
}

/// It checks nothing of what the refs publish.
pub(super) struct Sender<'a> {
    repo: &'a Repo,
    remote: &'a Endpoint,
    options: PushOptions,
    sent: Sent,
}

impl<'a> Sender<'a> {
    pub fn new(repo: &'a Repo, remote: &'a Endpoint, hook: PrePushHook) -> Self {
        let options = PushOptions {
            atomic: true,
            no_verify: hook == PrePushHook::Skip,
            dry_run: false,
        };
        Self {
            repo,
            remote,
            options,
            sent: Sent::default(),
        }
    }

    pub fn send(&mut self, refs: &[RefPush]) -> Result<()> {
        self.push_in_order(refs, self.options)
    }

    /// Adds our copies of the ciphertext's refs to `tracking_updates`, unless this URL has no tracking refs.
    fn send_encrypted(
        &mut self,
        plan: &PushPlan,
        encryption: &EncryptedPush,
        tracking_updates: &mut Vec<RefUpdate>,
    ) -> Result<()> {
        let repo = self.repo;
        // Even a push that seems to fail may have arrived.
        let session_ids = plan.sessions.iter().map(|session| session.tip.session_id);
        encrypted::mark(repo, &Vec::from_iter(session_ids))?;

        let published = plan.shared_branch_tips();
        let mut sealed = Vec::new();
        for session in &plan.sessions {
            sealed.extend(encryption.seal(repo, &session.outbound(), &published)?);
        }
        self.send(&Vec::from_iter(
            sealed.iter().map(|each| each.ref_push.clone()),
        ))?;

        let is_tracked = !tracking_updates.is_empty();
        for each in sealed {
            let update = each.accepted(repo, self.remote)?;
            if is_tracked {
                tracking_updates.push(update);
            }
        }
        refspecs::add_encrypted_if_enabled(repo, &self.remote.remote)
    }

    /// The content must arrive before the refs do, and must not leave if the hook refuses. So the hook runs first,
    /// in a dry run.
    fn send_with_lfs(&mut self, refs: &[RefPush]) -> Result<()> {
        if refs.is_empty() {
            return Ok(());
        }
        let dry_run = PushOptions {
            atomic: false,
            dry_run: true,
            ..self.options
        };
        self.push_in_order(refs, dry_run)?;

        let mut sessions = refs.to_vec();
        sessions.retain(|pushed| pushed.name.starts_with(SESSIONS));
        lfs::upload(self.repo, self.remote, &sessions)?;

        let without_hook = PushOptions {
            no_verify: true,
            ..self.options
        };
        self.push_in_order(refs, without_hook)
    }

    /// Pushes all of `refs` or none. If the server cannot promise that, the order is such that it never has a
    /// session without its notes.
    fn push_in_order(&mut self, refs: &[RefPush], options: PushOptions) -> Result<()> {
        if refs.is_empty() {
            return Ok(());
        }
        let output = push(self.repo, self.remote, refs, options)?;
        if options.atomic && output.server_is_not_atomic() {
            let (first, second): (Vec<_>, Vec<_>) = refs.iter().cloned().partition(goes_first);
            let not_atomic = PushOptions {
                atomic: false,
                ..options
            };
            self.push_in_order(&first, not_atomic)?;
            return self.push_in_order(&second, not_atomic);
        }
        if !output.succeeded {
            bail!(rejection::explain(self.repo, self.remote, refs, &output));
        }

        if !options.dry_run {
            let is_change = |outcome| outcome != Outcome::UpToDate;
            self.sent.changed |= output.refs.iter().any(|status| is_change(status.outcome));
            let hidden = rejection::hidden_refs(refs, &output);
            if !hidden.is_empty() {
                self.repo.observer.notice(&format!(
                    "{} hides {} from fetches, so nobody can get what was pushed",
                    self.remote,
                    listing(hidden, 2)
                ));
            }
        }
        self.sent.messages.extend(output.messages);
        Ok(())
    }
}

/// Notes arrive before their session, and are deleted after it.
fn goes_first(pushed: &RefPush) -> bool {
    match pushed.new {
        Some(_) => pushed.name.starts_with(NOTES),
        None => pushed.name.starts_with(SESSIONS),
    }
}
