//! Reading text without a terminal's colour codes, which `grep --color` and `jq -C` put between a name and its value.

use std::ops::Range;

use super::text::{after, leading};

const ESCAPE: u8 = 0x1b;
const MAX_CODE_LENGTH: usize = 40;

pub struct Uncoloured {
    pub text: Vec<u8>,
    cuts: Vec<Cut>,
}

/// A place where a code has been taken out.
struct Cut {
    /// In the text without codes.
    offset: usize,
    /// How many bytes have been taken out so far, with this code.
    removed: usize,
}

impl Uncoloured {
    /// `None` if `original` has no colour code.
    pub fn of(original: &[u8]) -> Option<Self> {
        let mut text = Vec::new();
        let mut cuts = Vec::new();
        let mut copied = 0;
        for start in memchr::memchr_iter(ESCAPE, original) {
            let Some(length) = code_length(after(original, start, MAX_CODE_LENGTH)) else {
                continue;
            };
            text.extend_from_slice(&original[copied..start]);
            copied = start + length;
            cuts.push(Cut {
                offset: text.len(),
                removed: copied - text.len(),
            });
        }
        if cuts.is_empty() {
            return None;
        }
        text.extend_from_slice(&original[copied..]);
        Some(Self { text, cuts })
    }

    /// Where `range` is in the original, without the codes around it.
    pub fn original_range(&self, range: &Range<usize>) -> Range<usize> {
        let last = range.end.saturating_sub(1).max(range.start);
        self.original_offset(range.start)..self.original_offset(last) + 1
    }

    fn original_offset(&self, offset: usize) -> usize {
        let earlier = self.cuts.partition_point(|cut| cut.offset <= offset);
        offset + self.cuts[..earlier].last().map_or(0, |cut| cut.removed)
    }
}

/// `ESC[1;31m` sets a colour, and `ESC[K` carries it to the end of the line.
fn code_length(text: &[u8]) -> Option<usize> {
    let parameters = text.strip_prefix(&[ESCAPE, b'['])?;
    let length = leading(parameters, |byte| byte.is_ascii_digit() || byte == b';');
    let is_colour = matches!(parameters.get(length), Some(b'm' | b'K'));
    is_colour.then_some(text.len() - parameters.len() + length + 1)
}
