//! A piece of text to search, and where it is from.

use serde::{Deserialize, Serialize};

use super::hit::Source;
use crate::conversation::turns::{Message, Role};

#[derive(Serialize, Deserialize)]
pub struct Passage {
    pub source: Source,
    pub text: String,
}

impl Passage {
    pub fn new(source: Source, text: impl Into<String>) -> Self {
        Self {
            source,
            text: text.into(),
        }
    }

    pub fn of_message(message: Message) -> Option<Self> {
        match message.role {
            Role::User => Some(Self::new(Source::Prompt, message.text)),
            Role::Assistant => Some(Self::new(Source::Answer, message.text)),
            Role::ToolResult => Some(Self::new(Source::ToolResult, message.text)),
            _ => {
                let call = format!("{} {}", message.tool?, message.text);
                Some(Self::new(Source::ToolCall, call))
            }
        }
    }
}
