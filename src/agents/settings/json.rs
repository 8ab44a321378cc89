//! Editing a JSON settings file, with its comments and layout kept.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

/// Parses strict JSON, except that comments and trailing commas are allowed.
pub fn parse(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        ..ParseOptions::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

pub fn top_object(document: &CstRootNode) -> Result<CstObject> {
    document
        .object_value_or_create()
        .context("it does not hold a JSON object")
}

pub fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, value)| (key.clone(), to_input(value)));
            CstInputValue::Object(fields.collect())
        }
    }
}

/// Removes a property whose object or array is empty. One that holds a comment is not empty.
pub fn remove_if_empty(object: &CstObject, name: &str) {
    let Some(property) = object.get(name) else {
        return;
    };
    let Some(value) = property.value() else {
        return;
    };
    let is_punctuation = |c: char| c.is_whitespace() || "{}[]".contains(c);
    if value.to_string().chars().all(is_punctuation) {
        property.remove();
    }
}

/// The value of a file that is only to be read, which is quicker than keeping its layout.
pub fn value_of(text: &str) -> Result<Value> {
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}
