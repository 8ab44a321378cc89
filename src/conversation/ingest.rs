//! Storing what a conversation file has gained since the last checkpoint.
//!
//! If a digest shows that the file still starts with the text that was read last time, only the rest is parsed.
//! Otherwise its records are compared with the stored ones, and the chunks of a shared prefix are reused.

use std::iter::Peekable;

use anyhow::{Result, bail};
use gix::ObjectId;
use serde_json::Value;

use super::chunks::{self, Records};
use super::compare::Comparison;
use super::digest;
use super::document::{self, Document};
use super::envelope::Envelope;
use super::input::{Input, Record};
use super::lines::Lines;
use super::masking::{Masker, MaskerOptions};
use super::progress::Progress;
use super::readers::{self, Reader, Readers};
use super::rollover;
use super::tally::{self, Tally};
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::{Conversation, Layout, Source};
use crate::model::{BlobId, Error, ErrorKind, RepoPath, Uid, Unknown, Usage, json, text};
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
    Job::new(objects, input, options).ingest()
}

/// Stores `input`, which has only the messages that come after the stored ones.
pub fn append(objects: &ObjectBuffer, input: &Input, options: IngestOptions) -> Result<Ingested> {
    let job = Job::new(objects, input, options);
    let records = new_messages(input, job.digest_key)?;
    match job.previous {
        Some(previous) => job.append(previous, records),
        None => job.ingest(),
    }
}

