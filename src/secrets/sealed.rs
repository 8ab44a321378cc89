//! Reasoning that a provider has signed or encrypted. One changed character would make it reject the session.

use serde_json::{Value, json};

/// Fields that hold a signature or encrypted text.
const SEALED_FIELDS: [&str; 4] = [
    "signature",
    "encrypted_content",
    "thoughtSignature",
    "reasoningEncryptedContent",
];

/// Whether the string `value` of `field` is a seal. One with a space is prose in a field of the same name.
pub(super) fn is_seal(field: &[u8], value: &[u8]) -> bool {
    SEALED_FIELDS.iter().any(|name| field == name.as_bytes()) && !value.contains(&b' ')
}

pub fn is_signed_reasoning(block: &Value) -> bool {
    let has_reasoning_type = matches!(
        block["type"].as_str(),
        Some("thinking" | "reasoning" | "redacted_thinking")
    );
    if !has_reasoning_type && block["thought"] != true {
        return false;
    }
    if has_seal(block) {
        return true;
    }
    // Some agents keep the seal under `metadata.<provider>`.
    block["metadata"]
        .as_object()
        .is_some_and(|providers| providers.values().any(has_seal))
}

fn has_seal(holder: &Value) -> bool {
    SEALED_FIELDS
        .iter()
        .any(|field| holder[field].as_str().is_some_and(|seal| !seal.is_empty()))
}

/// Drops each block of signed reasoning that holds a credential, since it cannot be edited. Returns whether any went.
pub fn drop_tainted_reasoning(
    value: &mut Value,
    holds_credential: &impl Fn(&Value) -> bool,
) -> bool {
    let is_tainted = |block: &Value| is_signed_reasoning(block) && holds_credential(block);
    if is_tainted(value) {
        *value = json!({"type": "dropped_reasoning"});
        return true;
    }
    let mut dropped = false;
    match value {
        Value::Array(blocks) => {
            let count_before = blocks.len();
            blocks.retain(|block| !is_tainted(block));
            dropped = blocks.len() < count_before;
            if dropped && blocks.is_empty() {
                // Providers reject a message with no content.
                blocks.push(json!({"type": "text", "text": "[REDACTED:reasoning]"}));
            }
            for block in blocks {
                dropped |= drop_tainted_reasoning(block, holds_credential);
            }
        }
        Value::Object(fields) => {
            for child in fields.values_mut() {
                dropped |= drop_tainted_reasoning(child, holds_credential);
            }
        }
        _ => {}
    }
    dropped
}
