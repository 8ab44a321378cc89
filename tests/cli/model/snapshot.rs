//! Putting a directory back as it was, so that a way back can be tried for real and leave no trace.
//!
//! A copy would not do: a worktree is known by its git directory's inode.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::*;

#[derive(Default, PartialEq)]
pub struct Snapshot {
    root: PathBuf,
    directories: BTreeSet<PathBuf>,
    files: BTreeMap<PathBuf, Node>,
}

impl Snapshot {
    /// Everything below `root`, with git's directories.
    pub fn take(root: &Path) -> Self {
        let mut snapshot = Self {
            root: root.to_owned(),
            ..Self::default()
        };
        let mut pending = vec![root.to_owned()];
        while let Some(directory) = pending.pop() {
            for entry in fs::read_dir(directory).into_iter().flatten() {
                let entry = entry.unwrap();
                let path = entry.path();
                let metadata = entry.metadata().unwrap();
                if metadata.is_dir() {
                    snapshot.directories.insert(path.clone());
                    pending.push(path);
                } else if metadata.is_symlink() {
                    let node = Node::Link(fs::read_link(&path).unwrap());
                    snapshot.files.insert(path, node);
                } else if metadata.is_file() {
                    let node = Node::File(fs::read(&path).unwrap(), metadata.mode() & 0o777);
                    snapshot.files.insert(path, node);
                }
            }
        }
        snapshot
    }

    pub fn files(&self) -> &BTreeMap<PathBuf, Node> {
        &self.files
    }

    /// It touches only what has changed.
    pub fn roll_back(&self) {
        let present = Self::take(&self.root);
        for (path, node) in &present.files {
            if self.files.get(path) != Some(node) {
                fs::remove_file(path).unwrap();
            }
        }
        for directory in present.directories.iter().rev() {
            if !self.directories.contains(directory) {
                fs::remove_dir_all(directory).unwrap();
            }
        }
        for directory in self.directories.difference(&present.directories) {
            fs::create_dir(directory).unwrap();
        }
        for (path, node) in &self.files {
            if present.files.get(path) != Some(node) {
                write(path, node);
            }
        }
    }
}

fn write(path: &Path, node: &Node) {
    match node {
        Node::Link(target) => symlink(target, path).unwrap(),
        Node::File(content, mode) => {
            fs::write(path, content).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(*mode)).unwrap();
        }
    }
}
