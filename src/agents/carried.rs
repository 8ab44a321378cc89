//! The start of a new transcript, which holds what another agent and the user have said.

use std::path::Path;

use serde_json::Value;

use crate::conversation::carry::Exchange;
use crate::conversation::readers::CARRIED_FIELD;

/// What an agent is to write in its own format.
pub struct Carried<'a> {
    pub exchanges: &'a [Exchange],
    /// A random UUID, for the new session's id.
    pub id: &'a str,
    pub directory: &'a Path,
    /// Now, in RFC 3339.
    pub time: String,
}

/// A transcript in an agent's own format, for its writer.
#[derive(Default)]
pub struct NewTranscript {
    pub records: Vec<Value>,
    /// The fields around the records, for an agent whose transcript is one document.
    pub envelope: Value,
    /// What the user must know before they start the agent.
    pub notice: Option<String>,
}

pub struct Message<'a> {
    pub is_users: bool,
    pub text: &'a str,
    /// A random UUID.
    pub id: String,
    /// The id of the message before.
    pub parent: Option<String>,
}

impl Carried<'_> {
    pub fn messages(&self) -> Vec<Message<'_>> {
        let mut messages: Vec<Message> = Vec::new();
        for exchange in self.exchanges {
            for text in [&exchange.prompt, &exchange.reply] {
                let previous = messages.last();
                messages.push(Message {
                    is_users: previous.is_none_or(|previous| !previous.is_users),
                    text,
                    id: uuid::Uuid::new_v4().to_string(),
                    parent: previous.map(|previous| previous.id.clone()),
                });
            }
        }
        messages
    }
}

impl Message<'_> {
    pub fn role(&self) -> &'static str {
        if self.is_users { "user" } else { "assistant" }
    }
}

impl NewTranscript {
    /// Each record is marked, so that its turn is not counted a second time when the transcript is stored.
    pub fn of(records: impl IntoIterator<Item = Value>) -> Self {
        let mut records = Vec::from_iter(records);
        for record in &mut records {
            record[CARRIED_FIELD] = true.into();
        }
        Self {
            records,
            ..Self::default()
        }
    }
}
