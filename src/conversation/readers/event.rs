//! What a record says, in terms that are the same for every agent.

use serde_json::Value;

use super::content::non_empty;
use crate::model::{Usage, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// What a person asked, which starts a turn.
    Prompt(String),
    /// What the assistant said. The last of a turn, with no call after it, is the answer.
    Say(String),
    /// A call of a tool.
    Call {
        id: String,
        name: String,
        input: Value,
    },
    /// What the call with this `id` returned.
    Result {
        id: String,
        text: String,
    },
    /// Tokens that have not been counted before.
    Spent(Usage),
    /// The tokens that a request filled the context window with.
    Request(u64),
    /// The size of the context window.
    Window(u64),
    /// The context was replaced by a summary.
    Compaction,
    /// What stands for the conversation before the latest compaction.
    Summary(String),
    /// The next summary does not cover the record with this id, or those after it.
    KeptFrom(String),
    /// Something from before the latest summary that the agent has written again, since the model still sees it.
    Kept(Box<Event>),
    /// This record begins to prepare a turn or a compaction, so a finished turn ends before it.
    Boundary,
    Model(String),
    SystemPrompt(String),
    /// The agent's own id for its session.
    SessionId(String),
    /// The agent's working directory.
    Directory(String),
    /// This record's id, and where it hangs in a transcript that is a tree. It comes before the record's other events.
    Link {
        id: String,
        parent: Parent,
    },
    /// The id of a message that a later rewind may name.
    Mark(String),
    /// The agent dropped the message with this mark, and all after it.
    RewindTo(String),
    /// The agent dropped this many turns.
    RewindBy(u64),
    /// A line that is not a record.
    Damaged,
}

/// What a record comes after.
#[derive(Clone, Debug, PartialEq)]
pub enum Parent {
    /// It starts the conversation.
    Nothing,
    Record(String),
    /// It goes on from the turn in flight, whatever its own link says.
    Latest,
}

impl Event {
    /// `None` if the text is blank.
    pub fn say(text: String) -> Option<Self> {
        if text.trim().is_empty() {
            return None;
        }
        Some(Self::Say(text))
    }

    /// `arguments` may be an object, or the JSON of one in a string.
    pub fn call(id: &Value, name: &Value, arguments: &Value) -> Self {
        let input = if let Some(text) = arguments.as_str()
            && let Ok(object @ Value::Object(_)) = json::parse(text.as_bytes())
        {
            object
        } else {
            arguments.clone()
        };
        Self::Call {
            id: non_empty(id).unwrap_or_default(),
            name: non_empty(name).unwrap_or_else(|| "tool".to_owned()),
            input,
        }
    }

    /// `None` if the record has no id.
    pub fn link(id: &Value, parent: Option<&Value>) -> Option<Self> {
        let parent = match parent {
            Some(Value::Null) => Parent::Nothing,
            Some(Value::String(parent)) => Parent::Record(parent.clone()),
            _ => Parent::Latest,
        };
        let id = non_empty(id)?;
        Some(Self::Link { id, parent })
    }

    /// Whether the model or one of its tools did something.
    pub fn is_activity(&self) -> bool {
        matches!(self, Self::Say(_) | Self::Call { .. } | Self::Result { .. })
    }

    pub fn result(id: &Value, text: String) -> Self {
        Self::Result {
            id: non_empty(id).unwrap_or_default(),
            text,
        }
    }
}
