//! The chain of blobs that holds a conversation's records.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashSet;
use gix::object::Kind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::damage::OrDamaged;
use super::limits::{MAX_CONVERSATION_SIZE, MAX_RECORD_SIZE, MAX_STORED_RECORD_SIZE, MAX_WEIGHT};
use crate::git::{ObjectBuffer, Objects};
use crate::model::conversation::Conversation;
use crate::model::{BlobId, Error, ErrorKind, FORMAT_VERSION, check_version, json};
use crate::secrets::RedactedJson;

/// A chunk is closed at this size, which bounds the memory that reading and writing take.
const CHUNK_SIZE: usize = 2 << 20;
const MAX_CHUNK_SIZE: u64 = 2 * MAX_RECORD_SIZE;
const MAX_CHAIN_SIZE: u64 = 4 * MAX_CONVERSATION_SIZE;
const MAX_SEGMENT_SIZE: u64 = 1 << 20;
const MAX_SIZE_OF_SEGMENTS: usize = 128 << 20;
const MAX_CHECKED_SIZE: u64 = 32 << 10;
const MAX_SEGMENTS: usize = 100_000;

/// A chunk's first line.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The format version.
    chunk: u32,
    previous: Option<BlobId>,
    /// How many records of the previous chunk's chain come before this chunk's.
    start: u64,
}

struct Chunk {
    header: Header,
    /// The whole blob, header included.
    data: Vec<u8>,
}

/// The part of a chunk that a conversation uses: the records numbered `start..end`.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub id: ObjectId,
    pub start: u64,
    pub end: u64,
}

fn read_chunk(objects: &dyn Objects, id: ObjectId) -> Result<Chunk> {
    let data = objects
        .read_at_most(id, Kind::Blob, MAX_CHUNK_SIZE)
        .or_damaged(|| describe_damage(id))?;
    let header = parse_header(&data).or_damaged(|| describe_damage(id))?;
    Ok(Chunk { header, data })
}

/// Whether a chunk is fit to add to. Only the start of a large one is read, so that a checkpoint stays quick.
pub(super) fn looks_sound(objects: &dyn Objects, id: ObjectId) -> bool {
    let header = objects.header(id);
    header.is_ok_and(|header| header.size > MAX_CHECKED_SIZE || read_chunk(objects, id).is_ok())
}

fn parse_header(data: &[u8]) -> Result<Header> {
    let first_line = data.lines().next().unwrap_or_default();
    let header: Header =
        serde_json::from_slice(first_line).or_damaged(|| "it has no header".to_owned())?;
    check_version("it", header.chunk.into())?;
    Ok(header)
}

fn describe_damage(id: ObjectId) -> String {
    format!("conversation chunk {id} is missing or damaged")
}

fn damaged_because(id: ObjectId, reason: &str) -> Error {
    Error::new(
        ErrorKind::Damaged,
        format!("{}: {reason}", describe_damage(id)),
    )
}

fn endless_chain(id: ObjectId) -> Error {
    damaged_because(id, "its chain does not end")
}

/// The link to the records of chunk `id` that come before record `end`.
fn link_to(id: ObjectId, header: &Header, end: u64) -> Result<Link> {
    // Each chunk must start before the one after it, so a chain cannot loop.
    if header.start >= end {
        bail!(endless_chain(id));
    }
    Ok(Link {
        id,
        start: header.start,
        end,
    })
}

/// The chunks of a conversation's current segment, oldest first, back to the one that holds record `from`.
pub fn chain(objects: &dyn Objects, conversation: &Conversation, from: u64) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    let mut next = conversation.chunk;
    let mut end = conversation.records;
    let mut total_size = 0;
    while end > from {
        let Some(BlobId(id)) = next else {
            let message = format!("the first {end} records of the conversation have no chunk");
            let hint = "'git checkpoint doctor' shows what is affected";
            bail!(Error::new(ErrorKind::Damaged, message).hint(hint));
        };
        let chunk = read_chunk(objects, id)?;
        total_size += chunk.data.len() as u64;
        if total_size > MAX_CHAIN_SIZE {
            bail!(endless_chain(id));
        }
        links.push(link_to(id, &chunk.header, end)?);
        next = chunk.header.previous;
        end = chunk.header.start;
    }
    links.reverse();
    Ok(links)
}

/// The parts of a segment's chunks that are not in `seen`, oldest first. They are added to it.
pub fn unseen(
    objects: &dyn Objects,
    conversation: &Conversation,
    seen: &mut HashSet,
) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    let mut next = conversation.chunk;
    let mut end = conversation.records;
    while let Some(BlobId(id)) = next
        && seen.insert(id)
    {
        let header = read_chunk(objects, id)?.header;
        links.push(link_to(id, &header, end)?);
        next = header.previous;
        end = header.start;
    }
    links.reverse();
    Ok(links)
}

