//! Making a linked worktree.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::command::Git;
use super::repo::Repo;

/// Checks `commit` out at `directory`, with a detached HEAD. The user's filters and `post-checkout` hook run.
pub fn add(repo: &Repo, directory: &Path, commit: ObjectId) -> Result<()> {
    let add = worktree_command(repo).args(["add", "--quiet", "--detach", "--"]);
    add.arg(directory).arg(commit.to_string()).run()?;
    Ok(())
}

/// Removes a worktree that `add` has just made, with whatever is in it.
pub fn discard(repo: &Repo, directory: &Path) -> Result<()> {
    let remove = worktree_command(repo).args(["remove", "--force", "--"]);
    remove.arg(directory).run()?;
    Ok(())
}

/// It gets none of our environment, in which `GIT_INDEX_FILE` would name the present worktree's index.
fn worktree_command(repo: &Repo) -> Git {
    let git = Git::anywhere().current_dir(repo.root());
    git.arg("--git-dir").arg(&repo.git_dir).arg("worktree")
}
