//! Making a conversation shorter: by rewinding it, or by folding it into a summary.

use std::collections::HashMap;

use anyhow::{Result, bail};
use gix::ObjectId;
use serde::Serialize;
use serde_json::json;

use super::chunks::{self, Appender, Records};
use super::readers::{self, Event, Readers, SUMMARY_MARKER};
use super::tally::Tally;
use super::turns::Turn;
use crate::git::ObjectBuffer;
use crate::git::Repo;
use crate::model::conversation::{Conversation, Memory, Stats};
use crate::model::task::Task;
use crate::model::{BlobId, refuse};

/// The conversation as it stood when `turn` ended.
pub fn ending_at(
    repo: &Repo,
    readers: &Readers,
    segments: &[Conversation],
    turn: &Turn,
) -> Result<Conversation> {
    let segment = &segments[turn.end.0];
    let links = chunks::chain(repo, segment, 0)?;
    let (mut tally, mut kept) = (
        Tally::new(readers.named(&segment.format), Stats::default()),
        Stats::default(),
    );
    let (mut records, mut count) = (Records::new(repo, links.clone()), 0);
    while count < turn.end.1.unwrap_or(u64::MAX)
        && let Some(record) = records.next_value()?
    {
        tally.add(&record);
        // The rest of a closed segment may be a later turn, which its successor repeats.
        if segment.turns_before.saturating_add(tally.stats.turns) > turn.number {
            break;
        }
        (count, kept) = (count + 1, tally.stats.clone());
    }
    if kept.usage.is_empty() {
        // The document's own total, which no record repeats.
        kept.usage = segment.stats.usage.clone();
    }
    let mut rewound = segment.clone();
    rewound.layout.unterminated &= count == segment.records;
    Ok(Conversation {
        chunk: chunks::chunk_ending_at(&links, count),
        records: count,
        stats: kept,
        source: None,
        ..rewound
    })
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Folded {
    pub folded_messages: u64,
    pub folded_turns: u64,
    pub kept_system_messages: u64,
    /// The turn in flight.
    pub kept_messages: u64,
    pub kept_task: bool,
}

/// Closes the segment, and starts one with the system prompt, `summary`, `task` and the turn in flight.
pub fn compact(
    repo: &ObjectBuffer,
    readers: &Readers,
    old: &Conversation,
    summary: &str,
    task: Option<&Task>,
) -> Result<(Conversation, Vec<ObjectId>, Folded)> {
    let reader = readers.named(&old.format);
    if let Some(agent) = reader.agent() {
        bail!(
            refuse(format!(
                "this conversation is a transcript of {agent}, which compacts it itself"
            ))
            .hint("use the agent's own command, such as /compact; this one is for message lists")
        );
    }
    let links = chunks::chain(repo, old, 0)?;
    let shape = Shape::of(Records::new(repo, links.clone()), old.records)?;
    let (mut appender, mut tally) = (
        Appender::new(repo, None, 0),
        Tally::new(reader, Stats::default()),
    );
    let mut push = |record: &[u8]| {
        tally.add(&crate::model::json::parse(record)?);
        appender.push(record)
    };
    let mut added = vec![format!("{SUMMARY_MARKER}\n\n{summary}")];
    added.extend(
        task.map(serde_json::to_string_pretty)
            .transpose()?
            .map(|task| format!("[SYSTEM] Task state:\n\n{task}")),
    );
    let mut records = Records::new(repo, links);
    for position in 0..=old.records {
        if position == shape.system {
            added.iter().try_for_each(|text| {
                push(
                    json!({"role": "user", "content": text})
                        .to_string()
                        .as_bytes(),
                )
            })?;
        }
        if let Some(record) = records
            .next_record()?
            .filter(|_| position < shape.system || position >= shape.in_flight)
        {
            push(record)?;
        }
    }
    appender.close()?;
    if tally.stats.usage.is_empty() {
        tally.stats.usage = old.stats.usage.clone();
    }
    let closed = chunks::close_segment(repo, old)?;
    let folded = Folded {
        folded_messages: shape.in_flight - shape.system,
        folded_turns: old.stats.turns.saturating_sub(tally.stats.turns),
        kept_system_messages: shape.system,
        kept_messages: old.records - shape.in_flight,
        kept_task: task.is_some(),
    };
    let new = Conversation {
        chunk: appender.last,
        records: appender.records,
        segment: old.segment.saturating_add(1),
        earlier: Some(BlobId(closed)),
        turns_before: old.turns().saturating_sub(tally.stats.turns),
        tool_calls_before: old.tool_calls().saturating_sub(tally.stats.tool_calls),
        stats: tally.stats,
        source: None,
        ..old.clone()
    };
    Ok((new, [appender.written, vec![closed]].concat(), folded))
}

/// Where the system prompt ends and the turn in flight begins, in records.
struct Shape {
    system: u64,
    in_flight: u64,
}

impl Shape {
    fn of(mut records: Records, total: u64) -> Result<Self> {
        let (mut system, mut prompts, mut answered) = (0, Vec::new(), false);
        // For each tool result, the record of its call and its own.
        let (mut calls, mut pairs) = (HashMap::new(), Vec::new());
        while let Some(record) = records.next_value()? {
            let at = records.position - 1;
            answered = false;
            for event in readers::FALLBACK.read(&record, &mut Memory::default()) {
                match event {
                    Event::SystemPrompt(_) if at == system => system += 1,
                    Event::Prompt(_) => prompts.push(at),
                    Event::Say(_) => answered = true,
                    Event::Call { id, .. } => drop(calls.insert(id, at)),
                    Event::Result { id, .. } => {
                        pairs.extend(calls.get(&id).map(|call| (*call, at)))
                    }
                    _ => {}
                }
            }
            answered &= !calls.values().any(|call| *call == at);
        }
        let parts_nothing = |start: &&u64| {
            !pairs
                .iter()
                .any(|(call, result)| call < *start && result >= *start)
        };
        let in_flight = match prompts.iter().rfind(parts_nothing) {
            _ if answered => total,
            Some(start) => *start,
            None => system,
        };
        Ok(Self { system, in_flight })
    }
}
