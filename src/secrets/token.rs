//! Matching a token by its prefix, its alphabet and its length.

use std::ops::{Range, RangeInclusive};

use super::placeholder::is_made_up;
use super::randomness::{
    has_both_cases, has_digit, longest_unbroken, looks_generated, looks_random,
};
use super::text::{Alphabet, after, before, starts_word, trailing};

/// A token of any length is judged by this much of it.
const SAMPLE_LENGTH: usize = 256;

/// No word is this long, so after a distinct prefix such a stretch need not look random.
const LONG_STRETCH: usize = 20;

/// A prefix this short turns up by chance in encoded data.
const SHORT_PREFIX: usize = 4;

/// After this many characters of base64, a prefix is a part of that data.
const ENCODED_LENGTH: usize = 32;

pub struct Format {
    /// The name that the mask shows.
    pub kind: &'static str,
    pub prefixes: &'static [&'static str],
    alphabet: Alphabet,
    length: Length,
}

/// The length of the text after the prefix.
enum Length {
    AtLeast(usize),
    Within(RangeInclusive<usize>),
    Exactly(usize),
}

impl Format {
    /// A token whose prefix means little else.
    pub const fn distinct(
        kind: &'static str,
        prefixes: &'static [&'static str],
        alphabet: Alphabet,
        min_length: usize,
    ) -> Self {
        Self {
            kind,
            prefixes,
            alphabet,
            length: Length::AtLeast(min_length),
        }
    }

    /// A token whose prefix also starts ordinary words, so that it must stand alone and look random.
    pub const fn common(
        kind: &'static str,
        prefixes: &'static [&'static str],
        alphabet: Alphabet,
        lengths: RangeInclusive<usize>,
    ) -> Self {
        Self {
            kind,
            prefixes,
            alphabet,
            length: Length::Within(lengths),
        }
    }

    /// A token that is too short to be told from a word by its looks.
    pub const fn exact(
        kind: &'static str,
        prefixes: &'static [&'static str],
        alphabet: Alphabet,
        length: usize,
    ) -> Self {
        Self {
            kind,
            prefixes,
            alphabet,
            length: Length::Exactly(length),
        }
    }

    /// The token that starts with `prefix`, if there is one.
    pub fn locate(&self, text: &[u8], prefix: Range<usize>) -> Option<Range<usize>> {
        if !starts_word(text, prefix.start) {
            return None;
        }
        let body = self.body(after(text, prefix.end, self.length.sample()));
        let is_followed_by = |alphabet: Alphabet| {
            let next = text.get(prefix.end + body.len());
            next.is_some_and(|byte| alphabet.contains(*byte))
        };
        let fits = match &self.length {
            Length::AtLeast(min_length) => body.len() >= *min_length && is_more_than_words(body),
            Length::Within(lengths) => {
                lengths.contains(&body.len())
                    && !is_followed_by(Alphabet::UrlSafe)
                    && !matches!(text[..prefix.start], [.., b'-' | b'_' | b'+'])
                    && looks_random(body)
                    && !has_run_of_zeros(body)
            }
            Length::Exactly(length) => body.len() == *length && !is_followed_by(Alphabet::Word),
        };
        if !fits || is_made_up(body) {
            return None;
        }
        if prefix.len() <= SHORT_PREFIX && continues_encoded_data(text, prefix.start) {
            return None;
        }
        Some(prefix.start..prefix.end + self.body(&text[prefix.end..]).len())
    }

    /// The start of `text` that is in the alphabet, without a full stop.
    fn body<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let run = &text[..self.alphabet.leading(text)];
        &run[..run.len() - trailing(run, |byte| byte == b'.')]
    }
}

impl Length {
    /// How much text decides whether a token has this length.
    fn sample(&self) -> usize {
        match self {
            Self::AtLeast(_) => SAMPLE_LENGTH,
            Self::Within(lengths) => lengths.end() + 1,
            Self::Exactly(length) => length + 1,
        }
    }
}

/// Whether the text after a distinct prefix is not the rest of a name, as in `xai-sdk-for-python`.
fn is_more_than_words(body: &[u8]) -> bool {
    longest_unbroken(body) >= LONG_STRETCH
        || looks_generated(body, 0)
        || (has_both_cases(body) && (has_digit(body) || looks_random(body)))
}

/// Files in base64 have runs of zero bytes, and tokens do not.
fn has_run_of_zeros(body: &[u8]) -> bool {
    memchr::memmem::find(body, b"AAAAA").is_some()
}

/// Whether `offset` is in a digest, a signature, a certificate or an image in base64.
fn continues_encoded_data(text: &[u8], offset: usize) -> bool {
    let earlier = before(text, offset, ENCODED_LENGTH);
    if earlier.ends_with(b"sha256=") {
        return true;
    }
    earlier.len() == ENCODED_LENGTH
        && Alphabet::Base64.spells(earlier)
        && !earlier.contains(&b'=')
        && has_both_cases(earlier)
        && looks_random(earlier)
}
