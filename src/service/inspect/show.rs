//! One checkpoint in full.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::conversation::output;
use crate::git::Repo;
use crate::model::Encoding;
use crate::model::context::Sample;
use crate::model::conversation::Conversation;
use crate::model::note::{Link, Omission};
use crate::model::task::Task;
use crate::model::text::listing;
use crate::model::{Checkpoint, Kind, Note, RepoPath, Usage, refuse};
use crate::store;
use crate::store::Notes;
use crate::store::PATHS_IN_NOTE;

#[derive(Serialize, schemars::JsonSchema)]
pub struct ShowReport {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub message: Option<String>,
    pub prompt: Option<String>,
    pub files_changed: Vec<RepoPath>,
    pub tools_used: Vec<String>,
    pub model: Option<String>,
    pub system_prompt_hash: Option<String>,
    pub usage: Usage,
    pub segment_usage: Usage,
    pub total_usage: Usage,
    pub omitted: Vec<Omission>,
    pub rescued: Vec<Omission>,
    pub nested: Vec<Nested>,
    /// The continuation note.
    pub note: Option<String>,
    pub task: Option<Task>,
    pub context: Option<Sample>,
    pub generation: u64,
    /// The checkpoint that the session was forked from.
    pub parent: Option<String>,
    pub conversations: BTreeMap<String, Outline>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Nested {
    pub path: RepoPath,
    pub uncommitted: bool,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Outline {
    pub format: String,
    pub agent: Option<String>,
    pub native_session_id: Option<String>,
    pub segment: u64,
    pub records: u64,
    pub turns: u64,
    pub tool_calls: u64,
}

impl ShowReport {
    pub fn new(repo: &Repo, checkpoint: Checkpoint, mut note: Note) -> Result<Self> {
        if note.files_changed.len() >= PATHS_IN_NOTE || checkpoint.kind == Kind::TURN {
            let changes = repo.diff_trees(
                crate::engine::changes::tree_before(repo, &checkpoint)?,
                checkpoint.tree,
            )?;
            note.files_changed = changes.into_iter().map(|change| change.path).collect();
        }
        let outline = |one: Conversation| Outline {
            turns: one.turns(),
            tool_calls: one.tool_calls(),
            format: one.format,
            agent: one.agent,
            native_session_id: one.native_session_id,
            segment: one.segment,
            records: one.records,
        };
        Ok(Self {
            checkpoint,
            message: note.message,
            prompt: note.prompt,
            files_changed: note.files_changed,
            tools_used: note.tools_used,
            model: note.model,
            system_prompt_hash: note.system_prompt_hash,
            usage: note.usage.step,
            segment_usage: note.usage.segment,
            total_usage: note.usage.session,
            omitted: note.omitted,
            rescued: note.rescued,
            nested: note
                .nested
                .into_iter()
                .map(
                    |Link {
                         path, uncommitted, ..
                     }| Nested { path, uncommitted },
                )
                .collect(),
            note: note.continuation,
            task: note.task,
            context: note.context,
            generation: note.recovery.generation,
            parent: note
                .parent
                .map(|parent| format!("{}@{}", parent.session, parent.number)),
            conversations: note
                .conversations
                .into_iter()
                .map(|(name, one)| (name, outline(one)))
                .collect(),
        })
    }
}

pub fn show(repo: &Repo, checkpoint: &Checkpoint) -> Result<ShowReport> {
    ShowReport::new(repo, checkpoint.clone(), Notes::of(repo, checkpoint)?)
}

pub fn conversation_of(repo: &Repo, checkpoint: &Checkpoint, name: &str) -> Result<Conversation> {
    named_in(&Notes::of(repo, checkpoint)?, &checkpoint.id(), name).cloned()
}

pub fn named_in<'a>(note: &'a Note, id: &str, name: &str) -> Result<&'a Conversation> {
    match note.conversations.get(name) {
        Some(conversation) => Ok(conversation),
        None if note.conversations.is_empty() => {
            bail!(
                refuse(format!("{id} has no conversation"))
                    .hint("store one with 'git checkpoint create --conversation FILE'")
            )
        }
        None => bail!(
            refuse(format!("{id} has no conversation named '{name}'")).hint(format!(
                "it has: {}",
                listing(note.conversations.keys(), 20)
            ))
        ),
    }
}

/// Writes a conversation in the form in which it was given, in UTF-8.
pub fn write_conversation(
    repo: &Repo,
    conversation: &Conversation,
    out: &mut dyn Write,
) -> Result<()> {
    output::write(repo, conversation, Encoding::Utf8, out)
}
