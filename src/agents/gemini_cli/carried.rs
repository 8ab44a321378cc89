//! Another agent's conversation, as records of Gemini CLI's.

use serde_json::json;

use crate::agents::carried::{Carried, NewTranscript};

pub fn transcript(carried: &Carried) -> NewTranscript {
    let mut records = Vec::new();
    for message in carried.messages() {
        let mut record = if message.is_users {
            json!({"type": "user", "content": [{"text": message.text}]})
        } else {
            json!({"type": "gemini", "content": message.text})
        };
        record["id"] = message.id.into();
        record["timestamp"] = carried.time.as_str().into();
        records.push(record);
    }
    NewTranscript::of(records)
}
