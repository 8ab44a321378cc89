//! Another agent's conversation, as an export of opencode's.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::json;

use super::reader::CARRIED_ID_START;
use crate::agents::carried::{Carried, NewTranscript};
use crate::conversation::readers::non_empty;
use crate::model::checkpoint::now;
use crate::model::text::one_line;
use crate::platform;

const MAX_TITLE_LENGTH: usize = 80;
/// The writer replaces this part of every id.
const RANDOM_PART: &str = "00000000000000";
const USUAL_MODEL: &str = "anthropic/claude-sonnet-4-5";

pub fn transcript(program: &str, carried: &Carried) -> NewTranscript {
    let mut notice = None;
    let model = users_model(program, carried.directory).unwrap_or_else(|| {
        notice = Some(format!(
            "{program} has no model set; if it lacks {USUAL_MODEL}, start it with -m PROVIDER/MODEL"
        ));
        USUAL_MODEL.to_owned()
    });
    let (provider, model) = model.split_once('/').unwrap_or(("", &model));
    let directory = carried.directory.to_string_lossy();
    let session = format!("ses_0000ca000000{RANDOM_PART}");
    let message_id = |index: usize| format!("{CARRIED_ID_START}{index:06x}{RANDOM_PART}");
    let messages = carried.messages();
    // It orders messages by their time, and its own must come after these.
    let start = (now().unix_timestamp() - 1) * 1000 - messages.len() as i64;

    let mut records = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let time = start + index as i64;
        let mut info = if message.is_users {
            json!({"time": {"created": time}, "model": {"providerID": provider, "modelID": model}})
        } else {
            json!({
                "parentID": message_id(index - 1),
                "time": {"created": time, "completed": time},
                "providerID": provider,
                "modelID": model,
                "mode": "build",
                "path": {"cwd": directory, "root": directory},
                "cost": 0,
                "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}},
                "finish": "stop",
            })
        };
        info["id"] = message_id(index).into();
        info["sessionID"] = session.as_str().into();
        info["role"] = message.role().into();
        // Kilo calls its usual agent by another name.
        info["agent"] = if program == "kilo" { "code" } else { "build" }.into();
        let part = json!({
            "id": message_id(index).replace("msg_", "prt_"),
            "sessionID": session,
            "messageID": message_id(index),
            "type": "text",
            "text": message.text,
        });
        records.push(json!({"info": info, "parts": [part]}));
    }
    let first_prompt = messages.first().map_or("", |first| first.text);
    let envelope = json!({"info": {
        "id": session,
        "slug": "carried-over",
        "directory": directory,
        "title": one_line(first_prompt, MAX_TITLE_LENGTH),
        "version": "0",
        "time": {"created": start, "updated": start},
    }});
    NewTranscript {
        records,
        envelope,
        notice,
    }
}

/// `PROVIDER/MODEL`, from its settings or else as it was last used. It goes on with the model of the last prompt.
fn users_model(program: &str, directory: &Path) -> Option<String> {
    let read = |path: &Path| {
        let text = std::fs::read_to_string(path).ok()?;
        CstRootNode::parse(&text, &ParseOptions::default())
            .ok()?
            .to_serde_value()
    };
    let users = platform::config_home().map(|home| home.join(program));
    for place in directory.ancestors().chain(users.as_deref()) {
        for extension in ["json", "jsonc"] {
            let settings = read(&place.join(format!("{program}.{extension}")));
            if let Some(model) = settings.and_then(|settings| non_empty(&settings["model"])) {
                return Some(model);
            }
        }
    }
    let usual_state = || Some(std::env::home_dir()?.join(".local/state"));
    let state = platform::directory_in("XDG_STATE_HOME").or_else(usual_state)?;
    let recent = &read(&state.join(program).join("model.json"))?["recent"][0];
    Some(format!(
        "{}/{}",
        recent["providerID"].as_str()?,
        recent["modelID"].as_str()?
    ))
}
