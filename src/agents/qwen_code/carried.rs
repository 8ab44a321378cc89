//! Another agent's conversation, as records of Qwen Code's.

use serde_json::json;

use crate::agents::carried::{Carried, NewTranscript};

pub fn transcript(carried: &Carried) -> NewTranscript {
    let mut records = Vec::new();
    for message in carried.messages() {
        let role = if message.is_users { "user" } else { "model" };
        records.push(json!({
            "uuid": message.id,
            "parentUuid": message.parent,
            "sessionId": carried.id,
            "timestamp": carried.time,
            "type": message.role(),
            "message": {"role": role, "parts": [{"text": message.text}]},
        }));
    }
    NewTranscript::of(records)
}
