//! Changing some strings of JSON text, and leaving every other byte as it is.

use gix::bstr::ByteSlice;
use serde_json::Value;

use crate::model::json;

/// Where a string stands in its JSON.
#[derive(Clone, Copy)]
pub enum Position<'a> {
    Key,
    /// The value of the field with this name.
    Field(&'a [u8]),
    Item,
}

/// `change` is given the text of each string, and may return another. `None` if it never does.
pub fn change_strings(
    json: &[u8],
    change: &mut dyn FnMut(Position, &str) -> Option<String>,
) -> Option<Vec<u8>> {
    let mut changed = Vec::new();
    let mut copied = 0;
    let mut previous = 0..0;
    for span in json::strings(json) {
        let position = if json[span.end..].trim_ascii_start().starts_with(b":") {
            Position::Key
        } else if !previous.is_empty() && json[previous.end..span.start].trim_ascii() == b":" {
            Position::Field(&json[previous.start + 1..previous.end - 1])
        } else {
            Position::Item
        };
        previous = span.clone();

        let quoted = &json[span.clone()];
        let replacement = match quoted
            .contains(&b'\\')
            .then(|| json::parse::<String>(quoted))
        {
            Some(Ok(unescaped)) => change(position, &unescaped),
            _ => change(position, &quoted[1..quoted.len() - 1].to_str_lossy()),
        };
        if let Some(replacement) = replacement {
            changed.extend_from_slice(&json[copied..span.start]);
            changed.extend_from_slice(Value::String(replacement).to_string().as_bytes());
            copied = span.end;
        }
    }
    if changed.is_empty() {
        return None;
    }
    changed.extend_from_slice(&json[copied..]);
    Some(changed)
}
