//! Switching encryption and background pushes on and off for one repository.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::Repo;
use crate::settings::{ENCRYPT, SYNC};
use crate::sync::encrypted::keys::{self, Keys, Recipients};
use crate::sync::refspecs;

#[derive(Serialize, JsonSchema)]
pub struct EncryptionSetup {
    /// The user's public key, which teammates add to `checkpoint.recipient`.
    pub recipient: String,
    /// The file of the secret key.
    pub key_file: String,
    /// The key is new.
    pub created_key: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct SyncSetup {
    /// Where each finished turn is pushed.
    pub remote: String,
    pub encrypted: bool,
}

pub(super) fn enable_encryption(repo: &Repo) -> Result<EncryptionSetup> {
    let created_key = Keys::load(repo)?.is_empty();
    if created_key {
        keys::generate()?;
    }
    let keys = Keys::load(repo)?;
    // A bad recipient is better heard of now than from a push in the background.
    Recipients::load(repo, &keys)?;
    repo.config_file().set(ENCRYPT.help.key, "true")?;
    for remote in repo.remotes() {
        refspecs::add_encrypted_if_enabled(repo, &remote)?;
    }
    let first_key = keys.recipients.first().zip(keys.files.first());
    let (recipient, file) = first_key.context("the new key cannot be found")?;
    Ok(EncryptionSetup {
        recipient: recipient.clone(),
        key_file: file.to_string_lossy().into_owned(),
        created_key,
    })
}

pub(super) fn enable_sync(repo: &Repo, remote: String) -> Result<SyncSetup> {
    let encrypted = ENCRYPT.get(repo)?;
    repo.config_file().set(SYNC.help.key, &remote)?;
    Ok(SyncSetup { remote, encrypted })
}

/// Returns the key if it has changed. It is set and not removed, since the user's own configuration may have it too.
pub(super) fn disable_encryption(repo: &Repo) -> Result<Option<&'static str>> {
    if ENCRYPT.get(repo).is_ok_and(|is_on| !is_on) {
        return Ok(None);
    }
    repo.config_file().set(ENCRYPT.help.key, "false")?;
    Ok(Some(ENCRYPT.help.key))
}

/// As `disable_encryption`.
pub(super) fn disable_sync(repo: &Repo) -> Result<Option<&'static str>> {
    if SYNC.get(repo)?.is_none() {
        return Ok(None);
    }
    repo.config_file().set(SYNC.help.key, "")?;
    Ok(Some(SYNC.help.key))
}
