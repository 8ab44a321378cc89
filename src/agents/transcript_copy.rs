//! A stored conversation on its way to becoming a new session of an agent.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::carried::NewTranscript;
use super::records::edit_strings;
use crate::conversation::chunks::Records;
use crate::conversation::{Envelope, damaged_line};
use crate::git::Repo;
use crate::model::Note;
use crate::model::conversation::Conversation;

/// Shorter text cannot be a path or an id, and would match all over a transcript.
const MIN_REPLACED_LENGTH: usize = 4;

pub struct TranscriptCopy<'a> {
    pub repo: &'a Repo,
    pub note: &'a Note,
    /// The main conversation of the note.
    pub conversation: &'a Conversation,
    /// A random UUID, for the new session's id.
    pub id: String,
    /// Where the agent is to be started.
    pub directory: PathBuf,
    pub replacements: Replacements,
    /// It stands in for `conversation`, which is then empty, when that was another agent's.
    pub carried: Option<NewTranscript>,
}

/// A copy that an agent can now resume.
#[derive(Clone, Serialize, Deserialize)]
pub struct WrittenCopy {
    /// The agent's id for the new session.
    pub native_id: String,
    pub path: PathBuf,
    /// The shell command that resumes it.
    pub command: String,
    /// The transcripts of its subagents.
    pub beside: Vec<PathBuf>,
}

/// A subagent's conversation.
pub struct Subagent<'a> {
    /// The agent's id for it, which is safe in a file name.
    pub id: String,
    pub conversation: &'a Conversation,
}

impl<'a> TranscriptCopy<'a> {
    /// The subagents that the same agent ran.
    pub fn subagents(&self) -> Result<Vec<Subagent<'a>>> {
        let mut subagents = Vec::new();
        for (name, conversation) in &self.note.conversations {
            let Some(short_id) = name.strip_prefix("subagent-") else {
                continue;
            };
            // The name has lost the id's punctuation.
            let first = Records::of(self.repo, conversation)?.next_value()?;
            let first = first.unwrap_or_default();
            let id = first["agentId"].as_str().unwrap_or(short_id);
            let is_safe = id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            if is_safe && conversation.format == self.conversation.format {
                let id = id.to_owned();
                subagents.push(Subagent { id, conversation });
            }
        }
        Ok(subagents)
    }

    /// From now on, replaces every mention of the conversation's session id with the copy's id.
    pub fn replace_id_of(&mut self, conversation: &Conversation) {
        if let Some(old_id) = &conversation.native_session_id {
            self.replacements.add(old_id, &self.id);
        }
    }

    /// Calls `visit` with each record, after the replacements. It stops at a record that is not an object.
    pub fn for_each_record(
        &self,
        conversation: &Conversation,
        mut visit: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        if let Some(carried) = &self.carried {
            return carried.records.iter().cloned().try_for_each(visit);
        }
        let mut records = Records::of(self.repo, conversation)?;
        while let Some(mut record) = records.next_value()?
            && record.is_object()
        {
            if damaged_line::is_wrapped(&record) {
                let Some(whole) = damaged_line::record_within(&record) else {
                    continue;
                };
                record = whole;
            }
            self.replacements.apply(&mut record);
            visit(record)?;
        }
        Ok(())
    }

    /// The fields around the records of a conversation that is one document.
    pub fn envelope(&self, conversation: &Conversation) -> Result<Value> {
        match &self.carried {
            Some(carried) => Ok(carried.envelope.clone()),
            None => Ok(Envelope::read(self.repo, &conversation.layout)?.fields()?),
        }
    }
}

/// The paths and ids of the original conversation, and what they become in the copy.
#[derive(Default)]
pub struct Replacements(Vec<Replacement>);

struct Replacement {
    old: String,
    new: String,
}

impl Replacements {
    pub fn add(&mut self, old: &str, new: &str) {
        if old.len() >= MIN_REPLACED_LENGTH && old != new {
            self.0.push(Replacement {
                old: old.to_owned(),
                new: new.to_owned(),
            });
        }
    }

    pub fn apply(&self, value: &mut Value) {
        edit_strings(value, &|text| self.apply_to_text(text));
    }

    pub fn apply_to_text(&self, text: &mut String) {
        for Replacement { old, new } in &self.0 {
            if text.contains(old.as_str()) {
                *text = replace_whole_word(text, old, new);
            }
        }
    }
}

/// `/srv/app` is replaced in `/srv/app/src`, and not in `/srv/apple`.
fn replace_whole_word(text: &str, old: &str, new: &str) -> String {
    let mut replaced = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(old) {
        let word_continues =
            after.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
        replaced.push_str(before);
        replaced.push_str(if word_continues { old } else { new });
        rest = after;
    }
    replaced + rest
}
