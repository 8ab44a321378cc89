//! A checkpoint that is still to be made, without its files.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::hashtable::HashSet;
use serde::{Deserialize, Serialize};

use crate::git::Repo;
use crate::git::pathspec::Pathspec;
use crate::model::note::{Parent, Spend};
use crate::model::provenance::NumberRange;
use crate::model::{Author, BlobId, Checkpoint, Kind, Name, Note, Scope, Uid};
use crate::secrets::{RedactedText, Redactor};
use crate::store::{Address, Notes, Session, encrypted};

/// Outside the engine its text cannot be set but from redacted text, or from a note that is stored already.
///
/// A restore's journal holds one, so a change here must still read the journals of earlier releases.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub uid: Uid,
    pub kind: Kind,
    /// `None` asks for a description of the change.
    pub(super) summary: Option<String>,
    pub(super) label: Option<Name>,
    /// The number of the checkpoint that opened the agent's turn.
    pub(super) turn: Option<u64>,
    /// The checkpoint that a restore goes to.
    pub to: Option<Uid>,
    pub scope: Option<Scope>,
    #[serde(default)]
    pub by: Option<Author>,
    /// The checkpoints of the session that a revert takes out.
    #[serde(default)]
    pub reverts: Vec<NumberRange>,
    /// How many things a restore changes in git's state.
    #[serde(default)]
    pub(super) git_changes: u64,
    /// The refs and stashes that a restore has changed. It is set only once that is done.
    #[serde(skip)]
    pub(super) git_changed: Option<BTreeSet<String>>,
    pub(super) note: Note,
    /// What the note needs that the session's notes may not hold yet.
    pub(super) blobs: Vec<BlobId>,
    /// It takes a conversation from a session that has travelled encrypted, and so must not go as plain text either.
    #[serde(default)]
    pub(super) is_private: bool,
}

impl Draft {
    /// The next checkpoint of `session`, with the state that it inherits.
    pub fn new(kind: Kind, session: &Session) -> Self {
        Self {
            uid: Uid::random(),
            kind,
            summary: None,
            label: None,
            turn: None,
            to: None,
            scope: None,
            by: None,
            reverts: Vec::new(),
            git_changes: 0,
            git_changed: None,
            note: session.note.carried_forward(),
            blobs: Vec::new(),
            is_private: false,
        }
    }

    /// The checkpoint that saves the present state before `action` replaces it.
    pub(super) fn safety(session: &Session, action: &str) -> Self {
        let mut draft = Self::new(Kind::SAFETY, session);
        draft.set_summary(Redactor::built_in().text(&format!("Before {action}")));
        draft
    }

    pub fn note(&self) -> &Note {
        &self.note
    }

    /// As `Checkpoint::is_agents_step`.
    pub(super) fn is_agents_step(&self) -> bool {
        match self.by {
            Some(author) => author == Author::Agent,
            None => self.turn.is_some() && self.kind != Kind::PROMPT,
        }
    }

    pub fn set_summary(&mut self, summary: RedactedText) {
        self.summary = Some(summary.into_inner());
    }

    /// Records the pathspecs that limited a restore or a revert.
    pub fn set_paths(&mut self, paths: &Pathspec) {
        self.note.paths = paths.as_text();
    }

    /// Takes the conversation and the task of `source`, whose note is `note`, into `session`.
    pub fn take_conversation(
        &mut self,
        repo: &Repo,
        session: &Session,
        source: &Checkpoint,
        note: &Note,
    ) -> Result<()> {
        self.note.rewind_to(note);
        if Address::of(source) == session.address {
            return Ok(());
        }
        self.keep_blobs_of(repo, source)
    }

    /// Keeps alive what the note has taken from `source`, whose own session may be deleted.
    pub(super) fn keep_blobs_of(&mut self, repo: &Repo, source: &Checkpoint) -> Result<()> {
        let mut blobs = HashSet::default();
        Notes::open(repo, &Address::of(source))?.collect_blobs(repo, &self.note, &mut blobs)?;
        self.blobs.extend(blobs.into_iter().map(BlobId));
        self.is_private |= encrypted::is_marked(repo, source.session_id)?;
        Ok(())
    }

    /// Records that the session was forked from `parent`, whose note is `note`, and has spent nothing yet.
    pub fn set_forked_from(&mut self, parent: &Checkpoint, note: &Note) {
        self.note.parent = Some(Parent::of(parent));
        self.note.usage = Spend {
            counted: note.usage.counted.clone(),
            ..Spend::default()
        };
    }
}
