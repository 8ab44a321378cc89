//! Saving the present files outside the resumed session, where they would be pushed or make it diverge.

use anyhow::Result;

use crate::engine::nested::link_at;
use crate::engine::{Access, Transaction, WorkingState, capture};
use crate::model::note::Link;
use crate::model::{Checkpoint, Name, Note};
use crate::store::{Address, LockedSession, Session, SessionLock};

/// The working tree before a resume.
pub(super) struct Present {
    /// A name that no session had. In each nested repository, a session of that name has the files now, and takes
    /// the record of their restore. So neither reaches a session that is shared.
    pub spare_name: Name,
    /// Its links lead to those sessions.
    pub state: WorkingState,
    /// The session that is to take the files, if they need saving.
    destination: Name,
    /// As `state`, with links to the nested sessions called `destination`.
    to_save: WorkingState,
}

/// Where the files that were in the working tree are now.
#[derive(Default)]
pub(super) struct SetAside {
    /// The checkpoint that has them. There is none if HEAD has them.
    pub held_by: Option<Checkpoint>,
    /// That checkpoint, if it had to be made.
    pub saved: Option<Checkpoint>,
}

/// The current session may have to take the present files. Sessions are locked in the order of their names, or two
/// worktrees that swap sessions could wait for each other.
pub(super) fn lock_current_if_first(
    transaction: &Transaction,
    resumed: &Name,
) -> Result<Option<SessionLock>> {
    match &transaction.state().current {
        Some(current) if current.as_str().to_lowercase() < resumed.as_str().to_lowercase() => {
            Ok(Some(transaction.lock_session(current)?))
        }
        _ => Ok(None),
    }
}

impl Present {
    pub fn capture(transaction: &mut Transaction, resumed: &Session) -> Result<Self> {
        let workspace = &transaction.worktree().workspace;
        let spare_name = workspace.fresh_name(Some("unsaved"))?;
        let state = capture_as(transaction, &spare_name, resumed)?;
        let mut present = Self {
            destination: spare_name.clone(),
            to_save: state.clone(),
            spare_name,
            state,
        };

        let current = transaction.state().current.clone();
        if let Some(current) = current
            && !current.equals_ignoring_case(resumed.name())
        {
            let mut to_save = present.state.clone();
            if !to_save.links.is_empty() {
                to_save = capture_as(transaction, &current, resumed)?;
            }
            // They differ if a nested session of that name is damaged, or a file has just changed.
            let same_tree = to_save.files.tree == present.state.files.tree;
            if same_tree && to_save.details == present.state.details {
                present.destination = current;
                present.to_save = to_save;
            }
        }
        Ok(present)
    }

    /// Saves the files in the current session, or in a new one if that is the one being resumed.
    pub fn save(
        &self,
        transaction: &mut Transaction,
        current_lock: Option<SessionLock>,
        resumed: &Session,
    ) -> Result<SetAside> {
        if self.is_newest_of(resumed) {
            return Ok(SetAside {
                held_by: resumed.tip.clone(),
                saved: None,
            });
        }
        let mut other = match current_lock {
            Some(lock) if lock.address.name == self.destination => {
                LockedSession::open(transaction.objects(), lock)?
            }
            _ => transaction.open_session(&self.destination)?,
        };
        if other.tip.is_none() && !self.to_save.has_uncommitted_work(transaction.repo()) {
            return Ok(SetAside::default());
        }
        let action = format!("resuming {}", resumed.address);
        let saved = transaction.save_before(&mut other, &self.to_save, &action)?;
        Ok(SetAside {
            held_by: other.tip.clone(),
            saved,
        })
    }

    fn is_newest_of(&self, session: &Session) -> bool {
        let Some(tip) = &session.tip else {
            return false;
        };
        if self.state.same_files(tip) {
            return true;
        }
        // Another worktree's usual modes may differ from ours, and that is no edit.
        let is_linked = |ours: &Link| {
            link_at(&session.note.nested, &ours.path).is_some_and(|link| link.files == ours.files)
        };
        tip.tree == self.state.files.tree
            && tip.worktree != self.state.worktree
            && self.state.links.iter().all(is_linked)
    }
}

/// The present state, with each nested repository checkpointed in the session `name`.
fn capture_as(
    transaction: &mut Transaction,
    name: &Name,
    resumed: &Session,
) -> Result<WorkingState> {
    let stand_in = Session {
        address: Address::local(name),
        tip: resumed.tip.clone(),
        note: Note::default(),
    };
    capture(transaction, &stand_in)
}
