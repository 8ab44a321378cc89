//! Which agents the user expects to be checkpointed. Settings files can be deleted, so this is kept apart from them.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ownership::Owner;
use super::user_record::UserRecord;
use crate::agents::agent::Agent;
use crate::agents::settings::mentions_us;
use crate::git::{Repo, worktrees};
use crate::model::checkpoint::now;
use crate::platform::disk;

/// The user's last word on one agent. Times are in microseconds since 1970.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    /// By `enable`, in this worktree or another.
    Enabled {
        since: i64,
    },
    /// By `enable --global`.
    EnabledGlobally {
        since: i64,
    },
    /// `enable --global` has run for all agents, and this one was not on the machine then.
    InstalledLater {
        since: i64,
    },
    /// `resume` has given the agent work to go on with here.
    Resumed {
        since: i64,
    },
    Disabled,
}

impl Wish {
    /// From when the agent's turns should have been saved.
    pub fn since(self) -> Option<i64> {
        match self {
            Self::Enabled { since }
            | Self::EnabledGlobally { since }
            | Self::InstalledLater { since }
            | Self::Resumed { since } => Some(since),
            Self::Disabled => None,
        }
    }
}

/// `None` if the user has never asked for the agent's turns to be saved in this worktree.
pub fn of(repo: &Repo, agent: &dyn Agent) -> Option<Wish> {
    let wishes = [in_project(repo, agent), of_user(agent)];
    wishes.into_iter().flatten().max_by_key(|wish| wish.since())
}

fn in_project(repo: &Repo, agent: &dyn Agent) -> Option<Wish> {
    let paths = repo.paths();
    if let Some(wish) = read(&paths.hooks_wanted(agent.name())) {
        return Some(wish);
    }
    for git_dir in worktrees::others(repo) {
        let theirs = read(&paths.of_worktree(&git_dir).hooks_wanted(agent.name()));
        if matches!(theirs, Some(Wish::Enabled { .. })) {
            return theirs;
        }
    }
    // The first release kept no record, but `info/exclude` shows the files that it made.
    let owner = Owner::Project(repo);
    let hooks = agent.settings(owner.level())?.hooks;
    if !owner.has_created(&hooks.path) {
        return None;
    }
    let listed = repo.common_dir.join("info/exclude").metadata().ok()?;
    let listed = time::OffsetDateTime::from(listed.modified().ok()?);
    let since = microseconds(listed);
    Some(Wish::Enabled { since })
}

fn of_user(agent: &dyn Agent) -> Option<Wish> {
    let record = UserRecord::load();
    if let Some(&since) = record.enabled.get(agent.name()) {
        return Some(Wish::EnabledGlobally { since });
    }
    if record.declined.contains(agent.name()) {
        return None;
    }
    let since = record.all_enabled?;
    Some(Wish::InstalledLater { since })
}

/// Which agents a command was asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    Named,
    All,
}

pub fn record_enabled(owner: Owner, agents: &[&dyn Agent], asked: Asked) -> Result<()> {
    let since = microseconds(now());
    let Owner::Project(repo) = owner else {
        return UserRecord::change(|record| {
            for agent in agents {
                record.enabled.insert(agent.name().to_owned(), since);
                record.declined.remove(agent.name());
            }
            if asked == Asked::All {
                record.all_enabled = Some(since);
            }
        });
    };
    for &agent in agents {
        write(repo, agent, Wish::Enabled { since })?;
    }
    Ok(())
}

pub fn record_disabled(owner: Owner, agents: &[&dyn Agent], asked: Asked) -> Result<()> {
    let Owner::Project(repo) = owner else {
        return UserRecord::change(|record| {
            for agent in agents {
                record.enabled.remove(agent.name());
                record.declined.insert(agent.name().to_owned());
            }
            if asked == Asked::All {
                record.all_enabled = None;
                record
                    .originals
                    .retain(|path, _| fs::read(path).is_ok_and(|text| mentions_us(&text)));
            }
        });
    };
    for &agent in agents {
        if in_project(repo, agent).is_some() {
            write(repo, agent, Wish::Disabled)?;
        }
    }
    Ok(())
}

/// It changes nothing if the user has enabled or disabled the agent.
pub fn record_resumed(repo: &Repo, agent: &dyn Agent) -> Result<()> {
    if in_project(repo, agent).is_some() {
        return Ok(());
    }
    let since = microseconds(now());
    write(repo, agent, Wish::Resumed { since })
}

pub fn microseconds(time: time::OffsetDateTime) -> i64 {
    (time.unix_timestamp_nanos() / 1000) as i64
}

fn read(path: &Path) -> Option<Wish> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn write(repo: &Repo, agent: &dyn Agent, wish: Wish) -> Result<()> {
    disk::make_directories(&repo.paths().directory())?;
    let path = repo.paths().hooks_wanted(agent.name());
    let json = serde_json::to_vec(&wish)?;
    disk::replace(&path, disk::ORDINARY, &json, disk::Durability::Unflushed)
}
