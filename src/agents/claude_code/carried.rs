//! Another agent's conversation, as records of Claude Code's.

use serde_json::json;

use crate::agents::carried::{Carried, NewTranscript};

pub fn transcript(carried: &Carried) -> NewTranscript {
    let mut records = Vec::new();
    for message in carried.messages() {
        let content = if message.is_users {
            json!(message.text)
        } else {
            json!([{"type": "text", "text": message.text}])
        };
        records.push(json!({
            "type": message.role(),
            "uuid": message.id,
            "parentUuid": message.parent,
            "isSidechain": false,
            "sessionId": carried.id,
            "cwd": carried.directory.to_string_lossy(),
            "timestamp": carried.time,
            "message": {"role": message.role(), "content": content},
        }));
    }
    NewTranscript::of(records)
}