fn new_messages(input: &Input, key: Uid) -> Result<Vec<Record>> {
    if document::is_document(input)? {
        return Ok(document::read(input, key)?.records);
    }
    let mut lines = Lines::new(input)?;
    let mut records = lines.by_ref().collect::<Result<Vec<_>>>()?;
    // No later checkpoint will be given the rest of it.
    if lines.offset + (lines.trailing.len() as u64) < input.len() {
        bail!(input.malformed(lines.line + 1, "the last message is cut short"));
    }
    for record in &mut records {
        record.bytes = record.bytes.trim_ascii().to_vec();
    }
    Ok(records)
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
    fn new(objects: &'a ObjectBuffer, input: &'a Input, options: IngestOptions<'a>) -> Self {
        Self {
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
        }
    }

    fn ingest(&self) -> Result<Ingested> {
        if let Some(ingested) = self.ingest_appended()? {
            return Ok(ingested);
        }
        if document::is_document(self.input)? {
            self.ingest_whole_document()
        } else {
            self.ingest_all_lines()
        }
    }

    fn append(&self, previous: &Conversation, mut records: Vec<Record>) -> Result<Ingested> {
        if let Some(agent) = &previous.agent {
            let message = format!("the conversation is a transcript of {agent}");
            let hint =
                "give the whole transcript with --conversation; --append is for message lists";
            bail!(Error::new(ErrorKind::Unsupported, message).hint(hint));
        }
        if let Some(BlobId(chunk)) = previous.chunk
            && !chunks::looks_sound(self.objects, chunk)
        {
            let hint = "give the whole conversation with --conversation, to store it afresh";
            bail!(Error::new(ErrorKind::Damaged, "the stored conversation is damaged").hint(hint));
        }
        for record in &mut records {
            let reader = self.readers.recognising(&self.input.parse(record)?);
            if let Some(agent) = reader.and_then(|reader| reader.agent()) {
                let reason = format!("this is a record of {agent}, and not a message of a list");
                bail!(self.input.malformed(record.line, &reason));
            }
            if previous.layout.document {
                record.bytes = json::minify(&record.bytes);
            }
        }
        let mut masker = self.masker_after(previous)?;
        let mut progress = Progress::extending(self.objects, self.readers, previous);
        let records = masker.records(records.into_iter().map(Ok));
        progress.store(self.input, records, self.redactor)?;

        let envelope = Envelope::read(self.objects, &previous.layout)?;
        let mut ingested = self.finish(progress, previous.layout.clone(), &envelope)?;
        let conversation = &mut ingested.conversation;
        conversation.layout.encoding = previous.layout.encoding;
        conversation.layout.unterminated = false;
        conversation.redaction = conversation.redaction.min(previous.redaction);
        // No file has this digest, so a whole conversation that comes later is compared record by record.
        conversation.source = Some(Source {
            bytes: 0,
            lines: 0,
            digest: Uid(0),
            masking: masker.to_stored(),
            unknown: Unknown::default(),
        });
        Ok(ingested)
    }

    /// A masker that knows which stored calls name a secret file, since their results may be among the new records.
    fn masker_after(&self, previous: &Conversation) -> Result<Masker<'a>> {
        if let Some(source) = &previous.source {
            return Ok(Masker::resuming(self.masking, &source.masking));
        }
        let mut masker = Masker::new(self.masking);
        let mut stored = Records::of(self.objects, previous)?;
        while let Some(record) = stored.next_record()? {
            masker.record(record);
        }
        Ok(masker)
    }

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
            return self
                .finish_document(progress, document, &mut masker)
                .map(Some);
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
        lines.keeps_damaged = progress.tally.reader.agent().is_some();
        progress.store(self.input, masker.records(&mut lines), self.redactor)?;
        self.finish_lines(progress, lines, &masker).map(Some)
    }

    fn ingest_whole_document(&self) -> Result<Ingested> {
        let mut document = document::read(self.input, self.digest_key)?;
        let reader = self.detect_reader(document.records.iter().cloned().map(Ok))?;
        let mut masker = Masker::new(self.masking);
        let records = masker.records(document.records.drain(..).map(Ok));
        let progress = self.store_changed(reader, records.peekable())?;
        self.finish_document(progress, document, &mut masker)
    }

    fn ingest_all_lines(&self) -> Result<Ingested> {
        let mut first_lines = Lines::new(self.input)?;
        first_lines.keeps_damaged = true;
        let reader = self.detect_reader(first_lines)?;
        let mut lines = Lines::new(self.input)?;
        // A program that wrote a message list can mend it. Nobody mends an agent's transcript.
        lines.keeps_damaged = reader.agent().is_some();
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
        mut document: Document,
        masker: &mut Masker,
    ) -> Result<Ingested> {
        masker.envelope(&mut document.envelope);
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

    /// Says so if the records that are new meant nothing, or some were damaged.
    fn mention_unread(&self, conversation: &Conversation, understood: u64) {
        let observer = &self.objects.repo().observer;
        let stats = &conversation.stats;
        let damaged_before = self.previous.map_or(0, |previous| previous.stats.damaged);
        if stats.damaged > damaged_before {
            let lines = text::count(stats.damaged - damaged_before, "damaged line");
            observer.notice(&format!("the transcript has {lines}: kept, and skipped"));
        }
        let is_new = self
            .previous
            .is_none_or(|previous| previous.chunk != conversation.chunk);
        let means_nothing = understood == 0 && stats.turns == 0 && conversation.records > 0;
        if is_new && means_nothing && conversation.agent.is_none() {
            observer.notice(
                "no record of the conversation was understood, so it is stored with no turns; \
                 give a list of messages that each have a \"role\"",
            );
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
        let earlier_prompt = conversation.stats.last_prompt.take();
        conversation.stats = tally.stats;
        // Just after a change of agent, the last prompt is in the segment before.
        if conversation.stats.turns == 0 && conversation.turns_before > 0 {
            conversation.stats.last_prompt = earlier_prompt;
        }
        if tally.reader.agent().is_some()
            && (tally.may_have_branched || conversation.stats.reading != readers::VERSION)
        {
            let records = Records::of(self.objects, &conversation)?;
            conversation.stats = tally::recount(tally.reader, records)?;
        }
        self.mention_unread(&conversation, tally.understood);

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
