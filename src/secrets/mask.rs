//! The text that replaces a credential.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::text::{after, leading};

/// Stands for a value from `.env` or the like.
pub const FILE_MASK: &str = "[REDACTED:secret-file]";

const OPENING: &str = "[REDACTED:";

/// Every mask is shorter than this.
const MAX_LENGTH: usize = 64;

/// No character of a mask needs an escape in JSON, however deeply it is quoted.
pub fn of_kind(kind: &str) -> String {
    format!("{OPENING}{kind}]")
}

/// Whether `range` lies within one mask.
pub fn covers(text: &[u8], range: &Range<usize>) -> bool {
    let earliest = range.start.saturating_sub(MAX_LENGTH);
    let nearby = after(text, earliest, range.start - earliest + OPENING.len());
    let Some(offset) = nearby.rfind(OPENING) else {
        return false;
    };
    let kind_start = earliest + offset + OPENING.len();
    let fits_kind = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let kind_end = kind_start + leading(after(text, kind_start, MAX_LENGTH), fits_kind);
    text.get(kind_end) == Some(&b']') && range.end <= kind_end + 1
}

/// Whether `text` is one mask and nothing else.
pub fn is_mask(text: &str) -> bool {
    text.starts_with(OPENING) && covers(text.as_bytes(), &(0..text.len())) && text.ends_with(']')
}

pub fn has_mask(text: &[u8]) -> bool {
    text.contains_str(OPENING)
}

/// Whether two texts differ only from one mask to another, in either of them, as when the rules have changed.
pub fn differ_by_masks(a: &[u8], b: &[u8]) -> bool {
    let same_start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let ends = a.iter().rev().zip(b.iter().rev());
    let same_end = ends.take_while(|(a, b)| a == b).count();
    let starts_in_mask = |text: &[u8]| covers(text, &(same_start..same_start + 1));
    let ends_in_mask = |text: &[u8]| {
        let end = text.len() - same_end;
        end > 0 && covers(text, &(end - 1..end))
    };
    (starts_in_mask(a) || starts_in_mask(b)) && (ends_in_mask(a) || ends_in_mask(b))
}
