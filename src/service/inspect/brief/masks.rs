//! Whether a model that goes on from a checkpoint may come across a mask.

use anyhow::Result;

use crate::conversation::chunks::Records;
use crate::git::Objects;
use crate::model::Note;
use crate::model::conversation::Conversation;
use crate::secrets::has_mask;

/// A hook writes a briefing, so a longer conversation is not searched. It is taken to have a mask.
const MAX_SEARCHED_RECORDS: u64 = 2000;
const MAX_SEARCHED_SIZE: u64 = 4 << 20;

pub(super) fn may_have_masks(objects: &dyn Objects, note: &Note) -> bool {
    let own_text = serde_json::json!([note.task, note.continuation, note.prompt]);
    if has_mask(own_text.to_string().as_bytes()) {
        return true;
    }
    // The model is never shown a subagent's records. A damaged conversation must not stop the briefing.
    note.conversations
        .iter()
        .filter(|(name, _)| !name.starts_with("subagent-"))
        .any(|(_, conversation)| search(objects, conversation).unwrap_or(true))
}

fn search(objects: &dyn Objects, conversation: &Conversation) -> Result<bool> {
    let known_size = conversation
        .source
        .as_ref()
        .map_or(0, |source| source.bytes);
    if conversation.records > MAX_SEARCHED_RECORDS || known_size > MAX_SEARCHED_SIZE {
        return Ok(true);
    }
    let mut records = Records::of(objects, conversation)?;
    let mut size = 0;
    while let Some(record) = records.next_record()? {
        size += record.len() as u64;
        if size > MAX_SEARCHED_SIZE || has_mask(record) {
            return Ok(true);
        }
    }
    Ok(false)
}
