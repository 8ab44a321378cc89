//! Whether an agent would run our hooks in a worktree.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use time::OffsetDateTime;

use super::text::SettingsText;
use crate::agents::agent::Agent;
use crate::agents::settings::{Coverage, Launcher, Level, PROGRAM, SettingsFile, mentions_us};
use crate::git::{Repo, worktrees};
use crate::platform;

/// Our hooks in the settings that one agent loads in a worktree.
pub struct Installation {
    /// That of the file that has the most.
    pub coverage: Coverage,
    /// The user's own settings have some.
    pub is_global: bool,
    /// Why a file that has our hooks cannot be read.
    pub unreadable: Option<String>,
    /// The setting that stops all hooks, and its file.
    pub switched_off: Option<String>,
    /// A hook names the path at which this program is.
    names_program: bool,
    /// When a file that has our hooks last changed.
    pub modified: Option<OffsetDateTime>,
}

impl Installation {
    pub fn of(repo: &Repo, agent: &dyn Agent) -> Self {
        let mut roots: Vec<PathBuf> = Vec::from_iter(repo.workdir().map(Path::to_owned));
        if agent.shares_hooks_among_worktrees() {
            roots.extend(worktrees::main_root(repo));
        }
        let mut found = Self {
            coverage: Coverage::Nothing,
            is_global: false,
            unreadable: None,
            switched_off: None,
            names_program: false,
            modified: None,
        };
        let projects = roots.iter().map(|root| Level::Project(root));
        for level in projects.chain([Level::User]) {
            if let Some(settings) = agent.settings(level) {
                found.add(&settings.hooks, level);
            }
        }
        found
    }

    fn add(&mut self, file: &SettingsFile, level: Level) {
        let Ok(Some(SettingsText { text, .. })) = SettingsText::read(&file.path) else {
            return;
        };
        let path = file.path.display();
        if let Some(setting) = file.entries.switched_off_by(&text) {
            self.switched_off = Some(format!("{setting} in {path}"));
        }
        if !mentions_us(text.as_bytes()) {
            return;
        }
        match file.entries.coverage(&text) {
            Ok(coverage) => {
                self.coverage = self.coverage.max(coverage);
                self.is_global |= level == Level::User && coverage > Coverage::Nothing;
            }
            Err(error) => self.unreadable = Some(format!("cannot read {path}: {error:#}")),
        }
        let modified = file.path.metadata().and_then(|found| found.modified());
        self.modified = self.modified.max(modified.ok().map(OffsetDateTime::from));
        self.names_program |= Launcher::find().is_some_and(|program| text.contains(&program));
    }

    /// Whether it has every hook that checkpoints need.
    pub fn is_complete(&self) -> bool {
        self.coverage >= Coverage::AllButBeforeTools
    }

    pub fn finds_program(&self) -> bool {
        self.names_program || platform::is_installed(PROGRAM)
    }
}

pub fn coverage_of(file: &SettingsFile) -> Result<Coverage> {
    let stored = SettingsText::read(&file.path)?.context("there is no such file")?;
    file.entries.coverage(&stored.text)
}

/// Whether the user's own settings have our hooks for `agent`.
pub fn is_global(agent: &dyn Agent) -> bool {
    let hooks = agent.settings(Level::User).map(|settings| settings.hooks);
    hooks.is_some_and(|file| coverage_of(&file).is_ok_and(|has| has > Coverage::Nothing))
}

/// Whether the agent's program or its data is on this machine.
pub fn is_on_this_machine(agent: &dyn Agent) -> bool {
    // Some agents keep their settings apart from their data.
    let server = agent
        .settings(Level::User)
        .map(|settings| settings.server.path);
    let has_settings = server.is_some_and(|path| path.is_file());
    platform::is_installed(agent.program())
        || agent.home().is_some_and(|home| home.is_dir())
        || has_settings
}

/// The setting at this level that stops the agent from running any hook, and its file.
pub fn switched_off(agent: &dyn Agent, level: Level) -> Option<String> {
    let file = agent.settings(level)?.hooks;
    let stored = SettingsText::read(&file.path).ok()??;
    let setting = file.entries.switched_off_by(&stored.text)?;
    Some(format!("{setting} in {}", file.path.display()))
}
