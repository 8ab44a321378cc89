//! An agent's description of its settings files.

use anyhow::Result;
use gix::bstr::ByteSlice;

/// The name of our MCP server in every agent's settings.
pub const SERVER_NAME: &str = "git-checkpoint";

pub struct Settings {
    /// The file that holds the hooks.
    pub hooks: SettingsFile,
    /// The file that holds the MCP server, if that is another file.
    pub server: Option<SettingsFile>,
}

impl Settings {
    pub fn files(&self) -> impl Iterator<Item = &SettingsFile> {
        std::iter::once(&self.hooks).chain(&self.server)
    }
}

pub struct SettingsFile {
    /// From the root of the working tree.
    pub path: &'static str,
    pub entries: Box<dyn Entries>,
}

impl SettingsFile {
    pub fn new(path: &'static str, entries: impl Entries + 'static) -> Self {
        Self {
            path,
            entries: Box::new(entries),
        }
    }
}

/// Our entries in one settings file. Each method takes the file's text with no BOM; a missing file is empty.
pub trait Entries {
    /// The text with the entries. If it has them already, it comes back unchanged.
    fn add_to(&self, text: &str) -> Result<String>;

    /// The text without the entries.
    fn remove_from(&self, text: &str) -> Result<String>;

    /// Whether the text has all that checkpoints need. They can do without the hook before each tool.
    fn are_all_in(&self, text: &str) -> Result<bool> {
        Ok(self.add_to(text)? == text)
    }

    /// The first release did not install that hook. Ask only about a text that has all the other entries.
    fn has_hook_before_tools(&self, text: &str) -> bool {
        self.add_to(text).is_ok_and(|complete| complete == text)
    }
}

/// Whether an agent's settings file has an entry that `enable` put there.
pub fn mentions_us(settings: &[u8]) -> bool {
    settings.contains_str("git-checkpoint") || settings.contains_str("git checkpoint hook")
}
