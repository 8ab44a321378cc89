//! What git itself must tell us about the index, or do with one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::repo::Repo;
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind, RepoPath};

/// An editor's `git status` holds the lock for about this long at most.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// The worktree's own index: in a git hook, `GIT_INDEX_FILE` may name one that holds a partial commit.
pub fn path(repo: &Repo) -> PathBuf {
    repo.git_dir.join("index")
}

pub fn read(repo: &Repo) -> Result<gix::index::File> {
    let path = path(repo);
    let skip_checksum = true;
    let index =
        gix::index::File::at_or_default(&path, repo.hash(), skip_checksum, Default::default());
    let index = index.map_err(|error| {
        let message = format!("cannot read the index '{}': {error}", path.display());
        Error::new(ErrorKind::Damaged, message).hint(
            "if 'git status' fails too, remove that file and run 'git reset'; your files are not touched",
        )
    })?;
    Ok(index)
}

/// Refuses if a git command is changing the index, or has died while it did.
pub fn check_is_unlocked(repo: &Repo) -> Result<()> {
    let lock = path(repo).with_extension("lock");
    let started = Instant::now();
    while lock.exists() {
        if started.elapsed() > LOCK_TIMEOUT {
            let message = format!("another program holds '{}'", lock.display());
            let hint = "nothing was changed; if no git process is running, remove that file";
            bail!(Error::new(ErrorKind::Busy, message).hint(hint));
        }
        std::thread::sleep(LOCK_POLL);
    }
    Ok(())
}

/// Paths whose staged content is neither in HEAD nor on disk, and which a switch of branch would lose.
pub fn paths_only_in_index(repo: &Repo) -> Result<Vec<RepoPath>> {
    let status = repo
        .plumbing()
        .args(["--no-optional-locks", "status", "--porcelain", "-z"])
        .args(["--no-renames", "-uno", "--ignore-submodules"])
        .run()?;
    let mut paths = Vec::new();
    for entry in status.split_str("\0") {
        let [in_index, on_disk, b' ', path @ ..] = entry else {
            continue;
        };
        let has_staged_content = !matches!(in_index, b' ' | b'D');
        if has_staged_content && *on_disk != b' ' {
            paths.push(RepoPath::new(path));
        }
    }
    Ok(paths)
}

pub fn has_conflicts(repo: &Repo) -> Result<bool> {
    let index = read(repo)?;
    Ok(index.entries().iter().any(|entry| entry.stage_raw() != 0))
}

/// Writes the index as a tree.
pub fn write_tree(repo: &Repo) -> Result<Option<ObjectId>> {
    let printed = repo.plumbing().arg("write-tree").text()?;
    Ok(parse_object_id(printed))
}

/// Checks `tree` out in `directory`, through the index file `index`, and leaves the repository's own alone.
pub fn check_out_copy(repo: &Repo, tree: ObjectId, directory: &Path, index: &Path) -> Result<()> {
    super::lfs::put_back(repo)?;
    repo.plumbing()
        .setting("core.sparseCheckout=false")
        .setting("core.splitIndex=false")
        .setting("index.sparse=false")
        .setting("submodule.recurse=false")
        .arg("--work-tree")
        .arg(directory)
        .env("GIT_INDEX_FILE", index)
        .current_dir(directory)
        .args(["read-tree", "--reset", "-u", &tree.to_string()])
        .run()?;
    Ok(())
}
