//! A repository, and the session that a command works in.

use std::rc::Rc;

use anyhow::{Result, bail};

use crate::git::Repo;
use crate::model::{Checkpoint, Name, Uid, refuse};
use crate::store;
use crate::store::{Address, State};
use crate::worktree::checkout::journal;

pub const SESSION_VARIABLE: &str = "GIT_CHECKPOINT_SESSION";

/// A repository, and the session that the caller has asked for, if any.
#[derive(Clone)]
pub struct Workspace {
    pub repo: Rc<Repo>,
    /// As it was given; it may name a fetched session.
    pub requested: Option<String>,
}

impl Workspace {
    /// Also finishes a restore that was interrupted.
    pub fn open(repo: Repo, requested: Option<String>) -> Self {
        let workspace = Self {
            repo: Rc::new(repo),
            requested,
        };
        // A command that only reads goes on regardless; one that writes tries again, and stops.
        if let Some(Err(error)) =
            journal::is_open(&workspace.repo).then(|| super::edit::Edit::begin(&workspace))
        {
            workspace.repo.observer.notice(&format!("{error:#}"));
        }
        workspace
    }

    pub fn in_session(&self, name: &Name) -> Self {
        Self {
            repo: self.repo.clone(),
            requested: Some(name.to_string()),
        }
    }

    pub fn requested_name(&self) -> Result<Option<Name>> {
        Ok(self.requested.as_deref().map(Name::session).transpose()?)
    }

    /// The name of the current session, which may have no checkpoint yet.
    pub fn current(&self) -> Result<Option<Name>> {
        if self.requested.is_some() {
            return self.requested_name();
        }
        if !self.repo.has_workdir() {
            return Ok(store::tips(&self.repo, store::SESSIONS)?
                .into_iter()
                .next()
                .map(|newest| newest.session));
        }
        Ok(State::load(&self.repo)?.current)
    }

    /// The newest checkpoint of the current session, if it has one here.
    pub fn tip(&self) -> Result<Option<Checkpoint>> {
        self.current()?
            .map_or(Ok(None), |name| Address::local(&name).tip(&self.repo))
    }

    /// As `tip`, for a command that appends to what is there.
    pub fn local_tip(&self) -> Result<Checkpoint> {
        let newest = self.resolve(None)?;
        if newest.remote.is_some() {
            bail!(
                refuse(format!(
                    "{} is a fetched session, which cannot be changed",
                    newest.session_label()
                ))
                .hint(format!(
                    "make it local with 'git checkpoint resume {}'",
                    newest.session_label()
                ))
            );
        }
        Ok(newest)
    }

    /// The checkpoint that `id` names; the current session's newest if there is no `id`.
    pub fn resolve(&self, id: Option<&str>) -> Result<Checkpoint> {
        let current = match &self.requested {
            Some(requested) => Some(requested.clone()),
            None => self.current()?.map(String::from),
        };
        store::resolve::checkpoint(&self.repo, current.as_deref(), id.unwrap_or("last"))
    }

    /// The newest checkpoint of the session named, or else of every session, fetched ones too.
    pub fn tips_of(&self, session: Option<&str>) -> Result<Vec<Checkpoint>> {
        session.map_or_else(
            || store::all_tips(&self.repo),
            |name| Ok(vec![store::resolve::session(&self.repo, name)?]),
        )
    }

    /// A name for a new session that no other clone is likely to choose.
    pub fn fresh_name(&self, stem: Option<&str>) -> Result<Name> {
        let branch = self.repo.head()?.branch;
        let stem: String = stem
            .or(branch.as_deref())
            .unwrap_or("session")
            .chars()
            .take(32)
            .collect();
        loop {
            let name = Name::resembling(&format!("{stem}-{:04x}", Uid::random().0 as u16));
            if self.repo.ref_value(&Address::local(&name).session_ref())?
                == crate::git::refs::RefValue::Absent
            {
                return Ok(name);
            }
        }
    }
}
