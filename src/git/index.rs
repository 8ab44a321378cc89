//! What git itself must tell us about the index, or do with one.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::repo::Repo;
use crate::model::RepoPath;
use crate::model::id::parse_object_id;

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

/// Writes the index as a tree.
pub fn write_tree(repo: &Repo) -> Result<Option<ObjectId>> {
    let printed = repo.plumbing().arg("write-tree").text()?;
    Ok(parse_object_id(printed))
}

/// Checks `tree` out in `directory`, through the index file `index`, and leaves the repository's own alone.
pub fn check_out_copy(repo: &Repo, tree: ObjectId, directory: &Path, index: &Path) -> Result<()> {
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
