//! Storing what a conversation file has gained since the last checkpoint.

use anyhow::Result;
use gix::ObjectId;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::chunks::{self, Appender, Link, Records};
use super::document::Document;
use super::input::{Input, Lines, Record};
use super::readers::{self, Reader, Readers};
use super::tally::Tally;
use crate::git::ObjectBuffer;
use crate::model::conversation::{Conversation, Layout, Source, Stats};
use crate::model::{BlobId, Uid, Usage, json, text};
use crate::secrets::Redactor;

pub struct Ingested {
    pub conversation: Conversation,
    /// New blobs, which the caller must attach to the notes.
    pub blobs: Vec<ObjectId>,
    /// What the new records spent.
    pub spent: Usage,
    pub tools: Vec<String>,
    pub model: Option<String>,
    pub system_prompt_hash: Option<String>,
}

/// The first 16 hex digits of the SHA-256.
pub fn prompt_hash(prompt: &[u8]) -> String {
    Sha256::digest(prompt)
        .iter()
        .take(8)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub struct IngestOptions<'a> {
    pub previous: Option<&'a Conversation>,
    pub redactor: &'a Redactor,
    pub readers: &'a Readers,
    /// A secret of this worktree. With another than last time, the whole conversation is compared once.
    pub digest_key: Uid,
}

pub fn ingest(repo: &ObjectBuffer, input: &Input, options: IngestOptions) -> Result<Ingested> {
    let IngestOptions {
        previous,
        redactor,
        readers,
        digest_key: key,
    } = options;
    let job = Job {
        repo,
        input,
        previous,
        redactor,
        readers,
        key,
    };
    if let Some((previous, source)) = job.resumable() {
        if previous.layout.document {
            if let Some(document) = input.document_after(source, &previous.layout, key) {
                return job.store_document(document, Some(previous));
            }
        } else if input.digest(
            source.bytes,
            readers.named(&previous.format).only_appends(),
            key,
        )? == Some(source.digest)
        {
            return job.store_lines(job.extend(previous), input.lines(Some(source))?, None);
        }
    }
    if input.is_document()? {
        return job.store_document(input.document(key)?, None);
    }
    let mut lines = input.lines(None)?;
    let reader = job.detect(|| lines.next_record())?;
    let mut lines = input.lines(None)?;
    let (progress, first_new) = job.skip_stored(reader, &mut || lines.next_record())?;
    job.store_lines(progress, lines, first_new)
}

struct Job<'a> {
    repo: &'a ObjectBuffer,
    input: &'a Input,
    previous: Option<&'a Conversation>,
    redactor: &'a Redactor,
    readers: &'a Readers,
    key: Uid,
}

/// Where storing starts from.
struct Progress<'a> {
    reader: &'static dyn Reader,
    appender: Appender<'a>,
    tally: Tally,
    /// What the records that are stored already had spent.
    spent_before: Usage,
    /// The prompts of the stored conversation, if the new one does not extend it.
    replaced: Option<Vec<(u64, u64)>>,
}

type Next<'n> = &'n mut dyn FnMut() -> Result<Option<Record>>;

impl<'a> Job<'a> {
    /// The stored conversation and what it was read from, if a file that still has that need not be read again.
    fn resumable(&self) -> Option<(&'a Conversation, &'a Source)> {
        // Until there is a turn, the format is only a guess.
        let usable = |previous: &&Conversation| {
            previous.redaction == self.redactor.version() && previous.stats.turns > 0
        };
        self.previous
            .filter(usable)
            .and_then(|previous| Some((previous, previous.source.as_ref()?)))
    }

