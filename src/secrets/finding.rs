//! A credential's place in a text.

use std::ops::Range;

use super::text::{after, before, leading, trailing};

/// How many bytes follow the first one of a character in UTF-8, at most.
const MAX_CONTINUATION: usize = 3;

/// A credential, and where it is in the text.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub kind: &'static str,
    pub range: Range<usize>,
}

impl Finding {
    /// A user's pattern matches bytes, so its range may start or end inside a character. This one does not.
    pub fn whole_characters(&self, text: &[u8]) -> Range<usize> {
        let continues = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
        let Range { start, end } = self.range;
        let back = trailing(
            before(text, text.len().min(start + 1), MAX_CONTINUATION),
            continues,
        );
        let forward = leading(after(text, end, MAX_CONTINUATION), continues);
        start.saturating_sub(back)..end + forward
    }
}

/// Puts findings in order, and joins those that overlap. Of two that start together, the first names the kind.
pub fn merge_overlapping(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.range.start);
    let mut merged: Vec<Finding> = Vec::new();
    for finding in findings {
        match merged.last_mut() {
            Some(earlier) if finding.range.start < earlier.range.end => {
                earlier.range.end = earlier.range.end.max(finding.range.end);
            }
            _ => merged.push(finding),
        }
    }
    merged
}
