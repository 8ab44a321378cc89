//! A repository, and the session that a command works in.

use std::rc::Rc;

use anyhow::{Result, bail};

use super::select;
use crate::git::refs::{self, RefValue};
use crate::git::{Repo, head};
use crate::model::{Checkpoint, Error, ErrorKind, Name, Uid};
use crate::store::{self, Address, State, resolve};

/// How much of a branch's name starts the name of a new session.
const MAX_STEM_LENGTH: usize = 32;

#[derive(Clone)]
pub struct Workspace {
    pub repo: Rc<Repo>,
    /// The session that the caller has asked for, as it was given. It may name a fetched session.
    pub requested: Option<String>,
    /// The agents' settings files, if git's own state is saved with each checkpoint. A nested repository's is not.
    pub(super) settings_paths: Option<Rc<[&'static str]>>,
}

impl Workspace {
    pub fn new(repo: Repo, requested: Option<String>) -> Self {
        Self {
            repo: Rc::new(repo),
            requested,
            settings_paths: None,
        }
    }

    /// Saves git's own state with each checkpoint. The agents' `settings_paths` count as precious files.
    pub fn with_git_state(mut self, settings_paths: Vec<&'static str>) -> Self {
        self.settings_paths = Some(settings_paths.into());
        self
    }

    /// The same choices, for `repo`.
    pub fn at(&self, repo: Repo) -> Self {
        Self {
            repo: Rc::new(repo),
            ..self.clone()
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// The same repository, with another session asked for, or with none.
    pub fn requesting(&self, session: Option<String>) -> Self {
        Self {
            requested: session,
            ..self.clone()
        }
    }

    pub fn in_session(&self, name: &Name) -> Self {
        self.requesting(Some(name.to_string()))
    }

    /// The session that was asked for, which must be a local one.
    pub fn requested_name(&self) -> Result<Option<Name>> {
        Ok(self.requested.as_deref().map(Name::session).transpose()?)
    }

    /// The name of the current session, which may have no checkpoint yet.
    pub fn current(&self) -> Result<Option<Name>> {
        if self.requested.is_some() {
            return self.requested_name();
        }
        if self.repo.has_workdir() {
            return Ok(State::load(&self.repo)?.current);
        }
        let newest = store::tips(&self.repo, store::SESSIONS)?.into_iter().next();
        Ok(newest.map(|tip| tip.session))
    }

    /// The newest checkpoint of the current session, if it has one here.
    pub fn tip(&self) -> Result<Option<Checkpoint>> {
        match self.current()? {
            Some(name) => Address::local(&name).tip(&self.repo),
            None => Ok(None),
        }
    }

    /// As `tip`, for a command that changes the session: it is an error if there is none.
    pub fn local_tip(&self) -> Result<Checkpoint> {
        let tip = self.resolve(None)?;
        if tip.remote.is_some() {
            let session = tip.session_label();
            let message = format!("{session} is a fetched session, which cannot be changed");
            let hint = format!("make it local with 'git checkpoint resume {session}'");
            bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
        }
        Ok(tip)
    }

    /// The checkpoint that `selector` names, or else the current session's newest.
    pub fn resolve(&self, selector: Option<&str>) -> Result<Checkpoint> {
        let current = self.current_label()?;
        select::checkpoint(&self.repo, current.as_deref(), selector.unwrap_or("last"))
    }

    /// As `resolve`, but a title or a prefix names no session.
    pub fn resolve_exactly(&self, selector: &str) -> Result<Checkpoint> {
        select::exactly(&self.repo, self.current_label()?.as_deref(), selector)
    }

    /// What `selector` is short for, if `resolve_exactly` has not found it.
    pub fn spell_out(&self, selector: &str) -> Result<Option<String>> {
        select::spell_out(&self.repo, self.current_label()?.as_deref(), selector)
    }

    /// As `current`, but it may be a fetched session.
    fn current_label(&self) -> Result<Option<String>> {
        match &self.requested {
            Some(requested) => Ok(Some(requested.clone())),
            None => Ok(self.current()?.map(String::from)),
        }
    }

    /// The newest checkpoint of the session named, or else of every session, fetched ones too.
    pub fn tips_of(&self, session: Option<&str>) -> Result<Vec<Checkpoint>> {
        match session {
            Some(name) => Ok(vec![resolve::session(&self.repo, name)?]),
            None => store::all_tips(&self.repo),
        }
    }

    /// A name for a new session that no other clone is likely to choose. It starts with `stem`, or else the branch.
    pub fn fresh_name(&self, stem: Option<&str>) -> Result<Name> {
        let branch = head::read(&self.repo)?.branch;
        let stem = stem.or(branch.as_deref()).unwrap_or("session");
        let stem: String = stem.chars().take(MAX_STEM_LENGTH).collect();
        loop {
            let suffix = Uid::random().0 as u16;
            let name = Name::resembling(&format!("{stem}-{suffix:04x}"));
            if refs::value(&self.repo, &Address::local(&name).session_ref())? == RefValue::Absent {
                return Ok(name);
            }
        }
    }
}
