//! Installing our hooks and MCP server in a project's settings files, and removing them.
//!
//! A file that we create is listed in `info/exclude`. That keeps it out of the user's commits, and tells a later
//! removal that it may delete the file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use serde_json::{Map, Value};

use super::agent::Agent;
use super::settings::{SettingsFile, mentions_us};
use crate::git::Repo;
use crate::model::text::one_line;
use crate::model::{Encoding, Error, ErrorKind, encoding};
use crate::platform::{self, disk};

const MAX_SETTINGS_SIZE: u64 = 4 << 20;
const MAX_REASON_LENGTH: usize = 300;
/// In `info/exclude`, the line before each file that we created.
const EXCLUDE_MARK: &str = "# made by git checkpoint enable";

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Install,
    Remove,
}

/// The settings files of one agent that an operation has changed.
pub struct ChangedFiles {
    pub agent: &'static dyn Agent,
    pub paths: Vec<&'static str>,
}

/// Whether the agent's program or its data is on this machine.
pub fn is_on_this_machine(agent: &dyn Agent) -> bool {
    platform::is_installed(agent.program()) || agent.home().is_some_and(|home| home.is_dir())
}

/// Whether at least one of our hooks is in the agent's settings.
pub fn has_any_hook(repo: &Repo, agent: &dyn Agent) -> bool {
    let Ok(root) = repo.workdir() else {
        return false;
    };
    has_our_entries(root, &agent.settings(root).hooks)
}

/// Whether all of our hooks are in the agent's settings. An error means that the settings cannot be read.
pub fn has_all_hooks(repo: &Repo, agent: &dyn Agent) -> Result<bool> {
    let root = repo.workdir()?;
    let file = agent.settings(root).hooks;
    let stored = read(&root.join(file.path)).map_err(|error| cannot_edit(&file, &error))?;
    let Some(stored) = stored else {
        return Ok(false);
    };
    let has_all = file.entries.are_all_in(&stored.text);
    Ok(has_all.map_err(|error| cannot_edit(&file, &error))?)
}

/// Whether the agent's settings have the hook before each tool. Ask only if they have all the others.
pub fn has_hook_before_tools(repo: &Repo, agent: &dyn Agent) -> bool {
    let file = agent.settings(repo.root()).hooks;
    let Ok(Some(stored)) = read(&repo.root().join(file.path)) else {
        return false;
    };
    file.entries.has_hook_before_tools(&stored.text)
}

