//! Getting a settings file back byte for byte. To add an entry can change the layout around it, which no removal undoes.
//!
//! The file may hold credentials, so no copy is kept: only which bytes of the new text were those of the old.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Original {
    /// Of the text that we wrote.
    digest: u64,
    kept: Vec<Range<usize>>,
}

impl Original {
    /// `None` unless `new` is `old` with insertions.
    pub fn of(old: &str, new: &str) -> Option<Self> {
        let mut kept: Vec<Range<usize>> = Vec::new();
        let mut position = 0;
        for byte in old.bytes() {
            let found = position + memchr::memchr(byte, &new.as_bytes()[position..])?;
            position = found + 1;
            match kept.last_mut() {
                Some(range) if range.end == found => range.end = position,
                _ => kept.push(found..position),
            }
        }
        let digest = xxh3_64(new.as_bytes());
        Some(Self { digest, kept })
    }

    /// The old text, if `present` is still what we wrote.
    pub fn within(&self, present: &str) -> Option<String> {
        if xxh3_64(present.as_bytes()) != self.digest {
            return None;
        }
        let mut old = Vec::new();
        for range in &self.kept {
            old.extend(present.as_bytes().get(range.clone())?);
        }
        String::from_utf8(old).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_text_comes_back_only_from_the_text_that_was_written() {
        let new = "{\n  \"é\": {\"a\": 1},\n  \"b\": 2\n}";
        let original = Original::of("{\"é\": {}}", new).unwrap();
        assert_eq!(original.within(new).unwrap(), "{\"é\": {}}");
        assert_eq!(original.within(&new.replace('2', "3")), None);
        assert!(Original::of("{x}", new).is_none());
    }
}
