//! Cutting text into the tokens that are indexed and searched for.
//!
//! SQLite's own tokenizers take a run of Chinese for one word, and cannot say where a match is in a text that the
//! index does not hold. Raise `VERSION` in `index/database.rs` after any change here.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Texts are composed before they are cut, so that both forms of a letter give the same tokens.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.nfc().collect())
}

/// Where each token is: a run of letters and digits, or one character of a script that has no spaces.
pub fn split(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = characters.find(|(_, c)| c.is_alphanumeric())?;
        let mut end = start + first.len_utf8();
        while let Some((at, c)) = characters.next_if(|(_, c)| continues(first, *c)) {
            end = at + c.len_utf8();
        }
        Some(start..end)
    })
}

fn continues(first: char, next: char) -> bool {
    if next.is_ascii() {
        return next.is_ascii_alphanumeric() && !stands_alone(first);
    }
    if is_combining_mark(next) {
        return true;
    }
    next.is_alphanumeric() && !stands_alone(first) && !stands_alone(next)
}

/// Korean has spaces, but joins its particles to the word before them.
fn stands_alone(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{9fff}' // Kana and Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
        | '\u{f900}'..='\u{faff}' // Compatibility ideographs
        | '\u{ff66}'..='\u{ff9f}' // Half-width kana
        | '\u{20000}'..='\u{3ffff}' // Rare ideographs
    )
}

/// The parts of a token such as `retryCount` or `HTTPServer`. It is empty for a token of one part.
pub fn camel_case_parts(text: &str, token: Range<usize>) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut parts = Vec::new();
    let mut start = token.start;
    for at in token.start + 1..token.end {
        if !bytes[at].is_ascii_uppercase() {
            continue;
        }
        let follows_lower_case = bytes[at - 1].is_ascii_lowercase();
        let leads_lower_case = at + 1 < token.end && bytes[at + 1].is_ascii_lowercase();
        if follows_lower_case || leads_lower_case {
            parts.push(start..at);
            start = at;
        }
    }
    if !parts.is_empty() {
        parts.push(start..token.end);
    }
    parts
}

/// Appends `token` in lower case and without accents. It appends no ASCII other than letters and digits.
fn push_folded(token: &str, folded: &mut String) {
    if token.is_ascii() {
        let start = folded.len();
        folded.push_str(token);
        folded[start..].make_ascii_lowercase();
        return;
    }
    for c in token.nfkd().flat_map(char::to_lowercase) {
        match c {
            '\u{0300}'..='\u{036f}' => {}
            'ß' => folded.push_str("ss"),
            'ς' => folded.push('σ'),
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() => {}
            _ => folded.push(c),
        }
    }
}

pub fn folded(token: &str) -> String {
    let mut folded = String::new();
    push_folded(token, &mut folded);
    folded
}

/// Appends the tokens of `text` with spaces between them. The parts of its camel-case tokens come last, so that they
/// separate no neighbours.
pub fn push_indexed(text: &str, indexed: &mut String) {
    let text = composed(text);
    let mut parts = String::new();
    for token in split(&text) {
        push_folded(&text[token.clone()], indexed);
        indexed.push(' ');
        // A longer one is encoded data, and no name.
        if token.len() > MAX_NAME_SIZE {
            continue;
        }
        let of_token = camel_case_parts(&text, token);
        for part in &of_token {
            push_folded(&text[part.clone()], &mut parts);
            parts.push(' ');
        }
        if !of_token.is_empty() {
            parts.push_str(BREAK);
        }
    }
    indexed.push_str(BREAK);
    indexed.push_str(&parts);
}

const MAX_NAME_SIZE: usize = 64;
/// A token that no word can give, so that no phrase matches across it.
const BREAK: &str = "¶ ";

#[cfg(test)]
mod tests {
    use super::*;

    fn indexed(text: &str) -> String {
        let mut indexed = String::new();
        push_indexed(text, &mut indexed);
        indexed
    }

    #[test]
    fn identifiers_are_cut_into_their_parts() {
        assert_eq!(indexed("retry_count.x"), "retry count x ¶ ");
        assert_eq!(indexed("HTTPServer up"), "httpserver up ¶ http server ¶ ");
    }

    #[test]
    fn case_accents_and_composition_do_not_count() {
        assert_eq!(
            indexed("Cafe\u{301} STRAẞE ＡＢ"),
            indexed("café strasse ab")
        );
        assert_eq!(indexed("\u{1112}\u{1161}\u{11ab}"), indexed("한"));
    }

    #[test]
    fn a_script_without_spaces_is_cut_at_each_character() {
        assert_eq!(indexed("重试api逻辑"), "重 试 api 逻 辑 ¶ ");
    }
}
