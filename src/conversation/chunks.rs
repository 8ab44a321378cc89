//! The chain of blobs that holds a conversation's records.

use anyhow::{Context, Result, bail, ensure};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use serde::{Deserialize, Serialize};

use super::{MAX_CONVERSATION_SIZE, MAX_RECORD_SIZE};
use crate::git::ObjectBuffer;
use crate::git::Objects;
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::{BlobId, FORMAT_VERSION, error};

/// A chunk is closed at this size, which bounds the memory that reading and writing take.
const CHUNK_SIZE: usize = 2 << 20;
const MAX_CHUNK_SIZE: u64 = 4 * MAX_RECORD_SIZE;
const MAX_SEGMENT_SIZE: u64 = 1 << 20;

/// A chunk's first line.
#[derive(Serialize, Deserialize)]
struct Header {
    chunk: u32,
    previous: Option<BlobId>,
    /// How many records of the previous chunk's chain come before this chunk's.
    start: u64,
}

/// The part of a chunk that a conversation uses.
#[derive(Clone, Copy)]
pub struct Link {
    pub id: ObjectId,
    pub start: u64,
    pub end: u64,
}

fn read_chunk(repo: &Repo, id: ObjectId) -> Result<(Header, Vec<u8>)> {
    let data = repo.read_at_most(id, Kind::Blob, MAX_CHUNK_SIZE)?;
    let header: Header = serde_json::from_slice(data.lines().next().unwrap_or_default())
        .context("it has no header")?;
    crate::model::check_version("it", header.chunk.into())?;
    Ok((header, data))
}

fn damaged(id: ObjectId) -> String {
    format!("conversation chunk {id} is missing or damaged")
}

/// The chunks of a conversation's current segment, oldest first, back to the one that holds record `from`.
pub fn chain(repo: &Repo, conversation: &Conversation, from: u64) -> Result<Vec<Link>> {
    let (mut links, mut next, mut end, mut total) =
        (Vec::new(), conversation.chunk, conversation.records, 0);
    while end > from {
        let Some(BlobId(id)) = next else {
            bail!(
                error::refuse(format!(
                    "the first {end} records of the conversation have no chunk"
                ))
                .hint("'git checkpoint doctor' shows what is affected")
            );
        };
        let (header, data) = read_chunk(repo, id).with_context(|| damaged(id))?;
        total += data.len() as u64;
        // Each chunk starts before the one after it, so a chain cannot loop.
        ensure!(
            header.start < end && total <= 4 * MAX_CONVERSATION_SIZE,
            "{}: its chain does not end",
            damaged(id)
        );
        links.push(Link {
            id,
            start: header.start,
            end,
        });
        (next, end) = (header.previous, header.start);
    }
    links.reverse();
    Ok(links)
}

/// The parts of a segment's chunks that are not in `seen`, oldest first. They are added to it.
pub fn unseen(
    repo: &Repo,
    conversation: &Conversation,
    seen: &mut gix::hashtable::HashSet,
) -> Result<Vec<Link>> {
    let (mut links, mut next, mut end) = (Vec::new(), conversation.chunk, conversation.records);
    while let Some(BlobId(id)) = next.filter(|chunk| seen.insert(chunk.0)) {
        let (header, _) = read_chunk(repo, id).with_context(|| damaged(id))?;
        ensure!(
            header.start < end,
            "{}: its chain does not end",
            damaged(id)
        );
        links.push(Link {
            id,
            start: header.start,
            end,
        });
        (next, end) = (header.previous, header.start);
    }
    links.reverse();
    Ok(links)
}

/// Hands out a segment's records one at a time, with one chunk in memory.
pub struct Records<'a> {
    repo: &'a Repo,
    links: std::vec::IntoIter<Link>,
    current: Option<Link>,
    data: Vec<u8>,
    at: usize,
    /// The number of the next record.
    pub position: u64,
}

impl<'a> Records<'a> {
    pub fn new(repo: &'a Repo, links: Vec<Link>) -> Self {
        let position = links.first().map_or(0, |link| link.start);
        Self {
            repo,
            links: links.into_iter(),
            current: None,
            data: Vec::new(),
            at: 0,
            position,
        }
    }

    pub fn of(repo: &'a Repo, conversation: &Conversation) -> Result<Self> {
        Ok(Self::new(repo, chain(repo, conversation, 0)?))
    }

