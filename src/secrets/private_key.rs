//! Finding where a private key starts and ends, in PEM form or in PuTTY's.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::placeholder::is_made_up;
use super::randomness::looks_random;
use super::text::{after, before, leading, trailing};

pub const KIND: &str = "private-key";

/// How a PEM file starts once it is in base64 itself.
pub const ENCODED_DASHES: &[u8] = b"LS0tLS1CRUdJTi";

const DASHES: &str = "-----";
const MAX_KEY_SIZE: usize = 32 << 10;

/// A header or a footer is shorter than this.
const LABEL_LIMIT: usize = 64;

/// A shorter run of base64 characters may be an ordinary word.
const MIN_ENCODED_LINE: usize = 32;

/// How much else may stand between two encoded lines of one key, such as line numbers or PEM's own fields.
const MAX_GAP: usize = 200;

/// The same for a key without its header, which has no fields of its own, and may have a short last line.
const MAX_MARGIN: usize = 24;

pub fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(byte)
}

/// Whether `line` is a key's header and little else.
pub fn is_header_line(line: &[u8]) -> bool {
    line.ends_with(b"PRIVATE KEY-----") && line.len() < LABEL_LIMIT && line.contains_str("BEGIN")
}

/// Whether `line` could be part of a key's body. It may have the margin of a diff.
pub fn is_body_line(line: &[u8]) -> bool {
    let margin = leading(line, |byte| byte == b'-' || byte == b' ');
    line[margin..].iter().all(is_base64)
}

/// The key whose header or footer has the words `PRIVATE KEY` at `words`.
/// A header with no encoded text after it is only code that handles keys.
pub fn locate(text: &[u8], words: Range<usize>) -> Option<Range<usize>> {
    let closing = [DASHES, " BLOCK-----"]
        .into_iter()
        .find(|closing| text[words.end..].starts_with_str(closing))?;
    let end = words.end + closing.len();
    let fits_label = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
    let label_start = words.start - trailing(before(text, words.start, LABEL_LIMIT), fits_label);
    let start = text[..label_start].strip_suffix(DASHES.as_bytes())?.len();
    if text[label_start..].starts_with(b"BEGIN ") {
        // Up to the footer, or to the end of the encoded lines if the key is cut off.
        let length = length_after_header(after(text, end, MAX_KEY_SIZE))?;
        return Some(start..end + length);
    }
    if text[label_start..].starts_with(b"END ") {
        let length = length_before_footer(before(text, start, MAX_KEY_SIZE))?;
        return Some(start - length..end);
    }
    None
}

/// The lines that `Private-Lines:` introduces in one of PuTTY's files.
pub fn locate_putty(text: &[u8], field: Range<usize>) -> Option<Range<usize>> {
    let count = after(text, field.end, LABEL_LIMIT);
    let count_end = field.end + leading(count, |byte| byte == b' ' || byte.is_ascii_digit());
    let start = count_end
        + leading(after(text, count_end, LABEL_LIMIT), |byte| {
            byte.is_ascii_whitespace()
        });
    let rest = after(text, start, MAX_KEY_SIZE);
    let next_field = rest.find("Private-");
    let body = &rest[..next_field.unwrap_or(rest.len())];
    let mut length = encoded_length(body)?;
    // The last line is short, so only the next field shows that it is a part of the key.
    if next_field.is_some() && body.len() - length <= MIN_ENCODED_LINE + 2 * MAX_MARGIN {
        length = body.trim_ascii_end().len();
    }
    Some(start..start + length)
}

/// The length of the encoded lines at the end of `earlier`, as when `tail` has printed a key.
fn length_before_footer(earlier: &[u8]) -> Option<usize> {
    let mut distance = 0;
    let mut length = None;
    for run in earlier.rsplit(|byte| !is_base64(byte)) {
        let max_distance = match length {
            Some(length) => length + MAX_MARGIN,
            None => MIN_ENCODED_LINE + MAX_MARGIN,
        };
        if distance > max_distance {
            break;
        }
        distance += run.len();
        if run.len() >= MIN_ENCODED_LINE && looks_random(run) {
            // The `n` of an escaped newline is not a part of the line.
            let is_escaped = earlier[..earlier.len() - distance].ends_with(b"\\");
            length = Some(distance - usize::from(is_escaped));
        }
        distance += 1;
    }
    length
}

fn length_after_header(rest: &[u8]) -> Option<usize> {
    let next_label = rest.find(DASHES);
    let body = &rest[..next_label.unwrap_or(rest.len())];
    let length = encoded_length(body)?;
    if let Some(start) = next_label
        && start <= length + MAX_GAP
        && let Some(end) = footer_end(rest, start)
    {
        return Some(end);
    }
    Some(length)
}

/// Where the last of the encoded lines at the start of `body` ends.
fn encoded_length(body: &[u8]) -> Option<usize> {
    let mut position = 0;
    let mut length = None;
    for run in body.split(|byte| !is_base64(byte)) {
        if position > length.unwrap_or(0) + MAX_GAP {
            break;
        }
        if run.len() >= MIN_ENCODED_LINE && !is_made_up(run) {
            length = Some(position + run.len());
        }
        position += run.len() + 1;
    }
    length
}

/// `None` if the label at `start` is not a footer.
fn footer_end(rest: &[u8], start: usize) -> Option<usize> {
    // In a diff, the margin may be one more dash.
    let label_start = start + leading(&rest[start..], |byte| byte == b'-');
    let label = after(rest, label_start, LABEL_LIMIT);
    if !label.starts_with(b"END") {
        return None;
    }
    Some(label_start + label.find(DASHES)? + DASHES.len())
}
