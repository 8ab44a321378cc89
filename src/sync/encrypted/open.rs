//! Decrypting a session whose ciphertext has been downloaded. Anyone can encrypt to a public key, so what comes out is
//! as untrusted as any fetched data.

use std::io::BufReader;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;
use gix::object::Kind;

use super::keys::Keys;
use super::lfs;
use super::parts::PartReader;
use super::record::{Contents, Decrypted, Record, Unreadable};
use super::wire::{self, WireCommit};
use crate::git::bundle::BundleHeader;
use crate::git::quarantine::Quarantine;
use crate::git::transport::{self, Endpoint};
use crate::git::{Objects, Repo, refs, rev_list};
use crate::model::commit::decode;
use crate::model::error::kind_of;
use crate::model::id::BlobId;
use crate::model::{Error, ErrorKind, Uid};
use crate::store::encrypted::{self, OpaqueName};
use crate::store::{Address, MAX_COMMIT_SIZE};

/// What has come of reading one encrypted session.
pub struct Opened {
    /// The newest state that could be read, which is an older one if there is an obstacle.
    pub decrypted: Option<Decrypted>,
    pub obstacle: Option<Obstacle>,
}

pub enum Obstacle {
    NoKey,
    Refused(Error),
}

/// Reads the session `name`, whose ref at the remote holds `tip`. No ref but its mark changes.
pub fn open(
    repo: &Repo,
    keys: &Keys,
    endpoint: &Endpoint,
    name: OpaqueName,
    tip: ObjectId,
) -> Result<Opened> {
    let mut record = Record::load(repo, endpoint, name);
    let earlier = record.decrypted.take();
    let earlier = earlier.filter(|earlier| is_still_here(repo, endpoint, &earlier.contents));
    let attempt = Unreadable {
        commit: BlobId(tip),
        tried: keys.recipients.clone(),
    };
    let mut opened = Opened {
        decrypted: earlier,
        obstacle: None,
    };
    let read_up_to = opened.decrypted.as_ref().map(|earlier| earlier.up_to.0);
    if read_up_to == Some(tip) {
        return Ok(opened);
    }
    if record.unreadable.as_ref() == Some(&attempt) {
        opened.obstacle = Some(Obstacle::NoKey);
        return Ok(opened);
    }

    record.unreadable = None;
    let quarantine = Quarantine::new(repo)?;
    let reader = Reader {
        repo,
        keys,
        endpoint,
        quarantine: &quarantine,
        name,
    };
    match reader.read(tip, opened.decrypted.as_ref()) {
        Ok(Some(checked)) => {
            // The mark comes first, so that the session is never here without it.
            encrypted::mark(repo, &[checked.session_id])?;
            lfs::store(repo, &quarantine, &checked.lfs_trees)?;
            quarantine.keep(&checked.objects)?;
            opened.decrypted = Some(Decrypted {
                up_to: BlobId(tip),
                contents: checked.contents,
            });
        }
        Ok(None) => {
            opened.obstacle = Some(Obstacle::NoKey);
            record.unreadable = Some(attempt);
        }
        Err(cause) => {
            let error = refusal(endpoint, name, opened.decrypted.as_ref(), &cause);
            opened.obstacle = Some(Obstacle::Refused(error));
            return Ok(opened);
        }
    }
    record.decrypted = opened.decrypted.clone();
    record.save(repo, endpoint, name)?;
    Ok(opened)
}

/// The record keeps no object alive, and `git gc` may have run since the tracking refs were pruned.
fn is_still_here(repo: &Repo, endpoint: &Endpoint, contents: &Contents) -> bool {
    let copy = Address::at(&endpoint.remote, &contents.name);
    let holds = |name: String, id| refs::read(repo, &name).is_ok_and(|value| value == Some(id));
    if holds(copy.session_ref(), contents.session()) && holds(copy.notes_ref(), contents.notes()) {
        return true;
    }
    let tips = contents.tips();
    tips.iter().all(|tip| repo.contains(*tip)) && rev_list::is_connected(repo, &tips)
}

fn refusal(
    endpoint: &Endpoint,
    name: OpaqueName,
    earlier: Option<&Decrypted>,
    cause: &anyhow::Error,
) -> Error {
    let label = match earlier {
        Some(earlier) => earlier.contents.name.to_string(),
        None => name.to_string(),
    };
    let message = format!("the encrypted session {label} at {endpoint} is refused: {cause:#}");
    if kind_of(cause) == ErrorKind::NewerFormat {
        return Error::new(ErrorKind::NewerFormat, message).hint("upgrade git-checkpoint");
    }
    Error::new(ErrorKind::Damaged, message).hint(format!(
        "nothing of it has changed here; if it is damaged there, whoever has the whole session can run 'git checkpoint delete {label} --remote {}' and push it again",
        endpoint.remote
    ))
}

