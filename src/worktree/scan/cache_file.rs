//! The framing of the stat cache's file.
//!
//! The file is a series of batches. A batch is the length of its body, a checksum, and the body, which is a series of
//! fields. A field is a length and that many bytes. The first field is the header as JSON, and the rest are pairs of a
//! path and a record. Numbers are little-endian.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// It is mixed into the checksums, so that a cache in any other layout reads as empty.
const LAYOUT_VERSION: u64 = 3;

const BODY_LENGTH_OFFSET: usize = 0;
const CHECKSUM_OFFSET: usize = 8;
pub const BATCH_HEAD_SIZE: usize = 16;
const FIELD_HEAD_SIZE: usize = 4;

fn checksum(body: &[u8]) -> u64 {
    xxh3_64(body) ^ LAYOUT_VERSION
}

/// Where the body is of the batch that starts at `start`. `None` if it is cut short or damaged.
pub fn batch_body(file: &[u8], start: usize) -> Option<Range<usize>> {
    let length = usize::try_from(number_at(file, start + BODY_LENGTH_OFFSET)?).ok()?;
    let body_start = start + BATCH_HEAD_SIZE;
    let body = body_start..body_start.checked_add(length)?;
    if checksum(file.get(body.clone())?) != number_at(file, start + CHECKSUM_OFFSET)? {
        return None;
    }
    Some(body)
}

fn number_at(file: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*file.get(offset..)?.first_chunk()?))
}

/// Reads the fields in a range of the file.
pub struct Fields<'a> {
    rest: &'a [u8],
    end: usize,
}

impl<'a> Fields<'a> {
    pub fn new(file: &'a [u8], range: Range<usize>) -> Self {
        Self {
            end: range.end,
            rest: file.get(range).unwrap_or_default(),
        }
    }

    /// Where in the file the next field starts.
    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    pub fn next_field(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.rest.split_first_chunk::<FIELD_HEAD_SIZE>()?;
        let (field, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        self.rest = rest;
        Some(field)
    }

    /// A path and its record.
    pub fn next_pair(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        let path = self.next_field()?;
        let record = self.next_field()?;
        Some((path, record))
    }
}

pub fn push_field(out: &mut Vec<u8>, field: &[u8]) {
    out.extend((field.len() as u32).to_le_bytes());
    out.extend_from_slice(field);
}

/// The start of a batch. Push fields to it, and then `seal` it.
pub fn start_batch(header: &[u8]) -> Vec<u8> {
    let mut batch = vec![0; BATCH_HEAD_SIZE];
    push_field(&mut batch, header);
    batch
}

/// Fills in the length and the checksum.
pub fn seal(batch: &mut [u8]) {
    let (head, body) = batch.split_at_mut(BATCH_HEAD_SIZE);
    head[BODY_LENGTH_OFFSET..CHECKSUM_OFFSET].copy_from_slice(&(body.len() as u64).to_le_bytes());
    head[CHECKSUM_OFFSET..].copy_from_slice(&checksum(body).to_le_bytes());
}
