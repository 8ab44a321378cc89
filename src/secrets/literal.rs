//! Reading the value that starts at some place, in quotes or without them.

use std::ops::Range;

use super::text::{Alphabet, after, is_quote, leading, trailing};

/// Until a value is known to be a credential, no more than this is read of it.
pub const SAMPLE_LENGTH: usize = 256;

/// How many backslashes a quote has before it, at most, when code or JSON is quoted in itself.
const MAX_ESCAPES: usize = 7;

/// The longest name of a parameter in a query or a connection string.
const MAX_PARAMETER_NAME: usize = 32;

pub struct Literal {
    /// Without the quotes. Of a long value, only the start.
    pub sample: Range<usize>,
    quote: Option<Quote>,
    is_cut: bool,
}

#[derive(Clone, Copy)]
struct Quote {
    character: u8,
    /// Whether it has a backslash before it, being inside another string.
    is_escaped: bool,
}

impl Literal {
    pub fn at(text: &[u8], offset: usize) -> Self {
        let mut start = offset;
        // Python and Rust mark strings with a letter, as in `b"…"`.
        if matches!(after(text, start, 2), [b'b' | b'r' | b'u', b'"' | b'\'']) {
            start += 1;
        }
        let escapes = leading(after(text, start, MAX_ESCAPES), |byte| byte == b'\\');
        let mut quote = None;
        if let Some(&character) = text.get(start + escapes)
            && is_quote(character)
        {
            start += escapes + 1;
            quote = Some(Quote {
                character,
                is_escaped: escapes > 0,
            });
        }
        Self::read(text, start, quote)
    }

    /// The word at `offset`, which may be one of several inside quotes.
    pub fn word_at(text: &[u8], offset: usize) -> Self {
        Self::read(text, offset, None)
    }

    fn read(text: &[u8], start: usize, quote: Option<Quote>) -> Self {
        let sample = after(text, start, SAMPLE_LENGTH);
        let length = length_of(sample, quote);
        Self {
            sample: start..start + without_punctuation(&sample[..length], quote),
            quote,
            is_cut: length == SAMPLE_LENGTH,
        }
    }

    pub fn is_quoted(&self) -> bool {
        self.quote.is_some()
    }

    /// The whole value, however long it is.
    pub fn range(&self, text: &[u8]) -> Range<usize> {
        if !self.is_cut {
            return self.sample.clone();
        }
        let rest = &text[self.sample.start..];
        let value = &rest[..length_of(rest, self.quote)];
        self.sample.start..self.sample.start + without_punctuation(value, self.quote)
    }
}

fn length_of(text: &[u8], quote: Option<Quote>) -> usize {
    match quote {
        Some(quote) => quoted_length(text, quote),
        None => unquoted_length(text),
    }
}

/// Up to the closing quote, or to the end of the line if output was cut short.
fn quoted_length(text: &[u8], quote: Quote) -> usize {
    let mut length = 0;
    loop {
        match text[length..] {
            [] | [b'\n' | b'\r' | 0, ..] | [b'\\', b'n' | b'r' | b'\n', ..] => return length,
            [b'\\', ..] if quote.is_escaped => return length,
            [b'\\', _, ..] => length += 2,
            [byte, ..] if byte == quote.character => return length,
            _ => length += 1,
        }
    }
}

fn unquoted_length(text: &[u8]) -> usize {
    let ends_value = |offset: &usize| match &text[*offset..] {
        [b'&' | b';' | b',', rest @ ..] => starts_parameter(rest),
        [b'<', b'/', ..] | [b'\\', ..] => true,
        [byte, ..] => *byte <= b' ' || !byte.is_ascii() || is_quote(*byte),
        [] => true,
    };
    let length = (0..text.len()).find(ends_value).unwrap_or(text.len());
    // An ellipsis belongs to the value, since it shows that the value was shortened.
    if text[length..].starts_with("…".as_bytes()) {
        return length + "…".len();
    }
    length
}

/// Whether `text` starts like `page=2`, `amp;page=2` or `User Id=app`.
fn starts_parameter(text: &[u8]) -> bool {
    let fits = |byte: u8| Alphabet::Dotted.contains(byte) || byte == b' ';
    let name_length = leading(after(text, 0, MAX_PARAMETER_NAME), fits);
    text.starts_with(b"amp;") || (name_length > 0 && text.get(name_length) == Some(&b'='))
}

/// The length of `value` without the punctuation of the sentence or the statement that it ends.
fn without_punctuation(value: &[u8], quote: Option<Quote>) -> usize {
    let is_bracketed = matches!(value, [b'<' | b'[' | b'{' | b'(', ..]);
    if quote.is_some() || is_bracketed || value.ends_with(b"...") {
        return value.len();
    }
    let closes_tag = !value.contains(&b'<');
    value.len()
        - trailing(value, |byte| {
            b",;)]}.".contains(&byte) || (byte == b'>' && closes_tag)
        })
}
