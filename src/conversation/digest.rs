//! Digests that recognise text which has been read before.

use std::io::Read;

use anyhow::Result;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3;

use super::input::Input;
use super::readers::Reader;
use crate::model::Uid;

/// Text of up to this size is always hashed whole.
const SAMPLED_ABOVE: u64 = 1 << 20;
/// A sample is the two ends of the text, and a window at each border between this many equal parts.
const SAMPLE_PARTS: u64 = 64;
const SAMPLE_WINDOW_SIZE: u64 = 512;
const SAMPLE_END_SIZE: u64 = 64 << 10;

const BUFFER_SIZE: usize = 64 << 10;

/// A stretch of the input's text.
#[derive(Clone, Copy)]
pub struct Span {
    pub offset: u64,
    pub length: u64,
}

/// The first 16 hex digits of the SHA-256.
pub fn prompt_hash(prompt: &[u8]) -> String {
    let digest = Sha256::digest(prompt);
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A digest of the first `length` bytes, or `None` if there are fewer. A large file is only sampled if its agent
/// never changes what it has written, so the cost does not grow with the transcript.
pub fn of_prefix(input: &Input, length: u64, reader: &dyn Reader, key: Uid) -> Result<Option<Uid>> {
    if length > input.len() {
        return Ok(None);
    }
    let spans = if reader.only_appends() && length > SAMPLED_ABOVE {
        sample_of(length)
    } else {
        vec![Span { offset: 0, length }]
    };
    let hasher = hash(input, &spans)?;
    Ok(Some(keyed(&hasher, key)))
}

/// Stored digests depend on the order of these spans.
fn sample_of(length: u64) -> Vec<Span> {
    let mut spans = Vec::new();
    for part in 1..SAMPLE_PARTS {
        spans.push(Span {
            offset: length / SAMPLE_PARTS * part,
            length: SAMPLE_WINDOW_SIZE,
        });
    }
    for offset in [0, length - SAMPLE_END_SIZE] {
        spans.push(Span {
            offset,
            length: SAMPLE_END_SIZE,
        });
    }
    spans
}

/// A hasher that has been fed the spans, and can be fed more.
pub fn hash(input: &Input, spans: &[Span]) -> Result<Xxh3> {
    let mut hasher = Xxh3::new();
    let mut buffer = vec![0; BUFFER_SIZE];
    for span in spans {
        let mut section = input.section(span.offset, span.length)?;
        loop {
            let read = section.read(&mut buffer)?;
            if read == 0 {
                break;
            }
            hasher.update(&buffer[..read]);
        }
    }
    Ok(hasher)
}

/// A digest is of the text before redaction, and is pushed with the note. Without a key that stays in this worktree,
/// it would let anyone test guesses at a password that was redacted.
pub fn keyed(hasher: &Xxh3, key: Uid) -> Uid {
    let digest = Sha256::new()
        .chain_update(key.0.to_le_bytes())
        .chain_update(hasher.digest128().to_le_bytes())
        .finalize();
    let mut first_half = [0; 16];
    first_half.copy_from_slice(&digest[..16]);
    Uid(u128::from_be_bytes(first_half))
}
