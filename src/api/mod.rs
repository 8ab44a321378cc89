//! The public interface. Whatever is here stays supported, so it is small.

mod options;
mod reports;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::git::Repo;
use crate::model::Observer;
use crate::model::observer::Silent;
use crate::model::task::TaskChange;

use crate::service::inspect::{brief, conversation, diff, list, sessions, show, status};
pub use options::{Create, Restore};
pub use reports::{Checkpoint, Details, Omitted, Restored, Status};

/// What went wrong. It displays as the cause.
#[derive(Debug)]
pub struct Error(anyhow::Error);

/// The result of every call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What the user can do about it.
    pub fn hints(&self) -> Vec<String> {
        crate::model::error::hints(&self.0)
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

/// The checkpoints of one working tree. It holds no lock between calls, and can be shared between threads.
///
/// An `id` is any selector that the command line takes, such as `fix@3`, `3`, `last` or a label.
#[derive(Clone)]
pub struct Checkpoints {
    directory: PathBuf,
    session: Option<String>,
    observer: Arc<dyn Observer>,
}

struct Listener<F>(F);

impl<F: Fn(&str) + Send + Sync> Observer for Listener<F> {
    fn notice(&self, text: &str) {
        self.0(text);
    }
}

impl Checkpoints {
    /// Opens the repository that holds `directory`. Paths in later calls are relative to `directory`.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        let directory = std::path::absolute(directory).map_err(|error| Error(error.into()))?;
        let checkpoints = Self {
            directory,
            session: None,
            observer: Arc::new(Silent),
        };
        Repo::open(&checkpoints.directory, checkpoints.observer.clone())
            .map(|_| checkpoints)
            .map_err(Error)
    }

    /// Uses this session, and not the one last written in the working tree.
    #[must_use]
    pub fn session(self, name: impl Into<String>) -> Self {
        Self {
            session: Some(name.into()),
            ..self
        }
    }

    /// Passes on the warnings that the command line would print.
    #[must_use]
    pub fn on_notice(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            observer: Arc::new(Listener(listener)),
            ..self
        }
    }

    fn call<T>(
        &self,
        work: impl FnOnce(&crate::service::Repository) -> anyhow::Result<T>,
    ) -> Result<T> {
        crate::service::Repository::open(
            &self.directory,
            self.session.clone(),
            self.observer.clone(),
        )
        .and_then(|repository| work(&repository))
        .map_err(Error)
    }

    /// Saves the working tree. `None` if nothing has changed, or if `checkpoint.enabled` is false.
    pub fn create(&self, options: Create) -> Result<Option<Details>> {
        use crate::service::save::create::{self, ConversationSource, CreateReport, CreateRequest};
        let request = CreateRequest {
            conversation: options.conversation.map(ConversationSource::Bytes),
            ..options.rest
        };
        match self.call(|repository| create::create(repository, request))? {
            CreateReport::Saved(saved) if saved.created => Ok(Some(Details::of(saved.shown))),
            _ => Ok(None),
        }
    }

    /// The newest `limit` checkpoints: of the session, if one was chosen, and else of all.
    pub fn list(&self, limit: usize) -> Result<Vec<Checkpoint>> {
        let request = list::ListRequest {
            sessions: list::Sessions::Requested,
            limit: Some(limit),
            steps: true,
            ..Default::default()
        };
        let report = self.call(|repository| list::list(repository, request))?;
        Ok(report
            .rows
            .iter()
            .map(|row| Checkpoint::of(&row.checkpoint))
            .collect())
    }

    /// The newest checkpoint of each session.
    pub fn sessions(&self) -> Result<Vec<Checkpoint>> {
        Ok(self
            .call(sessions::newest_checkpoints)?
            .iter()
            .map(Checkpoint::of)
            .collect())
    }

    /// One checkpoint in full.
    pub fn show(&self, id: &str) -> Result<Details> {
        let request = show::ShowRequest {
            id: Some(id.to_owned()),
        };
        self.call(|repository| show::show(repository, request))
            .map(Details::of)
    }

    /// A checkpoint's conversation in the form in which it was given, in UTF-8.
    pub fn conversation(&self, id: &str) -> Result<Vec<u8>> {
        let request = conversation::ConversationRequest {
            id: Some(id.to_owned()),
            ..Default::default()
        };
        let mut bytes = Vec::new();
        self.call(|repository| {
            conversation::conversation(repository, request)?.write_to(&mut bytes)
        })?;
        Ok(bytes)
    }

    /// What is unsaved, and what a checkpoint would omit.
    pub fn status(&self) -> Result<Status> {
        self.call(status::status).map(Status::of)
    }

    /// A patch from `id` to `other`, or with no `other`, of the change that `id` made.
    pub fn diff(&self, id: &str, other: Option<&str>) -> Result<Vec<u8>> {
        self.patch(id, other, false)
    }

    /// A patch from `id` to the working tree.
    pub fn diff_worktree(&self, id: &str) -> Result<Vec<u8>> {
        self.patch(id, None, true)
    }

    fn patch(&self, id: &str, other: Option<&str>, worktree: bool) -> Result<Vec<u8>> {
        let request = diff::DiffRequest {
            id: Some(id.to_owned()),
            other: other.map(str::to_owned),
            worktree,
            ..Default::default()
        };
        self.call(|repository| diff::patch(repository, request)?.to_bytes())
    }

    /// Brings back a checkpoint's files, conversation and task, after saving the present ones.
    pub fn restore(&self, id: &str, options: Restore) -> Result<Restored> {
        let mut request = options.0;
        request.id = Some(id.to_owned());
        let report = self
            .call(|repository| crate::service::restore::checkpoint::restore(repository, request))?;
        Ok(Restored::of(report.restored))
    }

    /// Goes to the previous state of the files. It refuses to cross a change of HEAD or another session's edits.
    pub fn undo(&self) -> Result<Restored> {
        self.call(|repository| crate::service::restore::undo::undo(repository, Default::default()))
            .map(Restored::of)
    }

    /// Reverses the last undo.
    pub fn redo(&self) -> Result<Restored> {
        self.call(|repository| crate::service::restore::undo::redo(repository, Default::default()))
            .map(Restored::of)
    }

    /// Replaces the task with a JSON document, as `git checkpoint task write` does.
    pub fn write_task(&self, json: &str) -> Result<Checkpoint> {
        self.change_task(json, false)
    }

    /// Merges a JSON document into the task, as `git checkpoint task update` does.
    pub fn update_task(&self, json: &str) -> Result<Checkpoint> {
        self.change_task(json, true)
    }

    fn change_task(&self, json: &str, update: bool) -> Result<Checkpoint> {
        use crate::service::save::task;
        self.call(|repository| {
            let change = TaskChange::from_json(serde_json::from_str(json)?)?;
            let report = if update {
                task::update(repository, change)?
            } else {
                task::write(repository, change)?
            };
            Ok(Checkpoint::of(&anyhow::Context::context(
                report.checkpoint,
                "no checkpoint was made",
            )?))
        })
    }

    /// What an agent needs to go on from the newest checkpoint, in at most 9,000 bytes.
    pub fn brief(&self) -> Result<String> {
        Ok(self
            .call(|repository| brief::brief(repository, Default::default()))?
            .text)
    }
}
