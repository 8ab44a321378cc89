//! Another agent's conversation, as records of Codex's.

use serde_json::json;

use crate::agents::carried::{Carried, NewTranscript};

pub fn transcript(carried: &Carried) -> NewTranscript {
    let record =
        |kind, payload| json!({"timestamp": carried.time, "type": kind, "payload": payload});
    let header =
        json!({"timestamp": carried.time, "originator": "git-checkpoint", "cli_version": "0.0.0"});
    let mut records = vec![record("session_meta", header)];
    for message in carried.messages() {
        let part = if message.is_users {
            "input_text"
        } else {
            "output_text"
        };
        let content = json!([{"type": part, "text": message.text}]);
        let for_model = json!({"type": "message", "role": message.role(), "content": content});
        let event = if message.is_users {
            "user_message"
        } else {
            "agent_message"
        };
        let for_screen = json!({"type": event, "message": message.text});
        records.push(record("response_item", for_model));
        records.push(record("event_msg", for_screen));
    }
    NewTranscript::of(records)
}
