//! The string literals of the JavaScript in which Codex calls its tools. They hold its commands and patches.

use std::ops::Range;

use serde_json::Value;

use super::commands::PATCH_OPENING;
use crate::model::json;

pub struct Literal {
    /// Where it is in the script, with its quotes.
    pub span: Range<usize>,
    pub text: String,
}

pub fn is_script(input: &str) -> bool {
    input.contains("tools.") && !input.starts_with(PATCH_OPENING)
}

/// The literals that may be a command or a patch. One word alone is the name of an argument, or a setting.
pub fn literals(script: &str) -> Vec<Literal> {
    let mut literals = Vec::new();
    let mut position = 0;
    while let Some(distance) = script[position..].find(['"', '\'', '`']) {
        let start = position + distance;
        position = start + 1;
        if let Some(length) = literal_length(&script.as_bytes()[start..]) {
            position = start + length;
            literals.push(Literal {
                span: start..position,
                text: unescape(&script[start..position]),
            });
        }
    }
    literals.retain(|literal| literal.text.contains(char::is_whitespace));
    literals
}

/// `text` as a literal.
pub fn quote(text: String) -> String {
    Value::String(text).to_string()
}

/// `None` if it does not end, as with an apostrophe in a comment.
fn literal_length(script: &[u8]) -> Option<usize> {
    let quote = script[0];
    let mut position = 1;
    loop {
        match *script.get(position)? {
            b'\\' => position += 2,
            b'\n' if quote != b'`' => return None,
            byte if byte == quote => return Some(position + 1),
            _ => position += 1,
        }
    }
}

fn unescape(literal: &str) -> String {
    if let Ok(text) = json::parse(literal.as_bytes()) {
        return text;
    }
    let mut text = String::new();
    let mut characters = literal[1..literal.len() - 1].chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            escaped => text.extend(escaped),
        }
    }
    text
}
