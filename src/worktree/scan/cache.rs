//! The stat cache: a record for each directory.
//!
//! The file's first batch holds every record, sorted by path, and is read in place. Later scans append batches with the
//! records that changed, and the latest for each path counts. A damaged batch is dropped with all that follow it, and
//! their directories are listed again.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::mem;
use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;
use xxhash_rust::xxh3::xxh3_64;

use super::cache_file::{self, Fields};
use super::header::Header;
use super::record::Record;
use crate::model::RepoPath;
use crate::platform::disk::{self, Durability};
use crate::platform::{self, Contents};

/// Appended batches may take this many bytes, and a share of the first batch's size, before the file is rewritten.
const MIN_APPEND_ROOM: usize = 64 << 10;
const APPEND_ROOM_DIVISOR: usize = 8;

pub struct Cache {
    file: PathBuf,
    bytes: Contents,
    /// Where each directory of the first batch starts in `bytes`, sorted by path.
    offsets: Vec<usize>,
    /// The records made since the first batch. An empty one is a directory that has gone.
    newer: BTreeMap<RepoPath, Vec<u8>>,
    /// The fields to append at the next save. They stop growing once they are too many to append.
    unsaved: Vec<u8>,
    saved_header: Option<Header>,
    /// How many bytes may still be appended. With none, the next save rewrites the file.
    append_room: usize,
    pub header: Header,
}

impl Cache {
    pub fn empty(file: PathBuf) -> Self {
        Self {
            file,
            bytes: Box::new(Vec::new()),
            offsets: Vec::new(),
            newer: BTreeMap::new(),
            unsaved: Vec::new(),
            saved_header: None,
            append_room: 0,
            header: Header::default(),
        }
    }

    /// Forgets every record. The next save replaces the file.
    pub fn clear(&mut self) {
        *self = Self::empty(self.file.clone());
    }

    /// A file that is missing or damaged reads as empty.
    pub fn load(file: PathBuf) -> Self {
        Self::read(file.clone()).unwrap_or_else(|| Self::empty(file))
    }

    fn read(file: PathBuf) -> Option<Self> {
        let bytes = platform::read_in_place(&file).ok()?;
        let mut cache = Self::empty(file);

        let first_batch = cache_file::batch_body(&bytes, 0)?;
        let mut fields = Fields::new(&bytes, first_batch.clone());
        let mut header = fields.next_field();
        let mut offset = fields.offset();
        while fields.next_pair().is_some() {
            cache.offsets.push(offset);
            offset = fields.offset();
        }

        let mut valid_end = first_batch.end;
        while let Some(batch) = cache_file::batch_body(&bytes, valid_end) {
            valid_end = batch.end;
            let mut fields = Fields::new(&bytes, batch);
            header = fields.next_field();
            while let Some((path, record)) = fields.next_pair() {
                cache.newer.insert(RepoPath::new(path), record.to_vec());
            }
        }

        // Whatever was appended after a damaged batch would never be read.
        if valid_end == bytes.len() {
            let allowance = MIN_APPEND_ROOM + first_batch.end / APPEND_ROOM_DIVISOR;
            cache.append_room = allowance.saturating_sub(valid_end - first_batch.end);
        }
        cache.header = serde_json::from_slice(header?).ok()?;
        cache.saved_header = Some(cache.header.clone());
        cache.bytes = bytes;
        Some(cache)
    }

    /// A path and its record in the first batch.
    fn pair_at(&self, offset: usize) -> (&[u8], Record<'_>) {
        let bytes: &[u8] = &self.bytes;
        let mut fields = Fields::new(bytes, offset..bytes.len());
        let (path, record) = fields.next_pair().unwrap_or_default();
        (path, Record(record))
    }

