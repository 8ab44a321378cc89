//! The files that are ours as a whole: plugins, and the skill.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::file::{Coverage, Entries, Level, SettingsFile};
use super::launcher::{Launcher, PROGRAM};
use crate::platform;

/// Each of these files says this near its start.
const MARK: &str = "Written by `git checkpoint enable`";

/// The line of a plugin's source that `enable` fills in.
const LAUNCH_LINE: &str = r#"const launch = { programs: ["git-checkpoint"], args: ["hook"] };"#;

/// A JavaScript module that passes an agent's events to `git checkpoint hook`.
pub struct Plugin {
    pub agent: &'static str,
    pub source: &'static str,
    /// The name of the agent's event before each tool.
    pub before_tool: &'static str,
}

impl Entries for Plugin {
    fn add_to(&self, text: &str, launcher: &Launcher) -> Result<String> {
        check_is_ours(text)?;
        let mut programs = vec![PROGRAM];
        programs.extend(launcher.path.as_deref());
        let launch = json!({"programs": programs, "args": launcher.hook_arguments(self.agent)});
        let line = format!("const launch = {launch};");
        Ok(self.source.replacen(LAUNCH_LINE, &line, 1))
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        Ok(without_ours(text))
    }

    /// The plugin of another release counts too.
    fn coverage(&self, text: &str) -> Result<Coverage> {
        Ok(if !text.contains(MARK) {
            Coverage::Nothing
        } else if text.contains(self.before_tool) {
            Coverage::All
        } else {
            Coverage::AllButBeforeTools
        })
    }
}

/// The skill, among the `skills` of an agent's `directory`.
pub fn skill_in(directory: PathBuf) -> SettingsFile {
    SettingsFile::new(directory.join("skills/checkpoint/SKILL.md"), Skill)
}

/// The skill, in the directory that most agents share.
pub fn shared_skill(level: Level) -> Option<SettingsFile> {
    let users = platform::profile().map(|home| home.join(".agents"));
    Some(skill_in(level.directory(".agents", users)?))
}

struct Skill;

impl Entries for Skill {
    fn add_to(&self, text: &str, _launcher: &Launcher) -> Result<String> {
        check_is_ours(text)?;
        Ok(include_str!("skill.md").to_owned())
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        Ok(without_ours(text))
    }

    fn coverage(&self, text: &str) -> Result<Coverage> {
        if text.contains(MARK) {
            return Ok(Coverage::All);
        }
        Ok(Coverage::Nothing)
    }
}

fn check_is_ours(text: &str) -> Result<()> {
    if !text.is_empty() && !text.contains(MARK) {
        bail!("it is not ours");
    }
    Ok(())
}

fn without_ours(text: &str) -> String {
    if text.contains(MARK) {
        return String::new();
    }
    text.to_owned()
}
