//! Checking that every session's refs, notes, conversations and files can be read.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::hashtable::HashSet;

use super::finding::{Area, Finding};
use crate::conversation::Envelope;
use crate::conversation::chunks::{self, Records};
use crate::git::refs::{self, RefValue};
use crate::git::{Objects, Repo, commit, damage, diff};
use crate::model::conversation::Conversation;
use crate::model::{Checkpoint, History, Name};
use crate::store::{self, Address, Notes, Tip};
use crate::worktree::Details;

#[derive(Default)]
pub struct Examination {
    pub sessions: usize,
    pub checkpoints: usize,
    pub findings: Vec<Finding>,
    /// The blobs of files whose loose objects are corrupt.
    pub corrupt: Vec<ObjectId>,
    /// The blobs that have been checked, since checkpoints share most of theirs.
    checked: HashSet,
}

impl Examination {
    /// Examines every session, local and fetched.
    pub fn of(repo: &Repo) -> Result<Self> {
        let mut examination = Self::default();
        for prefix in [store::SESSIONS, store::TRACKING] {
            for tip in store::read_tips(repo, prefix)? {
                examination.sessions += 1;
                let address = tip.address.clone();
                if let Err(error) = examination.session(repo, tip) {
                    let problem = format!("session {address}: {error:#}");
                    examination
                        .findings
                        .push(Finding::repairable(Area::Refs, problem));
                }
            }
        }
        for name in orphaned_notes(repo)? {
            let problem = format!("the notes of {name} have no session");
            let hint = format!(
                "'git checkpoint doctor --repair' brings the session back; 'git checkpoint delete {name}' removes them"
            );
            let mut finding = Finding::fault(Area::Refs, problem, hint);
            finding.fault =
                refs::value(repo, &Address::local(&name).notes_ref())? == RefValue::Broken;
            examination.findings.push(finding);
        }
        Ok(examination)
    }

    /// It fails if either of the session's refs cannot be read.
    fn session(&mut self, repo: &Repo, tip: Tip) -> Result<()> {
        let newest = tip.checkpoint?;
        let notes = Notes::open(repo, &tip.address)?;
        if let Some(id) = store::unreadable_in_notes(repo, &tip.address)?.first() {
            let problem = format!("the notes of {}: cannot read object {id}", tip.address);
            self.findings
                .push(Finding::repairable(Area::Notes, problem));
        }
        let mut was_rewritten = false;
        let mut checked_tree = None;
        for checkpoint in repo.walk(&newest) {
            let checkpoint = match checkpoint {
                Ok(checkpoint) => checkpoint,
                Err(error) => {
                    self.findings
                        .push(Finding::repairable(Area::Objects, format!("{error:#}")));
                    break;
                }
            };
            self.checkpoints += 1;
            if !was_rewritten && is_detached(repo, &notes, &checkpoint)? {
                was_rewritten = true;
                let problem = format!(
                    "session {}: a tool such as 'git filter-branch' has rewritten its commits, so its trailers and notes name the old ones",
                    tip.address
                );
                self.findings.push(Finding::repairable(Area::Refs, problem));
            }
            if let Err(error) = self.note(repo, &notes, &checkpoint) {
                let problem = format!("{}: {error:#}", checkpoint.id());
                self.findings
                    .push(Finding::repairable(Area::Notes, problem));
            }
            match self.files(repo, &checkpoint, checked_tree) {
                Ok(()) => checked_tree = Some(checkpoint.tree),
                Err(error) => {
                    let problem = format!("{}: {error:#}", checkpoint.id());
                    self.findings
                        .push(Finding::repairable(Area::Objects, problem));
                }
            }
        }
        Ok(())
    }

    /// Checks the files that differ from `checked_tree`. It fails if a tree cannot be read.
    fn files(
        &mut self,
        repo: &Repo,
        checkpoint: &Checkpoint,
        checked_tree: Option<ObjectId>,
    ) -> Result<()> {
        // What a partial clone lacks, its remote has.
        if repo.is_partial() {
            let base = || commit::tree_or_empty(repo, checkpoint.head.commit);
            diff::trees(repo, checked_tree.unwrap_or_else(base), checkpoint.tree)?;
            return Ok(());
        }
        for change in diff::trees(
            repo,
            checked_tree.unwrap_or(repo.empty_tree()),
            checkpoint.tree,
        )? {
            if let Some(entry) = change.new
                && entry.has_blob()
                && self.checked.insert(entry.id)
                && let Err(error) = self.file(repo, entry.id)
            {
                let problem = format!("{}, '{}': {error}", checkpoint.id(), change.path);
                self.findings
                    .push(Finding::repairable(Area::Objects, problem));
            }
        }
        Ok(())
    }

    /// A loose object is read whole, since a power cut can leave its start and lose the rest.
    fn file(&mut self, repo: &Repo, blob: ObjectId) -> Result<()> {
        if damage::has_corrupt_file(repo, blob)? {
            self.corrupt.push(blob);
            bail!("cannot read object {blob}: it is empty or damaged");
        }
        repo.header(blob)?;
        Ok(())
    }

    fn note(&mut self, repo: &Repo, notes: &Notes, checkpoint: &Checkpoint) -> Result<()> {
        let note = notes.read(checkpoint)?;
        Details::load(repo, &note.exact)?;
        for conversation in note.conversations.values() {
            let has_unchecked_segments = conversation
                .earlier
                .is_some_and(|earlier| self.checked.insert(earlier.0));
            if !has_unchecked_segments {
                self.segment(repo, notes, conversation)?;
                continue;
            }
            for segment in chunks::segments(repo, conversation)? {
                self.segment(repo, notes, &segment)?;
            }
        }
        Ok(())
    }

    fn segment(&mut self, repo: &Repo, notes: &Notes, segment: &Conversation) -> Result<()> {
        Envelope::read(repo, &segment.layout)?;
        let links = chunks::unseen(repo, segment, &mut self.checked)?;
        for link in &links {
            if notes.attached(link.id)?.is_none() {
                bail!(
                    "conversation chunk {} is not attached, so 'git gc' will remove it",
                    link.id
                );
            }
        }
        let mut records = Records::new(repo, links);
        while records.next_record()?.is_some() {}
        Ok(())
    }
}

/// Whether the commit has been replaced by another tool, which did not move its trailers and note along.
fn is_detached(repo: &Repo, notes: &Notes, checkpoint: &Checkpoint) -> Result<bool> {
    let has_note_elsewhere = matches!(notes.attached(checkpoint.commit), Ok(None))
        && matches!(notes.try_read(checkpoint), Ok(Some(_)));
    Ok(has_note_elsewhere || store::was_rewritten(repo, checkpoint)?)
}

/// The sessions that have a notes ref and no ref of their own.
pub fn orphaned_notes(repo: &Repo) -> Result<Vec<Name>> {
    let sessions = refs::below(repo, store::SESSIONS)?;
    let mut orphans = Vec::new();
    for ref_name in refs::below(repo, store::NOTES)?.keys() {
        if let Some(name) = ref_name.strip_prefix(store::NOTES)
            && let Ok(name) = Name::session(name)
            && !sessions.contains_key(&Address::local(&name).session_ref())
        {
            orphans.push(name);
        }
    }
    Ok(orphans)
}
