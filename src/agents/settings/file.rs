//! An agent's description of its settings files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::launcher::Launcher;

/// The name of our MCP server in every agent's settings.
pub const SERVER_NAME: &str = "git-checkpoint";

/// Whose settings they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Level<'a> {
    /// Those of the working tree with this root.
    Project(&'a Path),
    /// The user's own, which apply in every directory.
    User,
}

impl Level<'_> {
    /// The directory `name` in the project, or else the user's.
    pub fn directory(self, name: &str, users: Option<PathBuf>) -> Option<PathBuf> {
        match self {
            Self::Project(root) => Some(root.join(name)),
            Self::User => users,
        }
    }
}

/// Two of them may be one file.
pub struct Settings {
    pub hooks: SettingsFile,
    pub server: SettingsFile,
    pub skill: SettingsFile,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Hooks,
    Server,
    Skill,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Hooks, Self::Server, Self::Skill];
}

impl Settings {
    pub fn file(&self, role: Role) -> &SettingsFile {
        match role {
            Role::Hooks => &self.hooks,
            Role::Server => &self.server,
            Role::Skill => &self.skill,
        }
    }
}

pub struct SettingsFile {
    pub path: PathBuf,
    /// Another name under which the agent reads the same settings. Our entries are removed from there too.
    pub other_path: Option<PathBuf>,
    pub entries: Box<dyn Entries>,
}

impl SettingsFile {
    pub fn new(path: PathBuf, entries: impl Entries + 'static) -> Self {
        Self {
            path,
            other_path: None,
            entries: Box::new(entries),
        }
    }
}

/// How many of our entries a file has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Nothing,
    Partial,
    /// The first release installed no hook before each tool. Checkpoints can do without it.
    AllButBeforeTools,
    All,
}

/// Our entries in one settings file. Each method takes the file's text with no BOM; a missing file is empty.
pub trait Entries {
    /// The text with the entries. If it has them already, it comes back unchanged.
    fn add_to(&self, text: &str, launcher: &Launcher) -> Result<String>;

    /// The text without the entries.
    fn remove_from(&self, text: &str) -> Result<String>;

    fn coverage(&self, text: &str) -> Result<Coverage>;

    /// The setting by which the text switches all hooks off, if it does.
    fn switched_off_by(&self, _text: &str) -> Option<String> {
        None
    }
}

/// Whether an agent's settings file has an entry that `enable` put there.
pub fn mentions_us(settings: &[u8]) -> bool {
    settings.contains_str("git-checkpoint") || settings.contains_str("git checkpoint hook")
}