/// A clone that has a lost bundle's objects would not miss them, and would go on pushing what no other can read.
fn check_follows(
    commit: &WireCommit,
    header: &BundleHeader,
    before: Option<&Contents>,
) -> Result<()> {
    let needs = &header.prerequisites;
    let follows = match commit.builds_on {
        Some(_) => before.is_some_and(|before| before.tips().iter().all(|tip| needs.contains(tip))),
        None => needs.iter().all(|base| commit.parents.contains(base)),
    };
    ensure!(follows, "one of its bundles is missing");
    Ok(())
}

/// A session that is in the quarantine, and has passed every check.
struct Checked {
    contents: Contents,
    session_id: Uid,
    /// What the repository needs of the quarantine.
    objects: Vec<ObjectId>,
    lfs_trees: Vec<ObjectId>,
}

struct Reader<'a> {
    repo: &'a Repo,
    keys: &'a Keys,
    endpoint: &'a Endpoint,
    quarantine: &'a Quarantine<'a>,
    name: OpaqueName,
}

impl Reader<'_> {
    /// Unpacks the bundles after `earlier` into the quarantine. `None` if one is not for our keys.
    fn read(&self, tip: ObjectId, earlier: Option<&Decrypted>) -> Result<Option<Checked>> {
        if self.keys.is_empty() {
            return Ok(None);
        }
        let mut packs = self.quarantine.new_pack()?;
        let mut contents = earlier.map(|earlier| earlier.contents.clone());
        let read_up_to = earlier.map(|earlier| earlier.up_to.0);
        let mut lfs_trees = Vec::new();
        for commit in self.unread_commits(tip, read_up_to)? {
            let ciphertext = PartReader::new(self.repo, &commit.parts);
            let Some(plaintext) = self.keys.decrypt(ciphertext)? else {
                return Ok(None);
            };
            let mut bundle = BufReader::new(plaintext);
            let header = BundleHeader::read(&mut bundle, self.repo.hash())?;
            check_follows(&commit, &header, contents.as_ref())?;
            packs.append_pack(&mut bundle)?;
            lfs_trees.extend(header.refs.get(lfs::CONTENT_REF));
            contents = Some(Contents::of_bundle(&header)?);
        }
        let contents = contents.context("it has no bundle")?;
        // LFS content must not stay among git's objects.
        if lfs_trees.is_empty() {
            self.quarantine.add_pack(packs)?;
        } else {
            self.quarantine.unpack(packs)?;
        }
        let objects = self.quarantine.new_objects(&contents.tips());
        let objects = objects.context("some of its objects are missing")?;
        if !lfs_trees.is_empty() {
            let content = self.quarantine.new_objects(&lfs_trees);
            content.context("some of its LFS content is missing")?;
        }

        let quarantine = self.quarantine;
        quarantine.read_at_most(contents.notes(), Kind::Commit, MAX_COMMIT_SIZE)?;
        let data = quarantine.read_at_most(contents.session(), Kind::Commit, MAX_COMMIT_SIZE)?;
        let newest = decode(contents.session(), &data)?.context("it has no checkpoint")?;
        let is_this_session =
            newest.session == contents.name && OpaqueName::of(&newest) == self.name;
        ensure!(is_this_session, "it holds another session");
        Ok(Some(Checked {
            contents,
            session_id: newest.session_id,
            objects,
            lfs_trees,
        }))
    }

    /// Oldest first.
    fn unread_commits(
        &self,
        tip: ObjectId,
        read_up_to: Option<ObjectId>,
    ) -> Result<Vec<WireCommit>> {
        let mut commits = Vec::new();
        let mut next = Some(tip);
        while let Some(id) = next
            && next != read_up_to
        {
            let commit = wire::read(self.repo, id)?;
            next = commit.builds_on;
            commits.push(commit);
        }
        commits.reverse();
        if self.repo.is_partial() {
            let mut missing = Vec::from_iter(commits.iter().flat_map(|each| &each.parts).copied());
            missing.retain(|part| !self.repo.contains(*part));
            if !missing.is_empty() {
                transport::fetch_promised(self.repo, &self.endpoint.remote, &missing)?;
            }
        }
        Ok(commits)
    }
}
