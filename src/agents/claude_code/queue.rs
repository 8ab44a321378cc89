//! What the user types while Claude Code works.
//!
//! Such a message waits in a queue. It leaves as an ordinary prompt, or is given to the model within the turn. Newer
//! versions then write it as an attachment, and older ones write only that it has left the queue.

use serde_json::Value;

use crate::conversation::readers::{Event, messages, text_of, typed_text};
use crate::model::conversation::{Memory, Queued};
use crate::model::text::clip;

/// The memory is stored in the note, so the text that it holds is bounded.
pub const MAX_HELD_SIZE: usize = 16 << 10;
const MAX_QUEUED: usize = 8;

pub fn follow(operation: &Value, memory: &mut Memory) {
    let queue = &mut memory.queued;
    let oldest_waiting = queue.iter().position(|message| !message.delivered);
    match (operation["operation"].as_str(), oldest_waiting) {
        (Some("enqueue"), _) => {
            queue.retain(|message| !message.counted);
            queue.push(Queued {
                text: held_text(&operation["content"]),
                ..Queued::default()
            });
            queue.drain(..queue.len().saturating_sub(MAX_QUEUED));
        }
        (Some("remove"), Some(oldest)) => queue[oldest].delivered = true,
        (Some("dequeue"), Some(oldest)) => {
            queue.remove(oldest);
        }
        // The user has taken the messages back into the editor.
        (Some("popAll"), _) => queue.retain(|message| message.delivered),
        _ => {}
    }
}

/// The prompt in an attachment, unless it has been counted.
pub fn attached(attachment: &Value, memory: &mut Memory) -> Option<Event> {
    if !is_typed(attachment) {
        return None;
    }
    let text = held_text(&attachment["prompt"]);
    let known = memory.queued.iter().position(|queued| queued.text == text);
    if known.is_some_and(|index| memory.queued.remove(index).counted) {
        return None;
    }
    messages::prompt(&attachment["prompt"])
}

/// Whether an attachment holds a message that a person queued.
pub fn is_typed(attachment: &Value) -> bool {
    let mode = attachment["commandMode"].as_str();
    let origin = attachment["origin"]["kind"].as_str();
    attachment["type"] == "queued_command"
        && attachment["isMeta"] != true
        && mode.is_none_or(|mode| mode == "prompt")
        && origin.is_none_or(|origin| origin == "human")
        && messages::prompt(&attachment["prompt"]).is_some()
}

/// The messages that reached the model with no attachment.
pub fn take_delivered(memory: &mut Memory) -> Vec<Event> {
    let mut prompts = Vec::new();
    for message in &mut memory.queued {
        if message.delivered && !message.counted {
            message.counted = true;
            prompts.extend(typed_text(&message.text).map(|text| Event::Prompt(text.to_owned())));
        }
    }
    prompts
}

fn held_text(content: &Value) -> String {
    clip(&text_of(content), MAX_HELD_SIZE).into_owned()
}
