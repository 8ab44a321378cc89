//! Our files below the git directory, in every worktree, that may quote the text.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use crate::git::{Repo, StatePaths};
use crate::platform::disk::{self, Durability};
use crate::secrets::Eraser;

/// A larger file is not searched.
const MAX_FILE_SIZE: u64 = 256 << 20;

/// Masks it in the hooks' logs, in context samples, and in the events that wait to be recorded.
pub fn mask(repo: &Repo, eraser: &Eraser) -> Result<()> {
    for git_dir in git_directories(repo) {
        let paths = repo.paths().of_worktree(&git_dir);
        for file in json_files(paths) {
            let old = fs::read(&file).unwrap_or_default();
            if let Some(new) = eraser.json(&old) {
                disk::replace(&file, disk::PRIVATE, &new, Durability::Flushed)?;
            }
        }
        for file in [paths.hook_log(), paths.older_hook_log()] {
            let old = fs::read(&file).unwrap_or_default();
            if let Some(new) = mask_lines(eraser, &old.to_str_lossy()) {
                disk::replace(&file, disk::ORDINARY, new.as_bytes(), Durability::Flushed)?;
            }
        }
    }
    Ok(())
}

fn mask_lines(eraser: &Eraser, log: &str) -> Option<String> {
    let mut masked = String::new();
    for line in log.lines() {
        masked.push_str(eraser.text(line).as_deref().unwrap_or(line));
        masked.push('\n');
    }
    if masked == log { None } else { Some(masked) }
}

/// The files that hold it and that `mask` must leave, because they may be the only copy of something.
pub fn remaining(repo: &Repo, eraser: &Eraser) -> Vec<String> {
    let mut files = files_below(&repo.paths().rescued());
    files.extend(files_below(&repo.paths().lfs_kept()));
    for git_dir in git_directories(repo) {
        let paths = repo.paths().of_worktree(&git_dir);
        let masked = json_files(paths);
        let mut waiting = files_below(&paths.deferred_events());
        waiting.retain(|file| !masked.contains(file));
        files.extend(waiting);
        files.extend(files_below(&paths.prepared_files()));
        files.extend([paths.journal(), paths.prepared_conversation()]);
    }
    files.retain(|file| holds(eraser, file));
    files.sort();
    files
        .iter()
        .map(|file| file.display().to_string())
        .collect()
}

fn holds(eraser: &Eraser, file: &Path) -> bool {
    if !file
        .metadata()
        .is_ok_and(|found| found.len() <= MAX_FILE_SIZE)
    {
        return false;
    }
    fs::read(file).is_ok_and(|content| eraser.is_in_file(&content))
}

fn json_files(paths: StatePaths) -> Vec<PathBuf> {
    let mut files = entries_of(&paths.directory());
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "failed")
    });
    files.extend(entries_of(&paths.context_samples()));
    for event in entries_of(&paths.deferred_events()) {
        files.push(event.join(StatePaths::DEFERRED_EVENT_FILE));
    }
    files
}

fn git_directories(repo: &Repo) -> Vec<PathBuf> {
    let mut directories = vec![repo.common_dir.clone()];
    directories.extend(entries_of(&repo.common_dir.join("worktrees")));
    directories
}

fn entries_of(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

/// Links are not followed.
fn files_below(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut waiting = entries_of(root);
    while let Some(path) = waiting.pop() {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => waiting.extend(entries_of(&path)),
            Ok(found) if found.is_file() => files.push(path),
            _ => {}
        }
    }
    files
}
