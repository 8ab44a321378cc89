//! Another agent's conversation, as entries of pi's.

use serde_json::json;

use crate::agents::carried::{Carried, NewTranscript};

/// The version of pi's format that these entries are in.
const VERSION: u32 = 3;

pub fn transcript(carried: &Carried) -> NewTranscript {
    let mut records = vec![json!({"type": "session", "version": VERSION})];
    for message in carried.messages() {
        let mut body =
            json!({"role": message.role(), "content": [{"type": "text", "text": message.text}]});
        // Its terminal interface adds these up.
        if !message.is_users {
            let cost =
                json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0});
            body["usage"] = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost});
            body["stopReason"] = "stop".into();
        }
        records.push(json!({
            "type": "message",
            "id": message.id,
            "parentId": message.parent,
            "timestamp": carried.time,
            "message": body,
        }));
    }
    NewTranscript::of(records)
}
