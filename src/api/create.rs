//! The options of `create`.

use std::path::PathBuf;

use crate::model::Usage;
use crate::service::save::create::{ConversationSource, CreateRequest};

/// The options of [`Checkpoints::create`](crate::Checkpoints::create).
#[derive(Default)]
#[must_use]
pub struct Create(pub(super) CreateRequest);

impl Create {
    /// Only the files.
    pub fn new() -> Self {
        Self::default()
    }

    /// The summary. By default it is the last prompt, or else a description of the change.
    pub fn message(mut self, text: impl Into<String>) -> Self {
        self.0.message = Some(text.into());
        self
    }

    /// A name to find the checkpoint by.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    /// The whole conversation, as JSON or JSON Lines. Only what is new in it is stored.
    pub fn conversation(mut self, json: impl Into<Vec<u8>>) -> Self {
        self.0.conversation = Some(ConversationSource::Bytes(json.into()));
        self.0.append = false;
        self
    }

    /// Only the new messages, as JSON or JSON Lines, to add to the stored list.
    pub fn append(mut self, json: impl Into<Vec<u8>>) -> Self {
        self.0.conversation = Some(ConversationSource::Bytes(json.into()));
        self.0.append = true;
        self
    }

    /// The model in use.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.0.model = Some(model.into());
        self
    }

    /// The system prompt, of which only a hash is stored.
    pub fn system_prompt(mut self, prompt: impl Into<Vec<u8>>) -> Self {
        self.0.system_prompt = Some(prompt.into());
        self
    }

    /// Adds a tool that this step used.
    pub fn tool(mut self, name: impl Into<String>) -> Self {
        self.0.tools.push(name.into());
        self
    }

    /// Adds tokens that this step spent, such as `input` or `output`.
    pub fn usage(mut self, key: impl Into<String>, tokens: u64) -> Self {
        self.0.usage = self.0.usage.plus(&Usage::of([(key, tokens)]));
        self
    }

    /// What to do next, for the briefing.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.0.note = Some(text.into());
        self
    }

    /// Captures a path even if it is ignored, too large or held.
    pub fn include(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.include.push(path.into());
        self
    }

    /// Makes a checkpoint even if nothing has changed.
    pub fn allow_empty(mut self) -> Self {
        self.0.allow_empty = true;
        self
    }
}
