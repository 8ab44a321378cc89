//! Another agent's conversation, as events of Copilot CLI's.

use serde_json::json;

use crate::agents::carried::{Carried, NewTranscript};

pub fn transcript(carried: &Carried) -> NewTranscript {
    let header = json!({"version": 1, "producer": "git-checkpoint", "copilotVersion": "0.0.0", "startTime": carried.time});
    let mut records = vec![json!({
        "type": "session.start",
        "id": carried.id,
        "parentId": null,
        "timestamp": carried.time,
        "data": header,
    })];
    for message in carried.messages() {
        let mut data = json!({"content": message.text});
        if !message.is_users {
            data["messageId"] = message.id.as_str().into();
        }
        records.push(json!({
            "type": format!("{}.message", message.role()),
            "id": message.id,
            "parentId": message.parent.as_deref().unwrap_or(carried.id),
            "timestamp": carried.time,
            "data": data,
        }));
    }
    NewTranscript::of(records)
}
