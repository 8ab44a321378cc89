//! Putting our entries into an agent's settings and taking them out, with all else left as it is written.

mod file;
mod json;

pub use file::{Entries, SERVER_NAME, Settings, SettingsFile, mentions_us};
pub use json::{JsonEntries, JsonHooks, JsonServer};
