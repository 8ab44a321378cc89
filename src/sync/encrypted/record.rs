//! What has been decrypted of each session, so that no bundle is read twice. It is a cache, and safe to delete.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::git::bundle::BundleHeader;
use crate::git::transport::Endpoint;
use crate::model::Name;
use crate::model::id::BlobId;
use crate::platform::disk;
use crate::store::encrypted::OpaqueName;
use crate::store::{Address, SESSIONS};

/// A bundle has a ref below this for each recipient, since the ciphertext does not say who they are.
const RECIPIENTS: &str = "refs/checkpoint-recipients/";

/// And one below this for each that has been removed, so that no other clone adds them again unawares.
const FORMER_RECIPIENTS: &str = "refs/checkpoint-former-recipients/";

/// A session as one bundle leaves it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Contents {
    pub name: Name,
    session: BlobId,
    notes: BlobId,
    pub recipients: BTreeSet<String>,
    pub former_recipients: BTreeSet<String>,
}

impl Contents {
    pub fn new(name: Name, session: ObjectId, notes: ObjectId, to: BTreeSet<String>) -> Self {
        Self {
            name,
            session: BlobId(session),
            notes: BlobId(notes),
            recipients: to,
            former_recipients: BTreeSet::new(),
        }
    }

    pub fn of_bundle(header: &BundleHeader) -> Result<Self> {
        let mut found = None;
        let mut recipients = BTreeSet::new();
        let mut former_recipients = BTreeSet::new();
        for (ref_name, id) in &header.refs {
            if let Some(name) = ref_name.strip_prefix(SESSIONS) {
                found = Some((Name::session(name)?, *id));
            } else if let Some(recipient) = ref_name.strip_prefix(RECIPIENTS) {
                recipients.insert(recipient.to_owned());
            } else if let Some(recipient) = ref_name.strip_prefix(FORMER_RECIPIENTS) {
                former_recipients.insert(recipient.to_owned());
            }
        }
        let (name, session) = found.context("its bundle has no session")?;
        let notes = header.refs.get(&Address::local(&name).notes_ref());
        let notes = notes.context("its bundle has no notes")?;
        Ok(Self {
            former_recipients,
            ..Self::new(name, session, *notes, recipients)
        })
    }

    pub fn bundle_header(&self, prerequisites: Vec<ObjectId>) -> BundleHeader {
        let address = Address::local(&self.name);
        let mut header = BundleHeader {
            prerequisites,
            ..BundleHeader::default()
        };
        header.refs.insert(address.session_ref(), self.session());
        header.refs.insert(address.notes_ref(), self.notes());
        for recipient in &self.recipients {
            let ref_name = format!("{RECIPIENTS}{recipient}");
            header.refs.insert(ref_name, self.session());
        }
        for recipient in &self.former_recipients {
            let ref_name = format!("{FORMER_RECIPIENTS}{recipient}");
            header.refs.insert(ref_name, self.session());
        }
        header
    }

    /// The commit of its newest checkpoint.
    pub fn session(&self) -> ObjectId {
        self.session.0
    }

    pub fn notes(&self) -> ObjectId {
        self.notes.0
    }

    pub fn tips(&self) -> [ObjectId; 2] {
        [self.session(), self.notes()]
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Decrypted {
    /// The commit of the remote's ref up to which it has been read.
    pub up_to: BlobId,
    pub contents: Contents,
}

/// A commit that some keys could not open.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    pub commit: BlobId,
    /// The public halves of those keys.
    pub tried: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub decrypted: Option<Decrypted>,
    pub unreadable: Option<Unreadable>,
    /// The recipients that a push from this clone has removed. To list one again here is deliberate.
    pub removed_here: BTreeSet<String>,
}

impl Record {
    pub fn load(repo: &Repo, endpoint: &Endpoint, name: OpaqueName) -> Self {
        let bytes = fs::read(Self::path(repo, endpoint, name)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn save(&self, repo: &Repo, endpoint: &Endpoint, name: OpaqueName) -> Result<()> {
        let path = Self::path(repo, endpoint, name);
        disk::make_directories(path.parent().unwrap_or(&path))?;
        disk::replace_cache(&path, &serde_json::to_vec(self)?);
        Ok(())
    }

    fn path(repo: &Repo, endpoint: &Endpoint, name: OpaqueName) -> PathBuf {
        let mut place = endpoint.remote.clone();
        if !endpoint.is_fetch_url() {
            place = endpoint.to_string();
        }
        repo.paths().decrypted(&place, &name.to_string())
    }
}
