//! The watcher that hooks start in a large repository, so that the two around each tool need not scan it.

use std::env;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::auto::Edits;
use crate::agents::{AGENTS, health};
use crate::git::{REPOSITORY_VARIABLES, Repo};
use crate::model::checkpoint::now;
use crate::platform::{self, disk, process};
use crate::service::{Repository, Signals};
use crate::settings;
use crate::worktree::{Scanner, watch};

/// A smaller working tree is scanned about as quickly as a watcher is asked.
const MIN_FILES: u64 = 20_000;
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 60);
/// In bytes. The watcher is to stay under 100 MB, and looks at its size only once in each interval.
const MAX_MEMORY: u64 = 90_000_000;
const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// How often the configuration is read again.
const SETTINGS_INTERVAL: Duration = Duration::from_secs(5);

/// The variables that decide which configuration git reads. The agent's others hold its credentials.
fn is_needed(variable: &str) -> bool {
    let is_gits = variable.starts_with("GIT_") && !REPOSITORY_VARIABLES.contains(&variable);
    is_gits || matches!(variable, "HOME" | "PATH" | "XDG_CONFIG_HOME")
}

/// Starts the watcher if it would help and none is running. It does not wait for it.
pub(super) fn start_if_useful(repo: &Repo) -> Result<()> {
    // Only there can a watcher answer other commands.
    if !cfg!(target_os = "linux") || !settings::WATCH.get(repo)? {
        return Ok(());
    }
    if watch::is_answering(repo)
        || has_given_up_lately(repo)
        || Scanner::files_cached(repo) <= MIN_FILES
    {
        return Ok(());
    }
    let mut command = Command::new(env::current_exe()?);
    let variables = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_needed));
    command
        .args(["watch", "--for-hooks"])
        .current_dir(repo.root())
        .env_clear()
        .envs(variables);
    // The agent waits until nothing has the hook's output open.
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    platform::detach(&mut command);
    command.spawn()?;
    Ok(())
}

fn has_given_up_lately(repo: &Repo) -> bool {
    let stamp = repo.paths().watcher_gave_up().metadata();
    let age = stamp
        .and_then(|stamp| stamp.modified())
        .map(|time| time.elapsed());
    age.is_ok_and(|age| age.is_ok_and(|age| age < LONGEST_IDLE))
}

/// Answers other commands until no agent needs that any more.
pub(super) fn serve(repository: &Repository, signals: &dyn Signals) -> Result<()> {
    let repo = repository.repo();
    let edits = Edits::watch(repo)?;
    if !edits.answers_other_commands() && watch::is_answering(repo) {
        return Ok(());
    }
    let started = now();
    let mut settings_read = Instant::now();
    while signals.pending().is_none() {
        let is_of_use = edits.answers_other_commands() && !edits.is_refused();
        if !is_of_use || process::own_memory() > MAX_MEMORY {
            return disk::overwrite(&repo.paths().watcher_gave_up(), b"\n");
        }
        std::thread::sleep(CHECK_INTERVAL);
        let runs = AGENTS
            .iter()
            .filter_map(|agent| health::last_run(repo, *agent));
        let last_hook = runs.max().unwrap_or(started);
        // The socket goes with the state directory, or with the whole repository.
        if now() - last_hook > LONGEST_IDLE || !edits.is_reachable() {
            break;
        }
        if settings_read.elapsed() >= SETTINGS_INTERVAL {
            settings_read = Instant::now();
            let current = repo.reopen()?;
            if !settings::WATCH.get(&current)? || !settings::ENABLED.get(&current)? {
                break;
            }
        }
    }
    Ok(())
}
