//! Keeping other people's text short and harmless.

use std::borrow::Cow;
use std::fmt::Display;

use super::shell::Shell;

/// It ends a text that has been shortened.
pub const ELLIPSIS: char = '…';

/// Characters that a terminal would obey: controls other than newline and tab, and direction overrides.
pub fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each unsafe character spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if !is_unsafe(c) {
            shown.push(c);
        } else if c.is_ascii() {
            shown.push_str(&format!("\\x{:02x}", u32::from(c)));
        } else {
            shown.extend(c.escape_unicode());
        }
    }
    Cow::Owned(shown)
}

/// The words of `text`, which white space or unsafe characters separate.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || is_unsafe(c))
        .filter(|word| !word.is_empty())
}

/// All of `text` on one line, with no unsafe character.
pub fn single_spaced(text: &str) -> String {
    Vec::from_iter(words(text)).join(" ")
}

/// `text` on one line of at most `limit` characters, with no unsafe character.
pub fn one_line(text: &str, limit: usize) -> String {
    // The text may be huge, so only as much of it is read as is needed.
    let spaced_words = words(text).flat_map(|word| [" ", word]).skip(1);
    let mut characters = spaced_words.flat_map(str::chars);
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.pop();
        line.push(ELLIPSIS);
    }
    line
}

/// The start of `text`, in at most `limit` bytes.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let room = limit.saturating_sub(ELLIPSIS.len_utf8());
    let start = &text[..text.floor_char_boundary(room)];
    Cow::Owned(format!("{start}{ELLIPSIS}"))
}

/// `1 file`, `2 files`.
pub fn count<N: Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `512 bytes`, `1.5 KiB`, `32 MiB`.
pub fn size(bytes: u64) -> String {
    for (unit, unit_size) in [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)] {
        if bytes >= unit_size {
            let amount = format!("{:.1}", bytes as f64 / unit_size as f64);
            let amount = amount.strip_suffix(".0").unwrap_or(&amount);
            return format!("{amount} {unit}");
        }
    }
    count(bytes, "byte")
}

/// The first `limit` items, and how many more there are.
pub fn listing<T: Display>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut items = items.into_iter();
    let mut shown = Vec::new();
    for item in items.by_ref().take(limit) {
        shown.push(item.to_string());
    }
    let shown = shown.join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `word` as it can be pasted into the user's shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    Shell::of_user().word(word)
}
