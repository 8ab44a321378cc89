//! What is exported of a session: each turn with its diff.

use schemars::JsonSchema;
use serde::Serialize;

use crate::conversation::turns::{Message, Role};
use crate::engine::work::Others;
use crate::model::provenance::describe_actions;
use crate::model::task::Task;
use crate::model::text::{count, one_line};
use crate::model::{Checkpoint, Kind, Usage};
use crate::service::inspect::others::describe_overlap;

const MAX_TITLE_LENGTH: usize = 100;

/// A session from its start. Credentials are redacted from all of its text, whatever the settings.
#[derive(Serialize, JsonSchema)]
pub struct Story {
    pub session: String,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// The number of turns in the conversation.
    pub turns: u64,
    pub total_usage: Usage,
    pub task: Option<Task>,
    /// One for each checkpoint that `list` shows, oldest first.
    pub chapters: Vec<Chapter>,
}

/// A checkpoint, with what was said and changed since the chapter before.
#[derive(Serialize, JsonSchema)]
pub struct Chapter {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub turns: Vec<Turn>,
    #[serde(flatten)]
    pub others: Others,
    pub diff: String,
    /// The diff was too long, and this is its start.
    pub diff_cut: bool,
    /// The tokens spent since the chapter before.
    pub tokens: u64,
    /// How much of the context window was in use, from 0 to 100.
    pub context_percentage: Option<f64>,
    /// The context was compacted since the chapter before.
    pub compacted: bool,
    /// The task's completed steps, and its steps in all.
    #[schemars(with = "Option<[usize; 2]>")]
    pub progress: Option<Progress>,
}

/// How far a task has come. In JSON it is an array of the two numbers.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "[usize; 2]")]
pub struct Progress {
    pub completed: usize,
    pub total: usize,
}

impl From<Progress> for [usize; 2] {
    fn from(progress: Progress) -> Self {
        [progress.completed, progress.total]
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ExportedTurn")]
pub struct Turn {
    /// The number of the turn, counted from 1 across compactions.
    pub turn: u64,
    pub messages: Vec<Message>,
}

impl Chapter {
    /// The first prompt if the chapter is an agent's turn, and else the checkpoint's summary.
    pub(super) fn title(&self) -> String {
        let mut messages = self.turns.iter().flat_map(|turn| &turn.messages);
        if self.checkpoint.kind == Kind::TURN
            && let Some(prompt) = messages.find(|message| message.role == Role::User)
        {
            return one_line(&prompt.text, MAX_TITLE_LENGTH);
        }
        one_line(&self.checkpoint.summary, MAX_TITLE_LENGTH)
    }

    /// The size of the change, such as `2 files, +10 −3`.
    pub(super) fn size(&self) -> String {
        let changes = self.checkpoint.changes;
        let files = count(changes.files, "file");
        match (changes.insertions, changes.deletions) {
            (Some(added), Some(removed)) => format!("{files}, +{added} \u{2212}{removed}"),
            _ => files,
        }
    }

    /// A sentence for each of the others who changed files meanwhile.
    pub(super) fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if !self.others.git.is_empty() {
            let actions = describe_actions(&self.others.git);
            remarks.push(format!("Left out of the diff: {actions}."));
        }
        if let Some(overlap) = describe_overlap(&self.checkpoint, &self.others) {
            remarks.push(format!("Note: {overlap}."));
        }
        remarks
    }

    pub(super) fn has_diff(&self) -> bool {
        !self.diff.is_empty() || self.diff_cut
    }
}
