//! The schema of a tool's arguments, in the small part of JSON Schema that every model provider accepts.

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// Keywords that some providers reject, and that tell a model nothing.
const UNWANTED_KEYWORDS: [&str; 3] = ["default", "format", "title"];

pub fn input_schema<T: JsonSchema>() -> JsonObject {
    let mut settings = SchemaSettings::draft2020_12().for_deserialize();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let settings = settings.with_transform(RecursiveTransform(simplify));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();

    let mut root = std::mem::take(schema.ensure_object());
    // The tool has a description of its own.
    root.shift_remove("description");
    root.entry("required").or_insert(Value::Array(Vec::new()));
    root.insert("additionalProperties".to_owned(), Value::Bool(false));
    root
}

fn simplify(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for keyword in UNWANTED_KEYWORDS {
        keywords.shift_remove(keyword);
    }
    keywords.shift_remove("additionalProperties");
    // An optional argument has the types `[T, "null"]`. Not being required says enough.
    if let Some(Value::Array(types)) = keywords.get("type")
        && let Some(real_type) = types.iter().find(|name| *name != "null")
    {
        keywords.insert("type".to_owned(), real_type.clone());
    }
}
