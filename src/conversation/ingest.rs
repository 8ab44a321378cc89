//! Storing what a conversation file has gained since the last checkpoint.
//!
//! If a digest shows that the file still starts with the text that was read last time, only the rest is parsed.
//! Otherwise its records are compared with the stored ones, and the chunks of a shared prefix are reused.

use std::iter::Peekable;

use anyhow::Result;
use gix::ObjectId;
use serde_json::Value;

use super::chunks;
use super::compare::Comparison;
use super::digest;
use super::document::{self, Document};
use super::envelope::Envelope;
use super::input::{Input, Record};
use super::lines::Lines;
use super::masking::{Masker, MaskerOptions};
use super::progress::Progress;
use super::readers::{Reader, Readers};
use super::rollover;
use super::tally::Tally;
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::{Conversation, Layout, Source};
use crate::model::{BlobId, RepoPath, Uid, Unknown, Usage, json, text};
use crate::secrets::Redactor;

/// How many records are looked at to tell the format.
const RECORDS_TO_DETECT: usize = 100;
const MAX_USAGE_KEY_LENGTH: usize = 64;
const MAX_PROMPT_HASH_LENGTH: usize = 128;

pub struct IngestOptions<'a> {
    /// The conversation as the last checkpoint stored it.
    pub previous: Option<&'a Conversation>,
    pub redactor: &'a Redactor,
    pub readers: &'a Readers,
    /// A secret of this worktree. If it is not the one of last time, the whole conversation is compared once.
    pub digest_key: Uid,
    /// Whether git tracks a file. It is asked only about `.env` and the like, when a record names one.
    pub is_tracked: &'a dyn Fn(&RepoPath) -> bool,
}

/// All of its text comes from redacted records.
pub struct Ingested {
    pub conversation: Conversation,
    /// New blobs, which the caller must attach to the notes.
    pub blobs: Vec<ObjectId>,
    /// What the new records spent.
    pub spent: Usage,
    /// The tools that the new records call.
    pub tools: Vec<String>,
    pub model: Option<String>,
    pub system_prompt_hash: Option<String>,
    /// How many values from `.env` or the like were masked in the new records.
    pub masked: usize,
}

pub fn ingest(objects: &ObjectBuffer, input: &Input, options: IngestOptions) -> Result<Ingested> {
    let job = Job {
        objects,
        input,
        previous: options.previous,
        redactor: options.redactor,
        readers: options.readers,
        digest_key: options.digest_key,
        masking: MaskerOptions {
            redactor: options.redactor,
            root: objects.repo().root(),
            is_tracked: options.is_tracked,
            digest_key: options.digest_key,
        },
    };
    if let Some(ingested) = job.ingest_appended()? {
        return Ok(ingested);
    }
    if document::is_document(input)? {
        job.ingest_whole_document()
    } else {
        job.ingest_all_lines()
    }
}

struct Job<'a> {
    objects: &'a ObjectBuffer,
    input: &'a Input,
    previous: Option<&'a Conversation>,
    redactor: &'a Redactor,
    readers: &'a Readers,
    digest_key: Uid,
    masking: MaskerOptions<'a>,
}

impl<'a> Job<'a> {
    /// The fast path. `None` unless the input starts with the text that was read last time.
    fn ingest_appended(&self) -> Result<Option<Ingested>> {
        let Some(previous) = self.previous else {
            return Ok(None);
        };
        let Some(source) = &previous.source else {
            return Ok(None);
        };
        // Until there is a turn, the format is only a guess.
        if previous.stats.turns == 0 || previous.redaction != self.redactor.version() {
            return Ok(None);
        }
        if let Some(BlobId(chunk)) = previous.chunk
            && !chunks::looks_sound(self.objects, chunk)
        {
            return Ok(None);
        }
        let mut progress = Progress::extending(self.objects, self.readers, previous);
        let mut masker = Masker::resuming(self.masking, &source.masking);

        if previous.layout.document {
            let Some(mut document) =
                document::read_after(self.input, source, &previous.layout, self.digest_key)
            else {
                return Ok(None);
            };
            let records = masker.records(document.records.drain(..).map(Ok));
            progress.store(self.input, records, self.redactor)?;
            return self.finish_document(progress, document, &masker).map(Some);
        }

        let digest = digest::of_prefix(
            self.input,
            source.bytes,
            progress.tally.reader,
            self.digest_key,
        )?;
        if digest != Some(source.digest) {
            return Ok(None);
        }
        let mut lines = Lines::after(self.input, source)?;
        progress.store(self.input, masker.records(&mut lines), self.redactor)?;
        self.finish_lines(progress, lines, &masker).map(Some)
    }

