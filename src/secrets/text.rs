//! Reading the bytes around a keyword. Each look is bounded, or passes over one word, so a scan stays linear.

use std::ops::Range;

/// The characters that a credential is made of.
#[derive(Clone, Copy)]
pub enum Alphabet {
    Hex,
    UpperCaseAndDigits,
    Alphanumeric,
    /// Letters, digits and `_`.
    Word,
    /// Letters, digits, `_` and `-`.
    UrlSafe,
    /// Parts in the URL-safe alphabet, with dots between them.
    Dotted,
    /// Both variants of base64, with padding.
    Base64,
}

impl Alphabet {
    pub fn contains(self, byte: u8) -> bool {
        let is_alphanumeric = byte.is_ascii_alphanumeric();
        match self {
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::UpperCaseAndDigits => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Alphanumeric => is_alphanumeric,
            Self::Word => is_alphanumeric || byte == b'_',
            Self::UrlSafe => is_alphanumeric || matches!(byte, b'_' | b'-'),
            Self::Dotted => is_alphanumeric || matches!(byte, b'_' | b'-' | b'.'),
            Self::Base64 => is_alphanumeric || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'='),
        }
    }

    pub fn spells(self, text: &[u8]) -> bool {
        text.iter().all(|byte| self.contains(*byte))
    }

    /// How many bytes at the start of `text` are in this alphabet.
    pub fn leading(self, text: &[u8]) -> usize {
        leading(text, |byte| self.contains(byte))
    }

    /// How many bytes at the end of `text` are in this alphabet.
    pub fn trailing(self, text: &[u8]) -> usize {
        trailing(text, |byte| self.contains(byte))
    }
}

/// How many bytes at the start of `text` fit.
pub fn leading(text: &[u8], fits: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|byte| fits(**byte)).count()
}

/// How many bytes at the end of `text` fit.
pub fn trailing(text: &[u8], fits: impl Fn(u8) -> bool) -> usize {
    text.iter().rev().take_while(|byte| fits(**byte)).count()
}

/// At most `limit` bytes from `offset` on.
pub fn after(text: &[u8], offset: usize, limit: usize) -> &[u8] {
    &text[offset.min(text.len())..text.len().min(offset + limit)]
}

/// At most `limit` bytes that end at `offset`.
pub fn before(text: &[u8], offset: usize, limit: usize) -> &[u8] {
    &text[offset.saturating_sub(limit)..offset]
}

pub fn starts_with_any_case(text: &[u8], opening: &str) -> bool {
    after(text, 0, opening.len()).eq_ignore_ascii_case(opening.as_bytes())
}

pub fn ends_with_any_case(text: &[u8], ending: &str) -> bool {
    before(text, text.len(), ending.len()).eq_ignore_ascii_case(ending.as_bytes())
}

/// Whether `word` is in the list, in any case.
pub fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter()
        .any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
}

pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// Whether only blanks or a comment are left of the line, whose end may be written as `\n`.
pub fn ends_line(text: &[u8], offset: usize) -> bool {
    let rest = after(text, offset, 80);
    matches!(
        rest[leading(rest, is_blank)..],
        [] | [b'\n' | b'\r' | b'#', ..] | [b'\\', b'n' | b'r', ..]
    )
}

pub fn starts_word(text: &[u8], offset: usize) -> bool {
    match text[..offset] {
        [] => true,
        // An escape such as `\n` ends a word: tool arguments are often quoted twice.
        [.., b'\\', b'n' | b't' | b'r'] => true,
        // So does punctuation that is escaped in a URL, such as `%20` or `%3D`.
        [.., b'%', b'2' | b'3', _] => true,
        // And so does a terminal's colour code, such as `ESC[0m` or `ESC[1;32m`.
        [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

/// `word` without the end of an escape, such as the `n` of `\n`, that it seems to start with.
pub fn without_escape(text: &[u8], word: Range<usize>) -> Range<usize> {
    if !matches!(text[..word.start], [.., b'\\' | b'%' | b'[' | b';']) {
        return word;
    }
    let ends_escape =
        |offset: &usize| text[offset - 1].is_ascii_alphanumeric() && starts_word(text, *offset);
    let start = (word.start + 1..word.end).take(3).find(ends_escape);
    start.unwrap_or(word.start)..word.end
}

/// The words of an identifier in any style: `APIKey_2` has `API`, `Key` and `2`.
pub fn words(identifier: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = &rest[leading(rest, |byte| !byte.is_ascii_alphanumeric())..];
        let digits = leading(rest, |byte| byte.is_ascii_digit());
        let capitals = leading(rest, |byte| byte.is_ascii_uppercase());
        let small = leading(&rest[capitals..], |byte| byte.is_ascii_lowercase());
        let length = if capitals > 1 && small > 0 {
            capitals - 1
        } else {
            digits + capitals + small
        };
        let word = rest.split_off(..length)?;
        (length > 0).then_some(word)
    })
}
