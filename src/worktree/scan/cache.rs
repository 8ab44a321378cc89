//! The stat cache's file: checksummed batches of directory records, of which the latest for each path counts.
//!
//! It is only ever a shortcut. A batch that does not check out is dropped, and its directories are listed again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::record::Record;
use crate::git::Repo;
use crate::model::{BlobId, RepoPath};
use crate::platform::{self, Contents, disk};
use crate::worktree::watch::Token;

/// Seeds the checksums, so that a cache in any other layout reads as empty.
const LAYOUT: u64 = 2;

/// What the records were made under.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub ignore_key: u64,
    pub attributes_key: u64,
    pub index_signature: u64,
    /// Rule files that git reads from the index when they are not on disk.
    pub rule_files: Vec<(RepoPath, BlobId)>,
    /// A tree of the paths outside the sparse checkout.
    pub sparse: Option<BlobId>,
    pub token: Option<Token>,
}

pub struct Cache {
    file: PathBuf,
    bytes: Contents,
    /// Where each directory's path and record start in `bytes`, by path.
    stored: Vec<usize>,
    /// Records made since; an empty one is a directory that has gone.
    newer: BTreeMap<RepoPath, Vec<u8>>,
    unsaved: Vec<u8>,
    saved_header: Option<Header>,
    /// How many bytes may be appended before the file is written afresh.
    room: usize,
    pub header: Header,
}

impl Cache {
    pub fn empty(repo: &Repo) -> Self {
        Self::at(repo.state_dir().join("stat-cache"))
    }

    fn at(file: PathBuf) -> Self {
        let (stored, newer, unsaved, header) = Default::default();
        Self {
            file,
            bytes: Box::new(Vec::new()),
            stored,
            newer,
            unsaved,
            saved_header: None,
            room: 0,
            header,
        }
    }

    pub fn reloaded(&self) -> Self {
        let mut cache = Self::at(self.file.clone());
        let Ok(bytes) = platform::read_in_place(&cache.file) else {
            return cache;
        };
        let (mut at, mut header, mut first_batch) = (0, None, 0);
        while let Some(body) = batch_at(&bytes, at) {
            at = body.end;
            let mut fields = fields_of(&bytes, body);
            header = fields.next();
            let pairs = std::iter::from_fn(|| fields.next().zip(fields.next()));
            if first_batch == 0 {
                (cache.stored, first_batch) = (pairs.map(|(path, _)| path.start - 4).collect(), at);
            } else {
                cache.newer.extend(
                    pairs.map(|(path, record)| {
                        (RepoPath::new(&bytes[path]), bytes[record].to_vec())
                    }),
                );
            }
        }
        let Some(header) =
            header.and_then(|header| serde_json::from_slice::<Header>(&bytes[header]).ok())
        else {
            return Self::at(cache.file);
        };
        cache.room = if at == bytes.len() {
            (first_batch / 8 + (64 << 10)).saturating_sub(at - first_batch)
        } else {
            0
        };
        Self {
            bytes,
            saved_header: Some(header.clone()),
            header,
            ..cache
        }
    }

    fn stored_at(&self, at: usize) -> (&[u8], Record<'_>) {
        let bytes: &[u8] = &self.bytes;
        let mut fields = fields_of(bytes, at..bytes.len()).map(|field| &bytes[field]);
        (
            fields.next().unwrap_or_default(),
            Record(fields.next().unwrap_or_default()),
        )
    }

    pub fn get(&self, path: &[u8]) -> Option<Record<'_>> {
        let stored = || {
            let found = self
                .stored
                .binary_search_by(|at| self.stored_at(*at).0.cmp(path))
                .ok()?;
            Some(self.stored_at(self.stored[found]).1)
        };
        self.newer
            .get(path)
            .map(|bytes| Record(bytes))
            .or_else(stored)
            .filter(|record| !record.0.is_empty())
    }

    /// Every directory, by path.
    pub fn records(&self) -> impl Iterator<Item = (&[u8], Record<'_>)> {
        let mut newer = self
            .newer
            .iter()
            .map(|(path, record)| (path.as_bytes(), Record(record)))
            .peekable();
        let mut stored = self.stored.iter().map(|at| self.stored_at(*at)).peekable();
        let merged = std::iter::from_fn(move || {
            let Some((path, _)) = newer.peek() else {
                return stored.next();
            };
            stored.next_if(|(other, _)| other < path).or_else(|| {
                let latest = newer.next()?;
                stored.next_if(|(other, _)| *other == latest.0);
                Some(latest)
            })
        });
        merged.filter(|(_, record)| !record.0.is_empty())
    }

    /// Changes when the set of directories does.
    pub fn layout(&self) -> u64 {
        self.records()
            .fold(0, |sum, (path, _)| sum.wrapping_add(xxh3_64(path)))
    }

    /// An empty record removes the directory.
    pub fn set(&mut self, path: RepoPath, record: Vec<u8>) {
        if self.get(path.as_bytes()).map_or(&[][..], |known| known.0) != record {
            if self.room > self.unsaved.len() {
                put_fields(&mut self.unsaved, [path.as_bytes(), &record]);
            }
            self.newer.insert(path, record);
        }
    }

    /// Only once every object that the records name has been flushed.
    pub fn save(&mut self) -> Result<()> {
        let (mut body, unsaved) = (vec![0; 16], std::mem::take(&mut self.unsaved));
        put_fields(&mut body, [serde_json::to_vec(&self.header)?.as_slice()]);
        let room = std::mem::take(&mut self.room);
        if unsaved.is_empty() && room > 0 && self.saved_header.as_ref() == Some(&self.header) {
            self.room = room;
        } else if body.len() + unsaved.len() < room && self.file.exists() {
            body.extend(unsaved);
            disk::append(&self.file, seal(&mut body))?;
            self.room = room - body.len();
        } else {
            self.records()
                .for_each(|(path, record)| put_fields(&mut body, [path, record.0]));
            disk::replace_via(
                &self.file.with_extension("new"),
                &self.file,
                disk::ORDINARY,
                seal(&mut body),
                disk::Durability::Unflushed,
            )?;
            self.room = 64 << 10;
        }
        self.saved_header = Some(self.header.clone());
        Ok(())
    }

    pub fn discard(&self) -> Result<()> {
        disk::remove(&self.file)
    }
}

/// Fills in the length and checksum for which a batch keeps its first 16 bytes.
fn seal(batch: &mut [u8]) -> &[u8] {
    let (head, body) = batch.split_at_mut(16);
    head.copy_from_slice(
        [body.len() as u64, xxh3_64(body) ^ LAYOUT]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    batch
}

fn batch_at(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let number = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let body = at + 16..(at + 16).checked_add(usize::try_from(number(at)?).ok()?)?;
    (xxh3_64(bytes.get(body.clone())?) ^ LAYOUT == number(at + 8)?).then_some(body)
}

fn put_fields<const N: usize>(out: &mut Vec<u8>, fields: [&[u8]; N]) {
    for field in fields {
        out.extend((field.len() as u32).to_le_bytes());
        out.extend_from_slice(field);
    }
}

fn fields_of(bytes: &[u8], mut rest: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let length = u32::from_le_bytes(*bytes.get(rest.clone())?.first_chunk()?) as usize;
        let field = rest.start + 4
            ..(rest.start + 4)
                .checked_add(length)
                .filter(|end| *end <= rest.end)?;
        rest.start = field.end;
        Some(field)
    })
}
