//! Keeping the tracking refs of a remote that has encrypted sessions.
//!
//! `git fetch --prune` removes the copy of every session that the remote does not list by name. So for such a remote
//! the objects are fetched by their ids, and the refs are set here.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gix::ObjectId;

use super::keys::{self, Keys};
use super::open::{Obstacle, Opened, open};
use super::record::{Contents, Decrypted};
use crate::git::Repo;
use crate::git::refs::{self, RefUpdate, RefValue};
use crate::git::transport::{self, Endpoint};
use crate::model::text::count;
use crate::model::{Error, Name};
use crate::store::encrypted::{ENCRYPTED, OpaqueName};
use crate::store::{self, Address, NOTES, SESSIONS, ciphertext_prefix, tracking_prefix};
use crate::sync::shallow;

/// Where the copy of a plain session is, if an encrypted one has its name too.
pub fn plain_namesake(remote: &str, name: &Name) -> Address {
    Address::at(&format!("{remote}/plain"), name)
}

/// The commit that each encrypted session's ref holds.
pub type Ciphertexts = BTreeMap<OpaqueName, ObjectId>;

/// The encrypted sessions among the refs that a remote lists.
pub fn listed_in(remote_refs: &BTreeMap<String, ObjectId>) -> Ciphertexts {
    let mut listed = Ciphertexts::new();
    for (ref_name, id) in remote_refs {
        if let Some(name) = ref_name.strip_prefix(ENCRYPTED).and_then(OpaqueName::parse) {
            listed.insert(name, *id);
        }
    }
    listed
}

/// The encrypted sessions that have been downloaded from `remote`.
pub fn downloaded(repo: &Repo, remote: &str) -> Result<Ciphertexts> {
    let prefix = ciphertext_prefix(remote);
    let mut found = Ciphertexts::new();
    for (ref_name, value) in refs::below(repo, &prefix)? {
        if let RefValue::At(id) = value
            && let Some(name) = ref_name.strip_prefix(&prefix).and_then(OpaqueName::parse)
        {
            found.insert(name, id);
        }
    }
    Ok(found)
}

/// The encrypted sessions that a fetch could not read.
#[derive(Default)]
pub struct Unread {
    pub without_key: usize,
    pub refused: Vec<Error>,
    /// These were read, but with a key that the user no longer has.
    pub for_lost_key: Vec<Name>,
}

impl Unread {
    /// Adds to the error for a session that was not found that it may be one of these.
    pub fn explain(&self, not_found: Error) -> Error {
        if let Some(refusal) = self.refused.first() {
            return not_found.hint(format!("it may be this one: {refusal}"));
        }
        if self.without_key > 0 {
            let sessions = count(self.without_key, "encrypted session");
            let next_step = keys::how_to_add_a_key();
            return not_found.hint(format!("{sessions} there could not be read; {next_step}"));
        }
        not_found
    }
}

/// Some encrypted sessions of one remote, and the tracking refs that they are to have.
pub struct Copies<'a> {
    repo: &'a Repo,
    endpoint: &'a Endpoint,
    pub(super) opened: BTreeMap<OpaqueName, Opened>,
    /// The encrypted session that each name stands for.
    named: BTreeMap<Name, OpaqueName>,
    wanted: BTreeMap<String, ObjectId>,
    /// The public halves of the user's keys.
    own_keys: Vec<String>,
}

impl<'a> Copies<'a> {
    /// Gets the ciphertext that is new, and decrypts it.
    pub fn download(repo: &'a Repo, endpoint: &'a Endpoint, listed: &Ciphertexts) -> Result<Self> {
        let here = downloaded(repo, &endpoint.remote)?;
        let mut missing = Vec::new();
        for (name, id) in listed {
            if here.get(name) != Some(id) {
                missing.push(*id);
            }
        }
        if !missing.is_empty() {
            transport::fetch_listed(repo, endpoint, &missing)?;
        }
        shallow::refill_or_warn(repo, endpoint);
        Self::decrypt(repo, endpoint, listed)
    }

    /// Decrypts what has been downloaded.
    pub fn decrypt(repo: &'a Repo, endpoint: &'a Endpoint, tips: &Ciphertexts) -> Result<Self> {
        let mut copies = Self {
            repo,
            endpoint,
            opened: BTreeMap::new(),
            named: BTreeMap::new(),
            wanted: BTreeMap::new(),
            own_keys: Vec::new(),
        };
        if tips.is_empty() {
            return Ok(copies);
        }
        let keys = Keys::load(repo)?;
        for (done, (&name, &tip)) in tips.iter().enumerate() {
            repo.observer.progress("Decrypting", done, tips.len());
            let opened = open(repo, &keys, endpoint, name, tip)?;
            let mut accepted = Some(tip);
            if matches!(opened.obstacle, Some(Obstacle::Refused(_))) {
                accepted = opened.decrypted.as_ref().map(|earlier| earlier.up_to.0);
            }
            if let Some(commit) = accepted {
                let ref_name = format!("{}{name}", ciphertext_prefix(&endpoint.remote));
                copies.wanted.insert(ref_name, commit);
            }
            copies.opened.insert(name, opened);
        }
        repo.observer.progress("Decrypting", tips.len(), tips.len());
        copies.own_keys = keys.recipients;
        copies.give_names();
        Ok(copies)
    }

