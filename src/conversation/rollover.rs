//! Starting a new segment when the input replaces stored records, as after an agent's own compaction or rewind.

use anyhow::Result;
use gix::ObjectId;

use super::chunks;
use super::tally::{PromptMark, Tally};
use crate::git::ObjectBuffer;
use crate::model::BlobId;
use crate::model::conversation::Conversation;

/// Updates the numbering of `conversation`, whose prompts were `old_prompts`, for the records that `new` counted.
///
/// Turns that the new records repeat belong to the new segment. Earlier ones stay in the old segment, which is then
/// closed; its blob is returned.
pub fn start_segment(
    objects: &ObjectBuffer,
    conversation: &mut Conversation,
    old_prompts: &[PromptMark],
    new: &Tally,
) -> Result<Option<ObjectId>> {
    let turns = turns_left_behind(old_prompts, &new.prompts);
    if turns == 0 {
        if !new.reader.revises_records() {
            conversation.segment = conversation.segment.saturating_add(1);
        }
        return Ok(None);
    }
    let closed = chunks::close_segment(objects, conversation)?;
    let tool_calls = match old_prompts.get(turns) {
        Some(first_repeated) => first_repeated.tool_calls_before,
        None => conversation.stats.tool_calls,
    };
    conversation.earlier = Some(BlobId(closed));
    conversation.turns_before = conversation.turns_before.saturating_add(turns as u64);
    conversation.tool_calls_before = conversation.tool_calls_before.saturating_add(tool_calls);
    conversation.segment = conversation.segment.saturating_add(1);
    Ok(Some(closed))
}

/// How many of the old turns come before those with which the new records start.
fn turns_left_behind(old: &[PromptMark], new: &[PromptMark]) -> usize {
    let old: Vec<u64> = old.iter().map(|prompt| prompt.digest).collect();
    let new: Vec<u64> = new.iter().map(|prompt| prompt.digest).collect();
    // The same first prompt means that the conversation was edited or rewound, and replaces the old one whole.
    if old.first() == new.first() {
        return 0;
    }
    let first_repeated = (0..old.len()).find(|&index| new.starts_with(&old[index..]));
    first_repeated.unwrap_or(old.len())
}
