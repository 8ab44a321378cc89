//! What `create` and `restore` can be asked for.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::model::Usage;
use crate::service::restore::checkpoint;
use crate::service::save::create;

/// The options of [`Checkpoints::create`](crate::Checkpoints::create).
#[derive(Default)]
#[must_use]
pub struct Create {
    pub(super) conversation: Option<Vec<u8>>,
    pub(super) rest: create::CreateRequest,
}

impl Create {
    /// Only the files.
    pub fn new() -> Self {
        Self::default()
    }

    /// The summary. By default it is the last prompt, or else a description of the change.
    pub fn message(mut self, text: impl Into<String>) -> Self {
        self.rest.message = Some(text.into());
        self
    }

    /// A name to find the checkpoint by.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.rest.label = Some(label.into());
        self
    }

    /// The whole conversation, as JSON or JSON Lines. Only what is new in it is stored.
    pub fn conversation(mut self, json: impl Into<Vec<u8>>) -> Self {
        self.conversation = Some(json.into());
        self
    }

    /// The model in use.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.rest.model = Some(model.into());
        self
    }

    /// The system prompt, of which only a hash is stored.
    pub fn system_prompt(mut self, prompt: impl Into<Vec<u8>>) -> Self {
        self.rest.system_prompt = Some(prompt.into());
        self
    }

    /// Adds a tool that this step used.
    pub fn tool(mut self, name: impl Into<String>) -> Self {
        self.rest.tools.push(name.into());
        self
    }

    /// Adds tokens that this step spent, such as `input` or `output`.
    pub fn usage(mut self, key: impl Into<String>, tokens: u64) -> Self {
        self.rest.usage = self.rest.usage.plus(&Usage::of([(key, tokens)]));
        self
    }

    /// What to do next, for the briefing.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.rest.note = Some(text.into());
        self
    }

    /// Captures a path even if it is ignored, too large or held.
    pub fn include(mut self, path: impl Into<PathBuf>) -> Self {
        self.rest.include.push(path.into());
        self
    }

    /// Makes a checkpoint even if nothing has changed.
    pub fn allow_empty(mut self) -> Self {
        self.rest.allow_empty = true;
        self
    }
}

/// The options of [`Checkpoints::restore`](crate::Checkpoints::restore).
#[derive(Default)]
#[must_use]
pub struct Restore(pub(super) checkpoint::RestoreRequest);

impl Restore {
    /// The files, the conversation and the task.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only reports what would change.
    pub fn dry_run(self) -> Self {
        Self(checkpoint::RestoreRequest {
            dry_run: true,
            ..self.0
        })
    }

    /// Leaves files that were made after the checkpoint.
    pub fn keep_new(self) -> Self {
        Self(checkpoint::RestoreRequest {
            keep_new: true,
            ..self.0
        })
    }

    /// Goes ahead during a merge or rebase.
    pub fn force(self) -> Self {
        Self(checkpoint::RestoreRequest {
            force: true,
            ..self.0
        })
    }

    /// Leaves the conversation and the task as they are.
    pub fn only_files(self) -> Self {
        Self(checkpoint::RestoreRequest {
            only: Some(checkpoint::Part::Files),
            ..self.0
        })
    }

    /// Leaves the files as they are.
    pub fn only_conversation(self) -> Self {
        Self(checkpoint::RestoreRequest {
            only: Some(checkpoint::Part::Conversation),
            ..self.0
        })
    }

    /// Switches to a new branch at the checkpoint's base.
    pub fn branch(self, name: impl Into<String>) -> Self {
        Self(checkpoint::RestoreRequest {
            branch: Some(name.into()),
            ..self.0
        })
    }

    /// Adds a pathspec; then only the files that match one are restored.
    pub fn path(mut self, pathspec: impl Into<OsString>) -> Self {
        self.0.paths.push(pathspec.into());
        self
    }
}
