//! `clone`: `git clone`, with the refspecs that bring sessions.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::git::{Repo, transport};
use crate::model::{Checkpoint, Observer};
use crate::store;
use crate::sync::clones;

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
    let directory = transport::clone(
        &request.url,
        request.directory.as_deref(),
        &clones::refspecs(),
        &request.git_options,
    )?;
    let repo = Repo::open(&path::absolute(&directory)?, observer)?;
    Ok(CloneReport {
        directory: directory.to_string_lossy().into_owned(),
        sessions: store::tips(&repo, store::TRACKING)?,
    })
}
