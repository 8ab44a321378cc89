//! Recognising a masked value when it comes again, as when the model quotes it or puts it in a command.
//!
//! A short value is recognised only beside its name, and a commonplace one not at all. What is remembered goes into
//! the note, so it is only digests, with a key that stays in this worktree.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::model::Uid;

const MAX_DIGESTS: usize = 500;
const MIN_VALUE_LENGTH: usize = 4;
/// A longer value is recognised only by its words.
const MAX_VALUE_LENGTH: usize = 256;
/// A shorter number is a port, a count or a limit.
const MIN_NUMBER_DIGITS: usize = 9;
/// A value of one word is recognised without its name from this length on, or from the second if it looks random.
const LONG_WORD_LENGTH: usize = 16;
const RANDOM_WORD_LENGTH: usize = 10;
/// A longer text with no space is an image or another file in base64.
const MAX_UNBROKEN_LENGTH: usize = 4096;

const COMMON_VALUES: [&str; 18] = [
    "true",
    "false",
    "null",
    "none",
    "auto",
    "local",
    "localhost",
    "development",
    "production",
    "staging",
    "test",
    "debug",
    "info",
    "warn",
    "error",
    "enabled",
    "disabled",
    "default",
];

pub struct Repeats {
    key: Uid,
    /// Oldest first.
    order: VecDeque<u64>,
    digests: HashSet<u64>,
}

impl Repeats {
    pub fn from_stored(stored: &[String], key: Uid) -> Self {
        let mut repeats = Self {
            key,
            order: VecDeque::new(),
            digests: HashSet::new(),
        };
        for hex in stored {
            if let Ok(digest) = u64::from_str_radix(hex, 16) {
                repeats.remember(digest);
            }
        }
        repeats
    }

    pub fn to_stored(&self) -> Vec<String> {
        let digests = self.order.iter();
        digests.map(|digest| format!("{digest:016x}")).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// `root` is the path of the working tree. It is all over the conversation, so its words are left alone.
    pub fn learn_value(&mut self, name: Option<&str>, written: &str, root: &str) {
        let value = bare_value(written);
        if is_commonplace(value) {
            return;
        }
        if let Some(name) = name
            && value.len() <= MAX_VALUE_LENGTH
        {
            self.remember(self.digest(name, value));
        }
        // The words of a comment would crowd out the values.
        if name.is_none() && written.contains(' ') {
            return;
        }
        for range in words(value) {
            let word = &value[range];
            let is_telling = looks_random(word) || word == value && word.len() >= LONG_WORD_LENGTH;
            if is_telling && !root.contains(word) {
                self.remember(self.digest("", word));
            }
        }
    }

    /// Remembers a whole text that has had values masked.
    pub fn learn_text(&mut self, text: &str) {
        self.remember(self.digest("\n", text.trim()));
    }

    pub fn knows_text(&self, text: &str) -> bool {
        self.knows("\n", text.trim())
    }

    /// Where known values are in `text`, in order. Two may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.is_empty() || text.len() > MAX_UNBROKEN_LENGTH && !text.contains([' ', '\n']) {
            return found;
        }
        for range in words(text) {
            let word = &text[range.clone()];
            let is_telling = word.len() >= LONG_WORD_LENGTH || looks_random(word);
            if is_telling && self.knows("", word) {
                found.push(range);
            } else {
                found.extend(self.value_after(text, range));
            }
        }
        // Of two that start together, the longer must win.
        found.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        found
    }

    /// The known value that follows the word at `name`, as in `NAME=value` or `"NAME": "value"`.
    fn value_after(&self, text: &str, name: Range<usize>) -> Option<Range<usize>> {
        let is_markup = |c: char| matches!(c, ' ' | '"' | '\'' | '`' | '*');
        let after_name = text[name.end..].trim_start_matches(is_markup);
        if !after_name.starts_with(['=', ':']) {
            return None;
        }
        let name = text[name].trim_start_matches('-');
        let after_separator = match after_name.strip_prefix(':') {
            Some(rest) if !name.contains(char::is_lowercase) => rest,
            _ => after_name.strip_prefix('=')?,
        };
        let rest = after_separator.trim_start_matches(is_markup);
        let start = text.len() - rest.len();
        let rest = &rest[..rest.floor_char_boundary(MAX_VALUE_LENGTH)];

        let quoted = rest.split(['"', '\'', '`', '\n', '\r']).next()?;
        let word = quoted.split([' ', '\t', ';', '\\']).next()?;
        let unpunctuated = word.trim_end_matches(['.', ',', ')', '*']);
        let mut candidates = vec![quoted.trim_end(), word, unpunctuated];
        candidates.dedup();
        let value = candidates
            .into_iter()
            .find(|value| self.knows(name, value))?;
        Some(start..start + value.len())
    }

    fn knows(&self, name: &str, value: &str) -> bool {
        value.len() >= MIN_VALUE_LENGTH && self.digests.contains(&self.digest(name, value))
    }

    fn remember(&mut self, digest: u64) {
        if !self.digests.insert(digest) {
            return;
        }
        self.order.push_back(digest);
        if self.order.len() > MAX_DIGESTS
            && let Some(oldest) = self.order.pop_front()
        {
            self.digests.remove(&oldest);
        }
    }

    fn digest(&self, name: &str, value: &str) -> u64 {
        let digest = Sha256::new()
            .chain_update(self.key.0.to_le_bytes())
            .chain_update(name)
            .chain_update("=")
            .chain_update(value)
            .finalize();
        let mut start = [0; 8];
        start.copy_from_slice(&digest[..8]);
        u64::from_be_bytes(start)
    }
}

/// Without its quotes, or a comment after it.
fn bare_value(written: &str) -> &str {
    let value = match written.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\'']).next(),
        None => written.split(" #").next(),
    };
    value.unwrap_or(written).trim()
}

fn is_commonplace(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let is_small_number = !value.contains(char::is_alphabetic) && digits < MIN_NUMBER_DIGITS;
    let is_common = COMMON_VALUES
        .iter()
        .any(|common| value.eq_ignore_ascii_case(common));
    value.len() < MIN_VALUE_LENGTH || is_small_number || is_common
}

/// Whether it has a long run of letters and digits together.
fn looks_random(word: &str) -> bool {
    word.len() >= RANDOM_WORD_LENGTH
        && word.split(['_', '-']).any(|run| {
            run.len() >= RANDOM_WORD_LENGTH
                && run.bytes().any(|byte| byte.is_ascii_digit())
                && run.bytes().any(|byte| byte.is_ascii_alphabetic())
        })
}

/// The runs of ASCII letters, digits, `_` and `-`.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(is_in_word)?;
        end = start
            + bytes[start..]
                .iter()
                .take_while(|byte| is_in_word(byte))
                .count();
        Some(start..end)
    })
}
