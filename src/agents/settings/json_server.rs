//! Our MCP server in a JSON settings file.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::file::{Coverage, Entries, SERVER_NAME};
use super::json::{parse, remove_if_empty, to_input, top_object, value_of};
use super::launcher::{Launcher, PROGRAM};

/// The file has `{SECTION: {"git-checkpoint": ENTRY}}`.
pub struct JsonServer {
    pub shape: ServerShape,
    /// An object with the entry's further fields.
    pub options: Value,
}

#[derive(Clone, Copy)]
pub enum ServerShape {
    /// `command` and `args`, in the section `mcpServers`.
    Standard,
    /// `command` is a list of all the words, in the section `mcp`.
    WordList,
}

impl JsonServer {
    /// The form that most agents read.
    pub fn standard() -> Self {
        Self {
            shape: ServerShape::Standard,
            options: json!({}),
        }
    }

    fn section(&self) -> &'static str {
        match self.shape {
            ServerShape::Standard => "mcpServers",
            ServerShape::WordList => "mcp",
        }
    }

    fn entry(&self, program: &str) -> Value {
        let mut entry = self.options.clone();
        match self.shape {
            ServerShape::Standard => {
                entry["command"] = json!(program);
                entry["args"] = json!(["mcp"]);
            }
            ServerShape::WordList => entry["command"] = json!([program, "mcp"]),
        }
        entry
    }

    /// Whether `entry` is as `enable` wrote it, for a program in another place.
    fn has_moved(&self, entry: &Value, program: &str) -> bool {
        let command = &entry["command"];
        let old = command.as_str().or(command[0].as_str()).unwrap_or_default();
        old != program && old.ends_with(PROGRAM) && *entry == self.entry(old)
    }
}

impl Entries for JsonServer {
    fn add_to(&self, text: &str, launcher: &Launcher) -> Result<String> {
        let document = parse(text)?;
        let section = self.section();
        let servers = top_object(&document)?
            .object_value_or_create(section)
            .with_context(|| format!("its \"{section}\" is not an object"))?;
        let program = launcher.server_program();
        let entry = to_input(&self.entry(program));
        let Some(server) = servers.get(SERVER_NAME) else {
            servers.append(SERVER_NAME, entry);
            return Ok(document.to_string());
        };
        let old = server.value().and_then(|value| value.to_serde_value());
        if launcher.is_global && self.has_moved(&old.unwrap_or_default(), program) {
            server.set_value(entry);
        }
        Ok(document.to_string())
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        let document = parse(text)?;
        if document.value().is_none() {
            return Ok(text.to_owned());
        }
        let top = top_object(&document)?;
        if let Some(servers) = top.object_value(self.section())
            && let Some(server) = servers.get(SERVER_NAME)
        {
            server.remove();
            remove_if_empty(&top, self.section());
        }
        Ok(document.to_string())
    }

    fn coverage(&self, text: &str) -> Result<Coverage> {
        if value_of(text)?[self.section()][SERVER_NAME].is_null() {
            return Ok(Coverage::Nothing);
        }
        Ok(Coverage::All)
    }
}
