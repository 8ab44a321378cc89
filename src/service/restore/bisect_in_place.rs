//! Testing checkpoints in the working tree itself.
//!
//! Each move is a restore in a temporary session, so that a crash loses nothing and the user's own timeline stays
//! as it is.

use anyhow::{Context, Result, bail};

use super::shared::default_options;
use crate::engine::restore::{self, RestoreOptions, Restorer, Target};
use crate::engine::{self, Access, Workspace, capture};
use crate::model::{Checkpoint, Error, ErrorKind, Kind, Name, Scope, Uid};

pub struct InPlace {
    /// It is in the temporary session.
    workspace: Workspace,
    /// The files as they were before the search.
    original: Checkpoint,
    /// The session that was current before the search.
    users_session: Option<Name>,
    /// The working tree has the original files.
    is_back: bool,
    /// Files changed during a test, and the temporary session has the only copy.
    has_saved_work: bool,
}

impl InPlace {
    pub fn begin(workspace: &Workspace) -> Result<Self> {
        let workspace = workspace.in_session(&workspace.fresh_name(Some("bisect"))?);
        let mut transaction = engine::begin(&workspace)?;
        let users_session = transaction.state().current.clone();
        let mut session = transaction.current_session()?;
        let present = capture(&mut transaction, &session)?;
        let original = transaction.save_before(&mut session, &present, "bisect")?;
        Ok(Self {
            workspace,
            original: original.context("the present files were not saved")?,
            users_session,
            is_back: true,
            has_saved_work: false,
        })
    }

    /// Runs `test` with the files of `checkpoint` in place, and then puts the original ones back.
    pub fn visit(
        &mut self,
        checkpoint: &Checkpoint,
        test: impl FnOnce() -> Result<i32>,
    ) -> Result<i32> {
        let visit = self.restore(checkpoint, Vec::new())?;
        let exit_code = test();
        self.restore(&self.original.clone(), vec![visit])?;
        exit_code
    }

    /// Returns the id of the restore.
    fn restore(&mut self, checkpoint: &Checkpoint, reverses: Vec<Uid>) -> Result<Uid> {
        let repo = self.workspace.repo();
        let mut transaction = engine::begin(&self.workspace)?;
        let mut session = transaction.current_session()?;
        let present = capture(&mut transaction, &session)?;
        let target = Target::load(repo, checkpoint)?;
        let draft = target.draft(repo, &session, Kind::RESTORE, Scope::Files)?;
        let uid = draft.uid;
        let options = RestoreOptions {
            reverses,
            ..default_options()
        };
        let plan = restore::plan(&mut transaction, &present, &target.state, &options)?;
        let report = transaction.restore(&mut session, &present, plan, draft)?;

        self.has_saved_work |= report.saved.is_some();
        self.is_back = checkpoint.uid == self.original.uid && report.failed.is_empty();
        if let Some(failure) = report.failed.first() {
            let message = format!("cannot restore '{}': {}", failure.path, failure.reason);
            bail!(Error::new(ErrorKind::Conflict, message));
        }
        Ok(uid)
    }

    /// Makes the user's session current again, and deletes the temporary one unless it is still needed.
    pub fn end(self) -> Result<()> {
        if !self.is_back {
            let hint = format!("run 'git checkpoint restore {}'", self.original.id());
            bail!(
                Error::new(
                    ErrorKind::Conflict,
                    "the working tree could not be put back"
                )
                .hint(hint)
            );
        }
        let name = &self.original.session;
        let mut transaction = engine::begin(&self.workspace)?;
        transaction.state_mut().current = self.users_session;
        if !self.has_saved_work {
            return transaction.delete_session(name);
        }
        self.workspace.repo.observer.notice(&format!(
            "files changed while the command ran; the session {name} has them, until 'git checkpoint delete {name}'"
        ));
        transaction.save_state()
    }
}