    /// The next record without its newline, with any blank lines before it.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        let link = match self.current.filter(|link| self.position < link.end) {
            Some(link) => link,
            None => {
                let Some(link) = self.links.next() else {
                    return Ok(None);
                };
                self.data = read_chunk(self.repo, link.id)
                    .with_context(|| damaged(link.id))?
                    .1;
                ensure!(
                    self.repo.hash_of(Kind::Blob, &self.data)? == link.id,
                    damaged(link.id)
                );
                self.at = self
                    .data
                    .find_byte(b'\n')
                    .map_or(self.data.len(), |end| end + 1);
                *self.current.insert(link)
            }
        };
        let start = self.at;
        loop {
            let rest = &self.data[self.at..];
            let length = rest
                .find_byte(b'\n')
                .with_context(|| format!("{}: it has too few records", damaged(link.id)))?;
            self.at += length + 1;
            if !rest[..length].trim_ascii().is_empty() {
                self.position += 1;
                return Ok(Some(&self.data[start..self.at - 1]));
            }
        }
    }

    pub fn next_value(&mut self) -> Result<Option<serde_json::Value>> {
        let Some(record) = self.next_record()? else {
            return Ok(None);
        };
        let parsed = crate::model::json::parse(record);
        parsed.map(Some).with_context(|| {
            self.current
                .map(|link| damaged(link.id))
                .unwrap_or_default()
        })
    }
}

/// Adds records to the end of a chain.
pub struct Appender<'a> {
    repo: &'a ObjectBuffer,
    pub last: Option<BlobId>,
    pub records: u64,
    open: Vec<u8>,
    /// The chunks made, which the caller must attach to the notes.
    pub written: Vec<ObjectId>,
}

impl<'a> Appender<'a> {
    /// Goes on after the first `records` records of the chain that ends in `last`.
    pub fn new(repo: &'a ObjectBuffer, last: Option<BlobId>, records: u64) -> Self {
        Self {
            repo,
            last,
            records,
            open: Vec::new(),
            written: Vec::new(),
        }
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        if self.open.is_empty() {
            self.open = serde_json::to_vec(&Header {
                chunk: FORMAT_VERSION,
                previous: self.last,
                start: self.records,
            })?;
            self.open.push(b'\n');
        }
        self.open.extend_from_slice(record);
        self.open.push(b'\n');
        self.records += 1;
        if self.open.len() >= CHUNK_SIZE {
            self.close()
        } else {
            Ok(())
        }
    }

    pub fn close(&mut self) -> Result<()> {
        if !self.open.is_empty() {
            let id = self
                .repo
                .stage(Kind::Blob, std::mem::take(&mut self.open))?;
            self.last = Some(BlobId(id));
            self.written.push(id);
        }
        Ok(())
    }
}

/// The chunk that holds the last of the first `records` records.
pub fn chunk_ending_at(links: &[Link], records: u64) -> Option<BlobId> {
    links
        .iter()
        .rfind(|link| link.start < records)
        .map(|link| BlobId(link.id))
}

/// Stages the description of a segment that is closed, for its successor to name.
pub fn close_segment(repo: &ObjectBuffer, conversation: &Conversation) -> Result<ObjectId> {
    repo.stage(
        Kind::Blob,
        serde_json::to_vec(&Conversation {
            source: None,
            ..conversation.clone()
        })?,
    )
}

/// A conversation's segments, oldest first.
pub fn segments(repo: &Repo, conversation: &Conversation) -> Result<Vec<Conversation>> {
    let mut segments = vec![conversation.clone()];
    while let Some(BlobId(id)) = segments.last().and_then(|segment| segment.earlier) {
        let read = || {
            Ok::<_, anyhow::Error>(serde_json::from_slice(&repo.read_at_most(
                id,
                Kind::Blob,
                MAX_SEGMENT_SIZE,
            )?)?)
        };
        segments.push(
            read().with_context(|| format!("conversation segment {id} is missing or damaged"))?,
        );
        ensure!(
            segments.len() <= 100_000,
            "conversation segment {id} has too many segments before it"
        );
    }
    segments.reverse();
    Ok(segments)
}

/// Adds to `blobs` all that `conversation` needs. A chunk that is there already is taken to have its chain there too.
pub fn collect_blobs(
    repo: &Repo,
    conversation: &Conversation,
    blobs: &mut gix::hashtable::HashSet,
) -> Result<()> {
    for segment in segments(repo, conversation)? {
        blobs.extend(
            [segment.earlier, segment.layout.envelope]
                .into_iter()
                .flatten()
                .map(|blob| blob.0),
        );
        let mut next = segment.chunk;
        while let Some(BlobId(id)) = next.filter(|chunk| blobs.insert(chunk.0)) {
            next = read_chunk(repo, id)
                .with_context(|| damaged(id))?
                .0
                .previous;
        }
    }
    Ok(())
}
