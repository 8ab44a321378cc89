//! Leaves the disk as a power cut could, by taking back what the program had not flushed.
//!
//! A file's content is safe once the file is flushed; otherwise it is left empty. A rename, link, removal or new
//! directory is safe once the directory that holds the name is flushed, and is itself safe. A rename is atomic.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::log::{Action, Step};

/// Which of the names that were not flushed are lost. A disk may write them in any order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// Those of objects, the journal and rescued files. The refs and working files that rely on them survive.
    Prerequisites,
    Everything,
}

impl Loss {
    fn takes(self, path: &Path) -> bool {
        let is_prerequisite = path.ancestors().any(|ancestor| {
            ancestor.ends_with(".git/objects")
                || ancestor.ends_with(".git/checkpoint/journal.json")
                || ancestor.ends_with(".git/checkpoint-rescued")
        });
        self == Self::Everything || is_prerequisite
    }
}

/// A change to one name in a directory.
struct NameChange {
    path: PathBuf,
    kind: ChangeKind,
    /// Where the program kept what had the name before. Nothing is there if the name was free.
    previous: PathBuf,
    is_flushed: bool,
}

enum ChangeKind {
    Added,
    RenamedFrom(PathBuf),
    Removed,
}

/// `kept` is the directory that `GIT_CHECKPOINT_FAULT_KEEP` named.
pub fn cut_power(steps: &[Step], kept: &Path, loss: Loss) {
    for path in unflushed_files(steps) {
        if path.is_file() {
            // An object is read-only, so it cannot be truncated.
            fs::remove_file(&path).unwrap();
            fs::write(&path, "").unwrap();
        }
    }
    let mut lost: Vec<NameChange> = Vec::new();
    for change in name_changes(steps, kept) {
        let is_in_lost_directory = lost.iter().any(|earlier| {
            matches!(earlier.kind, ChangeKind::Added) && change.path.starts_with(&earlier.path)
        });
        if is_in_lost_directory || (!change.is_flushed && loss.takes(&change.path)) {
            lost.push(change);
        }
    }
    for change in lost.iter().rev() {
        take_back(change);
    }
}

/// The files whose content was not flushed, by their last names.
fn unflushed_files(steps: &[Step]) -> HashSet<PathBuf> {
    let mut unflushed = HashSet::new();
    for step in steps {
        match &step.action {
            Action::Write(path) => {
                unflushed.insert(path.clone());
            }
            Action::Flush(path) | Action::Remove(path) => {
                unflushed.remove(path);
            }
            Action::Rename { from, to } => {
                unflushed.remove(to);
                if unflushed.remove(from) {
                    unflushed.insert(to.clone());
                }
            }
            Action::Link { from, to } => {
                if unflushed.contains(from) {
                    unflushed.insert(to.clone());
                }
            }
            Action::FlushEverything => unflushed.clear(),
            Action::MakeDirectories(_) | Action::Other => {}
        }
    }
    unflushed
}

fn name_changes(steps: &[Step], kept: &Path) -> Vec<NameChange> {
    let mut changes = Vec::new();
    for step in steps {
        let change = |path: &Path, kind| NameChange {
            path: path.to_owned(),
            kind,
            previous: kept.join(step.number.to_string()),
            is_flushed: false,
        };
        match &step.action {
            Action::MakeDirectories(paths) => {
                for path in paths {
                    changes.push(change(path, ChangeKind::Added));
                }
            }
            Action::Link { to, .. } => changes.push(change(to, ChangeKind::Added)),
            Action::Rename { from, to } => {
                changes.push(change(to, ChangeKind::RenamedFrom(from.clone())));
            }
            Action::Remove(path) => changes.push(change(path, ChangeKind::Removed)),
            Action::Flush(directory) => {
                for earlier in &mut changes {
                    earlier.is_flushed |= earlier.path.parent() == Some(directory);
                }
            }
            Action::FlushEverything => {
                for earlier in &mut changes {
                    earlier.is_flushed = true;
                }
            }
            Action::Write(_) | Action::Other => {}
        }
    }
    changes
}

fn take_back(change: &NameChange) {
    match &change.kind {
        ChangeKind::Added => remove(&change.path),
        ChangeKind::RenamedFrom(source) => {
            move_if_free(&change.path, source);
            // If a later change that survives has taken the old name, the file is left with none.
            remove(&change.path);
        }
        ChangeKind::Removed => {}
    }
    move_if_free(&change.previous, &change.path);
}

fn move_if_free(from: &Path, to: &Path) {
    if exists(from) && !exists(to) && to.parent().unwrap().is_dir() {
        fs::rename(from, to).unwrap();
    }
}

fn remove(path: &Path) {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
