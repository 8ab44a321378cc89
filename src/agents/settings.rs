//! Putting our entries into an agent's settings file and taking them out, with all else left as it is written.

use anyhow::{Context, Result, anyhow};
use gix::bstr::ByteSlice;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

/// The name of the MCP server in every agent's settings.
const SERVER: &str = "git-checkpoint";

pub struct SettingsFile {
    /// From the root of the working tree.
    pub path: &'static str,
    pub content: Content,
}

pub enum Content {
    /// Hooks, as each event with its timeout in the agent's own unit; and a server, as its section and entry.
    Json {
        command: String,
        hooks: Vec<(&'static str, u64)>,
        server: Option<(&'static str, Value)>,
    },
    TomlServer,
    /// A file that is ours alone.
    Whole(&'static str),
}

impl SettingsFile {
    pub fn hooks(
        path: &'static str,
        agent: &str,
        hooks: Vec<(&'static str, u64)>,
        server: Option<(&'static str, Value)>,
    ) -> Self {
        // If the program is ever removed, the hook must not fail: Gemini CLI would block the prompt.
        let command = if cfg!(windows) {
            format!("git checkpoint hook {agent}")
        } else {
            format!("git-checkpoint hook {agent} 2>/dev/null || true")
        };
        Self {
            path,
            content: Content::Json {
                command,
                hooks,
                server,
            },
        }
    }

    pub fn server(path: &'static str, server: (&'static str, Value)) -> Self {
        Self::hooks(path, "", Vec::new(), Some(server))
    }
}

/// Whether an agent's settings file has an entry that `enable` put there.
pub fn mentions_us(settings: &[u8]) -> bool {
    settings.contains_str("git-checkpoint") || settings.contains_str("git checkpoint hook")
}

pub fn usual_server() -> (&'static str, Value) {
    (
        "mcpServers",
        json!({"command": "git-checkpoint", "args": ["mcp"]}),
    )
}

impl Content {
    /// `text` with our entries, or if not `install`, without them.
    pub fn edit(&self, text: &str, install: bool) -> Result<String> {
        let (mark, text) = text
            .strip_prefix('\u{feff}')
            .map_or(("", text), |rest| ("\u{feff}", rest));
        let edited = match self {
            Self::Whole(_) if !text.is_empty() && !text.contains(SERVER) => {
                return Err(anyhow!("it is not ours"));
            }
            Self::Whole(content) => if install { content } else { "" }.to_owned(),
            Self::TomlServer => edit_toml(text, install)?,
            Self::Json {
                command,
                hooks,
                server,
            } => {
                let root = CstRootNode::parse(text, &strict_with_comments())?;
                if root.value().is_none() && !install {
                    return Ok(format!("{mark}{text}"));
                }
                let top = root
                    .object_value_or_create()
                    .context("it does not hold a JSON object")?;
                edit_hooks(&top, command, hooks, install)?;
                server
                    .iter()
                    .try_for_each(|(section, entry)| edit_server(&top, section, entry, install))?;
                root.to_string()
            }
        };
        Ok(format!("{mark}{edited}"))
    }

    /// Whether nothing is left that anyone wrote. opencode adds `$schema` to any file that it reads.
    pub fn is_blank(text: &str) -> bool {
        let only_schema =
            |fields: serde_json::Map<String, Value>| fields.keys().all(|key| key == "$schema");
        text.trim().is_empty() || serde_json::from_str(text).is_ok_and(only_schema)
    }
}

fn strict_with_comments() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        ..ParseOptions::default()
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), input(value)))
                .collect(),
        ),
    }
}

fn is_our_handler(handler: &CstNode) -> bool {
    let is_ours = |command: &str| {
        command.starts_with("git-checkpoint hook ") || command.starts_with("git checkpoint hook ")
    };
    handler
        .to_serde_value()
        .is_some_and(|handler| handler["command"].as_str().is_some_and(is_ours))
}

/// Removes a property whose object or array has been emptied, unless a comment lives there.
fn remove_if_empty(object: &CstObject, name: &str) {
    let is_empty = |value: CstNode| {
        value
            .to_string()
            .chars()
            .all(|c| c.is_whitespace() || "{}[]".contains(c))
    };
    if let Some(property) = object
        .get(name)
        .filter(|property| property.value().is_some_and(is_empty))
    {
        property.remove();
    }
}

fn edit_hooks(top: &CstObject, command: &str, events: &[(&str, u64)], install: bool) -> Result<()> {
    if events.is_empty() || (!install && top.object_value("hooks").is_none()) {
        return Ok(());
    }
    let hooks = top
        .object_value_or_create("hooks")
        .context("its \"hooks\" is not an object")?;
    let mut removed = false;
    for (event, timeout) in events {
        let groups = if install {
            hooks.array_value_or_create(event)
        } else {
            hooks.array_value(event)
        };
        let Some(groups) = groups else {
            anyhow::ensure!(!install, "its \"hooks.{event}\" is not an array");
            continue;
        };
        let mut present = false;
        for group in groups.elements() {
            let handlers = group
                .as_object()
                .and_then(|group| group.array_value("hooks"))
                .map(|handlers| handlers.elements())
                .unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) = handlers.into_iter().partition(is_our_handler);
            present |= !ours.is_empty();
            if !install && !ours.is_empty() {
                if others.is_empty() {
                    group.remove()
                } else {
                    ours.into_iter().for_each(CstNode::remove)
                }
            }
        }
        // An entry that is there stays as it is: Codex withdraws its trust from one that changes.
        if install && !present {
            groups.append(input(
                &json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
            ));
        } else if !install && present {
            remove_if_empty(&hooks, event);
            removed = true;
        }
    }
    if removed {
        remove_if_empty(top, "hooks");
    }
    Ok(())
}

fn edit_server(top: &CstObject, section: &str, entry: &Value, install: bool) -> Result<()> {
    match (
        top.object_value(section)
            .and_then(|servers| servers.get(SERVER)),
        install,
    ) {
        (None, true) => {
            let servers = top
                .object_value_or_create(section)
                .with_context(|| format!("its \"{section}\" is not an object"))?;
            servers.append(SERVER, input(entry));
        }
        (Some(ours), false) => {
            ours.remove();
            remove_if_empty(top, section);
        }
        _ => {}
    }
    Ok(())
}

fn edit_toml(text: &str, install: bool) -> Result<String> {
    use toml_edit::{DocumentMut, Item, Table, value};
    let mut document: DocumentMut = text.parse()?;
    if document
        .get("mcp_servers")
        .and_then(|servers| servers.get(SERVER))
        .is_some()
        == install
    {
        return Ok(text.to_owned());
    }
    let mut section = Table::new();
    section.set_implicit(true);
    let servers = document
        .entry("mcp_servers")
        .or_insert(Item::Table(section));
    let servers = servers
        .as_table_like_mut()
        .context("its mcp_servers is not a table")?;
    if install {
        let mut entry = Table::new();
        entry.insert("command", value("git-checkpoint"));
        entry.insert("args", value(toml_edit::Array::from_iter(["mcp"])));
        servers.insert(SERVER, Item::Table(entry));
    } else {
        servers.remove(SERVER);
    }
    let edited = document.to_string();
    // The parser reads CRLF, and writes LF.
    Ok(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}