    fn ingest_whole_document(&self) -> Result<Ingested> {
        let mut document = document::read(self.input, self.digest_key)?;
        let reader = self.detect_reader(document.records.iter().cloned().map(Ok))?;
        let mut masker = Masker::new(self.masking);
        let records = masker.records(document.records.drain(..).map(Ok));
        let progress = self.store_changed(reader, records.peekable())?;
        self.finish_document(progress, document, &masker)
    }

    fn ingest_all_lines(&self) -> Result<Ingested> {
        let reader = self.detect_reader(Lines::new(self.input)?)?;
        let mut lines = Lines::new(self.input)?;
        let mut masker = Masker::new(self.masking);
        let progress = self.store_changed(reader, masker.records(&mut lines).peekable())?;
        self.finish_lines(progress, lines, &masker)
    }

    fn detect_reader(
        &self,
        records: impl Iterator<Item = Result<Record>>,
    ) -> Result<&'static dyn Reader> {
        for record in records.take(RECORDS_TO_DETECT) {
            let value = self.input.parse(&record?)?;
            if let Some(reader) = self.readers.recognising(&value) {
                return Ok(reader);
            }
        }
        Ok(self.readers.fallback())
    }

    /// Stores the records from the first one that differs from the stored conversation.
    fn store_changed(
        &self,
        reader: &'static dyn Reader,
        mut records: Peekable<impl Iterator<Item = Result<Record>>>,
    ) -> Result<Progress<'a>> {
        let mut progress = match self.previous {
            Some(previous) => {
                let comparison = Comparison {
                    objects: self.objects,
                    previous,
                    redactor: self.redactor,
                    readers: self.readers,
                };
                comparison.skip_stored(reader, &mut records)?
            }
            None => Progress::empty(self.objects, reader),
        };
        progress.store(self.input, records, self.redactor)?;
        Ok(progress)
    }

    fn finish_lines(&self, progress: Progress, lines: Lines, masker: &Masker) -> Result<Ingested> {
        let source = self.source_of(&lines, progress.tally.reader, masker)?;
        let layout = Layout {
            unterminated: lines.unterminated,
            ..Layout::default()
        };
        let envelope = Envelope {
            head: Vec::new(),
            tail: lines.trailing,
        };
        let mut ingested = self.finish(progress, layout, &envelope)?;
        ingested.conversation.source = source;
        Ok(ingested)
    }

    /// Describes the text that `lines` has read, so that the next ingest can start after it.
    fn source_of(
        &self,
        lines: &Lines,
        reader: &dyn Reader,
        masker: &Masker,
    ) -> Result<Option<Source>> {
        // A line with no newline may still grow, so its end is no place to start from.
        if lines.unterminated {
            return Ok(None);
        }
        let digest = digest::of_prefix(self.input, lines.offset, reader, self.digest_key)?;
        Ok(digest.map(|digest| Source {
            bytes: lines.offset,
            lines: lines.line,
            digest,
            masking: masker.to_stored(),
            unknown: Unknown::default(),
        }))
    }

    /// Adds what the fields around the records say. The records have been stored.
    fn finish_document(
        &self,
        mut progress: Progress,
        document: Document,
        masker: &Masker,
    ) -> Result<Ingested> {
        let envelope = Envelope {
            head: self.redactor.json(&document.envelope.head).to_vec(),
            tail: self.redactor.json(&document.envelope.tail).to_vec(),
        };
        let fields = envelope.fields()?;
        progress.tally.add_envelope(&fields);
        if let Some(total) = running_total(&fields) {
            progress.spent_before = self.counted_part_of(&total);
            progress.tally.stats.usage = total;
        }
        let mut ingested = self.finish(progress, document.layout, &envelope)?;
        ingested.conversation.source = Some(Source {
            masking: masker.to_stored(),
            ..document.source
        });
        if let Some(hash) = fields["system_prompt_hash"].as_str() {
            ingested.system_prompt_hash = Some(text::one_line(hash, MAX_PROMPT_HASH_LENGTH));
        }
        Ok(ingested)
    }

    /// How much of a running total was counted last time. If the total has fallen, its count has started again.
    fn counted_part_of(&self, total: &Usage) -> Usage {
        match self.previous {
            Some(previous) if previous.stats.usage.beyond(total).is_empty() => {
                previous.stats.usage.clone()
            }
            _ => Usage::default(),
        }
    }

    fn finish(
        &self,
        progress: Progress,
        mut layout: Layout,
        envelope: &Envelope,
    ) -> Result<Ingested> {
        let tally = progress.tally;
        let chain = progress.appender.finish()?;
        let mut blobs = chain.written;

        layout.encoding = self.input.encoding();
        if let Some(id) = envelope.store(self.objects)? {
            layout.envelope = Some(BlobId(id));
            blobs.push(id);
        }

        // Starting from the stored conversation keeps its numbering, and the fields that a later release added.
        let mut conversation = match self.previous {
            Some(previous) => previous.clone(),
            None => Conversation {
                segment: 1,
                ..Conversation::default()
            },
        };
        if let Some(old_prompts) = &progress.replaced_prompts {
            let closed =
                rollover::start_segment(self.objects, &mut conversation, old_prompts, &tally)?;
            blobs.extend(closed);
        }
        update_origin(&mut conversation, &tally);
        conversation.redaction = self.redactor.version();
        conversation.chunk = chain.last;
        conversation.records = chain.records;
        conversation.layout = layout;
        conversation.stats = tally.stats;

        let system_prompt = tally.system_prompt.as_deref();
        Ok(Ingested {
            spent: conversation.stats.usage.beyond(&progress.spent_before),
            conversation,
            blobs,
            tools: tally.tools,
            model: tally.model,
            masked: progress.masked,
            system_prompt_hash: system_prompt.map(|prompt| digest::prompt_hash(prompt.as_bytes())),
        })
    }
}

/// The tokens that a document says its whole conversation has spent.
fn running_total(fields: &Value) -> Option<Usage> {
    let mut counts = Vec::new();
    for (key, value) in fields["token_usage"].as_object()? {
        if let Some(count) = json::whole_number(value) {
            counts.push((text::one_line(key, MAX_USAGE_KEY_LENGTH), count));
        }
    }
    Some(Usage::of(counts))
}

/// Sets which agent wrote the conversation, in which of its sessions, and where that session started.
fn update_origin(conversation: &mut Conversation, tally: &Tally) {
    if conversation.format != tally.reader.name() {
        conversation.native_session_id = None;
        conversation.directory = None;
    }
    conversation.format = tally.reader.name().to_owned();
    conversation.agent = tally.reader.agent().map(str::to_owned);

    if tally.native_session_id.is_some()
        && tally.native_session_id != conversation.native_session_id
    {
        conversation.native_session_id = tally.native_session_id.clone();
        conversation.directory = None;
    }
    // An agent may change directory as it works, so the first one of a session stays.
    if conversation.directory.is_none() {
        conversation.directory = tally.directory.clone();
    }
}