/// The chunk that holds the last of the first `records` records.
pub fn chunk_ending_at(links: &[Link], records: u64) -> Option<BlobId> {
    let link = links.iter().rfind(|link| link.start < records)?;
    Some(BlobId(link.id))
}

/// Hands out a segment's records one at a time, with one chunk in memory.
pub struct Records<'a> {
    objects: &'a dyn Objects,
    links: std::vec::IntoIter<Link>,
    current: Option<Link>,
    /// The current chunk, and where its next record starts.
    data: Vec<u8>,
    offset: usize,
    /// The number of the next record.
    pub position: u64,
}

impl<'a> Records<'a> {
    pub fn new(objects: &'a dyn Objects, links: Vec<Link>) -> Self {
        let position = links.first().map_or(0, |link| link.start);
        Self {
            objects,
            links: links.into_iter(),
            current: None,
            data: Vec::new(),
            offset: 0,
            position,
        }
    }

    /// All the records of a conversation's current segment.
    pub fn of(objects: &'a dyn Objects, conversation: &Conversation) -> Result<Self> {
        let links = chain(objects, conversation, 0)?;
        Ok(Self::new(objects, links))
    }

    /// The next record without its newline, with any blank lines before it.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        let record = self.next_stored()?;
        Ok(record.map(|record| record.bytes))
    }

    pub fn next_value(&mut self) -> Result<Option<Value>> {
        match self.next_stored()? {
            Some(record) => Ok(Some(record.parse()?)),
            None => Ok(None),
        }
    }

    pub(super) fn next_stored(&mut self) -> Result<Option<StoredRecord<'_>>> {
        let Some(link) = self.load_next_chunk_if_needed()? else {
            return Ok(None);
        };
        let start = self.offset;
        loop {
            let rest = &self.data[self.offset..];
            let Some(length) = rest.find_byte(b'\n') else {
                bail!(damaged_because(link.id, "it has too few records"));
            };
            self.offset += length + 1;
            if !rest[..length].trim_ascii().is_empty() {
                self.position += 1;
                let bytes = &self.data[start..self.offset - 1];
                return Ok(Some(StoredRecord {
                    chunk: link.id,
                    bytes,
                }));
            }
        }
    }

    /// Returns the link that holds the next record, or `None` after the last record.
    fn load_next_chunk_if_needed(&mut self) -> Result<Option<Link>> {
        if let Some(link) = self.current
            && self.position < link.end
        {
            return Ok(Some(link));
        }
        let Some(link) = self.links.next() else {
            return Ok(None);
        };
        let data = read_chunk(self.objects, link.id)?.data;
        if self.objects.hash_of(Kind::Blob, &data)? != link.id {
            bail!(Error::new(ErrorKind::Damaged, describe_damage(link.id)));
        }
        let header_end = data.find_byte(b'\n');
        self.offset = header_end.map_or(data.len(), |newline| newline + 1);
        self.data = data;
        self.current = Some(link);
        Ok(Some(link))
    }
}

/// A record read from a chunk. It went through redaction when it was first stored.
pub(super) struct StoredRecord<'a> {
    chunk: ObjectId,
    bytes: &'a [u8],
}

impl StoredRecord<'_> {
    pub fn parse(&self) -> Result<Value> {
        if self.bytes.len() as u64 > MAX_STORED_RECORD_SIZE
            || json::is_heavier_than(self.bytes, MAX_WEIGHT)
        {
            let message = format!(
                "conversation chunk {} has a record that is too large to read",
                self.chunk
            );
            let hint = "'git checkpoint show --conversation' still prints the conversation";
            bail!(Error::new(ErrorKind::TooLarge, message).hint(hint));
        }
        json::parse(self.bytes).or_damaged(|| describe_damage(self.chunk))
    }
}

/// Adds records to the end of a chain.
pub struct Appender<'a> {
    objects: &'a ObjectBuffer,
    last: Option<BlobId>,
    records: u64,
    open_chunk: Vec<u8>,
    written: Vec<ObjectId>,
}

/// A chain that an [`Appender`] has finished.
pub struct Appended {
    pub last: Option<BlobId>,
    pub records: u64,
    /// The new chunks, which the caller must attach to the notes.
    pub written: Vec<ObjectId>,
}

impl<'a> Appender<'a> {
    /// Goes on after the first `records` records of the chain that ends in `last`.
    pub fn new(objects: &'a ObjectBuffer, last: Option<BlobId>, records: u64) -> Self {
        Self {
            objects,
            last,
            records,
            open_chunk: Vec::new(),
            written: Vec::new(),
        }
    }

