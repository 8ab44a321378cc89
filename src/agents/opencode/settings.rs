//! Our plugin and MCP server in a project that uses opencode.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;

use crate::agents::settings::{Entries, JsonEntries, JsonServer, Settings, SettingsFile};

const PLUGIN_PATH: &str = ".opencode/plugins/git-checkpoint.js";
const JSON_PATH: &str = "opencode.json";
const JSONC_PATH: &str = "opencode.jsonc";

pub const PATHS: &[&str] = &[PLUGIN_PATH, JSON_PATH, JSONC_PATH];

pub fn in_project(root: &Path) -> Settings {
    let uses_jsonc = root.join(JSONC_PATH).exists() && !root.join(JSON_PATH).exists();
    let config_path = if uses_jsonc { JSONC_PATH } else { JSON_PATH };
    let server = JsonEntries::only_server(JsonServer {
        section: "mcp",
        entry: json!({"type": "local", "command": ["git-checkpoint", "mcp"]}),
    });
    Settings {
        hooks: SettingsFile::new(PLUGIN_PATH, Plugin),
        server: Some(SettingsFile::new(config_path, server)),
    }
}

/// The plugin, whose whole file is ours.
struct Plugin;

impl Entries for Plugin {
    fn add_to(&self, text: &str) -> Result<String> {
        check_is_ours(text)?;
        Ok(include_str!("plugin.js").to_owned())
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        check_is_ours(text)?;
        Ok(String::new())
    }

    /// The plugin of another release counts too.
    fn are_all_in(&self, text: &str) -> Result<bool> {
        check_is_ours(text)?;
        Ok(true)
    }

    fn has_hook_before_tools(&self, text: &str) -> bool {
        text.contains("tool.execute.before")
    }
}

fn check_is_ours(text: &str) -> Result<()> {
    if !text.is_empty() && !text.contains("git-checkpoint") {
        bail!("it is not ours");
    }
    Ok(())
}
