//! Writing a message in the style of the list that it goes into.

use serde_json::{Value, json};

use super::readers::messages::{Speaker, wrapper_of};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Style {
    /// A role and a string, as OpenAI, Anthropic and the Vercel AI SDK's model messages take them.
    #[default]
    Plain,
    Gemini,
    Bedrock,
    /// The Vercel AI SDK's messages for the screen.
    VercelUi,
    LangChain,
    /// What LangChain's `messages_to_dict` gives.
    LangChainDict,
    /// What LangChain's `dumpd` gives.
    LangChainDump,
}

impl Style {
    /// The style that a prompt is in.
    pub fn of(prompt: &Value) -> Self {
        let first_part = &prompt["parts"][0];
        let first_block = &prompt["content"][0];
        match wrapper_of(prompt) {
            Some("kwargs") => Self::LangChainDump,
            Some(_) => Self::LangChainDict,
            None if prompt.get("role").is_none() => Self::LangChain,
            None if first_part["type"].is_string() => Self::VercelUi,
            None if first_part.is_object() => Self::Gemini,
            None if first_block.is_object() && first_block.get("type").is_none() => Self::Bedrock,
            None => Self::Plain,
        }
    }

    /// Whether the provider rejects two messages in a row from one side.
    pub fn takes_turns(self) -> bool {
        matches!(self, Self::Gemini | Self::Bedrock)
    }

    /// A message of the user's or, where the sides take turns, of the assistant's.
    pub fn message(self, speaker: Speaker, text: &str) -> Value {
        let role = match speaker {
            Speaker::Assistant if self == Self::Gemini => "model",
            Speaker::Assistant => "assistant",
            _ => "user",
        };
        match self {
            Self::Plain => json!({"role": role, "content": text}),
            Self::Gemini => json!({"role": role, "parts": [{"text": text}]}),
            Self::Bedrock => json!({"role": role, "content": [{"text": text}]}),
            Self::VercelUi => {
                let id = uuid::Uuid::new_v4().to_string();
                json!({"id": id, "role": role, "parts": [{"type": "text", "text": text}]})
            }
            Self::LangChain => json!({"type": "human", "content": text}),
            Self::LangChainDict => json!({"type": "human", "data": {"content": text}}),
            Self::LangChainDump => json!({
                "lc": 1,
                "type": "constructor",
                "id": ["langchain", "schema", "messages", "HumanMessage"],
                "kwargs": {"content": text},
            }),
        }
    }
}
