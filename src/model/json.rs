//! Working on JSON as text, where parsing and printing it again would change bytes that must stay.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The length of `\uXXXX`.
const UNICODE_ESCAPE_LENGTH: usize = 6;

/// Deeper values are indented no further, so that hostile nesting cannot make the output huge.
const MAX_INDENT_DEPTH: usize = 128;

/// An object or an array takes as much memory as about this many other values.
pub const CONTAINER_WEIGHT: usize = 5;

/// Indentation can make a text thousands of times longer, so it is handed out in pieces of about this size.
const PIECE_SIZE: usize = 64 << 10;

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
    // A record is stored with the white space before it. That may include a form feed, which JSON does not allow.
    let (white_space, rest) = json.split_at(json.len() - json.trim_ascii_start().len());
    let json = if white_space.contains(&b'\x0c') {
        rest
    } else {
        json
    };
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

/// Every string whole, and every other byte that is not white space.
fn tokens(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = json;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match rest.first()? {
            b'"' => next_string(rest, 0).map_or(rest.len(), |string| string.end),
            _ => 1,
        };
        let token = &rest[..length];
        rest = &rest[length..];
        Some(token)
    })
}

/// Roughly how many values `json` has, with an object or an array counting as `CONTAINER_WEIGHT`.
///
/// A parsed value takes about a hundred bytes, however short its text is. So this, and not the length, says how much
/// memory parsing would take. Counting stops once it is past `limit`.
pub fn weight(json: &[u8], limit: usize) -> usize {
    let mut weight = 0;
    for token in tokens(json) {
        match token {
            b"{" | b"[" => weight += CONTAINER_WEIGHT,
            b"," => weight += 1,
            _ => {}
        }
        if weight > limit {
            break;
        }
    }
    weight
}

/// Whether the `weight` of `json` is past `limit`. A short text is not even looked at.
pub fn is_heavier_than(json: &[u8], limit: usize) -> bool {
    json.len().saturating_mul(CONTAINER_WEIGHT) > limit && weight(json, limit) > limit
}

pub fn minify(json: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len());
    for token in tokens(json) {
        out.extend_from_slice(token);
    }
    out
}

/// Lays minified JSON out again. `lead` is the line break and margin of the value, and is empty for a single line.
/// `indent` is one level of indentation. If `spaced`, a space follows each `:` and `,` within a line.
/// The text comes in pieces, which end between tokens.
pub fn lay_out(
    json: &[u8],
    lead: &str,
    indent: &str,
    spaced: bool,
) -> impl Iterator<Item = Vec<u8>> {
    let is_multiline = !lead.is_empty() && !indent.is_empty();
    let mut tokens = tokens(json).peekable();
    let mut depth: usize = 0;
    let mut previous: &[u8] = b"";
    std::iter::from_fn(move || {
        tokens.peek()?;
        let mut out = Vec::new();
        while out.len() < PIECE_SIZE
            && let Some(token) = tokens.next()
        {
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
        }
        Some(out)
    })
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
        let laid_out: Vec<u8> = lay_out(&minify(&pretty), "\n", "  ", true)
            .flatten()
            .collect();
        assert_eq!(laid_out, pretty);
    }

    #[test]
    fn what_is_in_a_string_weighs_nothing() {
        assert_eq!(
            weight(br#"{"a,[": ["\",{", 2, 3]}"#, 100),
            2 * CONTAINER_WEIGHT + 2
        );
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(
            parse::<String>(br#""\ud83d\ude00 \ud83d \\ud83d""#).unwrap(),
            "😀 \u{fffd} \\ud83d"
        );
    }
}
