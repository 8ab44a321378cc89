//! Working on JSON as text, where parsing and printing it again would change bytes that must stay.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The span of each string in valid JSON, quotes included.
pub fn strings(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', json.get(at..)?)?;
        at = start + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', json.get(at..)?)? + 1;
            if json[at - 1] == b'"' {
                return Some(start..at);
            }
            at += 1;
        }
    })
}

/// Parses JSON, reading a lone surrogate escape, which JavaScript writes when it cuts a string, as U+FFFD.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|error| match without_lone_surrogates(json) {
        Cow::Owned(mended) => serde_json::from_slice(&mended),
        Cow::Borrowed(_) => Err(error),
    })
}

fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// Calls `each` with every string whole, and with every other byte that is not white space.
fn tokens<'a>(json: &'a [u8], mut each: impl FnMut(&'a [u8])) {
    let mut at = 0;
    for span in strings(json).chain(std::iter::once(json.len()..json.len())) {
        json[at..span.start]
            .chunks(1)
            .filter(|byte| !byte[0].is_ascii_whitespace())
            .for_each(&mut each);
        at = span.end;
        if !span.is_empty() {
            each(&json[span]);
        }
    }
}

pub fn minify(json: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(json.len());
    tokens(json, |token| out.extend_from_slice(token));
    out
}

/// Lays minified JSON out again. `lead` is the line break and margin of the value, and is empty for a single line.
pub fn lay_out(json: &[u8], lead: &str, indent: &str, spaced: bool) -> Vec<u8> {
    let (mut out, mut depth, mut previous) =
        (Vec::with_capacity(json.len() * 2), 0usize, b"".as_slice());
    tokens(json, |token| {
        let (opened, closes) = (
            matches!(previous, b"{" | b"["),
            matches!(token, b"}" | b"]"),
        );
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closes));
        if !lead.is_empty() && !indent.is_empty() && (opened != closes || previous == b",") {
            out.extend_from_slice(lead.as_bytes());
            (0..depth.min(128)).for_each(|_| out.extend_from_slice(indent.as_bytes()));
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
    let loosely = || {
        value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())
            .filter(|number| *number >= 0.0 && number.fract() == 0.0)
    };
    value
        .as_u64()
        .or_else(|| loosely().map(|number| number as u64))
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
