//! Making the commit that carries one push of a session.

use std::io::Write;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::keys::Recipients;
use super::lfs;
use super::parts::PartWriter;
use super::record::Contents;
use super::wire::{self, Extent, NewCommit};
use crate::git::quarantine::Quarantine;
use crate::git::transport::shallow;
use crate::git::{Repo, rev_list};
use crate::model::{Error, ErrorKind};

pub struct Sealing<'a> {
    /// What the session is to be at the remote.
    pub contents: &'a Contents,
    /// What every recipient can get from the earlier bundles. With `None`, the bundle has the whole session.
    pub already_sent: Option<&'a Contents>,
    /// The commit to append to.
    pub previous: Option<ObjectId>,
    /// The tips of the remote's branches and tags. Its other sessions may be deleted, so nothing builds on those.
    pub published: &'a [ObjectId],
}

pub fn seal(repo: &Repo, recipients: &Recipients, sealing: &Sealing) -> Result<ObjectId> {
    let mut tips = sealing.contents.tips().to_vec();
    let sent_tips = Vec::from_iter(sealing.already_sent.into_iter().flat_map(Contents::tips));
    let known = [&sent_tips, sealing.published].concat();
    let range = rev_list::range(repo, &tips, &known)?;
    check_not_shallow(repo, &range.commits)?;

    let mut bases = range.boundary;
    bases.retain(|base| !sent_tips.contains(base));
    // The others are commits that an earlier bundle has brought, and the remote must never see them.
    let unpublished = rev_list::commits_beyond(repo, &bases, sealing.published)?;
    let mut published_bases = bases.clone();
    published_bases.retain(|base| !unpublished.contains(base));

    let prerequisites = [sent_tips, bases].concat();
    let mut header = sealing.contents.bundle_header(prerequisites.clone());
    let quarantine = Quarantine::new(repo)?;
    let session = sealing.contents.session();
    if let Some(tree) = lfs::gather(repo, &quarantine, session, &prerequisites)? {
        header.refs.insert(lfs::CONTENT_REF.to_owned(), tree);
        tips.push(tree);
    }

    let mut plaintext = recipients.encrypt(PartWriter::new(&quarantine))?;
    plaintext.write_all(header.encode(repo.hash()).as_bytes())?;
    quarantine.write_pack(&tips, &prerequisites, &mut plaintext)?;
    let parts = plaintext.finish()?.finish()?;

    let extent = match sealing.already_sent {
        Some(_) => Extent::Incremental,
        None => Extent::Whole,
    };
    let commit = NewCommit {
        extent,
        parts: &parts,
        previous: sealing.previous,
        published_bases: &published_bases,
    };
    wire::write(repo, &quarantine, &commit)
}

/// A server refuses a plain push that lacks its history. It cannot tell with ciphertext, which nobody could then use.
fn check_not_shallow(repo: &Repo, leaving: &[ObjectId]) -> Result<()> {
    let boundaries = shallow::boundaries(repo)?;
    if leaving.iter().any(|commit| boundaries.contains(commit)) {
        let message =
            "this clone is shallow, and the remote lacks the history of the session's base";
        let hint = "run 'git fetch --unshallow', or 'git checkpoint prune --drop-bases'";
        bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
    }
    Ok(())
}
