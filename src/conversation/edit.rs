//! Making a conversation shorter: by rewinding it, or by folding it into a summary.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::chunks::{self, Appender, Records};
use super::readers::messages::{ACKNOWLEDGEMENT, MessagesReader, Speaker, content_field};
use super::readers::{Event, Reader, Readers, SUMMARY_MARKER, has_result};
use super::signatures::drop_signed_thinking;
use super::style::Style;
use super::tally::{self, Tally};
use super::turns::Turn;
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::{Conversation, Memory, Stats};
use crate::model::task::Task;
use crate::model::{BlobId, Error, ErrorKind};
use crate::secrets::{RedactedText, Redactor};

/// The conversation as it stood when `turn` ended. `turn` must come from the outline of `segments`.
pub fn ending_at(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
    turn: &Turn,
) -> Result<Conversation> {
    let segment = &segments[turn.end.segment];
    let links = chunks::chain(objects, segment, 0)?;
    let kept_records = turn.end.records.unwrap_or(segment.records);
    let mut kept_links = links.clone();
    kept_links.retain(|link| link.start < kept_records);
    if let Some(last) = kept_links.last_mut() {
        last.end = kept_records;
    }
    let reader = readers.named(&segment.format);
    let mut kept_stats = tally::recount(reader, Records::new(objects, kept_links))?;
    keep_document_usage(&mut kept_stats, segment);

    let mut rewound = segment.clone();
    if kept_records < segment.records {
        rewound.layout.unterminated = false;
    }
    rewound.chunk = chunks::chunk_ending_at(&links, kept_records);
    rewound.records = kept_records;
    rewound.stats = kept_stats;
    rewound.source = None;
    Ok(rewound)
}

/// Adds to `rewound` the results that its last calls got later in `whole`: providers reject a call that has none.
///
/// Returns the new blobs. An agent mends its own transcript.
pub fn keep_results(
    objects: &ObjectBuffer,
    whole: &Conversation,
    rewound: &mut Conversation,
    redactor: &Redactor,
) -> Result<Vec<ObjectId>> {
    if rewound.agent.is_some() {
        return Ok(Vec::new());
    }
    let mut appender = Appender::new(objects, rewound.chunk, rewound.records);
    let mut open_calls = HashSet::new();
    let mut records = Records::of(objects, whole)?;
    while let Some(mut record) = records.next_value()? {
        let is_kept = records.position <= rewound.records;
        let mut answers_a_call = false;
        for event in MessagesReader.read(&record, &mut Memory::default()) {
            match event {
                Event::Call { id, .. } if is_kept => {
                    open_calls.insert(id);
                }
                // Some providers use an id again, so a later call takes it over.
                Event::Call { id, .. } => {
                    open_calls.remove(&id);
                }
                Event::Result { id, .. } => answers_a_call |= open_calls.remove(&id),
                _ => {}
            }
        }
        if answers_a_call && !is_kept {
            drop_all_but_results(&mut record);
            let bytes = record.to_string().into_bytes();
            appender.push(&redactor.uncounted(|| redactor.record(&bytes)))?;
        }
    }
    let chain = appender.finish()?;
    rewound.chunk = chain.last;
    rewound.records = chain.records;
    Ok(chain.written)
}

fn drop_all_but_results(message: &mut Value) {
    let field = content_field(message);
    if let Some(Value::Array(blocks)) = message.get_mut(field)
        && blocks.iter().any(has_result)
    {
        blocks.retain(has_result);
    }
}

/// A document may give one total of tokens that no record repeats, so counting the records again would lose it.
fn keep_document_usage(recounted: &mut Stats, original: &Conversation) {
    if recounted.usage.is_empty() {
        recounted.usage = original.stats.usage.clone();
    }
}

pub struct CompactOptions<'a> {
    /// What replaces the finished turns.
    pub summary: RedactedText,
    /// The session's task state, which follows the summary.
    pub task: Option<&'a Task>,
    pub redactor: &'a Redactor,
    pub readers: &'a Readers,
}

pub struct Compaction {
    pub conversation: Conversation,
    /// New blobs, which the caller must attach to the notes.
    pub blobs: Vec<ObjectId>,
    pub folded: Folded,
}

/// What a compaction replaced, and what it kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Folded {
    pub folded_messages: u64,
    pub folded_turns: u64,
    pub kept_system_messages: u64,
    /// The messages of the turn in flight.
    pub kept_messages: u64,
    /// The task state follows the summary.
    pub kept_task: bool,
}

