//! `fork`: starting a new session from a checkpoint. The working tree stays as it is.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{self, Access, Draft, WorkingState};
use crate::model::{Checkpoint, Error, ErrorKind, Kind, Name};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::inspect::show::ShowReport;
use crate::service::maintain::dropping;
use crate::store::{Address, Notes};

pub struct ForkRequest {
    /// The checkpoint to start from.
    pub id: String,
    /// The new session's name.
    pub name: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ForkReport {
    /// The new session's first checkpoint.
    #[serde(flatten)]
    pub shown: ShowReport,
    #[serde(skip)]
    pub source: Checkpoint,
    /// The session that was current before.
    #[serde(skip)]
    pub previous_session: Option<Name>,
}

pub fn fork(repository: &Repository, request: ForkRequest) -> Result<ForkReport> {
    let repo = repository.repo();
    let source = repository.workspace.resolve(Some(&request.id))?;
    source.require_files()?;
    let name = Name::session(&request.name)?;
    let note = Notes::of(repo, &source)?;

    let mut transaction = engine::begin(&repository.workspace)?;
    let previous_session = transaction.state().current.clone();
    let mut session = transaction.open_session(&name)?;
    if session.tip.is_some() {
        let message = format!("there is a session '{name}' already");
        bail!(Error::new(ErrorKind::AlreadyExists, message).hint("choose another name"));
    }
    let mut draft = Draft::new(Kind::FORK, &session);
    draft.set_summary(Redactor::built_in().text(&format!("Fork of {}", source.id())));
    draft.take_conversation(repo, &session, &source, &note)?;
    draft.set_forked_from(&source, &note);
    let state = WorkingState::of_checkpoint(repo, &source, Some(&note))?;
    let first = transaction.append(&mut session, &state, &draft)?;
    Ok(ForkReport {
        shown: ShowReport::new(&repository.workspace.repo, first, session.note.clone())?,
        source,
        previous_session,
    })
}

/// Deletes a fork that has only its first checkpoint, and makes `previous` the current session again.
pub fn take_back(repository: &Repository, name: &Name, previous: Option<&Name>) -> Result<()> {
    let mut transaction = engine::begin(&repository.workspace)?;
    let tip = Address::local(name).tip(repository.repo())?;
    if !tip.is_some_and(|tip| tip.kind == Kind::FORK && tip.highest == 1) {
        let message = format!("the session {name} has gone on since it was forked");
        let hint = format!("'git checkpoint delete {name}' deletes it all the same");
        bail!(Error::new(ErrorKind::Conflict, message).hint(hint));
    }
    dropping::delete_session(&mut transaction, name)?;
    transaction.state_mut().current = previous.cloned();
    transaction.save_state()
}
