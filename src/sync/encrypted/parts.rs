//! Cutting ciphertext into blobs that any host accepts, and reading them as one again.

use std::io::{self, BufRead, Cursor, Read, Write};
use std::{mem, slice};

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;

use crate::git::quarantine::Quarantine;
use crate::git::{Objects, Repo};

/// In bytes. Hosts warn of larger files, or refuse them.
pub const MAX_PART_SIZE: u64 = 50_000_000;

pub struct PartWriter<'a> {
    quarantine: &'a Quarantine<'a>,
    parts: Vec<ObjectId>,
    unfinished: Vec<u8>,
}

impl<'a> PartWriter<'a> {
    pub fn new(quarantine: &'a Quarantine<'a>) -> Self {
        Self {
            quarantine,
            parts: Vec::new(),
            unfinished: Vec::new(),
        }
    }

    /// The blobs, in order.
    pub fn finish(mut self) -> Result<Vec<ObjectId>> {
        self.end_part()?;
        Ok(self.parts)
    }

    fn end_part(&mut self) -> Result<()> {
        let data = mem::take(&mut self.unfinished);
        self.parts.push(self.quarantine.add(Kind::Blob, data)?);
        Ok(())
    }
}

impl Write for PartWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let limit = MAX_PART_SIZE as usize;
        if self.unfinished.len() == limit {
            self.end_part().map_err(io::Error::other)?;
        }
        let taken = bytes.len().min(limit - self.unfinished.len());
        self.unfinished.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// It holds one part in memory at a time.
pub struct PartReader<'a> {
    repo: &'a Repo,
    unread: slice::Iter<'a, ObjectId>,
    current: Cursor<Vec<u8>>,
}

impl<'a> PartReader<'a> {
    pub fn new(repo: &'a Repo, parts: &'a [ObjectId]) -> Self {
        Self {
            repo,
            unread: parts.iter(),
            current: Cursor::default(),
        }
    }
}

impl BufRead for PartReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.current.fill_buf()?.is_empty()
            && let Some(&part) = self.unread.next()
        {
            self.current = Cursor::default();
            let data = self.repo.read_at_most(part, Kind::Blob, MAX_PART_SIZE);
            self.current = Cursor::new(data.map_err(io::Error::other)?);
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, length: usize) {
        self.current.consume(length);
    }
}

impl Read for PartReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}