/// Closes the segment, and starts one with the system prompt, the summary, the task and the turn in flight.
pub fn compact(
    objects: &ObjectBuffer,
    old: &Conversation,
    options: CompactOptions,
) -> Result<Compaction> {
    let reader = options.readers.named(&old.format);
    if let Some(agent) = reader.agent() {
        let message =
            format!("this conversation is a transcript of {agent}, which compacts it itself");
        let hint = "use the agent's own command, such as /compact; this one is for message lists";
        bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
    }
    if reader.name() != MessagesReader.name() {
        let message = "this conversation is a trajectory, which has no place for a summary of ours";
        let hint = "compact is for message lists";
        bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
    }
    let links = chunks::chain(objects, old, 0)?;
    let shape = Shape::of(Records::new(objects, links.clone()), reader)?;

    let mut records = Records::new(objects, links);
    let mut segment = NewSegment {
        appender: Appender::new(objects, None, 0),
        tally: Tally::new(reader, Stats::default()),
        style: shape.style,
        redactor: options.redactor,
    };
    segment.copy_until(&mut records, shape.system_end)?;
    segment.push_text(&format!("{SUMMARY_MARKER}\n\n{}", *options.summary))?;
    if let Some(task) = options.task {
        // The task's credentials were counted when it was stored.
        let redactor = options.redactor;
        let task = redactor.uncounted(|| redactor.value(task))?;
        let state = serde_json::to_string_pretty(&*task)?;
        segment.push_text(&format!("[SYSTEM] Task state:\n\n{state}"))?;
    }
    while records.position < shape.in_flight_start && records.next_record()?.is_some() {}
    segment.copy_until(&mut records, old.records)?;

    let chain = segment.appender.finish()?;
    let mut stats = segment.tally.stats;
    keep_document_usage(&mut stats, old);
    let closed = chunks::close_segment(objects, old)?;
    let folded = Folded {
        folded_messages: shape.in_flight_start - shape.system_end,
        folded_turns: old.stats.turns.saturating_sub(stats.turns),
        kept_system_messages: shape.system_end,
        kept_messages: old.records - shape.in_flight_start,
        kept_task: options.task.is_some(),
    };
    let conversation = Conversation {
        chunk: chain.last,
        records: chain.records,
        segment: old.segment.saturating_add(1),
        earlier: Some(BlobId(closed)),
        turns_before: old.turns().saturating_sub(stats.turns),
        tool_calls_before: old.tool_calls().saturating_sub(stats.tool_calls),
        stats,
        source: None,
        ..old.clone()
    };
    let mut blobs = chain.written;
    blobs.push(closed);
    Ok(Compaction {
        conversation,
        blobs,
        folded,
    })
}

/// Stores and counts the records of the segment that a compaction starts.
struct NewSegment<'a> {
    appender: Appender<'a>,
    tally: Tally,
    style: Style,
    redactor: &'a Redactor,
}

impl NewSegment<'_> {
    /// Adds text in the user's place.
    fn push_text(&mut self, text: &str) -> Result<()> {
        self.push(&self.style.message(Speaker::User, text))?;
        if self.style.takes_turns() {
            self.push(&self.style.message(Speaker::Assistant, ACKNOWLEDGEMENT))?;
        }
        Ok(())
    }

    fn push(&mut self, record: &Value) -> Result<()> {
        self.tally.add(record);
        let bytes = record.to_string().into_bytes();
        let redactor = self.redactor;
        self.appender
            .push(&redactor.uncounted(|| redactor.record(&bytes)))
    }

    /// Copies the records that come before the one numbered `end`, without the signatures that no longer hold.
    fn copy_until(&mut self, records: &mut Records, end: u64) -> Result<()> {
        while records.position < end
            && let Some(record) = records.next_stored()?
        {
            let mut value = record.parse()?;
            if drop_signed_thinking(&mut value) {
                self.push(&value)?;
            } else {
                self.tally.add(&value);
                self.appender.copy(&record)?;
            }
        }
        Ok(())
    }
}

/// The records between these two numbers are the ones that a summary replaces.
struct Shape {
    system_end: u64,
    in_flight_start: u64,
    style: Style,
}

/// The numbers of the records that hold a tool call and its result.
struct Exchange {
    call: u64,
    result: u64,
}

impl Shape {
    fn of(mut records: Records, reader: &dyn Reader) -> Result<Self> {
        let mut system_end = 0;
        let mut style = Style::default();
        let mut prompts = Vec::new();
        let mut calls = HashMap::new();
        let mut exchanges = Vec::new();
        let mut ends_with_answer = false;
        while let Some(record) = records.next_value()? {
            let number = records.position - 1;
            let mut is_answer = false;
            for event in reader.read(&record, &mut Memory::default()) {
                match event {
                    Event::SystemPrompt(_) if number == system_end => system_end += 1,
                    Event::Prompt(_) => {
                        prompts.push(number);
                        style = Style::of(&record);
                    }
                    Event::Say(_) => is_answer = true,
                    Event::Call { id, .. } => {
                        is_answer = false;
                        calls.insert(id, number);
                    }
                    Event::Result { id, .. } => {
                        if let Some(&call) = calls.get(&id) {
                            exchanges.push(Exchange {
                                call,
                                result: number,
                            });
                        }
                    }
                    _ => {}
                }
            }
            ends_with_answer = is_answer;
        }
        let in_flight_start = if ends_with_answer {
            records.position
        } else {
            last_safe_cut(&prompts, &exchanges).unwrap_or(system_end)
        };
        Ok(Self {
            system_end,
            in_flight_start,
            style,
        })
    }
}

/// The last prompt that is not between a tool call and its result: providers reject a result that has no call.
fn last_safe_cut(prompts: &[u64], exchanges: &[Exchange]) -> Option<u64> {
    prompts.iter().copied().rfind(|&prompt| {
        let is_cut = |exchange: &Exchange| exchange.call < prompt && prompt <= exchange.result;
        !exchanges.iter().any(is_cut)
    })
}
