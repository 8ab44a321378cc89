//! Adding our entries to the agents' settings, or removing them. Every file is parsed before any is written.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::inspect;
use super::original::Original;
use super::ownership::Owner;
use super::text::{SettingsText, replace_file};
use super::user_record::UserRecord;
use crate::agents::agent::Agent;
use crate::agents::registry::AGENTS;
use crate::agents::settings::{Coverage, Launcher, Level, Role, SettingsFile, mentions_us};
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};
use crate::platform::{self, disk};

const MAX_REASON_LENGTH: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Install,
    Remove,
}

pub struct Job<'a> {
    pub owner: Owner<'a>,
    pub operation: Operation,
    pub roles: Vec<Role>,
    /// Whether our entries may be added to a file that git tracks.
    pub edits_tracked: bool,
    pub dry_run: bool,
}

/// What a job has done to the settings of one agent.
pub struct AgentChanges {
    pub agent: &'static dyn Agent,
    /// As the user is shown them.
    pub paths: Vec<String>,
    pub skipped: Vec<Skipped>,
}

/// A file that has been left without our entries.
pub struct Skipped {
    pub path: String,
    pub role: Role,
    pub cause: Skip,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Skip {
    Tracked,
    /// The user has a skill of the same name.
    NotOurs,
}

pub fn apply(job: &Job, agents: &[&'static dyn Agent]) -> Result<Vec<AgentChanges>> {
    let mut plan = Plan {
        job,
        program: Launcher::find(),
        files: BTreeMap::new(),
    };
    let mut changes = Vec::new();
    for &agent in agents {
        changes.push(plan.add_agent(agent, agents)?);
    }
    if !job.dry_run {
        for (path, rewrite) in &plan.files {
            rewrite.write(job, path)?;
        }
    }
    Ok(changes)
}

struct Plan<'a> {
    job: &'a Job<'a>,
    program: Option<String>,
    files: BTreeMap<PathBuf, Rewrite>,
}

/// A change to one settings file.
struct Rewrite {
    /// `None` if there is no such file.
    old: Option<SettingsText>,
    new: SettingsText,
}

impl Plan<'_> {
    fn add_agent(
        &mut self,
        agent: &'static dyn Agent,
        all: &[&'static dyn Agent],
    ) -> Result<AgentChanges> {
        let owner = self.job.owner;
        let Some(settings) = agent.settings(owner.level()) else {
            let error = Error::new(ErrorKind::NotFound, "there is no home directory");
            bail!(error.hint("set HOME"));
        };
        let mut changes = AgentChanges {
            agent,
            paths: Vec::new(),
            skipped: Vec::new(),
        };
        for &role in &self.job.roles {
            let file = settings.file(role);
            if self.job.operation == Operation::Install {
                self.install(file, role, &mut changes)?;
            } else if !is_used_by_another(owner.level(), &file.path, role, all) {
                for path in [&file.path].into_iter().chain(&file.other_path) {
                    self.remove(file, path, &mut changes)?;
                }
            }
        }
        changes.paths.dedup();
        Ok(changes)
    }

    fn install(
        &mut self,
        file: &SettingsFile,
        role: Role,
        changes: &mut AgentChanges,
    ) -> Result<()> {
        let job = self.job;
        let shown = job.owner.show(&file.path);
        let is_tracked = job.owner.is_tracked(&file.path)?;
        let mut launcher = Launcher {
            path: self.program.clone(),
            is_global: job.owner.level() == Level::User,
        };
        if is_tracked {
            launcher.path = None;
        }
        let mut skip = |cause| {
            let path = shown.clone();
            changes.skipped.push(Skipped { path, role, cause });
        };
        if is_tracked && !job.edits_tracked {
            let coverage = inspect::coverage_of(file).unwrap_or(Coverage::Nothing);
            if coverage < Coverage::AllButBeforeTools {
                skip(Skip::Tracked);
            }
            return Ok(());
        }
        match self.edit(&file.path, |text| file.entries.add_to(text, &launcher)) {
            Ok(true) => changes.paths.push(shown),
            Ok(false) => {}
            Err(_) if role == Role::Skill => skip(Skip::NotOurs),
            Err(error) => bail!(cannot_edit(&shown, &error)),
        }
        Ok(())
    }

    fn remove(
        &mut self,
        file: &SettingsFile,
        path: &Path,
        changes: &mut AgentChanges,
    ) -> Result<()> {
        let owner = self.job.owner;
        // A file that we never touched must not stop a removal, even if it is malformed.
        let is_touched = path.is_file() && fs::read(path).is_ok_and(|text| mentions_us(&text));
        if !is_touched {
            // The file may have been deleted, and what says that we made it must go too.
            if owner.has_created(path) && !self.job.dry_run {
                owner.release(path)?;
            }
            return Ok(());
        }
        let shown = owner.show(path);
        let edited = self.edit(path, |text| file.entries.remove_from(text));
        if edited.map_err(|error| cannot_edit(&shown, &error))? {
            changes.paths.push(shown);
        }
        Ok(())
    }

    /// Returns whether `change` changes the text as the plan has it so far.
    fn edit(&mut self, path: &Path, change: impl Fn(&str) -> Result<String>) -> Result<bool> {
        if let Some(rewrite) = self.files.get_mut(path) {
            let old = rewrite.old.clone().unwrap_or_default();
            rewrite.new.text = change(&rewrite.new.text)?;
            // A file that two agents share has changed for both.
            return Ok(change(&old.text)? != old.text);
        }
        let old = SettingsText::read(path)?;
        let mut new = old.clone().unwrap_or_default();
        let text = change(&new.text)?;
        if text == new.text {
            return Ok(false);
        }
        new.text = text;
        self.files.insert(path.to_owned(), Rewrite { old, new });
        Ok(true)
    }
}

/// Whether an agent that is not among those `leaving` has its hooks, and shares the file.
fn is_used_by_another(level: Level, path: &Path, role: Role, leaving: &[&dyn Agent]) -> bool {
    AGENTS.iter().any(|agent| {
        let is_leaving = leaving.iter().any(|other| other.name() == agent.name());
        let Some(settings) = agent.settings(level) else {
            return false;
        };
        !is_leaving
            && settings.file(role).path == path
            && inspect::coverage_of(&settings.hooks).is_ok_and(|has| has > Coverage::Nothing)
    })
}

fn cannot_edit(path: &str, cause: &anyhow::Error) -> Error {
    let reason = one_line(&format!("{cause:#}"), MAX_REASON_LENGTH);
    Error::new(
        ErrorKind::InvalidInput,
        format!("cannot edit {path}: {reason}"),
    )
    .hint("mend that file or move it away; nothing was changed")
}

impl Rewrite {
    fn write(&self, job: &Job, path: &Path) -> Result<()> {
        let owner = job.owner;
        // A linked file stays linked.
        let real_path = platform::without_links(path);
        if self.old.is_none() {
            owner.mark_created(path)?;
        }
        let is_ours = owner.has_created(path);
        let mut content = self.new.clone();
        if let Owner::User = owner
            && let Some(old) = &self.old
            && !is_ours
        {
            track_original(path, &old.text, &mut content.text)?;
        }
        let bytes = content.to_bytes();
        if bytes.is_empty() || (is_ours && self.new.is_blank()) {
            disk::remove(&real_path)?;
            return owner.release(path);
        }
        disk::make_directories(real_path.parent().unwrap_or(&real_path))?;
        replace_file(&real_path, &bytes, owner.new_file_permissions())?;
        // What is left is the user's, and git must not go on hiding it.
        if job.operation == Operation::Remove && is_ours && !mentions_us(&bytes) {
            owner.release(path)?;
        }
        Ok(())
    }
}

/// Remembers how to get the user's file back while it has our entries, and makes `new` that file once it has none.
fn track_original(path: &Path, old: &str, new: &mut String) -> Result<()> {
    UserRecord::change(|record| {
        let earlier = record.originals.remove(path);
        let mut original = earlier.and_then(|earlier| earlier.within(old));
        if !mentions_us(old.as_bytes()) {
            original = Some(old.to_owned());
        }
        let Some(original) = original else {
            return;
        };
        if !mentions_us(new.as_bytes()) {
            *new = original;
        } else if let Some(kept) = Original::of(&original, new) {
            record.originals.insert(path.to_owned(), kept);
        }
    })
}