/// Edits the settings of `agents`. Every file is parsed before any is written.
pub fn apply(
    repo: &Repo,
    agents: &[&'static dyn Agent],
    operation: Operation,
) -> Result<Vec<ChangedFiles>> {
    let root = repo.workdir()?;
    let mut rewrites = Vec::new();
    let mut changes = Vec::new();
    for &agent in agents {
        let mut paths = Vec::new();
        for file in agent.settings(root).files() {
            // A file that we never touched must not stop a removal, even if it is malformed.
            if operation == Operation::Remove && !has_our_entries(root, file) {
                continue;
            }
            let planned = plan(root, file, operation).map_err(|error| cannot_edit(file, &error))?;
            if let Some(rewrite) = planned {
                paths.push(file.path);
                rewrites.push(rewrite);
            }
        }
        changes.push(ChangedFiles { agent, paths });
    }
    for rewrite in &rewrites {
        write(repo, rewrite)?;
    }
    Ok(changes)
}

fn has_our_entries(root: &Path, file: &SettingsFile) -> bool {
    let path = root.join(file.path);
    path.is_file() && fs::read(path).is_ok_and(|content| mentions_us(&content))
}

fn cannot_edit(file: &SettingsFile, cause: &anyhow::Error) -> Error {
    let reason = one_line(&format!("{cause:#}"), MAX_REASON_LENGTH);
    let message = format!("cannot edit {}: {reason}", file.path);
    Error::new(ErrorKind::InvalidInput, message)
        .hint("mend that file or move it away; nothing was changed")
}

/// The content of a settings file.
#[derive(Default)]
struct SettingsText {
    /// UTF-8, with or without a BOM.
    encoding: Encoding,
    text: String,
}

impl SettingsText {
    fn to_bytes(&self) -> Vec<u8> {
        [self.encoding.bom(), self.text.as_bytes()].concat()
    }

    /// Whether it holds nothing that a person wrote. An agent may add `$schema` to any file that it reads.
    fn is_blank(&self) -> bool {
        if self.encoding == Encoding::Utf8Bom {
            return false;
        }
        if self.text.trim().is_empty() {
            return true;
        }
        serde_json::from_str::<Map<String, Value>>(&self.text)
            .is_ok_and(|fields| fields.keys().all(|key| key == "$schema"))
    }
}

/// `None` if there is nothing at `path`. A dangling symlink is an error.
fn read(path: &Path) -> Result<Option<SettingsText>> {
    match path.metadata() {
        Err(error) if platform::is_missing(&error) && path.symlink_metadata().is_err() => {
            return Ok(None);
        }
        Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_SETTINGS_SIZE => {
            bail!("it is not a file of up to 4 MiB")
        }
        _ => {}
    }
    let bytes = fs::read(path)?;
    let encoding = encoding::detect(&bytes);
    let is_utf8 = matches!(encoding, Encoding::Utf8 | Encoding::Utf8Bom);
    match String::from_utf8(encoding::decode(&bytes).into_owned()) {
        Ok(text) if is_utf8 && !text.contains('\0') => Ok(Some(SettingsText { encoding, text })),
        _ => bail!("it is not UTF-8 text"),
    }
}

/// A change to one settings file.
struct Rewrite {
    /// From the root of the working tree.
    relative_path: &'static str,
    /// With symlinks followed, so that a linked file stays linked.
    real_path: PathBuf,
    creates_file: bool,
    content: SettingsText,
}

/// `None` if the file needs no change.
fn plan(root: &Path, file: &SettingsFile, operation: Operation) -> Result<Option<Rewrite>> {
    let path = root.join(file.path);
    let stored = read(&path)?;
    let creates_file = stored.is_none();
    let old = stored.unwrap_or_default();
    let text = match operation {
        Operation::Install => file.entries.add_to(&old.text)?,
        Operation::Remove => file.entries.remove_from(&old.text)?,
    };
    if text == old.text {
        return Ok(None);
    }
    Ok(Some(Rewrite {
        relative_path: file.path,
        real_path: platform::real_path(&path).unwrap_or(path),
        creates_file,
        content: SettingsText {
            encoding: old.encoding,
            text,
        },
    }))
}

fn write(repo: &Repo, rewrite: &Rewrite) -> Result<()> {
    let exclusion = Exclusion::read(repo, rewrite.relative_path);
    let created_by_us = exclusion.is_listed();
    if rewrite.creates_file && !created_by_us {
        exclusion.add()?;
    }
    let bytes = rewrite.content.to_bytes();
    let should_delete = bytes.is_empty() || (created_by_us && rewrite.content.is_blank());
    if !should_delete {
        make_parent(&rewrite.real_path)?;
        return replace_keeping_permissions(&rewrite.real_path, &bytes);
    }
    disk::remove(&rewrite.real_path)?;
    remove_empty_parents(repo.workdir()?, Path::new(rewrite.relative_path));
    if created_by_us {
        exclusion.remove()?;
    }
    Ok(())
}

/// The entry in `info/exclude` for one settings file.
struct Exclusion {
    path: PathBuf,
    /// The content of `info/exclude`.
    rules: Vec<u8>,
    entry: String,
}

impl Exclusion {
    fn read(repo: &Repo, settings_path: &str) -> Self {
        let path = repo.common_dir.join("info/exclude");
        Self {
            rules: fs::read(&path).unwrap_or_default(),
            path,
            entry: format!("{EXCLUDE_MARK}\n/{settings_path}\n"),
        }
    }

    fn is_listed(&self) -> bool {
        self.rules.contains_str(&self.entry)
    }

    fn add(&self) -> Result<()> {
        let mut addition = String::new();
        if !self.rules.is_empty() && !self.rules.ends_with(b"\n") {
            addition.push('\n');
        }
        addition.push_str(&self.entry);
        make_parent(&self.path)?;
        disk::append(&self.path, addition.as_bytes())
    }

    fn remove(&self) -> Result<()> {
        replace_keeping_permissions(&self.path, &self.rules.replace(&self.entry, ""))
    }
}

fn make_parent(path: &Path) -> Result<()> {
    if let Some(parent) = path.parent() {
        disk::make_directories(parent)?;
    }
    Ok(())
}

fn remove_empty_parents(root: &Path, relative_path: &Path) {
    for directory in relative_path.ancestors().skip(1) {
        if !directory.as_os_str().is_empty() {
            // This fails for a directory that holds anything else, which is then to stay.
            let _ = disk::remove_directory(&root.join(directory));
        }
    }
}

fn replace_keeping_permissions(path: &Path, content: &[u8]) -> Result<()> {
    let Some(stat) = platform::try_lstat(path)? else {
        return disk::replace(path, disk::ORDINARY, content, disk::Durability::Flushed);
    };
    disk::replace(path, stat.permissions, content, disk::Durability::Flushed)?;
    // The umask may have cleared some bits.
    disk::set_permissions(path, stat.permissions)
}
