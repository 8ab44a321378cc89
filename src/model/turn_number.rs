//! The number of an agent's turn, from the counts in a note, so that no conversation has to be read for it.

use super::note::Note;

/// The number of the turn that a `prompt` checkpoint opens. `previous` is that of the turn before, if it is known.
pub fn at_prompt(note: &Note, previous: Option<u64>) -> u64 {
    let Some(conversation) = note.conversation() else {
        return previous.unwrap_or(0).saturating_add(1);
    };
    let turns = conversation.turns();
    let stats = &conversation.stats;
    // An interrupted turn whose prompt is sent again looks the same, but has its number already.
    let has_the_prompt = stats.open
        && stats.last_prompt == note.prompt
        && previous.is_none_or(|previous| previous < turns);
    if has_the_prompt {
        turns
    } else {
        turns.saturating_add(1)
    }
}

/// The number at a later checkpoint of a turn that had the number `so_far`. The transcript may still lack the prompt.
pub fn within_turn(note: &Note, so_far: u64) -> u64 {
    let Some(conversation) = note.conversation() else {
        return so_far;
    };
    // An agent's rewind shows only once the prompt after it is in the transcript, and then the number falls.
    if conversation.abandoned_turns() > 0 && conversation.stats.last_prompt == note.prompt {
        return conversation.turns();
    }
    conversation.turns().max(so_far)
}
