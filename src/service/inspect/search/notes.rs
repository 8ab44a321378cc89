//! Searching what a checkpoint's note holds: its conversations, prompt, task and summary.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::hit::{Hit, OnHit, Source};
use super::passage::Passage;
use super::pattern::Pattern;
use crate::agents;
use crate::conversation::chunks::{self, Records};
use crate::conversation::turns::Message;
use crate::engine::SUMMARY_LENGTH;
use crate::git::Repo;
use crate::model::conversation::{Conversation, Memory};
use crate::model::text::one_line;
use crate::model::{Checkpoint, Kind, Note};

/// Checkpoints share most of their text, so this remembers what it has read and reported.
pub struct NoteSearch<'a> {
    repo: &'a Repo,
    pattern: &'a Pattern,
    /// Whether the results of tools are searched.
    pub tool_results: bool,
    /// The blobs of conversations that have been read, in any session.
    seen_blobs: gix::hashtable::HashSet,
    /// The texts of this session that have matched, by their hash.
    sightings: HashMap<u64, Sightings>,
    /// For each segment of this session, the state of its reader after the last chunk.
    memories: HashMap<SegmentKey, Memory>,
}

/// A hash of a conversation's name and the number of one of its segments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SegmentKey(u64);

/// How often one text has been seen. A repeat within a segment was really said again, so it is a new hit. A repeat in
/// a later segment, or in a field of the note, is a copy.
#[derive(Default)]
struct Sightings {
    last_segment: Option<SegmentKey>,
    in_last_segment: u32,
    reported: u32,
}

impl Sightings {
    /// Counts one more, and returns whether it is a new hit.
    fn add(&mut self, segment: Option<SegmentKey>) -> bool {
        if segment.is_some() {
            if segment != self.last_segment {
                self.last_segment = segment;
                self.in_last_segment = 0;
            }
            self.in_last_segment += 1;
        }
        let is_new = self.reported < self.in_last_segment.max(1);
        if is_new {
            self.reported += 1;
        }
        is_new
    }
}

impl<'a> NoteSearch<'a> {
    pub fn new(repo: &'a Repo, pattern: &'a Pattern) -> Self {
        Self {
            repo,
            pattern,
            tool_results: false,
            seen_blobs: Default::default(),
            sightings: HashMap::new(),
            memories: HashMap::new(),
        }
    }

    pub fn start_session(&mut self) {
        self.sightings.clear();
        self.memories.clear();
    }

    /// Reports the matches that are new in `checkpoint`. A session's checkpoints must come oldest first.
    pub fn search(
        &mut self,
        checkpoint: &Checkpoint,
        note: &Note,
        on_hit: &mut OnHit,
    ) -> Result<()> {
        for (name, conversation) in &note.conversations {
            for segment in self.segments_to_read(conversation)? {
                self.search_segment(checkpoint, name, &segment, on_hit)?;
            }
        }
        for passage in passages_of_note(checkpoint, note) {
            if let Some(hit) = self.new_hit(checkpoint, &passage, None) {
                on_hit(hit)?;
            }
        }
        Ok(())
    }

    /// The newest segment, and those before it unless they have been read.
    fn segments_to_read(&mut self, conversation: &Conversation) -> Result<Vec<Conversation>> {
        if let Some(earlier) = conversation.earlier
            && self.seen_blobs.insert(earlier.0)
        {
            return chunks::segments(self.repo, conversation);
        }
        Ok(vec![conversation.clone()])
    }

    fn search_segment(
        &mut self,
        checkpoint: &Checkpoint,
        name: &str,
        segment: &Conversation,
        on_hit: &mut OnHit,
    ) -> Result<()> {
        let new_chunks = chunks::unseen(self.repo, segment, &mut self.seen_blobs)?;
        let mut records = Records::new(self.repo, new_chunks);
        let reader = agents::readers().named(&segment.format);
        let key = SegmentKey(xxh3_64(format!("{name} {}", segment.segment).as_bytes()));
        while let Some(record) = records.next_value()? {
            let events = reader.read(&record, self.memories.entry(key).or_default());
            for message in events.into_iter().filter_map(Message::of) {
                if let Some(passage) = Passage::of_message(message)
                    && (self.tool_results || passage.source != Source::ToolResult)
                    && let Some(hit) = self.new_hit(checkpoint, &passage, Some(key))
                {
                    on_hit(hit)?;
                }
            }
        }
        Ok(())
    }

    /// `None` if the passage does not match, or has been reported.
    fn new_hit(
        &mut self,
        checkpoint: &Checkpoint,
        passage: &Passage,
        segment: Option<SegmentKey>,
    ) -> Option<Hit> {
        let context = self.pattern.excerpt(passage.text.as_bytes())?;
        // Copies of one text may differ in their white space.
        let normalised = one_line(&passage.text, passage.text.len());
        let hash = xxh3_64(normalised.as_bytes());
        if !self.sightings.entry(hash).or_default().add(segment) {
            return None;
        }
        Some(Hit {
            checkpoint: checkpoint.clone(),
            source: passage.source,
            path: None,
            context,
        })
    }
}

fn passages_of_note(checkpoint: &Checkpoint, note: &Note) -> Vec<Passage> {
    let mut passages = Vec::new();
    // A prompt that was cut short would be a second hit beside the whole one in the conversation.
    if let Some(prompt) = &note.prompt
        && !prompt.ends_with('…')
    {
        passages.push(Passage::new(Source::Prompt, prompt));
    }
    if let Some(continuation) = &note.continuation {
        passages.push(Passage::new(Source::Note, continuation));
    }
    if let Some(task) = &note.task
        && let Ok(task) = serde_json::to_value(task)
    {
        add_task_strings(task, &mut passages);
    }
    if !is_summary_derived(checkpoint, note) {
        let summary = note.message.as_ref().unwrap_or(&checkpoint.summary);
        passages.push(Passage::new(Source::Summary, summary));
    }
    passages
}

fn add_task_strings(value: Value, passages: &mut Vec<Passage>) {
    match value {
        Value::String(text) => passages.push(Passage::new(Source::Task, text)),
        Value::Array(items) => {
            for item in items {
                add_task_strings(item, passages);
            }
        }
        Value::Object(fields) => {
            for field in fields.into_values() {
                add_task_strings(field, passages);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Whether the summary only repeats the task or a prompt, which are searched themselves.
fn is_summary_derived(checkpoint: &Checkpoint, note: &Note) -> bool {
    if checkpoint.kind == Kind::TASK {
        return true;
    }
    let last_prompt = note
        .conversation()
        .and_then(|conversation| conversation.stats.last_prompt.as_ref());
    let mut prompts = note.prompt.iter().chain(last_prompt);
    prompts.any(|prompt| one_line(prompt, SUMMARY_LENGTH) == checkpoint.summary)
}
