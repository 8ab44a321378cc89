//! The handle that every command takes. A front end cannot see what is inside it.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use crate::agents;
use crate::engine::{Workspace, finish_interrupted_restore};
use crate::git::Repo;
use crate::model::Observer;
use crate::model::RepoPath;
use crate::model::observer::Silent;
use crate::service::save::hook::catch_up;

/// The environment variable that names the current session.
pub const SESSION_VARIABLE: &str = "GIT_CHECKPOINT_SESSION";

/// An open repository, and the session that the caller has asked for. It holds no lock.
pub struct Repository {
    pub(super) workspace: Workspace,
}

impl Repository {
    /// The repository that git would use in `directory`, following `GIT_DIR` and the like.
    ///
    /// `session` is as the user gave it, and may name a fetched session. A restore that was interrupted is finished,
    /// and the events that hooks have put off are recorded.
    pub fn discover(
        directory: &Path,
        session: Option<String>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        Ok(Self::new(Repo::discover(directory, observer)?, session))
    }

    /// As `discover`, but whatever repository the environment names.
    pub fn open(
        directory: &Path,
        session: Option<String>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        Ok(Self::new(Repo::open(directory, observer)?, session))
    }

    /// Fails if `open` would. It changes nothing, so it leaves an interrupted restore to the first command.
    pub fn check(directory: &Path) -> Result<()> {
        Repo::open(directory, Arc::new(Silent))?;
        Ok(())
    }

    pub(super) fn new(repo: Repo, session: Option<String>) -> Self {
        let workspace = Workspace::new(repo, session).with_git_state(agents::settings_paths());
        // A command that only reads goes on regardless. One that writes tries again, and stops.
        if let Err(error) = finish_interrupted_restore(&workspace) {
            workspace.repo.observer.notice(&format!("{error:#}"));
        }
        catch_up(&workspace);
        Self { workspace }
    }

    /// As `new`, but an interrupted restore is left as it is, so that opening writes nothing and takes no lock.
    pub(super) fn without_recovery(repo: Repo, session: Option<String>) -> Self {
        let workspace = Workspace::new(repo, session).with_git_state(agents::settings_paths());
        Self { workspace }
    }

    /// Takes paths as relative to the root of the working tree, and not to the directory that it was opened in.
    pub fn take_paths_from_root(&mut self) {
        // Nothing else has the repository between two commands.
        if let Some(repo) = Rc::get_mut(&mut self.workspace.repo) {
            repo.prefix = RepoPath::default();
        }
    }

    pub(super) fn repo(&self) -> &Repo {
        &self.workspace.repo
    }
}
