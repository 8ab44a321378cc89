//! Testing checkpoints in the working tree itself.
//!
//! Each move is a restore in a temporary session, so that a crash loses nothing and the user's own timeline stays
//! as it is. The user, an agent or the test may change files or make checkpoints meanwhile. The temporary session
//! then has the only copy of that work, and stays.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail};

use super::shared::default_options;
use crate::engine::restore::{self, RestoreOptions, Restorer, Target};
use crate::engine::{self, Access, WorkingState, Workspace, capture};
use crate::git::{Repo, diff, tree};
use crate::model::text::listing;
use crate::model::{Checkpoint, Error, ErrorKind, History, Kind, Name, Scope, Uid};
use crate::service::maintain::dropping;
use crate::store::Address;
use crate::timeline::retention;

pub struct InPlace {
    /// It is in the temporary session.
    workspace: Workspace,
    /// The files as they were before the search.
    original: Checkpoint,
    /// The session that was current before the search.
    users_session: Option<Name>,
    /// The working tree has the original files.
    is_back: bool,
    /// The checkpoints of the temporary session that have nothing but what the search put in place.
    own: HashSet<Uid>,
    /// The other sessions that were written here during the search.
    written_meanwhile: BTreeSet<Name>,
}

impl InPlace {
    pub fn begin(workspace: &Workspace) -> Result<Self> {
        let workspace = workspace.in_session(&workspace.fresh_name(Some("bisect"))?);
        let mut transaction = engine::begin(&workspace)?;
        let users_session = transaction.state().current.clone();
        let mut session = transaction.current_session()?;
        let present = capture(&mut transaction, &session)?;
        let original = transaction.save_before(&mut session, &present, "bisect")?;
        let original = original.context("the present files were not saved")?;
        Ok(Self {
            workspace,
            own: HashSet::from([original.uid]),
            original,
            users_session,
            is_back: true,
            written_meanwhile: BTreeSet::new(),
        })
    }

    /// Runs `test` with the files of `checkpoint` in place, and then puts the original ones back.
    /// `None` if that checkpoint has been dropped since the search began.
    pub fn visit(
        &mut self,
        checkpoint: &Checkpoint,
        test: impl FnOnce() -> Result<i32>,
    ) -> Result<Option<i32>> {
        let Some(visit) = self.restore(checkpoint, Vec::new())? else {
            return Ok(None);
        };
        let exit_code = test();
        self.restore(&self.original.clone(), vec![visit])?;
        exit_code.map(Some)
    }

    /// Returns the id of the restore, or `None` if `checkpoint` has been dropped.
    fn restore(&mut self, checkpoint: &Checkpoint, reverses: Vec<Uid>) -> Result<Option<Uid>> {
        let repo = self.workspace.repo();
        let mut transaction = engine::begin(&self.workspace)?;
        if let Some(current) = &transaction.state().current
            && *current != self.original.session
        {
            self.written_meanwhile.insert(current.clone());
        }
        let is_original = checkpoint.uid == self.original.uid;
        let target = match as_it_is_now(repo, checkpoint)? {
            Some(checkpoint) => Target::load(repo, &checkpoint)?,
            // Its files are still among git's objects, and the user needs them back.
            None if is_original => Target::load(repo, checkpoint)?,
            None => return Ok(None),
        };
        let mut session = transaction.current_session()?;
        let present = capture(&mut transaction, &session)?;
        let draft = target.draft(repo, &session, Kind::RESTORE, Scope::Files)?;
        let uid = draft.uid;
        let options = RestoreOptions {
            reverses,
            ..default_options()
        };
        let plan = restore::plan(&mut transaction, &present, &target.state, &options)?;
        let report = transaction.restore(&mut session, &present, plan, draft)?;

        self.is_back = is_original && target.note.is_some() && report.failed.is_empty();
        if let Some(restored) = &report.checkpoint
            && !was_edited_meanwhile(repo, &present, &target.state, restored)?
        {
            self.own.insert(uid);
        }
        if let Some(failure) = report.failed.first() {
            let message = format!("cannot restore '{}': {}", failure.path, failure.reason);
            bail!(Error::new(ErrorKind::Conflict, message));
        }
        Ok(Some(uid))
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
        let repo = self.workspace.repo();
        for session in &self.written_meanwhile {
            repo.observer.notice(&format!(
                "the session {session} made checkpoints during the search, so they have the files that were being tested"
            ));
        }
        let name = &self.original.session;
        let mut transaction = engine::begin(&self.workspace)?;
        transaction.state_mut().current = self.users_session;
        let all = match Address::local(name).tip(repo)? {
            Some(tip) => repo.oldest_first(&tip)?,
            None => Vec::new(),
        };
        let only_copies = retention::only_copies(&all, &self.own);
        if only_copies.is_empty() {
            return dropping::delete_session(&mut transaction, name);
        }
        let ids = listing(only_copies.iter().map(|checkpoint| checkpoint.id()), 10);
        repo.observer.notice(&format!(
            "files changed or were saved while the command ran, and the working tree is back as it was before that; \
             that work is in {ids}, until 'git checkpoint delete {name}'; 'git checkpoint restore ID -- PATH' brings a file back"
        ));
        transaction.save_state()
    }
}

/// A clean-up meanwhile gives a checkpoint another commit, and only that one has a note.
fn as_it_is_now(repo: &Repo, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
    let Some(tip) = Address::of(checkpoint).tip(repo)? else {
        return Ok(None);
    };
    if tip.epoch == checkpoint.epoch && tip.session_id == checkpoint.session_id {
        return Ok(Some(checkpoint.clone()));
    }
    repo.find(&tip, |other| other.uid == checkpoint.uid)
}

/// Whether `restored` has a file that is neither as it was `before` the restore nor as the `target` has it.
fn was_edited_meanwhile(
    repo: &Repo,
    before: &WorkingState,
    target: &WorkingState,
    restored: &Checkpoint,
) -> Result<bool> {
    for change in diff::trees(repo, target.files.tree, restored.tree)? {
        if change.new.is_some()
            && change.new != tree::entry_at(repo, before.files.tree, &change.path)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
