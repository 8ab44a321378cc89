//! The text that replaces a credential.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::text::{after, leading};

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
