//! Installing hooks in a project, and removing them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;
use serde::Serialize;

use super::settings::{Content, SettingsFile, mentions_us};
use super::{AGENTS, Agent};
use crate::git::Repo;
use crate::model::refuse;
use crate::model::text::one_line;
use crate::platform::{self, disk};

const MAX_SETTINGS_SIZE: u64 = 4 << 20;
/// In `info/exclude`, the line before each file that we made.
const EXCLUDE_MARK: &str = "# made by git checkpoint enable";

#[derive(Serialize)]
pub struct Installed {
    pub agent: &'static str,
    /// The files that this changed.
    pub changed: Vec<&'static str>,
    pub trust: Option<&'static str>,
}

/// The agents that are on this machine.
pub fn found() -> Vec<&'static dyn Agent> {
    AGENTS
        .iter()
        .copied()
        .filter(|agent| {
            platform::is_installed(agent.program())
                || agent.home().is_some_and(|home| home.is_dir())
        })
        .collect()
}

struct Rewrite {
    name: &'static str,
    path: PathBuf,
    old: Option<String>,
    new: String,
}

fn plan(root: &Path, file: &SettingsFile, install: bool) -> Result<Rewrite> {
    let path = root.join(file.path);
    let edit = || {
        let old = match path.metadata() {
            Err(error) if platform::is_missing(&error) && path.symlink_metadata().is_err() => None,
            Ok(found) if !found.is_file() || found.len() > MAX_SETTINGS_SIZE => {
                bail!("it is not a file of up to 4 MiB")
            }
            _ => Some(
                String::from_utf8(std::fs::read(&path)?)
                    .ok()
                    .filter(|text| !text.contains('\0'))
                    .context("it is not UTF-8 text")?,
            ),
        };
        let new = file
            .content
            .edit(old.as_deref().unwrap_or_default(), install)?;
        Ok(Rewrite {
            name: file.path,
            path: platform::real_path(&path).unwrap_or(path.clone()),
            old,
            new,
        })
    };
    edit().map_err(|error| {
        refuse(format!(
            "cannot edit {}: {}",
            file.path,
            one_line(&format!("{error:#}"), 300)
        ))
        .hint("mend that file or move it away; nothing was changed")
        .into()
    })
}

/// Whether any of the agent's hooks was ever put there.
pub fn has_any_hook(repo: &Repo, agent: &dyn Agent) -> bool {
    repo.workdir().is_ok_and(|root| {
        agent
            .settings(root)
            .first()
            .is_some_and(|hooks| holds_ours(root, hooks))
    })
}

fn holds_ours(root: &Path, file: &SettingsFile) -> bool {
    let text = Some(root.join(file.path))
        .filter(|path| path.is_file())
        .and_then(|path| std::fs::read(path).ok());
    text.is_some_and(|text| mentions_us(&text))
}

/// Whether the agent's hooks are all there. An error means that its settings cannot be read.
pub fn has_all_hooks(repo: &Repo, agent: &dyn Agent) -> Result<bool> {
    let root = repo.workdir()?;
    let hooks = agent
        .settings(root)
        .into_iter()
        .next()
        .context("the agent has no settings")?;
    let rewrite = plan(root, &hooks, true)?;
    Ok(rewrite
        .old
        .is_some_and(|old| old == rewrite.new || matches!(hooks.content, Content::Whole(_))))
}

/// Every file is parsed before any is written.
pub fn set(repo: &Repo, agents: &[&'static dyn Agent], install: bool) -> Result<Vec<Installed>> {
    let root = repo.workdir()?;
    let mut plans = Vec::new();
    for agent in agents {
        let files = agent
            .settings(root)
            .into_iter()
            .filter(|file| install || holds_ours(root, file));
        plans.push((
            agent,
            files
                .map(|file| plan(root, &file, install))
                .collect::<Result<Vec<_>>>()?,
        ));
    }
    let mut done = Vec::new();
    for (agent, mut rewrites) in plans {
        rewrites.retain(|rewrite| rewrite.old.as_deref().unwrap_or_default() != rewrite.new);
        rewrites
            .iter()
            .try_for_each(|rewrite| write(repo, rewrite))?;
        let changed = rewrites.iter().map(|rewrite| rewrite.name).collect();
        done.push(Installed {
            agent: agent.name(),
            changed,
            trust: agent.trust_step().filter(|_| install),
        });
    }
    Ok(done)
}

fn write(
    repo: &Repo,
    Rewrite {
        name,
        path,
        old,
        new,
    }: &Rewrite,
) -> Result<()> {
    let exclude = repo.common_dir.join("info/exclude");
    let (rules, entry) = (
        std::fs::read(&exclude).unwrap_or_default(),
        format!("{EXCLUDE_MARK}\n/{name}\n"),
    );
    let made_by_us = rules.contains_str(&entry);
    if old.is_none() && !made_by_us {
        disk::make_directories(&repo.common_dir.join("info"))?;
        disk::append(
            &exclude,
            format!(
                "{}{entry}",
                if rules.last().is_none_or(|last| *last == b'\n') {
                    ""
                } else {
                    "\n"
                }
            )
            .as_bytes(),
        )?;
    }
    if !(Content::is_blank(new) && (made_by_us || new.is_empty())) {
        disk::make_directories(path.parent().unwrap_or(path))?;
        return replace_keeping_mode(path, new.as_bytes());
    }
    disk::remove(path)?;
    for directory in Path::new(name)
        .ancestors()
        .skip(1)
        .filter(|directory| !directory.as_os_str().is_empty())
    {
        let _ = disk::remove_directory(&repo.workdir()?.join(directory));
    }
    if made_by_us {
        replace_keeping_mode(&exclude, &rules.replace(&entry, ""))
    } else {
        Ok(())
    }
}

fn replace_keeping_mode(path: &Path, content: &[u8]) -> Result<()> {
    let mode = platform::try_lstat(path)?.map(|stat| stat.permissions);
    disk::replace_via(
        &disk::sibling(path),
        path,
        mode.unwrap_or(disk::ORDINARY),
        content,
        disk::Durability::Flushed,
    )?;
    mode.map_or(Ok(()), |mode| disk::set_permissions(path, mode))
}
