//! Fault injection for the tests. It is compiled only with the feature `fault-injection`.
//!
//! Each change to the disk is a step, numbered from 1. Four environment variables control them:
//!
//! - `GIT_CHECKPOINT_FAULT_LOG` names a file that gets a line for each step that is let through: its number, its
//!   action (or `failed`) and its paths, with tabs between. Without it, the others do nothing.
//! - `GIT_CHECKPOINT_FAULT=fail:N`, `kill:N` or `interrupt:N` strikes in the place of step N.
//! - `GIT_CHECKPOINT_FAULT_FROM` is the end of a path. That N is then counted from the first step that writes there.
//! - `GIT_CHECKPOINT_FAULT_KEEP` names a directory. What step N replaces or removes is kept there under the name N, so
//!   that a test can take the step back, as a power cut would.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use signal_hook::consts::SIGINT;
use signal_hook::low_level::{exit, raise};

/// What a shell reports for a process that SIGKILL has ended.
const KILLED: i32 = 137;

struct Steps {
    all: u64,
    towards_strike: u64,
}

pub fn step<T>(
    action: &str,
    paths: &[&Path],
    work: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    static STEPS: Mutex<Steps> = Mutex::new(Steps {
        all: 0,
        towards_strike: 0,
    });
    let Some(log) = env::var_os("GIT_CHECKPOINT_FAULT_LOG") else {
        return work();
    };
    // Held during the work, so that the log is the true order of events across threads.
    let mut steps = STEPS.lock().unwrap_or_else(PoisonError::into_inner);
    steps.all += 1;
    let number = steps.all;
    if steps.towards_strike > 0 || starts_the_count(paths) {
        steps.towards_strike += 1;
        strike_if_due(steps.towards_strike)?;
    }

    let mut paths = paths.to_vec();
    match (action, paths.last().copied()) {
        ("move" | "remove" | "remove the directory", Some(target)) => keep(target, number)?,
        ("create the directory", Some(innermost)) => paths = missing_directories(innermost),
        _ => {}
    }
    let result = work();
    let outcome = if result.is_ok() { action } else { "failed" };
    append_to_log(Path::new(&log), number, outcome, &paths)?;
    result
}

fn starts_the_count(paths: &[&Path]) -> bool {
    let Some(end) = env::var_os("GIT_CHECKPOINT_FAULT_FROM") else {
        return true;
    };
    paths.last().is_some_and(|path| path.ends_with(end))
}

fn strike_if_due(number: u64) -> io::Result<()> {
    let fault = env::var("GIT_CHECKPOINT_FAULT").unwrap_or_default();
    match fault.strip_suffix(&format!(":{number}")) {
        Some("fail") => Err(io::ErrorKind::StorageFull.into()),
        Some("kill") => exit(KILLED),
        Some("interrupt") => raise(SIGINT),
        _ => Ok(()),
    }
}

fn keep(path: &Path, number: u64) -> io::Result<()> {
    let Some(directory) = env::var_os("GIT_CHECKPOINT_FAULT_KEEP") else {
        return Ok(());
    };
    link_all(path, &Path::new(&directory).join(number.to_string()))
}

/// Copies by hard links, since the program tells its own ref locks by their inodes.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(metadata) = from.symlink_metadata() else {
        return Ok(());
    };
    if !metadata.is_dir() {
        return fs::hard_link(from, to);
    }
    fs::create_dir(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        link_all(&entry.path(), &to.join(entry.file_name()))?;
    }
    fs::set_permissions(to, metadata.permissions())
}

/// The directories that making `innermost` will make, outermost first.
fn missing_directories(innermost: &Path) -> Vec<&Path> {
    let mut missing: Vec<&Path> = innermost
        .ancestors()
        .take_while(|directory| !directory.is_dir())
        .collect();
    missing.reverse();
    missing
}

fn append_to_log(log: &Path, number: u64, outcome: &str, paths: &[&Path]) -> io::Result<()> {
    let mut line = format!("{number}\t{outcome}");
    for path in paths {
        line.push('\t');
        line.push_str(&path.to_string_lossy());
    }
    line.push('\n');
    let mut file = File::options().create(true).append(true).open(log)?;
    file.write_all(line.as_bytes())
}
