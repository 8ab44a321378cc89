//! What differs when a push is encrypted. The plan and the checks are those of any push.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use gix::ObjectId;

use super::copies::{self, Copies};
use super::keys::{self, Keys, Recipients};
use super::open::Obstacle;
use super::record::{Contents, Decrypted, Record};
use super::seal::{Sealing, seal};
use crate::git::Repo;
use crate::git::refs::RefUpdate;
use crate::git::transport::Endpoint;
use crate::git::transport::push::RefPush;
use crate::model::id::BlobId;
use crate::model::text::{listing, shell_word};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::store::encrypted::{self, ENCRYPTED, OpaqueName};
use crate::store::{Address, NOTES, SESSIONS, ciphertext_prefix};
use crate::sync::check::PushState;

/// Refuses the plain push of any of `tips` that has come or gone encrypted, here or at the remote.
pub fn check_may_go_plain(
    repo: &Repo,
    remote: &str,
    tips: &[Checkpoint],
    remote_refs: &BTreeMap<String, ObjectId>,
) -> Result<()> {
    let mut refused = Vec::new();
    for tip in tips {
        if remote_refs.contains_key(&OpaqueName::of(tip).remote_ref()) {
            encrypted::mark(repo, &[tip.session_id])?;
        }
        if encrypted::is_marked(repo, tip.session_id)? {
            refused.push(&tip.session);
        }
    }
    if refused.is_empty() {
        return Ok(());
    }
    let message = format!(
        "this would send {} to {remote} as plain text, although it has work that has travelled encrypted",
        listing(refused, 10)
    );
    bail!(
        Error::new(ErrorKind::WouldPublish, message)
            .hint("to encrypt it, first run: git checkpoint enable --encrypt")
            .hint("if everyone who can read the remote may read it, add --plaintext")
    )
}

/// The encrypted side of the push to one URL.
pub struct EncryptedPush {
    recipients: Recipients,
    /// Those of the sessions that the remote has.
    at_remote: BTreeMap<OpaqueName, Decrypted>,
}

/// One session of a push.
pub struct Outbound<'a> {
    pub tip: &'a Checkpoint,
    pub notes: ObjectId,
    pub state: PushState,
}

/// A commit that is ready to be sent.
pub struct Sealed {
    name: OpaqueName,
    decrypted: Decrypted,
    removed: BTreeSet<String>,
    pub ref_push: RefPush,
}

/// How the recipients of a session differ from those of its last push.
#[derive(Default)]
pub struct RecipientChanges {
    pub added: BTreeSet<String>,
    pub removed: BTreeSet<String>,
}

impl EncryptedPush {
    /// Fetches what is needed to compare `tips` with the remote's sessions. In `remote_refs`, what was decrypted then
    /// takes the place of the plain sessions.
    pub fn prepare(
        repo: &Repo,
        endpoint: &Endpoint,
        tips: &[Checkpoint],
        remote_refs: &mut BTreeMap<String, ObjectId>,
    ) -> Result<Self> {
        let recipients = Recipients::load(repo, &Keys::load(repo)?)?;
        warn_of_plain_copies(repo, endpoint, tips, remote_refs);
        let ours: BTreeSet<OpaqueName> = tips.iter().map(OpaqueName::of).collect();
        let mut listed = copies::listed_in(remote_refs);
        // The others are needed only to see whether the name of a new session is taken.
        if ours.iter().all(|name| listed.contains_key(name)) {
            listed.retain(|name, _| ours.contains(name));
        }
        let copies = Copies::download(repo, endpoint, &listed)?;

        let mut at_remote = BTreeMap::new();
        for tip in tips {
            let name = OpaqueName::of(tip);
            let Some(opened) = copies.opened.get(&name) else {
                continue;
            };
            match &opened.obstacle {
                Some(Obstacle::NoKey) => bail!(cannot_compare(endpoint, tip)),
                Some(Obstacle::Refused(error)) => bail!(error.clone()),
                None => at_remote.extend(opened.decrypted.clone().map(|found| (name, found))),
            }
        }
        copies.set_refs()?;

        let replaced = [SESSIONS, NOTES, ENCRYPTED];
        remote_refs.retain(|name, _| !replaced.iter().any(|prefix| name.starts_with(prefix)));
        for (name, opened) in &copies.opened {
            if let Some(Decrypted { contents, .. }) = &opened.decrypted
                && copies.named(&contents.name) == Some(*name)
            {
                let address = Address::local(&contents.name);
                remote_refs.insert(address.session_ref(), contents.session());
                remote_refs.insert(address.notes_ref(), contents.notes());
            }
        }
        Ok(Self {
            recipients,
            at_remote,
        })
    }

    pub fn recipients(&self) -> &BTreeSet<String> {
        &self.recipients.names
    }

    pub fn recipient_changes(&self, session: &Outbound) -> RecipientChanges {
        let Some(theirs) = self.at_remote.get(&OpaqueName::of(session.tip)) else {
            return RecipientChanges::default();
        };
        if session.state == PushState::Behind {
            return RecipientChanges::default();
        }
        let before = &theirs.contents.recipients;
        let removed = before.difference(self.recipients());
        RecipientChanges {
            added: self.recipients().difference(before).cloned().collect(),
            removed: removed.cloned().collect(),
        }
    }

