//! opencode. It has no command hooks and no transcript file, so a plugin passes us its events and its messages.

mod reader;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Agent;
use super::event::{Event, Moment, Transcript, subagent_name};
use super::native::{Copy, drop_fields, each_string, keep_fields, write_lines};
use super::settings::{Content, SettingsFile};
use crate::conversation::Envelope;
use crate::conversation::readers::Reader;
use crate::model::json::{items, parse};
use crate::model::note::MAIN;
use crate::model::text::shell_word;

/// An id is a kind, 12 hex digits that order it, and 14 random characters.
const ORDERED_PART: usize = 16;
const ID_LENGTH: usize = 30;

pub struct Opencode;

impl Agent for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn home(&self) -> Option<PathBuf> {
        Some(super::home_at("XDG_DATA_HOME", ".local/share")?.join("opencode"))
    }

    fn settings(&self, root: &Path) -> Vec<SettingsFile> {
        let plugin = SettingsFile {
            path: ".opencode/plugins/git-checkpoint.js",
            content: Content::Whole(include_str!("plugin.js")),
        };
        let config = if root.join("opencode.jsonc").exists() && !root.join("opencode.json").exists()
        {
            "opencode.jsonc"
        } else {
            "opencode.json"
        };
        vec![
            plugin,
            SettingsFile::server(
                config,
                (
                    "mcp",
                    json!({"type": "local", "command": ["git-checkpoint", "mcp"]}),
                ),
            ),
        ]
    }

    fn settings_paths(&self) -> &'static [&'static str] {
        &[
            ".opencode/plugins/git-checkpoint.js",
            "opencode.json",
            "opencode.jsonc",
        ]
    }

    fn trust_step(&self) -> Option<&'static str> {
        None
    }

    fn reader(&self) -> &'static dyn Reader {
        &reader::OpencodeReader
    }

    fn read_event(&self, payload: &Value) -> Result<Event> {
        let (input, output) = (&payload["input"], &payload["output"]);
        let own_id = input["sessionID"]
            .as_str()
            .or(payload["event"]["properties"]["sessionID"].as_str());
        let root_id = payload["root"].as_str().or(own_id);
        let is_main = root_id == own_id;
        let (name, moment) = match payload["event"]["type"].as_str() {
            Some(name @ "session.idle") => (
                name,
                if is_main {
                    Moment::TurnEnded
                } else {
                    Moment::SubagentEnded
                },
            ),
            Some(name @ "session.compacted") if is_main => (name, Moment::AfterCompaction),
            Some(name) => (name, Moment::Irrelevant),
            None if input.get("args").is_some() => (
                "tool.execute.after",
                Moment::tool(input["tool"].as_str().unwrap_or_default(), &input["args"]),
            ),
            None if !is_main => ("subagent", Moment::Irrelevant),
            None if output["parts"].is_array() => (
                "chat.message",
                reader::prompt(items(&output["parts"])).map_or(Moment::Irrelevant, Moment::Prompt),
            ),
            None if output["context"].is_array() => (
                "experimental.session.compacting",
                Moment::BeforeCompaction { manual: false },
            ),
            None if output["system"].is_array() => {
                ("experimental.chat.system.transform", Moment::Request)
            }
            None => ("unknown", Moment::Irrelevant),
        };
        let mut event = Event::new(
            name,
            moment.clone(),
            root_id.or((moment == Moment::Irrelevant).then_some("none")),
        )?;
        event.reaches_model = matches!(moment, Moment::Prompt(_) | Moment::Request);
        event.window = payload["window"].as_u64();
        if !items(&payload["transcript"]["messages"]).is_empty() {
            let name = if is_main {
                MAIN.to_owned()
            } else {
                subagent_name(own_id.unwrap_or_default())
            };
            event.transcripts.push((
                name,
                Transcript::Given(serde_json::to_vec(&payload["transcript"])?),
            ));
        }
        Ok(event)
    }

    fn write_copy(&self, copy: &mut Copy) -> Result<(PathBuf, String)> {
        let Envelope { head, tail } = Envelope::read(copy.repo, &copy.conversation.layout)?;
        let mut info = parse::<Value>(&[head, tail].concat())?
            .get_mut("info")
            .filter(|info| info.is_object())
            .map(Value::take)
            .context("the conversation has no \"info\"")?;
        keep_fields(
            &mut info,
            &[
                "id",
                "slug",
                "projectID",
                "directory",
                "path",
                "title",
                "version",
                "model",
                "summary",
                "cost",
                "tokens",
                "time",
            ],
        );
        copy.localise(&mut info);
        let mut messages = Vec::new();
        copy.each_record(copy.conversation, |mut message| {
            message
                .get_mut("info")
                .into_iter()
                .for_each(|info| drop_fields(info, &["system", "tools"]));
            let _: () = messages.push(message);
            Ok(())
        })?;
        // Beside the original, a message that keeps its id is silently not imported.
        let (mut export, salt) = (json!({"info": info, "messages": messages}), copy.id.clone());
        let mut renew = |text: &mut String| {
            if text.len() == ID_LENGTH
                && text.is_ascii()
                && ["ses_", "msg_", "prt_"]
                    .iter()
                    .any(|kind| text.starts_with(kind))
            {
                *text = format!(
                    "{}{:014x}",
                    &text[..ORDERED_PART],
                    xxhash_rust::xxh3::xxh3_64(format!("{salt}{text}").as_bytes()) >> 8
                );
            }
        };
        each_string(&mut export, &mut renew);
        renew_signed_parts(&mut export, &mut renew);
        let is_id = |id: &&str| {
            id.len() == ID_LENGTH
                && id.starts_with("ses_")
                && id[4..].chars().all(|c| c.is_ascii_alphanumeric())
        };
        copy.id = export["info"]["id"]
            .as_str()
            .filter(is_id)
            .context("the conversation has no session id")?
            .to_owned();
        let path = self
            .home()
            .context("there is no home directory")?
            .join(format!("imports/{}.json", copy.id));
        write_lines(&path, |write| write(&export))?;
        let command = format!(
            "opencode import {} && opencode -s {}",
            shell_word(&path.to_string_lossy()),
            copy.id
        );
        Ok((path, command))
    }

    fn start_command(&self) -> &'static str {
        "opencode --prompt"
    }
}

/// The text of signed reasoning must stay as it is, but the ids around it are opencode's own.
fn renew_signed_parts(export: &mut Value, renew: &mut dyn FnMut(&mut String)) {
    let messages = export["messages"].as_array_mut().into_iter().flatten();
    let parts = messages
        .filter_map(|message| message.get_mut("parts")?.as_array_mut())
        .flatten();
    for part in parts.filter(|part| crate::secrets::is_signed_reasoning(part)) {
        for field in ["id", "sessionID", "messageID"] {
            part.get_mut(field)
                .into_iter()
                .for_each(|id| each_string(id, renew));
        }
    }
}
