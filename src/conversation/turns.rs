//! A conversation as turns, numbered straight across its segments.

use anyhow::Result;
use serde::Serialize;

use super::chunks::Records;
use super::readers::{self, Event, Readers};
use crate::git::Repo;
use crate::model::Usage;
use crate::model::conversation::{Conversation, Memory};
use crate::model::text::{clip, one_line};

/// Where an event stands. Turn 0 is whatever comes before the first prompt.
#[derive(Clone, Copy)]
pub struct Position {
    pub turn: u64,
    pub segment: usize,
    pub record: u64,
}

/// Hands every event to `visit`, oldest first. A turn that a later segment repeats is visited there only.
pub fn walk(
    repo: &Repo,
    readers: &Readers,
    segments: &[Conversation],
    mut visit: impl FnMut(Position, Event) -> Result<()>,
) -> Result<()> {
    for (segment, conversation) in segments.iter().enumerate() {
        let last_turn = segments
            .get(segment + 1)
            .map_or(u64::MAX, |next| next.turns_before);
        let (reader, mut memory) = (readers.named(&conversation.format), Memory::default());
        let (mut records, mut turn) = (Records::of(repo, conversation)?, conversation.turns_before);
        'records: while let Some(record) = records.next_value()? {
            for event in reader.read(&record, &mut memory) {
                turn = turn.saturating_add(u64::from(matches!(event, Event::Prompt(_))));
                if turn > last_turn {
                    break 'records;
                }
                visit(
                    Position {
                        turn,
                        segment,
                        record: records.position - 1,
                    },
                    event,
                )?;
            }
        }
    }
    Ok(())
}

/// A turn in outline.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Turn {
    #[serde(rename = "turn")]
    pub number: u64,
    pub prompt: String,
    pub answer: Option<String>,
    pub finished: bool,
    pub tool_calls: u64,
    pub tools_used: Vec<String>,
    pub usage: Usage,
    /// The context was compacted during this turn, or before the next.
    pub compacted: bool,
    /// The segment in which the turn ends, and the number of its records up to that end, unless it is all of them.
    #[serde(skip)]
    pub end: (usize, Option<u64>),
}

pub fn outline(repo: &Repo, readers: &Readers, segments: &[Conversation]) -> Result<Vec<Turn>> {
    const EXCERPT: usize = 2000;
    let mut turns: Vec<Turn> = Vec::new();
    walk(repo, readers, segments, |at, event| {
        if let Some(turn) = turns.last_mut() {
            turn.include(at, &event, EXCERPT);
        }
        if let Event::Prompt(prompt) = event {
            let prompt = clip(&prompt, EXCERPT).into_owned();
            turns.push(Turn {
                number: at.turn,
                prompt,
                end: (at.segment, None),
                ..Turn::default()
            });
        }
        Ok(())
    })?;
    Ok(turns)
}

impl Turn {
    fn include(&mut self, at: Position, event: &Event, excerpt: usize) {
        match event {
            Event::Say(text) => {
                (self.answer, self.finished) = (Some(clip(text, excerpt).into_owned()), true)
            }
            Event::Call { name, .. } => {
                (self.answer, self.finished) = (None, false);
                self.tool_calls += 1;
                let name = one_line(name, 100);
                if !self.tools_used.contains(&name) && self.tools_used.len() < 100 {
                    self.tools_used.push(name);
                }
            }
            Event::Spent(usage) => self.usage = self.usage.plus(usage),
            Event::Compaction => self.compacted = true,
            _ => {}
        }
        match event {
            Event::Say(_) | Event::Call { .. } | Event::Result { .. } => {
                self.end = (at.segment, None)
            }
            Event::Prompt(_) | Event::Boundary | Event::Compaction
                if self.end == (at.segment, None) =>
            {
                self.end.1 = Some(at.record);
            }
            _ => {}
        }
    }
}

/// One thing that was said or done in a turn.
#[derive(Clone, Debug, Serialize)]
pub struct Message {
    /// `user`, `assistant`, `tool_call`, `tool_result` or `compaction`.
    pub role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    pub text: String,
}

impl Message {
    pub fn of(event: Event) -> Option<Self> {
        let plain = |role, text| Self {
            role,
            tool: None,
            target: None,
            text,
        };
        Some(match event {
            Event::Prompt(text) => plain("user", text),
            Event::Say(text) => plain("assistant", text),
            Event::Result { text, .. } => plain("tool_result", text),
            Event::Compaction => plain("compaction", String::new()),
            Event::Call { name, input, .. } => Self {
                tool: Some(name),
                target: readers::target_of(&input),
                ..plain("tool_call", readers::arguments_text(&input))
            },
            _ => return None,
        })
    }
}