    /// The remote cannot see names, so two sessions can have the same. One that is a local session's too keeps it, or
    /// else the one that had it. The other is listed as `<remote>/<the start of its opaque name>/<name>`.
    fn give_names(&mut self) {
        let remote = &self.endpoint.remote;
        let mut by_name: BTreeMap<&Name, Vec<(OpaqueName, &Contents)>> = BTreeMap::new();
        for (opaque, opened) in &self.opened {
            if let Some(decrypted) = &opened.decrypted {
                let contents = &decrypted.contents;
                by_name
                    .entry(&contents.name)
                    .or_default()
                    .push((*opaque, contents));
            }
        }
        for (name, mut sessions) in by_name {
            if sessions.len() > 1 {
                let local = self.opaque_name_at(&Address::local(name));
                let fetched = self.opaque_name_at(&Address::at(remote, name));
                sessions
                    .sort_by_key(|(opaque, _)| (Some(*opaque) != local, Some(*opaque) != fetched));
            }
            for (opaque, contents) in sessions {
                let mut copy = Address::at(remote, name);
                if *self.named.entry(name.clone()).or_insert(opaque) != opaque {
                    copy = Address::at(&format!("{remote}/{:.8}", opaque.to_string()), name);
                }
                self.wanted.insert(copy.session_ref(), contents.session());
                self.wanted.insert(copy.notes_ref(), contents.notes());
            }
        }
    }

    fn opaque_name_at(&self, address: &Address) -> Option<OpaqueName> {
        let tip = address.tip(self.repo).ok()??;
        Some(OpaqueName::of(&tip))
    }

    /// The encrypted session that is listed under `name`.
    pub fn named(&self, name: &Name) -> Option<OpaqueName> {
        self.named.get(name).copied()
    }

    /// Fetches the plain sessions among `remote_refs` too: those with these `names`, or all if there are none.
    pub fn add_plain(
        &mut self,
        remote_refs: &BTreeMap<String, ObjectId>,
        names: &[Name],
    ) -> Result<()> {
        let remote = &self.endpoint.remote;
        let mut missing = Vec::new();
        for (ref_name, &id) in remote_refs {
            let notes_of = ref_name.strip_prefix(NOTES);
            let name = notes_of.or(ref_name.strip_prefix(SESSIONS));
            let Some(Ok(name)) = name.map(Name::session) else {
                continue;
            };
            if !names.is_empty() && !names.contains(&name) {
                continue;
            }
            let mut copy = Address::at(remote, &name);
            if self.named.contains_key(&name) {
                copy = plain_namesake(remote, &name);
            }
            let tracking_ref = match notes_of {
                Some(_) => copy.notes_ref(),
                None => copy.session_ref(),
            };
            if refs::value(self.repo, &tracking_ref)? != RefValue::At(id) {
                missing.push(id);
            }
            self.wanted.insert(tracking_ref, id);
        }
        if missing.is_empty() {
            return Ok(());
        }
        transport::fetch_listed(self.repo, self.endpoint, &missing)
    }

    pub fn set_refs(&self) -> Result<()> {
        let mut updates = Vec::new();
        for (name, id) in &self.wanted {
            updates.push(RefUpdate {
                name: name.clone(),
                new: *id,
            });
        }
        refs::force_all(self.repo, &tracking_prefix(&self.endpoint.remote), &updates)
    }

    /// Removes every other tracking ref of the remote. Call it only if all of its sessions have been added.
    pub fn prune(&self) -> Result<()> {
        let repo = self.repo;
        let prefix = tracking_prefix(&self.endpoint.remote);
        let mut spared = BTreeSet::new();
        // The record of a session that cannot be read any more may have been lost, and its copy is then all we have.
        for tip in store::read_tips(repo, &prefix)? {
            if let Ok(checkpoint) = &tip.checkpoint
                && let Some(opened) = self.opened.get(&OpaqueName::of(checkpoint))
                && opened.decrypted.is_none()
            {
                spared.extend([tip.address.session_ref(), tip.address.notes_ref()]);
            }
        }
        // Another remote's name may start with this one's and a slash.
        let mut other_prefixes =
            Vec::from_iter(repo.remotes().iter().map(|each| tracking_prefix(each)));
        other_prefixes.retain(|other| other.len() > prefix.len());
        for name in refs::names_below(repo, &prefix)? {
            let is_of_other = other_prefixes.iter().any(|other| name.starts_with(other));
            if !self.wanted.contains_key(&name) && !spared.contains(&name) && !is_of_other {
                refs::delete(repo, &name)?;
            }
        }
        Ok(())
    }

    pub fn unread(&self) -> Unread {
        let mut unread = Unread::default();
        for opened in self.opened.values() {
            match &opened.obstacle {
                Some(Obstacle::NoKey) => unread.without_key += 1,
                Some(Obstacle::Refused(error)) => unread.refused.push(error.clone()),
                None => {
                    if let Some(Decrypted { contents, .. }) = &opened.decrypted
                        && !self
                            .own_keys
                            .iter()
                            .any(|key| contents.recipients.contains(key))
                    {
                        unread.for_lost_key.push(contents.name.clone());
                    }
                }
            }
        }
        unread
    }
}
