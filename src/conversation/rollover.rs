//! Starting a new segment when the input replaces stored records, as after an agent's own compaction or rewind.

use anyhow::Result;
use gix::ObjectId;

use super::chunks;
use super::readers::Reader;
use super::tally::{PromptMark, Tally};
use crate::git::ObjectBuffer;
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::{BlobId, Note};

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
    let old: Vec<u64> = old_prompts.iter().map(|prompt| prompt.digest).collect();
    let new_digests: Vec<u64> = new.prompts.iter().map(|prompt| prompt.digest).collect();
    if holds_earlier_segments(conversation, &old, &new_digests) {
        let closed = close(objects, conversation)?;
        conversation.turns_before = 0;
        conversation.tool_calls_before = 0;
        return Ok(Some(closed));
    }
    let mut turns = turns_left_behind(&old, &new_digests);
    // Another agent's transcript repeats no turn, even if it starts with the same words.
    if new.reader.agent().is_some() && new.reader.name() != conversation.format {
        turns = old.len();
    }
    if turns == 0 {
        return replace(objects, conversation, &old, &new_digests, new.reader);
    }
    let closed = close(objects, conversation)?;
    let stats = &conversation.stats;
    let tool_calls = match old_prompts.get(turns) {
        Some(first_repeated) => first_repeated.tool_calls_before,
        None => stats.tool_calls,
    };
    let turns = stats.turns.saturating_sub((old.len() - turns) as u64);
    conversation.turns_before = conversation.turns_before.saturating_add(turns);
    conversation.tool_calls_before = conversation.tool_calls_before.saturating_add(tool_calls);
    Ok(Some(closed))
}

/// Makes the segment so far the one before that of `conversation`. Returns its blob.
fn close(objects: &ObjectBuffer, conversation: &mut Conversation) -> Result<ObjectId> {
    let closed = chunks::close_segment(objects, conversation)?;
    conversation.earlier = Some(BlobId(closed));
    conversation.segment = conversation.segment.saturating_add(1);
    conversation.abandoned_before = conversation.abandoned_turns();
    conversation.abandons_after = None;
    Ok(closed)
}

/// The new records start as the old ones do. If an agent has cut turns off its transcript, they are kept as abandoned.
fn replace(
    objects: &ObjectBuffer,
    conversation: &mut Conversation,
    old: &[u64],
    new: &[u64],
    reader: &dyn Reader,
) -> Result<Option<ObjectId>> {
    let shared = old.iter().zip(new).take_while(|(old, new)| old == new);
    let shared = shared.count() as u64;
    let dropped = conversation.stats.turns.saturating_sub(shared);
    if dropped > 0 && reader.agent().is_some() && conversation.stats.abandoned == 0 {
        let closed = close(objects, conversation)?;
        conversation.abandons_after = Some(conversation.turns_before.saturating_add(shared));
        conversation.abandoned_before = conversation.abandoned_before.saturating_add(dropped);
        return Ok(Some(closed));
    }
    if !reader.revises_records() {
        conversation.segment = conversation.segment.saturating_add(1);
    }
    Ok(None)
}

/// Whether the new records are the whole conversation in one file, as the copy of a fork is.
fn holds_earlier_segments(conversation: &Conversation, old: &[u64], new: &[u64]) -> bool {
    let earlier_turns = usize::try_from(conversation.turns_before).unwrap_or(usize::MAX);
    let rest = new.get(earlier_turns..).unwrap_or_default();
    earlier_turns > 0 && !old.is_empty() && rest.starts_with(old) && !new.starts_with(old)
}

/// Puts the conversations of these `names`, oldest first, before the main one. Its agent keeps its start in those files.
///
/// Returns the new blobs. If the conversation has earlier segments already, they have those turns: the agent went back.
pub fn continue_from(
    objects: &ObjectBuffer,
    note: &mut Note,
    names: &[String],
) -> Result<Vec<ObjectId>> {
    let bases = names.iter().filter_map(|name| note.conversations.get(name));
    let bases: Vec<Conversation> = bases.cloned().collect();
    let main = note.conversations.get_mut(MAIN);
    let Some(conversation) = main else {
        return Ok(Vec::new());
    };
    if bases.is_empty() {
        return Ok(Vec::new());
    }
    let turns: u64 = bases.iter().map(|base| base.stats.turns).sum();
    if conversation.earlier.is_some() {
        if turns < conversation.turns_before {
            conversation.abandoned_before += conversation.turns_before - turns;
            conversation.turns_before = turns;
            conversation.abandons_after = Some(turns);
        }
        return Ok(Vec::new());
    }
    let mut blobs = Vec::new();
    for base in bases {
        let segment = Conversation {
            earlier: conversation.earlier,
            turns_before: conversation.turns_before,
            tool_calls_before: conversation.tool_calls_before,
            abandoned_before: conversation.abandoned_before,
            abandons_after: None,
            ..base
        };
        let closed = chunks::close_segment(objects, &segment)?;
        conversation.earlier = Some(BlobId(closed));
        conversation.turns_before = segment.turns();
        conversation.tool_calls_before = segment.tool_calls();
        conversation.abandoned_before = segment.abandoned_turns();
        blobs.push(closed);
    }
    Ok(blobs)
}

/// How many of the old turns come before those with which the new records start.
fn turns_left_behind(old: &[u64], new: &[u64]) -> usize {
    // The same first prompt means that the conversation was edited or rewound, and replaces the old one whole.
    if old.first() == new.first() {
        return 0;
    }
    let first_repeated = (0..old.len()).find(|&index| new.starts_with(&old[index..]));
    first_repeated.unwrap_or(old.len())
}