    fn detect(
        &self,
        mut next: impl FnMut() -> Result<Option<Record>>,
    ) -> Result<&'static dyn Reader> {
        for _ in 0..100 {
            let Some(record) = next()? else { break };
            if let Some(reader) = self.readers.recognising(&self.input.parse(&record)?) {
                return Ok(reader);
            }
        }
        Ok(readers::FALLBACK)
    }

    fn start(
        &self,
        reader: &'static dyn Reader,
        last: Option<BlobId>,
        records: u64,
        stats: Stats,
    ) -> Progress<'a> {
        let (appender, spent_before) =
            (Appender::new(self.repo, last, records), stats.usage.clone());
        Progress {
            reader,
            appender,
            spent_before,
            tally: Tally::new(reader, stats),
            replaced: None,
        }
    }

    fn extend(&self, previous: &Conversation) -> Progress<'a> {
        self.start(
            self.readers.named(&previous.format),
            previous.chunk,
            previous.records,
            previous.stats.clone(),
        )
    }

    /// Reads past the records that are stored already, and returns the first that is not.
    fn skip_stored(
        &self,
        reader: &'static dyn Reader,
        next: Next,
    ) -> Result<(Progress<'a>, Option<Record>)> {
        let afresh = || self.start(reader, None, 0, Stats::default());
        let Some(previous) = self.previous else {
            return Ok((afresh(), None));
        };
        let links = match chunks::chain(self.repo, previous, 0) {
            Ok(links) => links,
            Err(error) => {
                self.repo
                    .observer
                    .notice(&format!("{error:#}; the conversation is stored afresh"));
                return Ok((afresh(), None));
            }
        };
        let (mut stored, mut common, mut first_new) =
            (Records::new(self.repo, links.clone()), 0, None);
        while let Some(record) = next()? {
            if !stored
                .next_record()?
                .is_some_and(|stored| self.is_stored_as(&record, stored, previous))
            {
                first_new = Some(record);
                break;
            }
            common += 1;
        }
        if common == previous.records && reader.name() == previous.format {
            return Ok((self.extend(previous), first_new));
        }
        Ok((self.branch_off(reader, previous, links, common)?, first_new))
    }

    fn is_stored_as(&self, record: &Record, stored: &[u8], previous: &Conversation) -> bool {
        if record.bytes == stored && previous.redaction == self.redactor.version() {
            return true;
        }
        self.redactor
            .uncounted(|| self.redactor.record(&record.bytes))
            .into_inner()
            == stored
    }

    /// Goes on from the first `common` records of a stored conversation.
    fn branch_off(
        &self,
        reader: &'static dyn Reader,
        previous: &Conversation,
        links: Vec<Link>,
        common: u64,
    ) -> Result<Progress<'a>> {
        let mut progress = self.start(
            reader,
            chunks::chunk_ending_at(&links, common),
            common,
            Stats::default(),
        );
        let mut old = Tally::new(self.readers.named(&previous.format), Stats::default());
        let mut stored = Records::new(self.repo, links);
        while let Some(record) = stored.next_value()? {
            old.add(&record);
            if stored.position <= common {
                progress.tally.add(&record);
            }
        }
        progress.tally.tools.clear();
        progress.spent_before = progress.tally.stats.usage.clone();
        progress.replaced = (common < previous.records).then_some(old.prompts);
        Ok(progress)
    }

    fn store(&self, progress: &mut Progress, first: Option<Record>, next: Next) -> Result<()> {
        let mut waiting = first;
        while let Some(record) = waiting
            .take()
            .map_or_else(&mut *next, |record| Ok(Some(record)))?
        {
            let mut value = self.input.parse(&record)?;
            let redacted = self.redactor.record(&record.bytes);
            if redacted.was_changed() {
                value = json::parse(&redacted)?;
            }
            progress.tally.add(&value);
            progress.appender.push(&redacted)?;
        }
        Ok(())
    }

    fn store_lines(
        &self,
        mut progress: Progress,
        mut lines: Lines,
        first: Option<Record>,
    ) -> Result<Ingested> {
        self.store(&mut progress, first, &mut || lines.next_record())?;
        let digest = self
            .input
            .digest(lines.offset, progress.reader.only_appends(), self.key)?
            .filter(|_| !lines.unterminated);
        let layout = Layout {
            unterminated: lines.unterminated,
            ..Layout::default()
        };
        let mut ingested = self.finish(progress, layout, (&[], &lines.trailing))?;
        ingested.conversation.source = digest.map(|digest| Source {
            bytes: lines.offset,
            lines: lines.line,
            digest,
            unknown: Default::default(),
        });
        Ok(ingested)
    }

    /// If the `document` has only what `follows` a stored conversation, it is not compared with it.
    fn store_document(
        &self,
        document: Document,
        follows: Option<&Conversation>,
    ) -> Result<Ingested> {
        let mut records = document.records.into_iter();
        let (mut progress, first_new) = match follows {
            Some(previous) => (self.extend(previous), None),
            None => {
                let mut sample = records.as_slice().iter().cloned();
                let reader = self.detect(|| Ok(sample.next()))?;
                self.skip_stored(reader, &mut || Ok(records.next()))?
            }
        };
        self.store(&mut progress, first_new, &mut || Ok(records.next()))?;

        let [head, tail] =
            [document.head, document.tail].map(|part| self.redactor.json(&part).to_vec());
        let fields: Value =
            json::parse(&[head.as_slice(), &tail].concat()).unwrap_or(document.fields);
        progress
            .reader
            .read_envelope(&fields)
            .into_iter()
            .for_each(|event| progress.tally.note(event));
        if let Some(total) = fields["token_usage"].as_object() {
            // The running total of the conversation. If it has fallen, the count has started again.
            let total = Usage::of(total.iter().filter_map(|(key, count)| {
                Some((text::one_line(key, 64), json::whole_number(count)?))
            }));
            let before = self
                .previous
                .map(|previous| previous.stats.usage.clone())
                .unwrap_or_default();
            progress.spent_before = if before.beyond(&total).is_empty() {
                before
            } else {
                Usage::default()
            };
            progress.tally.stats.usage = total;
        }
        let mut ingested = self.finish(progress, document.layout, (&head, &tail))?;
        ingested.conversation.source = Some(document.source);
        if let Some(hash) = fields["system_prompt_hash"].as_str() {
            ingested.system_prompt_hash = Some(text::one_line(hash, 128));
        }
        Ok(ingested)
    }

    fn finish(
        &self,
        progress: Progress,
        mut layout: Layout,
        (head, tail): (&[u8], &[u8]),
    ) -> Result<Ingested> {
        let Progress {
            reader,
            appender,
            tally,
            spent_before,
            replaced,
        } = progress;
        let appender = appender.finish()?;
        let mut blobs = appender.written;
        layout.encoding = self.input.encoding;
        let envelope = super::envelope::Envelope {
            head: head.to_vec(),
            tail: tail.to_vec(),
        };
        if let Some(envelope) = envelope.store(self.repo)? {
            layout.envelope = Some(BlobId(envelope));
            blobs.push(envelope);
        }
        let mut conversation = self.previous.cloned().unwrap_or_else(|| Conversation {
            segment: 1,
            ..Default::default()
        });
        if let Some(old_prompts) = replaced {
            blobs.extend(self.open_segment(
                &mut conversation,
                reader,
                &old_prompts,
                &tally.prompts,
            )?);
        }
        if conversation.format != reader.name() {
            (conversation.native_session_id, conversation.directory) = (None, None);
        }
        let known_directory = conversation.directory.take().filter(|_| {
            tally.native_session_id.is_none()
                || tally.native_session_id == conversation.native_session_id
        });
        let spent = tally.stats.usage.beyond(&spent_before);
        let conversation = Conversation {
            format: reader.name().to_owned(),
            agent: reader.agent().map(str::to_owned),
            native_session_id: tally.native_session_id.or(conversation.native_session_id),
            directory: known_directory.or(tally.directory),
            redaction: self.redactor.version(),
            chunk: appender.last,
            records: appender.records,
            layout,
            stats: tally.stats,
            source: None,
            ..conversation
        };
        let system_prompt_hash = tally
            .system_prompt
            .map(|prompt| prompt_hash(prompt.as_bytes()));
        Ok(Ingested {
            conversation,
            blobs,
            spent,
            tools: tally.tools,
            model: tally.model,
            system_prompt_hash,
        })
    }

    /// Starts a segment. Turns that it repeats are counted in it; the others stay in the segment that is closed.
    fn open_segment(
        &self,
        conversation: &mut Conversation,
        reader: &dyn Reader,
        old: &[(u64, u64)],
        new: &[(u64, u64)],
    ) -> Result<Option<ObjectId>> {
        let repeats_from = |at: &usize| {
            old[*at..].len() <= new.len() && old[*at..].iter().zip(new).all(|(a, b)| a.0 == b.0)
        };
        let same_start = old.first().map(|prompt| prompt.0) == new.first().map(|prompt| prompt.0);
        let kept = if same_start {
            0
        } else {
            (0..old.len()).find(repeats_from).unwrap_or(old.len())
        };
        let closed = (kept > 0)
            .then(|| chunks::close_segment(self.repo, conversation))
            .transpose()?;
        if let Some(closed) = closed {
            let calls = old
                .get(kept)
                .map_or(conversation.stats.tool_calls, |prompt| prompt.1);
            conversation.earlier = Some(BlobId(closed));
            conversation.turns_before = conversation.turns_before.saturating_add(kept as u64);
            conversation.tool_calls_before = conversation.tool_calls_before.saturating_add(calls);
        }
        if kept > 0 || !reader.revises_records() {
            conversation.segment = conversation.segment.saturating_add(1);
        }
        Ok(closed)
    }
}
