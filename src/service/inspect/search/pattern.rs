//! Matching the text that is searched for.

use std::ops::Range;

use anyhow::{Result, bail};
use regex::bytes::{Regex, RegexBuilder};

use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};

/// How many bytes are shown on each side of a match.
const CONTEXT_SIZE: usize = 60;
const MAX_EXCERPT_LENGTH: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Sensitive,
    Insensitive,
}

/// A literal text.
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(text: &str, case: Case) -> Result<Self> {
        let built = RegexBuilder::new(&regex::escape(text))
            .case_insensitive(case == Case::Insensitive)
            .build();
        match built {
            Ok(regex) if !text.is_empty() => Ok(Self(regex)),
            _ => {
                let message = "the text to search for is empty or too long";
                bail!(Error::new(ErrorKind::Usage, message).hint("give a word or a phrase"));
            }
        }
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    pub fn count_in(&self, text: &[u8]) -> usize {
        self.0.find_iter(text).count()
    }

    pub fn ranges_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        self.0.find_iter(text).map(|found| found.range()).collect()
    }

    /// The first match with the text around it, on one line.
    pub fn excerpt(&self, text: &[u8]) -> Option<String> {
        let first_match = self.0.find(text)?;
        let start = first_match.start().saturating_sub(CONTEXT_SIZE);
        let end = text.len().min(first_match.end() + CONTEXT_SIZE);
        let window = String::from_utf8_lossy(&text[start..end]);
        // Either end of the window may have split a character.
        let window = window.trim_matches(char::REPLACEMENT_CHARACTER);

        let mut excerpt = one_line(window, MAX_EXCERPT_LENGTH);
        if start > 0 {
            excerpt.insert(0, '…');
        }
        if end < text.len() {
            excerpt.push('…');
        }
        Some(excerpt)
    }
}
