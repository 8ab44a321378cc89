//! Our hooks and MCP server in a JSON settings file. Its comments and layout are kept.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::file::{Entries, SERVER_NAME};
use crate::agents::command_hook::{CommandHook, Trigger};

pub struct JsonEntries {
    pub hooks: Option<JsonHooks>,
    pub server: Option<JsonServer>,
}

/// Hooks, in the form `{"hooks": {EVENT: [GROUP]}}`, where a group is `{"hooks": [HANDLER]}`.
pub struct JsonHooks {
    /// The name of the agent, which the hooks pass to `git checkpoint hook`.
    pub agent: &'static str,
    pub events: &'static [CommandHook],
}

/// An MCP server, in the form `{SECTION: {"git-checkpoint": ENTRY}}`.
pub struct JsonServer {
    pub section: &'static str,
    pub entry: Value,
}

impl JsonEntries {
    pub fn only_hooks(hooks: JsonHooks) -> Self {
        Self {
            hooks: Some(hooks),
            server: None,
        }
    }

    pub fn only_server(server: JsonServer) -> Self {
        Self {
            hooks: None,
            server: Some(server),
        }
    }

    /// The text with the server, and with the hooks that are wanted.
    fn add(&self, text: &str, is_wanted: fn(&CommandHook) -> bool) -> Result<String> {
        let document = parse(text)?;
        let top = top_object(&document)?;
        if let Some(hooks) = &self.hooks {
            hooks.add_to(&top, is_wanted)?;
        }
        if let Some(server) = &self.server {
            server.add_to(&top)?;
        }
        Ok(document.to_string())
    }
}

impl Entries for JsonEntries {
    fn add_to(&self, text: &str) -> Result<String> {
        self.add(text, |_| true)
    }

    fn are_all_in(&self, text: &str) -> Result<bool> {
        let complete = self.add(text, |hook| hook.trigger != Trigger::BeforeTool)?;
        Ok(complete == text)
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        let document = parse(text)?;
        if document.value().is_none() {
            return Ok(text.to_owned());
        }
        let top = top_object(&document)?;
        if let Some(hooks) = &self.hooks {
            hooks.remove_from(&top);
        }
        if let Some(server) = &self.server {
            server.remove_from(&top);
        }
        Ok(document.to_string())
    }
}

impl JsonHooks {
    fn command(&self) -> String {
        let agent = self.agent;
        if cfg!(windows) {
            return format!("git checkpoint hook {agent}");
        }
        // The hook must succeed even if git-checkpoint is uninstalled: an agent may block the prompt when one fails.
        format!("git-checkpoint hook {agent} 2>/dev/null || true")
    }

    fn add_to(&self, top: &CstObject, is_wanted: fn(&CommandHook) -> bool) -> Result<()> {
        let hooks = top
            .object_value_or_create("hooks")
            .context("its \"hooks\" is not an object")?;
        for event in self.events.iter().filter(|event| is_wanted(event)) {
            let groups = hooks
                .array_value_or_create(event.name)
                .with_context(|| format!("its \"hooks.{}\" is not an array", event.name))?;
            // A handler that is there stays as it is: an agent may withdraw its trust from one that changes.
            let mut handlers = groups.elements().into_iter().flat_map(handlers_of);
            if handlers.any(|handler| is_our_handler(&handler)) {
                continue;
            }
            let handler =
                json!({"type": "command", "command": self.command(), "timeout": event.timeout});
            groups.append(to_input(&json!({"hooks": [handler]})));
        }
        Ok(())
    }

    fn remove_from(&self, top: &CstObject) {
        let Some(hooks) = top.object_value("hooks") else {
            return;
        };
        let mut removed_any = false;
        for event in self.events {
            let Some(groups) = hooks.array_value(event.name) else {
                continue;
            };
            if remove_our_handlers(&groups) {
                remove_if_empty(&hooks, event.name);
                removed_any = true;
            }
        }
        if removed_any {
            remove_if_empty(top, "hooks");
        }
    }
}

impl JsonServer {
    /// The form that most agents read.
    pub fn standard() -> Self {
        Self {
            section: "mcpServers",
            entry: json!({"command": "git-checkpoint", "args": ["mcp"]}),
        }
    }

    fn add_to(&self, top: &CstObject) -> Result<()> {
        let servers = top
            .object_value_or_create(self.section)
            .with_context(|| format!("its \"{}\" is not an object", self.section))?;
        if servers.get(SERVER_NAME).is_none() {
            servers.append(SERVER_NAME, to_input(&self.entry));
        }
        Ok(())
    }

    fn remove_from(&self, top: &CstObject) {
        if let Some(servers) = top.object_value(self.section)
            && let Some(server) = servers.get(SERVER_NAME)
        {
            server.remove();
            remove_if_empty(top, self.section);
        }
    }
}

/// Parses strict JSON, except that comments and trailing commas are allowed.
fn parse(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        ..ParseOptions::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

fn top_object(document: &CstRootNode) -> Result<CstObject> {
    document
        .object_value_or_create()
        .context("it does not hold a JSON object")
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, value)| (key.clone(), to_input(value)));
            CstInputValue::Object(fields.collect())
        }
    }
}

fn handlers_of(group: CstNode) -> Vec<CstNode> {
    let handlers = group
        .as_object()
        .and_then(|group| group.array_value("hooks"));
    handlers.map(|list| list.elements()).unwrap_or_default()
}

fn is_our_handler(handler: &CstNode) -> bool {
    let handler = handler.to_serde_value().unwrap_or_default();
    let command = handler["command"].as_str().unwrap_or_default();
    command.starts_with("git-checkpoint hook ") || command.starts_with("git checkpoint hook ")
}

/// Removes our handlers, and the groups that held no other. Returns whether there were any.
fn remove_our_handlers(groups: &CstArray) -> bool {
    let mut removed_any = false;
    for group in groups.elements() {
        let handlers = handlers_of(group.clone());
        if !handlers.iter().any(is_our_handler) {
            continue;
        }
        removed_any = true;
        if handlers.iter().all(is_our_handler) {
            group.remove();
            continue;
        }
        for handler in handlers.into_iter().filter(is_our_handler) {
            handler.remove();
        }
    }
    removed_any
}

/// Removes a property whose object or array is empty. One that holds a comment is not empty.
fn remove_if_empty(object: &CstObject, name: &str) {
    let Some(property) = object.get(name) else {
        return;
    };
    let Some(value) = property.value() else {
        return;
    };
    let is_punctuation = |c: char| c.is_whitespace() || "{}[]".contains(c);
    if value.to_string().chars().all(is_punctuation) {
        property.remove();
    }
}
