//! A conversation as turns, numbered straight across its segments.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::branches::Branches;
use super::chunks::Records;
use super::readers::{self, Event, Reader, Readers};
use super::record_events::events_of;
use crate::git::Objects;
use crate::model::conversation::{Conversation, Memory};
use crate::model::text::clip;
use crate::model::{Error, ErrorKind, Usage};

/// How many bytes of a prompt or an answer an outline keeps.
const EXCERPT_SIZE: usize = 2000;
/// An outline of so many turns takes up to about 400 MB.
const MAX_TURNS: usize = 100_000;
/// How many segments back a rewind is followed.
const MAX_SEGMENTS_REWOUND: usize = 1000;

/// Where an event stands. Turn 0 is whatever comes before the first prompt.
#[derive(Clone, Copy)]
pub struct Position {
    pub turn: u64,
    /// An index into the segments.
    pub segment: usize,
    /// The number of the record within its segment.
    pub record: u64,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Live,
    /// The agent went back to before this turn. Its number is the one that it had.
    Abandoned,
    /// A later segment has this turn again.
    Repeated,
}

/// Hands the events of every live turn to `visit`, oldest first.
pub fn walk(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
    mut visit: impl FnMut(Position, Event) -> Result<()>,
) -> Result<()> {
    walk_all(objects, readers, segments, |position, event| {
        if position.standing != Standing::Live {
            return Ok(());
        }
        visit(position, event)
    })
}

/// Hands every event to `visit`, in the order in which they are stored.
pub fn walk_all(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
    mut visit: impl FnMut(Position, Event) -> Result<()>,
) -> Result<()> {
    // An older release may have counted more or fewer turns in a segment than are found now.
    let mut correction = 0;
    for (index, segment) in segments.iter().enumerate() {
        let reader = readers.named(&segment.format);
        let later = &segments[index + 1..];
        let live = live_turns(objects, reader, segment)?;
        let turns_before = segment.turns_before.saturating_add_signed(correction);
        let mut standing = Standing::Live;
        let branches = read_segment(objects, reader, segment, |branches, record, event| {
            let depth = branches.depth();
            if matches!(event, Event::Prompt(_)) {
                let is_live = branches.current().and_then(|turn| live.get(turn));
                standing = match is_live {
                    Some(false) => Standing::Abandoned,
                    _ => standing_among(later, segment, depth),
                };
            }
            let position = Position {
                turn: turns_before.saturating_add(depth),
                segment: index,
                record,
                standing,
            };
            visit(position, event)
        })?;
        if later
            .first()
            .is_some_and(|next| next.turns_before == segment.turns())
        {
            let difference = branches.depth().wrapping_sub(segment.stats.turns) as i64;
            correction = correction.saturating_add(difference);
        }
    }
    Ok(())
}

/// Calls `visit` with the branches so far, the number of the record, and each event.
fn read_segment(
    objects: &dyn Objects,
    reader: &dyn Reader,
    segment: &Conversation,
    mut visit: impl FnMut(&Branches, u64, Event) -> Result<()>,
) -> Result<Branches> {
    let mut branches = Branches::default();
    let mut memory = Memory::default();
    let mut records = Records::of(objects, segment)?;
    while let Some(record) = records.next_value()? {
        let events = events_of(reader, &record, &mut memory);
        if !branches.begin_record(&events) {
            continue;
        }
        for event in events {
            branches.follow(&event);
            visit(&branches, records.position - 1, event)?;
        }
    }
    Ok(branches)
}

/// For each prompt, whether its turn is live. It is empty, and nothing is read, if all are known to be.
fn live_turns(
    objects: &dyn Objects,
    reader: &dyn Reader,
    segment: &Conversation,
) -> Result<Vec<bool>> {
    let stats = &segment.stats;
    if reader.agent().is_none() || (stats.abandoned == 0 && stats.reading == readers::VERSION) {
        return Ok(Vec::new());
    }
    Ok(read_segment(objects, reader, segment, |_, _, _| Ok(()))?.live())
}

/// What the `later` segments make of the turn that is number `depth` of `segment`.
fn standing_among(later: &[Conversation], segment: &Conversation, depth: u64) -> Standing {
    let turn = segment
        .turns_before
        .saturating_add(depth.min(segment.stats.turns));
    let mut within_reach = later.iter().take(MAX_SEGMENTS_REWOUND);
    match within_reach.find(|later| later.turns_before < turn) {
        None => Standing::Live,
        Some(later) if later.abandons_after.is_some_and(|kept| kept < turn) => Standing::Abandoned,
        Some(_) => Standing::Repeated,
    }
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
    /// The turns that the agent's own rewind dropped, and that this one replaced. Each has the number that it had. If
    /// nothing has replaced them, the last turn lists them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<Turn>,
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

/// The live turns, oldest first.
pub fn outline(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
) -> Result<Vec<Turn>> {
    let mut live: Vec<Turn> = Vec::new();
    let mut abandoned: Vec<Turn> = Vec::new();
    walk_all(objects, readers, segments, |position, event| {
        if let Some(turn) = live.last_mut()
            && (position.standing == Standing::Live || !event.is_activity())
        {
            turn.move_end(position, &event);
        }
        if live.len() + abandoned.len() == MAX_TURNS && matches!(event, Event::Prompt(_)) {
            let message = format!("the conversation has more than {MAX_TURNS} turns");
            let hint = "'git checkpoint show --conversation' still prints it";
            bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
        }
        let turns = match position.standing {
            Standing::Live => &mut live,
            Standing::Abandoned => &mut abandoned,
            Standing::Repeated => return Ok(()),
        };
        if let Event::Prompt(prompt) = &event {
            turns.push(Turn {
                number: position.turn,
                prompt: clip(prompt, EXCERPT_SIZE).into_owned(),
                end: TurnEnd::end_of_segment(position.segment),
                ..Turn::default()
            });
        } else if let Some(turn) = turns.last_mut() {
            turn.count(&event);
        }
        Ok(())
    })?;
    attach_abandoned(&mut live, abandoned);
    Ok(live)
}

/// Gives each run of abandoned turns to the live turn that has the number of the first of them.
fn attach_abandoned(live: &mut [Turn], abandoned: Vec<Turn>) {
    let Some(last) = live.len().checked_sub(1) else {
        return;
    };
    for run in abandoned.chunk_by(|turn, next| turn.number.saturating_add(1) == next.number) {
        let place = live.partition_point(|turn| turn.number < run[0].number);
        live[place.min(last)].abandoned.extend_from_slice(run);
    }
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
