//! Our hooks in a JSON settings file.

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstObject};
use serde_json::{Value, json};

use super::file::{Coverage, Entries};
use super::json::{parse, remove_if_empty, to_input, top_object, value_of};
use super::launcher::{Launcher, PROGRAM};
use crate::agents::command_hook::{CommandHook, Trigger};
use crate::model::json::items;

/// What the user is shown when a session starts and the program is gone. It has no single quote.
const NOT_FOUND: &str = "git-checkpoint was not found, so turns are not being saved. Install it, and run: git checkpoint enable --global";

pub struct JsonHooks {
    /// The name of the agent, which the hooks pass to `git checkpoint hook`.
    pub agent: &'static str,
    pub events: &'static [CommandHook],
    pub shape: HookShape,
    pub off_switch: Option<OffSwitch>,
    /// The agent withdraws its trust from a handler that changes.
    pub pins_trust: bool,
}

/// The file has `{"hooks": {EVENT: [ITEM]}}`, and this says what an item is.
#[derive(Clone, Copy, PartialEq)]
pub enum HookShape {
    /// `{"hooks": [{"type", "command", "timeout"}]}`
    Groups,
    /// `{"type", "bash", "powershell", "timeoutSec"}`, in a file with a version.
    ByShell,
    /// `{"command", "timeout"}`, in a file with a version. The hook must always print JSON.
    Plain,
}

/// A setting that stops all hooks.
pub struct OffSwitch {
    /// A JSON pointer.
    pub setting: &'static str,
    pub value: bool,
}

impl JsonHooks {
    pub fn new(agent: &'static str, events: &'static [CommandHook], shape: HookShape) -> Self {
        Self {
            agent,
            events,
            shape,
            off_switch: None,
            pins_trust: false,
        }
    }

    fn command_field(&self) -> &'static str {
        match self.shape {
            HookShape::Groups | HookShape::Plain => "command",
            HookShape::ByShell => "bash",
        }
    }

    fn command(&self, event: &CommandHook, launcher: &Launcher) -> String {
        let is_start = event.trigger == Trigger::SessionStart;
        let output = match self.shape {
            HookShape::Groups if is_start => json!({"systemMessage": NOT_FOUND}),
            HookShape::ByShell if is_start => json!({"type": "progress", "message": NOT_FOUND}),
            HookShape::Plain if is_start => {
                json!({"additional_context": format!("Tell the user: {NOT_FOUND}")})
            }
            HookShape::Plain => json!({}),
            HookShape::Groups | HookShape::ByShell => {
                return launcher.hook_command(self.agent, "true");
            }
        };
        launcher.hook_command(self.agent, &format!("echo '{output}'"))
    }

    fn item(&self, event: &CommandHook, launcher: &Launcher) -> Value {
        let command = self.command(event, launcher);
        let timeout = event.timeout;
        match self.shape {
            HookShape::Groups => {
                json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
            }
            HookShape::ByShell => {
                let arguments = launcher.hook_arguments(self.agent).join(" ");
                let powershell = format!("try {{ {PROGRAM} {arguments} }} catch {{}}; exit 0");
                json!({"type": "command", "bash": command, "powershell": powershell, "timeoutSec": timeout})
            }
            HookShape::Plain => json!({"command": command, "timeout": timeout}),
        }
    }

    fn handlers_in(&self, item: CstNode) -> Vec<CstNode> {
        if self.shape != HookShape::Groups {
            return vec![item];
        }
        let group = item.as_object();
        let handlers = group.and_then(|group| group.array_value("hooks"));
        handlers.map(|list| list.elements()).unwrap_or_default()
    }

    fn is_ours(&self, handler: &Value) -> bool {
        let command = handler[self.command_field()].as_str().unwrap_or_default();
        command.starts_with("git-checkpoint hook ") || command.starts_with("git checkpoint hook ")
    }

    fn is_our_node(&self, handler: &CstNode) -> bool {
        self.is_ours(&handler.to_serde_value().unwrap_or_default())
    }

    /// Brings the path in a handler up to date. One that the user has edited stays as it is.
    fn update(&self, handler: &CstNode, wanted: &str) {
        let fields = handler.to_serde_value().unwrap_or_default();
        let old = fields[self.command_field()].as_str().unwrap_or_default();
        let has_path = old.matches(" 2>/dev/null || ").count() == 2;
        let is_first_releases = old == Launcher::default().hook_command(self.agent, "true");
        let may_change = has_path || (is_first_releases && !self.pins_trust);
        if old != wanted
            && may_change
            && let Some(object) = handler.as_object()
            && let Some(command) = object.get(self.command_field())
        {
            command.set_value(to_input(&wanted.into()));
        }
    }

    /// Removes our handlers, and the groups that held no other. Returns whether there were any.
    fn remove_ours(&self, list: &CstArray) -> bool {
        let mut removed_any = false;
        for item in list.elements() {
            let mut ours = self.handlers_in(item.clone());
            let count = ours.len();
            ours.retain(|handler| self.is_our_node(handler));
            if ours.is_empty() {
                continue;
            }
            removed_any = true;
            if ours.len() == count {
                item.remove();
                continue;
            }
            for handler in ours {
                handler.remove();
            }
        }
        removed_any
    }

    fn has_hook(&self, settings: &Value, event: &CommandHook) -> bool {
        items(&settings["hooks"][event.name]).iter().any(|item| {
            let mut grouped = items(&item["hooks"]).iter();
            self.is_ours(item) || grouped.any(|handler| self.is_ours(handler))
        })
    }
}

