//! What is staged: how the index differs from a tree, and setting some of its entries.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::entry::Flags;
use gix::index::extension::Tree as CachedTree;
use serde::{Deserialize, Serialize};

use super::repo::Repo;
use super::tree::{self, Entry, EntryKind};
use super::{diff, index};
use crate::model::json::is_default;
use crate::model::{BlobId, RepoPath};
use crate::platform::disk;

/// One entry of the index. A path in conflict has up to three.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    #[serde(default, skip_serializing_if = "is_default")]
    pub stage: u32,
    pub mode: u32,
    pub id: BlobId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub intent_to_add: bool,
}

impl Stage {
    pub fn has_blob(&self) -> bool {
        !self.intent_to_add && self.mode != EntryKind::Commit as u32
    }
}

/// The entries of some paths. A path with none is not in the index.
pub type Stages = BTreeMap<RepoPath, Vec<Stage>>;

/// What an index holds at a path where it agrees with a tree that has `entry` there.
pub fn stages_of(entry: Option<Entry>) -> Vec<Stage> {
    let Some(entry) = entry.filter(|entry| !entry.is_tree()) else {
        return Vec::new();
    };
    vec![Stage {
        stage: 0,
        mode: entry.kind as u32,
        id: BlobId(entry.id),
        intent_to_add: false,
    }]
}

/// The paths at which the index differs from `tree`. Only the directories that git knows to have changed are read.
pub fn differences(repo: &Repo, tree: ObjectId) -> Result<Stages> {
    let index = index::read(repo)?;
    let mut comparison = Comparison {
        repo,
        index: &index,
        found: Stages::new(),
    };
    comparison.directory(&RepoPath::default(), index.entries(), tree, index.tree())?;
    Ok(comparison.found)
}

struct Comparison<'a> {
    repo: &'a Repo,
    index: &'a gix::index::File,
    found: Stages,
}

