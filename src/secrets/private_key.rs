//! Finding where a private key in PEM form starts and ends.

use std::ops::Range;

use gix::bstr::ByteSlice;
use regex::bytes::Captures;

pub const KIND: &str = "private-key";
pub const HEADER_PATTERN: &str = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";

const DASHES: &str = "-----";
const MAX_KEY_SIZE: usize = 32 << 10;

/// A header or a footer is shorter than this.
const LABEL_LIMIT: usize = 64;

/// A shorter run of base64 characters may be an ordinary word.
const MIN_ENCODED_LINE: usize = 32;

/// How much else may stand between two encoded lines of one key, such as line numbers or PEM's own fields.
const MAX_GAP: usize = 200;

pub fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
}

/// Whether `line` is a key's header and little else.
pub fn is_header_line(line: &str) -> bool {
    line.ends_with("PRIVATE KEY-----") && line.len() < LABEL_LIMIT && line.contains("BEGIN")
}

/// Whether `line` could be part of a key's body. It may have the margin of a diff.
pub fn is_body_line(line: &str) -> bool {
    let line = line.trim_start_matches(['-', ' ']);
    line.as_bytes().iter().all(is_base64)
}

/// The key that starts with the matched header: up to its footer, or to the end of its encoded lines if it is cut off.
/// A header with no encoded text after it is only code that handles keys.
pub fn locate(text: &[u8], captures: &Captures) -> Option<Range<usize>> {
    let header = captures.get_match().range();
    let rest = &text[header.end..text.len().min(header.end + MAX_KEY_SIZE)];
    let length = length_after_header(rest)?;
    Some(header.start..header.end + length)
}

fn length_after_header(rest: &[u8]) -> Option<usize> {
    let footer = footer_start(rest);
    let body = &rest[..footer.unwrap_or(rest.len())];
    let mut position = 0;
    let mut encoded_end = None;
    for run in body.split(|byte| !is_base64(byte)) {
        if position > encoded_end.unwrap_or(0) + MAX_GAP {
            return encoded_end;
        }
        if run.len() >= MIN_ENCODED_LINE {
            encoded_end = Some(position + run.len());
        }
        position += run.len() + 1;
    }
    let encoded_end = encoded_end?;
    let footer_end = footer.and_then(|start| footer_end(rest, start));
    Some(footer_end.unwrap_or(encoded_end))
}

/// `None` if there is no footer, or if the first one belongs to a later header.
fn footer_start(rest: &[u8]) -> Option<usize> {
    let start = rest.find("-----END")?;
    if rest[..start].contains_str("-----BEGIN") {
        return None;
    }
    Some(start)
}

fn footer_end(rest: &[u8], start: usize) -> Option<usize> {
    let label_start = start + DASHES.len();
    let label_length = rest[label_start..].find(DASHES)?;
    if label_length >= LABEL_LIMIT {
        return None;
    }
    Some(label_start + label_length + DASHES.len())
}