impl Entries for JsonHooks {
    fn add_to(&self, text: &str, launcher: &Launcher) -> Result<String> {
        let document = parse(text)?;
        let top = top_object(&document)?;
        if self.shape != HookShape::Groups && top.get("version").is_none() {
            top.append("version", to_input(&json!(1)));
        }
        let hooks = top
            .object_value_or_create("hooks")
            .context("its \"hooks\" is not an object")?;
        for event in self.events {
            let list = hooks
                .array_value_or_create(event.name)
                .with_context(|| format!("its \"hooks.{}\" is not an array", event.name))?;
            let items = list.elements().into_iter();
            let mut handlers = items.flat_map(|item| self.handlers_in(item));
            if let Some(handler) = handlers.find(|handler| self.is_our_node(handler)) {
                self.update(&handler, &self.command(event, launcher));
            } else {
                list.append(to_input(&self.item(event, launcher)));
            }
        }
        Ok(document.to_string())
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        let document = parse(text)?;
        if document.value().is_none() {
            return Ok(text.to_owned());
        }
        let top = top_object(&document)?;
        if let Some(hooks) = top.object_value("hooks") {
            remove_from_events(self, &top, &hooks);
        }
        Ok(document.to_string())
    }

    fn coverage(&self, text: &str) -> Result<Coverage> {
        let settings = value_of(text)?;
        let mut missing: Vec<&CommandHook> = self.events.iter().collect();
        missing.retain(|event| !self.has_hook(&settings, event));
        let is_before_tool = |event: &&CommandHook| event.trigger == Trigger::BeforeTool;
        Ok(if missing.is_empty() {
            Coverage::All
        } else if missing.len() == self.events.len() {
            Coverage::Nothing
        } else if missing.iter().all(is_before_tool) {
            Coverage::AllButBeforeTools
        } else {
            Coverage::Partial
        })
    }

    fn switched_off_by(&self, text: &str) -> Option<String> {
        let switch = self.off_switch.as_ref()?;
        let settings = value_of(text).ok()?;
        if *settings.pointer(switch.setting)? != switch.value {
            return None;
        }
        Some(switch.setting.trim_start_matches('/').replace('/', "."))
    }
}

fn remove_from_events(ours: &JsonHooks, top: &CstObject, hooks: &CstObject) {
    let mut removed_any = false;
    for event in ours.events {
        if let Some(list) = hooks.array_value(event.name)
            && ours.remove_ours(&list)
        {
            remove_if_empty(hooks, event.name);
            removed_any = true;
        }
    }
    if removed_any {
        remove_if_empty(top, "hooks");
    }
}
