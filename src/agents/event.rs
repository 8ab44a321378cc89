//! What a hook was called for, in terms that all agents share.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::conversation::readers::{is_real_prompt, target_of};
use crate::model::text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    Started,
    Resumed,
    Forked,
    Prompt(String),
    /// The tool's name, and what it worked on.
    Tool(String, Option<String>),
    TurnEnded,
    SubagentEnded,
    BeforeCompaction {
        manual: bool,
    },
    AfterCompaction,
    /// A request is about to go to the model.
    Request,
    Ended,
    Irrelevant,
}

pub enum Transcript {
    File(PathBuf),
    Given(Vec<u8>),
}

pub struct Event {
    pub name: String,
    pub moment: Moment,
    pub native_id: String,
    /// By the name that each has in the note.
    pub transcripts: Vec<(String, Transcript)>,
    /// How much of a transcript counts, if not all of it.
    pub limits: Vec<(String, u64)>,
    /// The agent's session that this one was forked from.
    pub parent: Option<String>,
    /// What the hook prints reaches the main conversation's model.
    pub reaches_model: bool,
    /// The size of the context window, if the transcript does not give it.
    pub window: Option<u64>,
    /// The share of the window past which the agent compacts, if it does so without telling its hooks.
    pub compacts_silently_at: Option<f64>,
}

impl Event {
    pub fn new(name: &str, moment: Moment, native_id: Option<&str>) -> Result<Self> {
        let native_id = native_id
            .filter(|id| !id.is_empty())
            .context("the payload names no session")?;
        Ok(Self {
            name: one_line(name, 60),
            moment,
            native_id: one_line(native_id, 200),
            transcripts: Vec::new(),
            limits: Vec::new(),
            parent: None,
            reaches_model: false,
            window: None,
            compacts_silently_at: None,
        })
    }

    /// The payload that Claude Code, Codex and Gemini CLI share, each with its own names for the events.
    pub fn from_command_hook(payload: &Value) -> Result<Self> {
        let text = |field: &str| payload[field].as_str().unwrap_or_default();
        let name = payload["hook_event_name"]
            .as_str()
            .context("the payload names no event")?;
        let subagent = Some(text("agent_id")).filter(|id| !id.is_empty());
        let moment = match (name, text("source")) {
            ("SessionStart", "resume") => Moment::Resumed,
            ("SessionStart", "fork") => Moment::Forked,
            ("SessionStart", "compact") if subagent.is_none() => Moment::AfterCompaction,
            ("SessionStart", _) => Moment::Started,
            ("UserPromptSubmit" | "BeforeAgent", _)
                if subagent.is_none() && is_real_prompt(text("prompt")) =>
            {
                Moment::Prompt(text("prompt").to_owned())
            }
            ("PostToolUse" | "PostToolUseFailure" | "AfterTool", _) => {
                Moment::tool(text("tool_name"), &payload["tool_input"])
            }
            ("Stop" | "AfterAgent", _) => Moment::TurnEnded,
            // Claude Code's compaction ends with one that has no type and no transcript.
            ("SubagentStop", _) if !text("agent_type").is_empty() => Moment::SubagentEnded,
            ("PreCompact" | "PreCompress", _) if subagent.is_none() => Moment::BeforeCompaction {
                manual: text("trigger") == "manual",
            },
            ("SessionEnd", _) => Moment::Ended,
            _ => Moment::Irrelevant,
        };
        let mut event = Self::new(name, moment, payload["session_id"].as_str())?;
        event.window = payload["context_window"]["context_window_size"].as_u64();
        let listens = matches!(
            name,
            "SessionStart" | "UserPromptSubmit" | "BeforeAgent" | "PostToolUse" | "AfterTool"
        );
        event.reaches_model = listens && subagent.is_none();
        event.add_file(crate::model::note::MAIN, text("transcript_path"));
        if let Some(id) = subagent {
            event.add_file(&subagent_name(id), text("agent_transcript_path"));
        }
        Ok(event)
    }

    fn add_file(&mut self, name: &str, path: &str) {
        self.transcripts
            .extend((!path.is_empty()).then(|| (name.to_owned(), Transcript::File(path.into()))));
    }
}

impl Moment {
    pub fn tool(name: &str, input: &Value) -> Self {
        Self::Tool(one_line(name, 100), target_of(input))
    }
}

pub fn subagent_name(id: &str) -> String {
    format!(
        "subagent-{}",
        id.chars()
            .filter(char::is_ascii_alphanumeric)
            .take(64)
            .collect::<String>()
    )
}
