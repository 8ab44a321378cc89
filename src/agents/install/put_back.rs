//! Putting back the project's hooks when a turn has deleted them, as `git clean -fdx` does.
//!
//! Only what was there when the turn began is put back, so a file that the user deletes between turns stays deleted.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::edit::{self, Job, Operation};
use super::inspect::coverage_of;
use super::ownership::Owner;
use crate::agents::registry::{self, AGENTS};
use crate::agents::settings::{Coverage, Role, SettingsFile};
use crate::git::{Repo, stash};
use crate::model::RepoPath;
use crate::platform::{self, disk};

/// One of our entries, as it was when the turn began.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Present {
    agent: String,
    role: Role,
    /// It changes when the file does, so an unchanged file need not be read.
    signature: u64,
    /// Git has a tracked file's content, and takes it away on purpose when it switches branches.
    is_tracked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stashed {
    /// `git stash pop` fails if a file that it is to bring back is there already.
    Wait,
    PutBack,
}

/// Call it when a turn begins, and when entries have been removed on purpose.
pub fn remember(repo: &Repo) {
    let owner = Owner::Project(repo);
    let before = load(repo);
    let mut present = Vec::new();
    for agent in AGENTS {
        let Some(settings) = agent.settings(owner.level()) else {
            continue;
        };
        for role in Role::ALL {
            let file = settings.file(role);
            let signature = platform::signature_of(&file.path);
            let is_same = |old: &&Present| {
                old.agent == agent.name() && old.role == role && old.signature == signature
            };
            if let Some(unchanged) = before.iter().find(is_same) {
                present.push(unchanged.clone());
            } else if has_ours(file) {
                present.push(Present {
                    agent: agent.name().to_owned(),
                    role,
                    signature,
                    is_tracked: owner.is_tracked(&file.path).unwrap_or(true),
                });
            } else if role == Role::Hooks {
                break;
            }
        }
    }
    if present != before
        && disk::make_directories(&repo.paths().directory()).is_ok()
        && let Ok(json) = serde_json::to_vec(&present)
    {
        disk::replace_cache(&repo.paths().hooks_at_turn_start(), &json);
    }
}

/// Returns the files that it has written. It never changes one that git tracks.
pub fn what_is_gone(repo: &Repo, stashed: Stashed) -> Result<Vec<String>> {
    let owner = Owner::Project(repo);
    let mut written = Vec::new();
    for entry in load(repo) {
        let Some(agent) = registry::named(&entry.agent) else {
            continue;
        };
        let Some(settings) = agent.settings(owner.level()) else {
            continue;
        };
        let file = settings.file(entry.role);
        if platform::signature_of(&file.path) == entry.signature || has_ours(file) {
            continue;
        }
        let path = RepoPath::new(owner.show(&file.path));
        let is_awaited = stashed == Stashed::Wait && stash::newest_has_untracked(repo, &path);
        if entry.is_tracked || is_awaited {
            continue;
        }
        let job = Job {
            owner,
            operation: Operation::Install,
            roles: vec![entry.role],
            edits_tracked: false,
            dry_run: false,
        };
        for changes in edit::apply(&job, &[agent])? {
            written.extend(changes.paths);
        }
    }
    written.dedup();
    Ok(written)
}

fn has_ours(file: &SettingsFile) -> bool {
    coverage_of(file).is_ok_and(|coverage| coverage > Coverage::Nothing)
}

fn load(repo: &Repo) -> Vec<Present> {
    let json = fs::read(repo.paths().hooks_at_turn_start()).unwrap_or_default();
    serde_json::from_slice(&json).unwrap_or_default()
}
