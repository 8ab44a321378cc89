//! Keeping a message list acceptable to its provider after earlier messages have changed.

use std::borrow::Cow;

use gix::bstr::ByteSlice;
use serde_json::{Value, json};

use super::envelope::Envelope;
use super::readers::messages::{Speaker, content_field, wrapper_of};
use crate::model::json;
use crate::secrets::has_mask;

/// Takes out the reasoning whose signature covers the messages before it. Returns whether there was any.
///
/// Gemini's and OpenAI's signatures cover only their own part, and those providers need them back.
pub fn drop_signed_thinking(record: &mut Value) -> bool {
    let message = match wrapper_of(record) {
        Some(name) => &mut record[name],
        None => record,
    };
    let field = content_field(message);
    let Some(Value::Array(blocks)) = message.get_mut(field) else {
        return false;
    };
    let Some(first) = blocks.iter().find(|block| is_signed_thinking(block)) else {
        return false;
    };
    // Providers reject a message with no content. Bedrock's blocks have no type.
    let mut stand_in = json!({"text": "[reasoning left out]"});
    if first.get("type").is_some() {
        stand_in["type"] = "text".into();
    }
    blocks.retain(|block| !is_signed_thinking(block));
    if blocks.is_empty() {
        blocks.push(stand_in);
    }
    true
}

fn is_signed_thinking(block: &Value) -> bool {
    match block["type"].as_str() {
        Some("thinking") => block["signature"].is_string(),
        Some("redacted_thinking") => true,
        Some("reasoning") => ["providerOptions", "providerMetadata"].iter().any(|field| {
            block[field]["anthropic"].is_object() || block[field]["bedrock"].is_object()
        }),
        _ => block["reasoningContent"].is_object(),
    }
}

/// Mends the stored records of a message list, in order, for what redaction did to them.
#[derive(Default)]
pub struct Mender {
    /// An earlier message is not what the provider saw.
    has_changed: bool,
    /// The items of this response have ids that belong to reasoning which is gone.
    lacks_reasoning: bool,
    /// Some reasoning has been left out.
    pub left_out_reasoning: bool,
}

impl Mender {
    /// The envelope may hold the system prompt, which signatures cover too.
    pub fn within(envelope: &Envelope) -> Self {
        Self {
            has_changed: has_mask(&envelope.head) || has_mask(&envelope.tail),
            ..Self::default()
        }
    }

    /// `None` if the record is to be left out.
    pub fn mend<'a>(&mut self, record: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let follows_change = self.has_changed;
        self.has_changed = follows_change || has_mask(record);
        let may_be_signed = record.contains_str("thinking") || record.contains_str("reasoning");
        let may_need_mending = self.lacks_reasoning
            || (follows_change && may_be_signed)
            || record.contains_str("dropped_reasoning");
        if !may_need_mending {
            return Some(Cow::Borrowed(record));
        }
        let Ok(mut value) = json::parse::<Value>(record) else {
            return Some(Cow::Borrowed(record));
        };
        if value["type"] == "dropped_reasoning" {
            self.lacks_reasoning = true;
            self.left_out_reasoning = true;
            return None;
        }
        if value["type"] == "reasoning" || Speaker::of(&value) == Some(Speaker::User) {
            self.lacks_reasoning = false;
        }
        let mut is_mended = follows_change && drop_signed_thinking(&mut value);
        self.left_out_reasoning |= is_mended;
        if self.lacks_reasoning
            && let Some(fields) = value.as_object_mut()
        {
            is_mended |= fields.shift_remove("id").is_some();
        }
        if !is_mended {
            return Some(Cow::Borrowed(record));
        }
        Some(Cow::Owned(value.to_string().into_bytes()))
    }
}
