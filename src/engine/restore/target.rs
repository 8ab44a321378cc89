//! The checkpoint that a restore goes to.

use anyhow::{Result, bail};

use crate::engine::draft::Draft;
use crate::engine::working_state::WorkingState;
use crate::git::Repo;
use crate::model::{Checkpoint, Error, ErrorKind, Kind, Note, Scope};
use crate::secrets::Redactor;
use crate::store::{Address, Notes, Session};

pub struct Target {
    pub checkpoint: Checkpoint,
    /// `None` if it is missing.
    pub note: Option<Note>,
    pub state: WorkingState,
}

impl Target {
    pub fn load(repo: &Repo, checkpoint: &Checkpoint) -> Result<Self> {
        checkpoint.require_files()?;
        Self::load_for_conversation(repo, checkpoint)
    }

    /// As `load`, for a restore that leaves the files alone, and so can go to an imported checkpoint.
    pub fn load_for_conversation(repo: &Repo, checkpoint: &Checkpoint) -> Result<Self> {
        let note = Notes::open(repo, &Address::of(checkpoint))?.try_read(checkpoint)?;
        if note.is_none() {
            repo.observer.notice(&format!(
                "the note of {} is missing, so only files are restored, and none is removed",
                checkpoint.id()
            ));
        }
        let state = WorkingState::of_checkpoint(repo, checkpoint, note.as_ref())?;
        if note.is_some() && checkpoint.has_files() && !state.is_complete {
            repo.observer.notice(&format!(
                "not all the paths that {} omitted are known, so no file is removed",
                checkpoint.id()
            ));
        }
        Ok(Self {
            checkpoint: checkpoint.clone(),
            state,
            note,
        })
    }

    /// The record of going here in `session`. It takes the conversation and the task if `scope` covers them.
    pub fn draft(&self, repo: &Repo, session: &Session, kind: Kind, scope: Scope) -> Result<Draft> {
        let id = self.checkpoint.id();
        let scope = match scope {
            Scope::All if self.note.is_none() => Scope::Files,
            scope => scope,
        };
        let summary = match scope {
            Scope::Paths => format!("Restore some paths from {id}"),
            Scope::Conversation => format!("Restore the conversation of {id}"),
            Scope::All | Scope::Files => format!("Restore {id}"),
        };
        let mut draft = Draft::new(kind, session);
        draft.set_summary(Redactor::built_in().text(&summary));
        draft.to = Some(self.checkpoint.uid);
        draft.scope = Some(scope);
        if scope.has_conversation() {
            let Some(note) = &self.note else {
                let message = format!("the note of {id} is missing, and its conversation with it");
                bail!(Error::new(ErrorKind::Damaged, message));
            };
            draft.take_conversation(repo, session, &self.checkpoint, note)?;
        }
        Ok(draft)
    }
}