    pub fn push(&mut self, record: &RedactedJson) -> Result<()> {
        self.append(record)
    }

    /// Repeats a record of another chain, byte for byte.
    pub(super) fn copy(&mut self, record: &StoredRecord) -> Result<()> {
        self.append(record.bytes)
    }

    pub fn finish(mut self) -> Result<Appended> {
        self.close_chunk()?;
        Ok(Appended {
            last: self.last,
            records: self.records,
            written: self.written,
        })
    }

    fn append(&mut self, record: &[u8]) -> Result<()> {
        if self.open_chunk.is_empty() {
            let header = Header {
                chunk: FORMAT_VERSION,
                previous: self.last,
                start: self.records,
            };
            self.open_chunk = serde_json::to_vec(&header)?;
            self.open_chunk.push(b'\n');
        }
        self.open_chunk.extend_from_slice(record);
        self.open_chunk.push(b'\n');
        self.records += 1;
        if self.open_chunk.len() >= CHUNK_SIZE {
            self.close_chunk()?;
        }
        Ok(())
    }

    fn close_chunk(&mut self) -> Result<()> {
        if self.open_chunk.is_empty() {
            return Ok(());
        }
        let data = std::mem::take(&mut self.open_chunk);
        let id = self.objects.add(Kind::Blob, data)?;
        self.last = Some(BlobId(id));
        self.written.push(id);
        Ok(())
    }
}

/// The chunk before the chunk `id`, if there is one.
pub(super) fn previous_of(objects: &dyn Objects, id: ObjectId) -> Result<Option<ObjectId>> {
    let header = read_chunk(objects, id)?.header;
    Ok(header.previous.map(|previous| previous.0))
}

/// Stores the chunk `id` again, to come after `previous`. `change` may give another record for each of its own.
pub(super) fn change_records(
    objects: &ObjectBuffer,
    id: ObjectId,
    previous: Option<ObjectId>,
    change: &mut dyn FnMut(&[u8]) -> Option<Vec<u8>>,
) -> Result<ObjectId> {
    let chunk = read_chunk(objects, id)?;
    let header = Header {
        previous: previous.map(BlobId),
        ..chunk.header
    };
    let mut data = serde_json::to_vec(&header)?;
    for line in chunk.data.split_str("\n").skip(1) {
        data.push(b'\n');
        data.extend_from_slice(change(line).as_deref().unwrap_or(line));
    }
    objects.add(Kind::Blob, data)
}

/// Stores the description of a segment that is closed, for its successor to name.
pub fn close_segment(objects: &ObjectBuffer, conversation: &Conversation) -> Result<ObjectId> {
    let closed = Conversation {
        source: None,
        ..conversation.clone()
    };
    objects.add(Kind::Blob, serde_json::to_vec(&closed)?)
}

/// A conversation's segments, oldest first.
pub fn segments(objects: &dyn Objects, conversation: &Conversation) -> Result<Vec<Conversation>> {
    let mut segments = vec![conversation.clone()];
    let mut earlier = conversation.earlier;
    let mut total_size = 0;
    let mut total_weight = 0;
    while let Some(BlobId(id)) = earlier {
        let describe = || format!("conversation segment {id} is missing or damaged");
        let data = objects
            .read_at_most(id, Kind::Blob, MAX_SEGMENT_SIZE)
            .or_damaged(describe)?;
        total_size += data.len();
        total_weight += json::weight(&data, MAX_WEIGHT);
        if segments.len() >= MAX_SEGMENTS
            || total_size > MAX_SIZE_OF_SEGMENTS
            || total_weight > MAX_WEIGHT
        {
            let message = format!(
                "conversation segment {id} has too many segments after it, or too large ones"
            );
            bail!(Error::new(ErrorKind::Damaged, message));
        }
        let segment: Conversation = serde_json::from_slice(&data).or_damaged(describe)?;
        earlier = segment.earlier;
        segments.push(segment);
    }
    segments.reverse();
    Ok(segments)
}

/// Adds to `blobs` all that `conversation` needs. A chunk that is there already is taken to have its chain there too.
pub fn collect_blobs(
    objects: &dyn Objects,
    conversation: &Conversation,
    blobs: &mut HashSet,
) -> Result<()> {
    for segment in segments(objects, conversation)? {
        if let Some(BlobId(id)) = segment.earlier {
            blobs.insert(id);
        }
        if let Some(BlobId(id)) = segment.layout.envelope {
            blobs.insert(id);
        }
        let mut next = segment.chunk;
        while let Some(BlobId(id)) = next
            && blobs.insert(id)
        {
            next = read_chunk(objects, id)?.header.previous;
        }
    }
    Ok(())
}
