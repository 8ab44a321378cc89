//! Changing parts of a text, and leaving every other byte as it is.

use std::ops::Range;

use serde_json::Value;

use crate::model::json;

/// `text` with each range replaced. They must be in order, and one that overlaps an earlier one is left out.
/// `None` if that changes nothing.
pub fn apply<T: AsRef<str>>(
    text: &str,
    replacements: impl IntoIterator<Item = (Range<usize>, T)>,
) -> Option<String> {
    let mut changed = String::new();
    let mut copied = 0;
    for (range, replacement) in replacements {
        if range.start >= copied {
            changed.push_str(&text[copied..range.start]);
            changed.push_str(replacement.as_ref());
            copied = range.end;
        }
    }
    if copied == 0 {
        return None;
    }
    changed.push_str(&text[copied..]);
    Some(changed)
}

/// The JSON of `value`, which was parsed from `original` before some of its strings were changed.
pub fn rewritten(original: &[u8], value: &Value) -> Vec<u8> {
    let mut strings = Vec::new();
    collect_strings(value, &mut strings);
    let spans: Vec<Range<usize>> = json::strings(original).collect();
    // Parsing has dropped a repeated key, so the strings no longer pair up.
    if spans.len() != strings.len() {
        return value.to_string().into_bytes();
    }
    let mut changed = Vec::new();
    let mut copied = 0;
    for (span, text) in spans.into_iter().zip(strings) {
        let is_same = json::parse::<String>(&original[span.clone()]).is_ok_and(|old| old == text);
        if !is_same {
            changed.extend_from_slice(&original[copied..span.start]);
            changed.extend_from_slice(Value::from(text).to_string().as_bytes());
            copied = span.end;
        }
    }
    changed.extend_from_slice(&original[copied..]);
    changed
}

/// Keys too, in the order in which they were written.
fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, strings);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                strings.push(key);
                collect_strings(field, strings);
            }
        }
        _ => {}
    }
}
