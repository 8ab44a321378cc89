//! The refs of encrypted sessions, and the marks that keep such a session from leaving as plain text.

use std::fmt;

use anyhow::Result;
use gix::object::Kind;
use sha2::{Digest, Sha256};

use crate::git::Repo;
use crate::git::quarantine::Quarantine;
use crate::git::refs::{self, RefUpdate, RefValue};
use crate::model::{Checkpoint, Uid};
use crate::settings;

/// Below this, a remote has the ciphertext of each encrypted session.
pub const ENCRYPTED: &str = "refs/checkpoint-encrypted/";
/// Below this is the id of each session that has come or gone encrypted. The refs name the empty blob.
pub const MARKS: &str = "refs/checkpoint-private/";

/// What a remote knows a session by. Every clone that has the session works out the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OpaqueName(Uid);

impl OpaqueName {
    /// The session's id is random, so its name cannot be guessed from this. A copy under another name has that id too.
    pub fn of(checkpoint: &Checkpoint) -> Self {
        let digest = Sha256::digest(format!("{} {}", checkpoint.session_id, checkpoint.session));
        let mut first_half = [0; 16];
        first_half.copy_from_slice(&digest[..16]);
        Self(Uid(u128::from_be_bytes(first_half)))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let name = Self(Uid::parse(text)?);
        // In upper case it would be another ref for the same session.
        if name.to_string() != text {
            return None;
        }
        Some(name)
    }

    pub fn remote_ref(self) -> String {
        format!("{ENCRYPTED}{self}")
    }
}

impl fmt::Display for OpaqueName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Even a damaged mark counts.
pub fn is_marked(repo: &Repo, session_id: Uid) -> Result<bool> {
    Ok(refs::value(repo, &format!("{MARKS}{session_id}"))? != RefValue::Absent)
}

/// Whether a new session is to be marked, because it starts from the files of `previous`, which is. That stops once
/// the user has switched encryption off.
pub fn is_inherited_from(repo: &Repo, previous: Option<&Checkpoint>) -> Result<bool> {
    let Some(previous) = previous else {
        return Ok(false);
    };
    let is_switched_off = repo
        .config()
        .flag(settings::ENCRYPT.help.key, true)
        .is_ok_and(|is_on| !is_on);
    Ok(!is_switched_off && is_marked(repo, previous.session_id)?)
}

/// A mark outlives its session, which may come back from another clone.
pub fn mark(repo: &Repo, session_ids: &[Uid]) -> Result<()> {
    let empty_blob = gix::ObjectId::empty_blob(repo.hash());
    let mut updates = Vec::new();
    for &session_id in session_ids {
        if !is_marked(repo, session_id)? {
            updates.push(RefUpdate {
                name: format!("{MARKS}{session_id}"),
                new: empty_blob,
            });
        }
    }
    if updates.is_empty() {
        return Ok(());
    }
    updates.sort_by(|a, b| a.name.cmp(&b.name));
    updates.dedup_by(|a, b| a.name == b.name);
    let quarantine = Quarantine::new(repo)?;
    quarantine.keep(&[quarantine.add(Kind::Blob, Vec::new())?])?;
    refs::force_all(repo, MARKS, &updates)
}
