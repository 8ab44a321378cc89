//! What git itself must tell us about the index, or do with one.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use xxhash_rust::xxh3::Xxh3;

use super::repo::Repo;
use crate::model::id::parse_object_id;
use crate::model::{RepoPath, Uid};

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

/// A digest of what is staged. It stays the same when git only refreshes the index. `None` if that cannot be read.
pub fn digest(repo: &Repo) -> Option<Uid> {
    let path = repo.git_dir.join("index");
    let skip_checksum = true;
    let index =
        gix::index::File::at_or_default(path, repo.hash(), skip_checksum, Default::default())
            .ok()?;
    let mut digest = Xxh3::new();
    for entry in index.entries() {
        digest.update(entry.path(&index));
        digest.update(entry.id.as_bytes());
        digest.update(&entry.mode.bits().to_le_bytes());
        digest.update(&entry.stage_raw().to_le_bytes());
    }
    Some(Uid(digest.digest128()))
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
