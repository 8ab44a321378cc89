//! Making a conversation shorter: by rewinding it, or by folding it into a summary.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::chunks::{self, Appender, Records};
use super::readers::{Event, Reader, Readers, SUMMARY_MARKER};
use super::tally::Tally;
use super::turns::Turn;
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::{Conversation, Memory, Stats};
use crate::model::task::Task;
use crate::model::{BlobId, Error, ErrorKind, json};
use crate::secrets::{RedactedJson, RedactedText, Redactor};

/// The conversation as it stood when `turn` ended. `turn` must come from the outline of `segments`.
pub fn ending_at(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
    turn: &Turn,
) -> Result<Conversation> {
    let segment = &segments[turn.end.segment];
    let links = chunks::chain(objects, segment, 0)?;
    let mut records = Records::new(objects, links.clone());
    let mut tally = Tally::new(readers.named(&segment.format), Stats::default());
    let mut kept_records = 0;
    let mut kept_stats = Stats::default();
    while kept_records < turn.end.records.unwrap_or(u64::MAX)
        && let Some(record) = records.next_value()?
    {
        tally.add(&record);
        // The rest of a closed segment may be a later turn, which its successor repeats.
        if segment.turns_before.saturating_add(tally.stats.turns) > turn.number {
            break;
        }
        kept_records += 1;
        kept_stats = tally.stats.clone();
    }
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
    let links = chunks::chain(objects, old, 0)?;
    let shape = Shape::of(Records::new(objects, links.clone()), reader)?;

    let mut records = Records::new(objects, links);
    let mut segment = NewSegment {
        appender: Appender::new(objects, None, 0),
        tally: Tally::new(reader, Stats::default()),
    };
    segment.copy_until(&mut records, shape.system_end)?;
    segment.push(&options.summary.map(summary_message))?;
    if let Some(task) = options.task {
        // The task's credentials were counted when it was stored.
        let task = options
            .redactor
            .uncounted(|| options.redactor.value(task))?;
        segment.push(&task.map(task_message))?;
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

fn summary_message(summary: String) -> Cow<'static, [u8]> {
    user_message(&format!("{SUMMARY_MARKER}\n\n{summary}"))
}

fn task_message(task: Task) -> Cow<'static, [u8]> {
    // The redactor has just serialised this task, so that cannot fail here.
    let state = serde_json::to_string_pretty(&task).unwrap_or_default();
    user_message(&format!("[SYSTEM] Task state:\n\n{state}"))
}

fn user_message(text: &str) -> Cow<'static, [u8]> {
    let message = json!({"role": "user", "content": text});
    Cow::Owned(message.to_string().into_bytes())
}

/// Stores and counts the records of the segment that a compaction starts.
struct NewSegment<'a> {
    appender: Appender<'a>,
    tally: Tally,
}

impl NewSegment<'_> {
    fn push(&mut self, record: &RedactedJson) -> Result<()> {
        self.tally.add(&json::parse(record)?);
        self.appender.push(record)
    }

    /// Copies the records that come before the one numbered `end`.
    fn copy_until(&mut self, records: &mut Records, end: u64) -> Result<()> {
        while records.position < end
            && let Some(record) = records.next_stored()?
        {
            self.tally.add(&record.parse()?);
            self.appender.copy(&record)?;
        }
        Ok(())
    }
}

/// The records between these two numbers are the ones that a summary replaces.
struct Shape {
    system_end: u64,
    in_flight_start: u64,
}

/// The numbers of the records that hold a tool call and its result.
struct Exchange {
    call: u64,
    result: u64,
}

impl Shape {
    fn of(mut records: Records, reader: &dyn Reader) -> Result<Self> {
        let mut system_end = 0;
        let mut prompts = Vec::new();
        let mut calls = HashMap::new();
        let mut exchanges = Vec::new();
        let mut ends_with_answer = false;
        while let Some(record) = records.next_value()? {
            let number = records.position - 1;
            let mut has_text = false;
            let mut has_call = false;
            for event in reader.read(&record, &mut Memory::default()) {
                match event {
                    Event::SystemPrompt(_) if number == system_end => system_end += 1,
                    Event::Prompt(_) => prompts.push(number),
                    Event::Say(_) => has_text = true,
                    Event::Call { id, .. } => {
                        has_call = true;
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
            ends_with_answer = has_text && !has_call;
        }
        let in_flight_start = if ends_with_answer {
            records.position
        } else {
            last_safe_cut(&prompts, &exchanges).unwrap_or(system_end)
        };
        Ok(Self {
            system_end,
            in_flight_start,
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
