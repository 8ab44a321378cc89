//! Putting our entries into an agent's settings and taking them out, with all else left as it is written.

mod file;
mod json;
mod json_hooks;
mod json_server;
mod launcher;
mod own_file;

pub use file::{Coverage, Entries, Level, Role, SERVER_NAME, Settings, SettingsFile, mentions_us};
pub use json_hooks::{HookShape, JsonHooks, OffSwitch};
pub use json_server::{JsonServer, ServerShape};
pub use launcher::{Launcher, PROGRAM};
pub use own_file::{Plugin, shared_skill, skill_in};