    fn get_in_first_batch(&self, path: &[u8]) -> Option<Record<'_>> {
        let path_at = |offset: &usize| self.pair_at(*offset).0;
        let position = self.offsets.binary_search_by_key(&path, path_at).ok()?;
        Some(self.pair_at(self.offsets[position]).1)
    }

    pub fn get(&self, path: &[u8]) -> Option<Record<'_>> {
        let record = match self.newer.get(path) {
            Some(bytes) => Record(bytes),
            None => self.get_in_first_batch(path)?,
        };
        if record.0.is_empty() {
            return None;
        }
        Some(record)
    }

    /// Whether it holds no scan.
    pub fn is_empty(&self) -> bool {
        self.get(b"").is_none()
    }

    /// The tree of the whole working tree, unless that is empty.
    pub fn root_tree(&self) -> Option<ObjectId> {
        self.get(b"")?.summary().tree
    }

    /// Every directory and its record, sorted by path.
    pub fn records(&self) -> impl Iterator<Item = (&[u8], Record<'_>)> {
        let mut older = self
            .offsets
            .iter()
            .map(|offset| self.pair_at(*offset))
            .peekable();
        let mut newer = self
            .newer
            .iter()
            .map(|(path, record)| (path.as_bytes(), Record(record)))
            .peekable();
        let merged = std::iter::from_fn(move || {
            let order = match (older.peek(), newer.peek()) {
                (Some((older_path, _)), Some((newer_path, _))) => older_path.cmp(newer_path),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            match order {
                Ordering::Less => older.next(),
                Ordering::Greater => newer.next(),
                Ordering::Equal => {
                    older.next();
                    newer.next()
                }
            }
        });
        merged.filter(|(_, record)| !record.0.is_empty())
    }

    /// The outermost paths that are ignored.
    pub fn ignored_paths(&self) -> Vec<RepoPath> {
        let mut paths = Vec::new();
        for (directory, record) in self.records() {
            for item in record.items().filter(|item| item.state.is_ignored()) {
                paths.push(RepoPath::new(directory).join(&item.name));
            }
        }
        paths
    }

    /// Changes when the set of directories does.
    pub fn directories_digest(&self) -> u64 {
        let mut digest = 0_u64;
        for (path, _) in self.records() {
            digest = digest.wrapping_add(xxh3_64(path));
        }
        digest
    }

    /// An empty record removes the directory.
    pub fn set(&mut self, path: RepoPath, record: Vec<u8>) {
        let current = self.get(path.as_bytes()).unwrap_or(Record(&[]));
        if current == Record(&record) {
            return;
        }
        if self.unsaved.len() < self.append_room {
            cache_file::push_field(&mut self.unsaved, path.as_bytes());
            cache_file::push_field(&mut self.unsaved, &record);
        }
        self.newer.insert(path, record);
    }

    /// Call this only once every object that the records name has been flushed.
    pub fn save(&mut self) -> Result<()> {
        let is_saved = self.unsaved.is_empty()
            && self.append_room > 0
            && self.saved_header.as_ref() == Some(&self.header);
        if is_saved {
            return Ok(());
        }
        let unsaved = mem::take(&mut self.unsaved);
        // A failure below leaves no room, so that the next save rewrites the file.
        let room = mem::take(&mut self.append_room);
        let mut batch = cache_file::start_batch(&serde_json::to_vec(&self.header)?);
        if batch.len() + unsaved.len() < room && self.file.exists() {
            batch.extend(unsaved);
            cache_file::seal(&mut batch);
            disk::append(&self.file, &batch)?;
            self.append_room = room - batch.len();
        } else {
            self.rewrite(batch)?;
            self.append_room = MIN_APPEND_ROOM;
        }
        self.saved_header = Some(self.header.clone());
        Ok(())
    }

    /// Replaces the file with one batch of every record.
    fn rewrite(&self, mut batch: Vec<u8>) -> Result<()> {
        for (path, record) in self.records() {
            cache_file::push_field(&mut batch, path);
            cache_file::push_field(&mut batch, record.0);
        }
        cache_file::seal(&mut batch);
        let temporary = self.file.with_extension("new");
        disk::replace_via(
            &temporary,
            &self.file,
            disk::ORDINARY,
            &batch,
            Durability::Unflushed,
        )
    }
}
