//! A local session as it stands: its newest checkpoint, and the state that the next one inherits.

use anyhow::{Result, bail};

use super::address::{Address, SESSIONS};
use super::notes::Notes;
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::error::kind_of;
use crate::model::{Checkpoint, Error, ErrorKind, History, Name, Note};

/// This cannot change the session. A `LockedSession` can.
pub struct Session {
    pub address: Address,
    /// `None` if the session is still to be made.
    pub tip: Option<Checkpoint>,
    /// The newest note that can be read.
    pub note: Note,
}

impl Session {
    /// If there is no such session, its name must be free for one.
    pub fn read(repo: &Repo, name: &Name) -> Result<Self> {
        let address = Address::local(name);
        let tip = address.tip(repo)?;
        let note = match &tip {
            Some(tip) => newest_readable_note(repo, tip)?,
            None => {
                check_name_is_free(repo, &address)?;
                Note::default()
            }
        };
        Ok(Self { address, tip, note })
    }

    /// As `read`, but `None` if the newest checkpoint or its note cannot be read, or if only notes are left.
    pub(super) fn read_if_sound(repo: &Repo, name: &Name) -> Result<Option<Self>> {
        let address = Address::local(name);
        let Ok(tip) = address.tip(repo) else {
            return Ok(None);
        };
        let note = match &tip {
            Some(tip) => Notes::of(repo, tip).ok(),
            None if refs::value(repo, &address.notes_ref())? != RefValue::Absent => None,
            None => {
                check_name_is_free(repo, &address)?;
                Some(Note::default())
            }
        };
        Ok(note.map(|note| Self { address, tip, note }))
    }

    /// The newest checkpoint, unless the session has only imported ones.
    pub fn tip_with_files(&self) -> Option<&Checkpoint> {
        self.tip.as_ref().filter(|tip| tip.has_files())
    }

    pub fn name(&self) -> &Name {
        &self.address.name
    }
}

impl AsRef<Session> for Session {
    fn as_ref(&self) -> &Session {
        self
    }
}

fn newest_readable_note(repo: &Repo, tip: &Checkpoint) -> Result<Note> {
    let notes = Notes::open(repo, &Address::of(tip))?;
    for checkpoint in repo.walk(tip).flatten() {
        match notes.read(&checkpoint) {
            Ok(note) => return Ok(note),
            // To go on from an earlier note would drop what the later release has stored.
            Err(error) if kind_of(&error) == ErrorKind::NewerFormat => return Err(error),
            Err(error) if checkpoint.number == tip.number => repo.observer.damage(&format!(
                "{error:#}; the conversation and the task go on from an earlier one"
            )),
            Err(_) => {}
        }
    }
    Ok(Note::default())
}

/// On some filesystems, two refs whose names differ only by case are the same file.
fn check_name_is_free(repo: &Repo, address: &Address) -> Result<()> {
    let ours = address.session_ref();
    let as_directory = format!("{ours}/").to_lowercase();
    for other in refs::names_below(repo, SESSIONS)? {
        let reason = if other == ours || other.to_lowercase().starts_with(&as_directory) {
            "belongs to another tool"
        } else if other.eq_ignore_ascii_case(&ours) {
            "differs from it only by case"
        } else {
            continue;
        };
        let message = format!("cannot use the session name '{address}': {other} {reason}");
        bail!(
            Error::new(ErrorKind::AlreadyExists, message)
                .hint("choose another name with --session")
        );
    }
    Ok(())
}