    /// Refuses to share `session` again with someone whom another clone has removed from it.
    pub fn check_former_recipients(
        &self,
        repo: &Repo,
        endpoint: &Endpoint,
        session: &Outbound,
    ) -> Result<()> {
        let name = OpaqueName::of(session.tip);
        let Some(theirs) = self.at_remote.get(&name) else {
            return Ok(());
        };
        let removed_here = Record::load(repo, endpoint, name).removed_here;
        let mut returning = self.recipient_changes(session).added;
        returning.retain(|recipient| {
            theirs.contents.former_recipients.contains(recipient)
                && !removed_here.contains(recipient)
        });
        let Some(first) = returning.first() else {
            return Ok(());
        };
        let message = format!(
            "another clone has pushed {} without {}, who would now get all of it",
            session.tip.session,
            listing(&returning, 3)
        );
        bail!(
            Error::new(ErrorKind::WouldPublish, message)
                .hint(format!(
                    "to remove them here too: git config --unset checkpoint.recipient {first}"
                ))
                .hint("to share it with them again, add --allow-former-recipients")
        )
    }

    /// Whether the bundle must have all of `session`. The earlier ones have what a rewrite took out, and a new
    /// recipient cannot read them.
    pub fn sends_whole(&self, session: &Outbound) -> bool {
        matches!(session.state, PushState::New | PushState::Rewritten)
            || !self.recipient_changes(session).added.is_empty()
    }

    /// Encrypts what the remote lacks of `session`. `None` if it needs nothing.
    pub fn seal(
        &self,
        repo: &Repo,
        session: &Outbound,
        published: &[ObjectId],
    ) -> Result<Option<Sealed>> {
        let changes = self.recipient_changes(session);
        let has_same_recipients = changes.added.is_empty() && changes.removed.is_empty();
        let is_up_to_date = session.state == PushState::UpToDate && has_same_recipients;
        if is_up_to_date || session.state == PushState::Behind {
            return Ok(None);
        }
        let tip = session.tip;
        let name = OpaqueName::of(tip);
        let theirs = self.at_remote.get(&name);
        let old = theirs.map(|theirs| theirs.up_to.0);
        let recipients = self.recipients().clone();
        let mut contents =
            Contents::new(tip.session.clone(), tip.commit, session.notes, recipients);
        if let Some(theirs) = theirs {
            let ever = theirs.contents.former_recipients.union(&changes.removed);
            let former = ever.filter(|recipient| !self.recipients().contains(*recipient));
            contents.former_recipients = former.cloned().collect();
        }
        let mut sealing = Sealing {
            contents: &contents,
            already_sent: theirs.map(|theirs| &theirs.contents),
            previous: old,
            published,
        };
        let replaces = session.state == PushState::Rewritten;
        if replaces {
            sealing.previous = None;
        }
        if self.sends_whole(session) {
            sealing.already_sent = None;
        }
        let commit = seal(repo, &self.recipients, &sealing)?;
        Ok(Some(Sealed {
            name,
            decrypted: Decrypted {
                up_to: BlobId(commit),
                contents,
            },
            removed: changes.removed,
            ref_push: RefPush {
                name: name.remote_ref(),
                new: Some(commit),
                old,
                is_forced: replaces,
            },
        }))
    }
}

impl Sealed {
    /// Records that the remote has accepted it, and returns the update of our copy of its ref.
    pub fn accepted(self, repo: &Repo, endpoint: &Endpoint) -> Result<RefUpdate> {
        let update = RefUpdate {
            name: format!("{}{}", ciphertext_prefix(&endpoint.remote), self.name),
            new: self.decrypted.up_to.0,
        };
        let mut record = Record::load(repo, endpoint, self.name);
        record.decrypted = Some(self.decrypted);
        record.unreadable = None;
        record.removed_here.extend(self.removed);
        record.save(repo, endpoint, self.name)?;
        Ok(update)
    }
}

fn cannot_compare(endpoint: &Endpoint, tip: &Checkpoint) -> Error {
    let message = format!(
        "none of your keys opens the session {} at {endpoint}, so it cannot be compared with yours",
        tip.session
    );
    Error::new(ErrorKind::Diverged, message)
        .hint(keys::how_to_add_a_key())
        .hint(format!(
            "or keep both: 'git checkpoint fork {} NEW-NAME', and push that",
            tip.id()
        ))
}

/// Others may be using such a copy, so it is not removed unasked.
fn warn_of_plain_copies(
    repo: &Repo,
    endpoint: &Endpoint,
    tips: &[Checkpoint],
    remote_refs: &BTreeMap<String, ObjectId>,
) {
    for tip in tips {
        if remote_refs.contains_key(&Address::local(&tip.session).session_ref()) {
            let name = &tip.session;
            let remote = shell_word(&endpoint.remote);
            repo.observer.notice(&format!(
                "{endpoint} also has a session {name} as plain text, which stays readable; to remove it, run 'git checkpoint delete {name} --remote {remote}', and push again"
            ));
        }
    }
}
