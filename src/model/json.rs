//! Working on JSON as text, where parsing and printing it again would change bytes that must stay.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The length of `\uXXXX`.
const UNICODE_ESCAPE_LENGTH: usize = 6;

/// Deeper values are indented no further, so that hostile nesting cannot make the output huge.
const MAX_INDENT_DEPTH: usize = 128;

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The span of each string in valid JSON, quotes included.
pub fn strings(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let span = next_string(json, position)?;
        position = span.end;
        Some(span)
    })
}

fn next_string(json: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + memchr::memchr(b'"', json.get(from..)?)?;
    let mut position = start + 1;
    loop {
        position += memchr::memchr2(b'"', b'\\', json.get(position..)?)?;
        if json[position] == b'"' {
            return Some(start..position + 1);
        }
        // Skip the backslash and the character that it escapes.
        position += 2;
    }
}

/// Parses JSON, reading a lone surrogate escape, which JavaScript writes when it cuts a string, as U+FFFD.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let error = match serde_json::from_slice(json) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    match without_lone_surrogates(json) {
        Cow::Owned(repaired) => serde_json::from_slice(&repaired),
        Cow::Borrowed(_) => Err(error),
    }
}

fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let mut repaired = Cow::Borrowed(json);
    let mut position = 0;
    while let Some(rest) = json.get(position..)
        && let Some(distance) = memchr::memchr(b'\\', rest)
    {
        position += distance;
        let next_escape = position + UNICODE_ESCAPE_LENGTH;
        match (
            code_unit_at(json, position),
            code_unit_at(json, next_escape),
        ) {
            // A high surrogate and a low one make a valid pair.
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => {
                position = next_escape + UNICODE_ESCAPE_LENGTH;
            }
            (Some(0xd800..=0xdfff), _) => {
                repaired.to_mut()[position..next_escape].copy_from_slice(br"\ufffd");
                position = next_escape;
            }
            // Any other escape is skipped with its letter, which may be a second backslash.
            _ => position += 2,
        }
    }
    repaired
}

/// The value of the `\uXXXX` escape at `position`, if there is one.
fn code_unit_at(json: &[u8], position: usize) -> Option<u16> {
    let escape = json.get(position..position + UNICODE_ESCAPE_LENGTH)?;
    let digits = str::from_utf8(escape.strip_prefix(br"\u")?).ok()?;
    u16::from_str_radix(digits, 16).ok()
}

/// Calls `visit` with every string whole, and with every other byte that is not white space.
fn for_each_token<'a>(json: &'a [u8], mut visit: impl FnMut(&'a [u8])) {
    let mut position = 0;
    for string in strings(json) {
        for_each_visible_byte(&json[position..string.start], &mut visit);
        position = string.end;
        visit(&json[string]);
    }
    for_each_visible_byte(&json[position..], &mut visit);
}

fn for_each_visible_byte<'a>(bytes: &'a [u8], visit: &mut impl FnMut(&'a [u8])) {
    for byte in bytes {
        if !byte.is_ascii_whitespace() {
            visit(std::slice::from_ref(byte));
        }
    }
}

pub fn minify(json: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len());
    for_each_token(json, |token| out.extend_from_slice(token));
    out
}

/// Lays minified JSON out again. `lead` is the line break and margin of the value, and is empty for a single line.
/// `indent` is one level of indentation. If `spaced`, a space follows each `:` and `,` within a line.
pub fn lay_out(json: &[u8], lead: &str, indent: &str, spaced: bool) -> Vec<u8> {
    let is_multiline = !lead.is_empty() && !indent.is_empty();
    let mut out = Vec::with_capacity(json.len() * 2);
    let mut depth: usize = 0;
    let mut previous: &[u8] = b"";
    for_each_token(json, |token| {
        let follows_opening = matches!(previous, b"{" | b"[");
        let is_closing = matches!(token, b"}" | b"]");
        if follows_opening {
            depth += 1;
        }
        if is_closing {
            depth = depth.saturating_sub(1);
        }
        // An empty object or array, where both hold, stays on one line.
        let starts_line = follows_opening != is_closing || previous == b",";
        if is_multiline && starts_line {
            out.extend_from_slice(lead.as_bytes());
            for _ in 0..depth.min(MAX_INDENT_DEPTH) {
                out.extend_from_slice(indent.as_bytes());
            }
        } else if spaced && matches!(previous, b":" | b",") {
            out.push(b' ');
        }
        out.extend_from_slice(token);
        previous = token;
    });
    out
}

/// A count, which other programs may have written as `1000.0` or `"1000"`.
pub fn whole_number(value: &Value) -> Option<u64> {
    if let Some(number) = value.as_u64() {
        return Some(number);
    }
    let number: f64 = match value {
        Value::String(text) => text.trim().parse().ok()?,
        _ => value.as_f64()?,
    };
    let is_whole = number >= 0.0 && number.fract() == 0.0;
    is_whole.then_some(number as u64)
}

/// The items of an array; nothing for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_matches_a_pretty_printer() {
        let value = serde_json::json!({"a": [1, {"b": "x, \"y\": [z]"}, []], "c": {}});
        let pretty = serde_json::to_vec_pretty(&value).unwrap();
        assert_eq!(minify(&pretty), serde_json::to_vec(&value).unwrap());
        assert_eq!(lay_out(&minify(&pretty), "\n", "  ", true), pretty);
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(
            parse::<String>(br#""\ud83d\ude00 \ud83d \\ud83d""#).unwrap(),
            "😀 \u{fffd} \\ud83d"
        );
    }
}
