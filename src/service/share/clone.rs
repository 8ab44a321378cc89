//! `clone`: `git clone`, with the refspecs that bring sessions.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::fetch::warn_of;
use crate::git::{Repo, transport};
use crate::model::{Checkpoint, Observer};
use crate::store;
use crate::sync::fetch::{adopt_fetched_marks, decrypt_downloaded, fetch_refs};
use crate::sync::refspecs;
use crate::sync::remote::ORIGIN;

#[derive(Clone, Default)]
pub struct CloneRequest {
    pub url: String,
    /// By default the one that `git clone` would choose.
    pub directory: Option<PathBuf>,
    /// More options for `git clone`.
    pub git_options: Vec<OsString>,
}

/// A new clone, and the sessions that came with it.
#[derive(Serialize, JsonSchema)]
pub struct CloneReport {
    /// Where the clone is. A relative path is from the current directory.
    pub directory: String,
    /// The newest checkpoint of each session, newest first.
    pub sessions: Vec<Checkpoint>,
}

/// It takes an observer in place of a `Repository`, since there is no repository yet.
pub fn clone(observer: Arc<dyn Observer>, request: CloneRequest) -> Result<CloneReport> {
    // Options can rename the remote, or limit the clone to one branch or a depth. The sessions then come afterwards.
    let is_plain = request.git_options.is_empty();
    let mut refspecs = Vec::new();
    if is_plain {
        refspecs = refspecs::for_first_fetch(ORIGIN);
    }
    let directory = transport::clone(
        &request.url,
        request.directory.as_deref(),
        &refspecs,
        &request.git_options,
    )?;
    let repo = Repo::open_new(&path::absolute(&directory)?, observer)?;
    let finished = if is_plain {
        take_cloned_sessions(&repo)
    } else {
        fetch_sessions(&repo)
    };
    finished.with_context(|| {
        format!(
            "'{}' was cloned, but may lack sessions",
            directory.display()
        )
    })?;
    Ok(CloneReport {
        directory: directory.to_string_lossy().into_owned(),
        sessions: store::all_tips(&repo)?,
    })
}

fn take_cloned_sessions(repo: &Repo) -> Result<()> {
    adopt_fetched_marks(repo, ORIGIN)?;
    refspecs::end_first_fetch(repo, ORIGIN)?;
    // This puts the refspec for ciphertext back, if some has come.
    refspecs::enable_remote(&repo.reopen()?, ORIGIN)?;
    warn_of(repo, ORIGIN, &decrypt_downloaded(repo, ORIGIN)?);
    Ok(())
}

fn fetch_sessions(repo: &Repo) -> Result<()> {
    for remote in repo.remotes() {
        let url_key = format!(r"^remote\.{}\.url$", regex::escape(&remote));
        let is_own = !repo.config_file().matching(&url_key)?.is_empty();
        // A mirror has the sessions under their own names.
        let is_mirror = repo
            .config()
            .flag(&format!("remote.{remote}.mirror"), false)?;
        if is_own && !is_mirror {
            refspecs::enable_remote(repo, &remote)?;
            let repo = &repo.reopen()?;
            warn_of(repo, &remote, &fetch_refs(repo, &remote, &[])?);
        }
    }
    Ok(())
}
