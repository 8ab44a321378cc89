//! The words of a ranked search: asking the index for them, and finding them in a text.

use std::ops::Range;

use anyhow::{Result, bail};

use super::passage::Passage;
use super::pattern::{Case, Pattern};
use super::tokens;
use crate::model::{Error, ErrorKind};

const MAX_TOKENS: usize = 200;

pub struct Words(Vec<Word>);

struct Word {
    /// Its folded tokens, which must be neighbours. A word such as `->` has none.
    tokens: Vec<String>,
    /// Present if the index alone cannot tell whether a turn has the word.
    literal: Option<Pattern>,
}

/// One place where a word is.
pub struct Occurrence {
    /// An index into the words.
    pub word: usize,
    pub range: Range<usize>,
}

struct Token {
    folded: String,
    range: Range<usize>,
}

impl Words {
    pub fn new(typed: &[String], case: Case) -> Result<Self> {
        let mut words = Vec::new();
        for text in typed {
            if !text.trim().is_empty() {
                words.push(Word::new(text.trim(), case)?);
            }
        }
        let size: usize = words.iter().map(|word| word.tokens.len().max(1)).sum();
        if size == 0 || size > MAX_TOKENS {
            let message = "there are no words to search for, or too many";
            let hint = format!("give from 1 to {MAX_TOKENS} words");
            bail!(Error::new(ErrorKind::Usage, message).hint(hint));
        }
        Ok(Self(words))
    }

    /// The words in FTS5's syntax. `None` if none has a token. A token has no quote, so it cannot become an operator.
    pub fn expression(&self) -> Option<String> {
        let mut phrases = Vec::new();
        for word in &self.0 {
            if !word.tokens.is_empty() {
                phrases.push(format!("\"{}\"", word.tokens.join(" ")));
            }
        }
        if phrases.is_empty() {
            return None;
        }
        Some(phrases.join(" AND "))
    }

    /// Whether the passages have the words that `expression` cannot ask for exactly.
    pub fn has_literals_in(&self, passages: &[Passage]) -> bool {
        let mut literals = self.0.iter().filter_map(|word| word.literal.as_ref());
        literals.all(|literal| {
            let mut texts = passages
                .iter()
                .map(|passage| tokens::composed(&passage.text));
            texts.any(|text| literal.is_in(text.as_bytes()))
        })
    }

    /// Every occurrence in a composed text, from its start to its end.
    pub fn find_in(&self, text: &str) -> Vec<Occurrence> {
        let token_at = |range: Range<usize>| Token {
            folded: tokens::folded(&text[range.clone()]),
            range,
        };
        let whole: Vec<Token> = tokens::split(text).map(token_at).collect();
        let mut camel_case: Vec<Vec<Token>> = Vec::new();
        for token in &whole {
            let parts = tokens::camel_case_parts(text, token.range.clone());
            if !parts.is_empty() {
                camel_case.push(parts.into_iter().map(token_at).collect());
            }
        }

        let mut found = Vec::new();
        for (index, word) in self.0.iter().enumerate() {
            let ranges = match &word.literal {
                Some(literal) => literal.ranges_in(text.as_bytes()),
                None => {
                    let runs = std::iter::once(&whole).chain(&camel_case);
                    runs.flat_map(|run| word.ranges_in(run)).collect()
                }
            };
            for range in ranges {
                found.push(Occurrence { word: index, range });
            }
        }
        found.sort_by_key(|occurrence| occurrence.range.start);
        found
    }
}

impl Word {
    fn new(text: &str, case: Case) -> Result<Self> {
        let text = tokens::composed(text);
        let folded = tokens::split(&text).map(|token| tokens::folded(&text[token]));
        let tokens: Vec<String> = folded.filter(|token| !token.is_empty()).collect();
        let literal = if tokens.is_empty() || case == Case::Sensitive {
            Some(Pattern::new(&text, Case::Sensitive)?)
        } else {
            None
        };
        Ok(Self { tokens, literal })
    }

    fn ranges_in(&self, run: &[Token]) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for window in run.windows(self.tokens.len()) {
            if window.iter().map(|token| &token.folded).eq(&self.tokens) {
                ranges.push(window[0].range.start..window[window.len() - 1].range.end);
            }
        }
        ranges
    }
}