impl<'a> Comparison<'a> {
    /// `entries` are all those below `directory`. `cached` is what git remembers of their tree.
    fn directory(
        &mut self,
        directory: &RepoPath,
        mut entries: &'a [gix::index::Entry],
        tree: ObjectId,
        cached: Option<&CachedTree>,
    ) -> Result<()> {
        if cached.is_some_and(|cached| cached.num_entries.is_some() && cached.id == tree) {
            return Ok(());
        }
        let index = self.index;
        let mut unmatched = tree::read(self.repo, tree)?;
        let children = cached.into_iter().flat_map(|cached| &cached.children);
        let children: BTreeMap<&[u8], &CachedTree> =
            children.map(|child| (&child.name[..], child)).collect();
        let name_start = directory.join(b"x").as_bytes().len() - 1;

        while let Some(first) = entries.first() {
            let first_path = first.path(index);
            let Some((name, _)) = first_path[name_start..].split_once_str("/") else {
                let count = entries.partition_point(|entry| entry.path(index) == first_path);
                let in_tree = take_if(&mut unmatched, &first_path[name_start..], |found| {
                    !found.is_tree()
                });
                self.file(first_path, &entries[..count], in_tree);
                entries = &entries[count..];
                continue;
            };
            let prefix = &first_path[..=name_start + name.len()];
            let count = entries.partition_point(|entry| entry.path(index).starts_with(prefix));
            let subtree = take_if(&mut unmatched, name, Entry::is_tree);
            let subtree = subtree.map_or(self.repo.empty_tree(), |entry| entry.id);
            let path = directory.join(name);
            // A sparse index has one entry for a whole directory that is outside the checkout.
            if first.mode.is_sparse() && first_path == prefix {
                self.trees(&path, subtree, first.id)?;
            } else {
                self.directory(
                    &path,
                    &entries[..count],
                    subtree,
                    children.get(name).copied(),
                )?;
            }
            entries = &entries[count..];
        }

        for (name, entry) in unmatched {
            let path = directory.join(&name);
            if entry.is_tree() {
                self.trees(&path, entry.id, self.repo.empty_tree())?;
            } else {
                self.found.insert(path, Vec::new());
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &[u8], entries: &[gix::index::Entry], in_tree: Option<Entry>) {
        let mut stages = Vec::new();
        for entry in entries {
            stages.push(Stage {
                stage: entry.stage_raw(),
                mode: entry.mode.bits(),
                id: BlobId(entry.id),
                intent_to_add: entry.flags.contains(Flags::INTENT_TO_ADD),
            });
        }
        if stages != stages_of(in_tree) {
            self.found.insert(RepoPath::new(path), stages);
        }
    }

    fn trees(&mut self, directory: &RepoPath, committed: ObjectId, staged: ObjectId) -> Result<()> {
        for change in diff::trees(self.repo, committed, staged)? {
            let path = directory.join(change.path.as_bytes());
            self.found.insert(path, stages_of(change.new));
        }
        Ok(())
    }
}

fn take_if(entries: &mut tree::Entries, name: &[u8], wanted: fn(&Entry) -> bool) -> Option<Entry> {
    if entries.get(name).is_some_and(wanted) {
        return entries.remove(name);
    }
    None
}

/// Gives these paths these entries, and leaves the others as they are.
pub fn set(repo: &Repo, wanted: &Stages) -> Result<()> {
    let is_on_disk = |path: &RepoPath| {
        repo.on_disk(path)
            .is_ok_and(|file| file.symlink_metadata().is_ok())
    };
    let is_sparse = repo.config().flag("core.sparseCheckout", false)?;
    let before = index::read(repo)?;
    let mut removals = Vec::new();
    let mut additions = Vec::new();
    let mut to_be_added = Vec::new();
    let mut absent = Vec::new();
    let mut to_skip = Vec::new();
    for (path, stages) in wanted {
        push_line(&mut removals, &format!("0 {}\t", repo.hash().null()), path);
        for entry in stages.iter().filter(|entry| !entry.intent_to_add) {
            let fields = format!("{:o} {} {}\t", entry.mode, entry.id.0, entry.stage);
            push_line(&mut additions, &fields, path);
        }
        let [only] = stages.as_slice() else {
            continue;
        };
        let is_skipped = match before.entry_by_path(path.as_bstr()) {
            Some(old) => old.flags.contains(Flags::SKIP_WORKTREE),
            None => is_sparse && !is_on_disk(path),
        };
        if only.intent_to_add && is_on_disk(path) {
            push_line(&mut to_be_added, "", path);
        } else if only.intent_to_add {
            absent.push(AbsentFile {
                path,
                mode: only.mode,
            });
        } else if only.stage == 0 && is_skipped {
            push_line(&mut to_skip, "", path);
        }
    }

    let update = || repo.plumbing().args(["update-index", "-z"]);
    disk::have_git_change(&index::path(repo))?;
    update()
        .arg("--index-info")
        .feed(&[removals, additions].concat())?;
    if !to_skip.is_empty() {
        update()
            .args(["--skip-worktree", "--stdin"])
            .feed(&to_skip)?;
    }
    if !to_be_added.is_empty() {
        intend_to_add(repo, repo.workdir()?, &to_be_added)?;
    }
    if !absent.is_empty() {
        intend_to_add_absent(repo, &absent)?;
    }
    // This only saves the next git command some reading, so its exit code does not matter.
    let refresh = ["-q", "--unmerged", "--ignore-submodules", "--refresh"];
    update().args(refresh).output()?;
    Ok(())
}

/// `paths` are below `root`, and each ends with a null byte.
fn intend_to_add(repo: &Repo, root: &Path, paths: &[u8]) -> Result<()> {
    disk::have_git_change(&index::path(repo))?;
    repo.plumbing()
        .env("GIT_LITERAL_PATHSPECS", "1")
        .current_dir(root)
        .arg("--work-tree")
        .arg(root)
        .args(["add", "--intent-to-add", "--force", "--sparse"])
        .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
        .feed(paths)?;
    Ok(())
}

/// A file that was deleted after `git add --intent-to-add`.
struct AbsentFile<'a> {
    path: &'a RepoPath,
    mode: u32,
}

/// Git marks only files that exist, so it is shown empty ones in a directory of ours.
fn intend_to_add_absent(repo: &Repo, files: &[AbsentFile]) -> Result<()> {
    let root = repo.paths().prepared_files().join("intent-to-add");
    disk::remove_ours(&root)?;
    let mut paths = Vec::new();
    for file in files {
        let on_disk = repo.on_disk(file.path)?;
        let stand_in = root.join(on_disk.strip_prefix(repo.workdir()?)?);
        disk::make_directories(stand_in.parent().unwrap_or(&root))?;
        let is_executable = file.mode == EntryKind::BlobExecutable as u32;
        disk::create(&stand_in, if is_executable { 0o700 } else { 0o600 }, b"")?;
        push_line(&mut paths, "", file.path);
    }
    intend_to_add(repo, &root, &paths)?;
    disk::remove_ours(&root)
}

fn push_line(input: &mut Vec<u8>, fields: &str, path: &RepoPath) {
    input.extend_from_slice(fields.as_bytes());
    input.extend_from_slice(path.as_bytes());
    input.push(0);
}
