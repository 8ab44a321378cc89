//! What a hook was called for, in terms that all agents share.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::conversation::readers::Reader;
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind, Name};

const MAX_EVENT_NAME_LENGTH: usize = 60;
const MAX_SESSION_ID_LENGTH: usize = 200;
const MAX_SUBAGENT_ID_LENGTH: usize = 64;

/// The point that the agent's session has reached. Text in it is whole, and has not been redacted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Moment {
    Started,
    Resumed,
    /// The session has started as a copy of another.
    Forked,
    /// The user has sent this prompt.
    Prompt(String),
    /// A tool is about to run.
    BeforeTool(ToolCall),
    /// A tool has run.
    Tool(ToolCall),
    TurnEnded,
    SubagentEnded,
    BeforeCompaction {
        manual: bool,
    },
    AfterCompaction,
    /// A request is about to go to the model.
    Request,
    Ended,
    /// The hook has nothing to do.
    Irrelevant,
}

impl Moment {
    /// Whether agents show the user a message from the hook of this moment. The hook before a tool prints none.
    pub fn is_seen_by_user(&self) -> bool {
        matches!(self, Self::Prompt(_) | Self::Tool(_) | Self::TurnEnded)
    }

    pub fn call(&self) -> Option<&ToolCall> {
        match self {
            Self::BeforeTool(call) | Self::Tool(call) => Some(call),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// The same in the hooks before and after the call. It is safe in a file's name.
    pub id: String,
    /// The file, command or query that it worked on.
    pub target: Option<String>,
    /// The files that it can write. `None` if it may write anything.
    pub writes_only: Option<Vec<PathBuf>>,
    /// The files and directories at which its arguments show that it may write.
    #[serde(skip)]
    pub places: Vec<PathBuf>,
}

/// What a hook has to say.
#[derive(Default)]
pub struct Reply {
    pub for_model: Option<String>,
    pub for_user: Option<String>,
}

/// How an agent makes it known that it has compacted its context.
#[derive(Clone, Copy, PartialEq)]
pub enum CompactionReport {
    ByHook,
    InTranscript,
    /// It calls a hook before, and leaves no sign after.
    OnlyBefore,
}

/// A conversation that the hook is to store.
#[derive(Clone)]
pub struct Transcript {
    /// Its name in the note.
    pub name: String,
    pub source: TranscriptSource,
    /// How many bytes of it count, if not all.
    pub limit: Option<u64>,
}

#[derive(Clone)]
pub enum TranscriptSource {
    File(PathBuf),
    /// JSON that came in the payload.
    Inline(Vec<u8>),
}

impl Transcript {
    /// Whether it is the start of another session's transcript, from which the main one goes on.
    pub fn is_base(&self) -> bool {
        self.limit.is_some()
    }

    pub fn whole(name: impl Into<String>, source: TranscriptSource) -> Self {
        Self {
            name: name.into(),
            source,
            limit: None,
        }
    }
}

#[derive(Clone)]
pub struct Event {
    /// The agent's name for the event.
    pub name: String,
    pub moment: Moment,
    /// The agent's id for its session.
    pub native_id: String,
    /// The subagent whose event it is, if the agent tells them apart.
    pub subagent: Option<String>,
    pub transcripts: Vec<Transcript>,
    /// The agent's id for the session that this one was forked from.
    pub parent: Option<String>,
    /// Whether what the hook prints reaches the model of the main conversation.
    pub reaches_model: bool,
    /// Whether the agent shows the user a message that the hook prints.
    pub reaches_user: bool,
    /// The size of the context window in tokens, for when the transcript does not give it.
    pub window: Option<u64>,
    /// That size is from a table, and not from the agent.
    pub window_is_guessed: bool,
    pub compaction_report: CompactionReport,
    /// The share of the window past which the agent compacts, if no hook can brief the request after that.
    pub briefs_ahead_at: Option<f64>,
    /// The reader of its transcripts, if their records would fit another agent's too.
    pub reader: Option<&'static dyn Reader>,
    /// The session in the worktree that the agent has just come from.
    pub comes_from: Option<Name>,
}

impl Event {
    pub fn new(name: &str, moment: Moment, native_id: &str) -> Result<Self> {
        if native_id.is_empty() {
            bail!(Error::new(
                ErrorKind::InvalidInput,
                "the payload names no session"
            ));
        }
        Ok(Self {
            name: one_line(name, MAX_EVENT_NAME_LENGTH),
            moment,
            native_id: one_line(native_id, MAX_SESSION_ID_LENGTH),
            subagent: None,
            transcripts: Vec::new(),
            parent: None,
            reaches_model: false,
            reaches_user: false,
            window: None,
            window_is_guessed: false,
            compaction_report: CompactionReport::ByHook,
            briefs_ahead_at: None,
            reader: None,
            comes_from: None,
        })
    }
}

/// The name that a subagent's conversation has in the note.
pub fn subagent_name(id: &str) -> String {
    let safe_characters = id.chars().filter(char::is_ascii_alphanumeric);
    let id: String = safe_characters.take(MAX_SUBAGENT_ID_LENGTH).collect();
    format!("subagent-{id}")
}
