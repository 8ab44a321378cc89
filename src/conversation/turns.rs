//! A conversation as turns, numbered straight across its segments.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::chunks::Records;
use super::readers::{self, Event, Readers};
use crate::git::Objects;
use crate::model::conversation::{Conversation, Memory};
use crate::model::text::clip;
use crate::model::{Error, ErrorKind, Usage};

/// How many bytes of a prompt or an answer an outline keeps.
const EXCERPT_SIZE: usize = 2000;
/// An outline of so many turns takes up to about 400 MB.
const MAX_TURNS: usize = 100_000;

/// Where an event stands. Turn 0 is whatever comes before the first prompt.
#[derive(Clone, Copy)]
pub struct Position {
    pub turn: u64,
    /// An index into the segments.
    pub segment: usize,
    /// The number of the record within its segment.
    pub record: u64,
}

/// Hands every event to `visit`, oldest first. A turn that a later segment repeats is visited there only.
pub fn walk(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
    mut visit: impl FnMut(Position, Event) -> Result<()>,
) -> Result<()> {
    for (index, segment) in segments.iter().enumerate() {
        let next_segment = segments.get(index + 1);
        let last_turn = next_segment.map_or(u64::MAX, |next| next.turns_before);
        let reader = readers.named(&segment.format);
        let mut memory = Memory::default();
        let mut records = Records::of(objects, segment)?;
        let mut turn = segment.turns_before;
        'records: while let Some(record) = records.next_value()? {
            for event in reader.read(&record, &mut memory) {
                if matches!(event, Event::Prompt(_)) {
                    turn = turn.saturating_add(1);
                }
                if turn > last_turn {
                    break 'records;
                }
                let position = Position {
                    turn,
                    segment: index,
                    record: records.position - 1,
                };
                visit(position, event)?;
            }
        }
    }
    Ok(())
}

/// A turn in outline.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Turn {
    /// The number of the turn, counted from 1 across compactions.
    #[serde(rename = "turn")]
    pub number: u64,
    /// The start of what the user asked.
    pub prompt: String,
    /// The start of what the assistant said last, unless a tool call came after it.
    pub answer: Option<String>,
    /// The turn has its answer.
    pub finished: bool,
    pub tool_calls: u64,
    pub tools_used: Vec<String>,
    pub usage: Usage,
    /// The context was compacted during this turn, or before the next.
    pub compacted: bool,
    #[serde(skip)]
    pub end: TurnEnd,
}

/// Where the records of a turn end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TurnEnd {
    /// An index into the segments.
    pub segment: usize,
    /// How many records of that segment come before the end. `None` if all of them do.
    pub records: Option<u64>,
}

impl TurnEnd {
    fn end_of_segment(segment: usize) -> Self {
        Self {
            segment,
            records: None,
        }
    }
}

pub fn outline(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
) -> Result<Vec<Turn>> {
    let mut turns: Vec<Turn> = Vec::new();
    walk(objects, readers, segments, |position, event| {
        if let Some(turn) = turns.last_mut() {
            turn.count(&event);
            turn.move_end(position, &event);
        }
        if let Event::Prompt(prompt) = event {
            if turns.len() == MAX_TURNS {
                let message = format!("the conversation has more than {MAX_TURNS} turns");
                let hint = "'git checkpoint show --conversation' still prints it";
                bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
            }
            turns.push(Turn {
                number: position.turn,
                prompt: clip(&prompt, EXCERPT_SIZE).into_owned(),
                end: TurnEnd::end_of_segment(position.segment),
                ..Turn::default()
            });
        }
        Ok(())
    })?;
    Ok(turns)
}

impl Turn {
    fn count(&mut self, event: &Event) {
        match event {
            Event::Say(text) => {
                self.answer = Some(clip(text, EXCERPT_SIZE).into_owned());
                self.finished = true;
            }
            Event::Call { name, .. } => {
                self.answer = None;
                self.finished = false;
                self.tool_calls += 1;
                readers::list_tool(&mut self.tools_used, name);
            }
            Event::Spent(usage) => self.usage = self.usage.plus(usage),
            Event::Compaction => self.compacted = true,
            _ => {}
        }
    }

    /// A turn ends before the first prompt, boundary or compaction after the last thing that was said or done.
    fn move_end(&mut self, position: Position, event: &Event) {
        let open_end = TurnEnd::end_of_segment(position.segment);
        match event {
            Event::Say(_) | Event::Call { .. } | Event::Result { .. } => self.end = open_end,
            Event::Prompt(_) | Event::Boundary | Event::Compaction if self.end == open_end => {
                self.end.records = Some(position.record);
            }
            _ => {}
        }
    }
}

/// Who or what a message comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
    ToolCall,
    ToolResult,
    /// Marks the place where the context was compacted.
    Compaction,
}

serde_plain::derive_display_from_serialize!(Role);

impl Role {
    /// Whether the message is a tool call or its result.
    pub fn is_tool(self) -> bool {
        matches!(self, Self::ToolCall | Self::ToolResult)
    }
}

/// One thing that was said or done in a turn.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Message {
    pub role: Role,
    /// The name of the tool that is called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The file, command or query that the call works on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    pub text: String,
}

impl Message {
    /// The message that `event` stands for, if any. Its text and its target are whole.
    pub fn of(event: Event) -> Option<Self> {
        let message = match event {
            Event::Prompt(text) => Self::plain(Role::User, text),
            Event::Say(text) => Self::plain(Role::Assistant, text),
            Event::Result { text, .. } => Self::plain(Role::ToolResult, text),
            Event::Compaction => Self::plain(Role::Compaction, String::new()),
            Event::Call { name, input, .. } => Self {
                role: Role::ToolCall,
                tool: Some(name),
                target: readers::target_of(&input),
                text: readers::arguments_text(&input),
            },
            _ => return None,
        };
        Some(message)
    }

    /// Puts the target on one short line, for output. Any further redaction must come first.
    pub fn with_short_target(mut self) -> Self {
        self.target = self.target.as_deref().map(readers::short_target);
        self
    }

    fn plain(role: Role, text: String) -> Self {
        Self {
            role,
            tool: None,
            target: None,
            text,
        }
    }
}
