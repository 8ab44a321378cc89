//! The few lines of a turn that show why it was found.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use super::hit::Source;
use super::passage::Passage;
use super::tokens;
use super::words::{Occurrence, Words};
use crate::model::text::{ELLIPSIS, single_spaced};

const MAX_EXCERPTS: usize = 3;
/// In bytes, from the start of an excerpt's first match.
const SIZE_BEFORE: usize = 50;
const SIZE_AFTER: usize = 130;

/// A match with the text around it, on one line.
#[derive(Serialize, JsonSchema)]
pub struct Excerpt {
    pub source: Source,
    pub text: String,
    /// Where the words are in `text`, in bytes of UTF-8. They are in order, and do not overlap.
    pub matches: Vec<Range<usize>>,
}

/// A run of an excerpt's text.
pub struct Piece<'a> {
    pub text: &'a str,
    pub is_match: bool,
}

impl Excerpt {
    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let piece = |range: Range<usize>, is_match| Piece {
            text: &self.text[range],
            is_match,
        };
        let mut pieces = Vec::new();
        let mut done = 0;
        for range in &self.matches {
            pieces.push(piece(done..range.start, false));
            pieces.push(piece(range.clone(), true));
            done = range.end;
        }
        pieces.push(piece(done..self.text.len(), false));
        pieces
    }
}

impl Piece<'_> {
    /// A match is put between marks, which show without colour too.
    pub fn marked(&self) -> String {
        if self.is_match {
            format!("«{}»", self.text)
        } else {
            self.text.to_owned()
        }
    }
}

/// A passage on one line, with the words that it has.
struct Searched {
    source: Source,
    text: String,
    occurrences: Vec<Occurrence>,
}

/// Each excerpt shows a word that those before it do not. The passages that have the most words come first.
pub fn excerpts(words: &Words, passages: &[Passage]) -> Vec<Excerpt> {
    let mut searched: Vec<Searched> = passages
        .iter()
        .map(|passage| Searched::new(words, passage))
        .collect();
    searched.sort_by_cached_key(|passage| Reverse(passage.distinct_words()));

    let mut shown = HashSet::new();
    let mut excerpts = Vec::new();
    for passage in &searched {
        for occurrence in &passage.occurrences {
            if excerpts.len() < MAX_EXCERPTS && !shown.contains(&occurrence.word) {
                excerpts.push(passage.excerpt_at(occurrence.range.start, &mut shown));
            }
        }
    }
    excerpts
}

impl Searched {
    fn new(words: &Words, passage: &Passage) -> Self {
        let text = single_spaced(&tokens::composed(&passage.text));
        Self {
            source: passage.source,
            occurrences: words.find_in(&text),
            text,
        }
    }

    fn distinct_words(&self) -> usize {
        let words = self.occurrences.iter().map(|occurrence| occurrence.word);
        words.collect::<HashSet<_>>().len()
    }

    /// Adds the words that it marks to `shown`.
    fn excerpt_at(&self, at: usize, shown: &mut HashSet<usize>) -> Excerpt {
        let start = self
            .text
            .floor_char_boundary(at.saturating_sub(SIZE_BEFORE));
        let end = self.text.floor_char_boundary(at + SIZE_AFTER);
        let mut text = String::new();
        if start > 0 {
            text.push(ELLIPSIS);
        }
        let lead = text.len();
        text.push_str(&self.text[start..end]);
        if end < self.text.len() {
            text.push(ELLIPSIS);
        }

        let mut matches: Vec<Range<usize>> = Vec::new();
        for Occurrence { word, range } in &self.occurrences {
            if !(start..end).contains(&range.start) {
                continue;
            }
            shown.insert(*word);
            let mark = range.start - start + lead..range.end.min(end) - start + lead;
            match matches.last_mut() {
                Some(last) if last.end >= mark.start => last.end = last.end.max(mark.end),
                _ => matches.push(mark),
            }
        }
        Excerpt {
            source: self.source,
            text,
            matches,
        }
    }
}
