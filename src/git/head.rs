//! HEAD and branches.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::state::InProgress;

use super::command::Git;
use super::objects::Objects;
use super::open::RefStorage;
use super::repo::Repo;
use super::{commit, refs, worktrees};
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind, Head};
use crate::platform::disk;

pub const BRANCHES: &str = "refs/heads/";
const REFLOG_MESSAGE: &str = "checkpoint: switch";

/// In these files of a worktree's git directory, a rebase or a bisect names the branches that it will come back to.
const FILES_THAT_NAME_BRANCHES: [&str; 4] = [
    "rebase-merge/head-name",
    "rebase-merge/update-refs",
    "rebase-apply/head-name",
    "BISECT_START",
];

/// A git command that is waiting for the user to finish it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Merge,
    Rebase,
    ApplyMailbox,
    CherryPick,
    Revert,
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Merge => "merge",
            Self::Rebase => "rebase",
            Self::ApplyMailbox => "git am",
            Self::CherryPick => "cherry-pick",
            Self::Revert => "revert",
        })
    }
}

pub fn read(repo: &Repo) -> Result<Head> {
    if repo.ref_storage == RefStorage::Reftable {
        let symbolic = repo.plumbing().args(["symbolic-ref", "-q", "HEAD"]);
        return Ok(Head {
            commit: resolve_through_git(repo, "HEAD"),
            branch: symbolic.text().ok().as_deref().map(branch_name),
        });
    }
    let head = repo.gix.head()?;
    let referent = head.referent_name();
    Ok(Head {
        commit: head.id().map(|id| id.detach()),
        branch: referent.map(|name| branch_name(&name.as_bstr().to_str_lossy())),
    })
}

pub fn branch_name(full_name: &str) -> String {
    let name = full_name.strip_prefix(BRANCHES).unwrap_or(full_name);
    name.to_owned()
}

pub fn branch_ref(branch: &str) -> String {
    format!("{BRANCHES}{branch}")
}

fn resolve_through_git(repo: &Repo, name: &str) -> Option<ObjectId> {
    let git = repo.plumbing().args(["rev-parse", "-q", "--verify", name]);
    parse_object_id(git.text().ok()?)
}

pub fn operation_in_progress(repo: &Repo) -> Option<Operation> {
    match repo.gix.state() {
        Some(InProgress::Merge) => Some(Operation::Merge),
        Some(
            InProgress::Rebase | InProgress::RebaseInteractive | InProgress::ApplyMailboxRebase,
        ) => Some(Operation::Rebase),
        Some(InProgress::ApplyMailbox) => Some(Operation::ApplyMailbox),
        Some(InProgress::CherryPick | InProgress::CherryPickSequence) => {
            Some(Operation::CherryPick)
        }
        Some(InProgress::Revert | InProgress::RevertSequence) => Some(Operation::Revert),
        _ if repo.ref_storage == RefStorage::Reftable => operation_in_reftable(repo),
        _ => None,
    }
}

/// A reftable holds the refs that mark these two, where gix looks for files.
fn operation_in_reftable(repo: &Repo) -> Option<Operation> {
    if resolve_through_git(repo, "CHERRY_PICK_HEAD").is_some() {
        return Some(Operation::CherryPick);
    }
    if resolve_through_git(repo, "REVERT_HEAD").is_some() {
        return Some(Operation::Revert);
    }
    None
}

/// A reftable has no such file.
pub fn reflog_file(repo: &Repo) -> PathBuf {
    repo.git_dir.join("logs/HEAD")
}

/// A number that rises with each entry that is added to HEAD's reflog.
pub fn reflog_length(repo: &Repo) -> u64 {
    if repo.ref_storage == RefStorage::Files {
        return reflog_file(repo).metadata().map_or(0, |file| file.len());
    }
    let count = repo
        .plumbing()
        .args(["rev-list", "-g", "--count", "HEAD", "--"]);
    count.text().unwrap_or_default().parse().unwrap_or(0)
}

/// A branch that another worktree has checked out, or is rebasing or bisecting.
struct UseElsewhere {
    branch: String,
    worktree: PathBuf,
}

impl std::fmt::Display for UseElsewhere {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let worktree = self.worktree.display();
        write!(
            f,
            "the branch '{}' is in use by the worktree at '{worktree}'",
            self.branch
        )
    }
}

/// As `git switch` does, it counts a worktree whose directory is gone until that is pruned.
fn use_elsewhere(repo: &Repo, branch: &str) -> Option<UseElsewhere> {
    let git_dirs = worktrees::others(repo);
    let git_dir = git_dirs
        .iter()
        .find(|git_dir| uses_branch(repo, git_dir, branch))?;
    let dot_git = match fs::read_to_string(git_dir.join("gitdir")) {
        Ok(text) => git_dir.join(text.trim_end()),
        Err(_) => git_dir.clone(),
    };
    Some(UseElsewhere {
        branch: branch.to_owned(),
        worktree: dot_git.parent().unwrap_or(&dot_git).to_owned(),
    })
}

/// Whether the worktree that has `git_dir` is on `branch`, or will move it or return to it.
fn uses_branch(repo: &Repo, git_dir: &Path, branch: &str) -> bool {
    let name = branch_ref(branch);
    for file in FILES_THAT_NAME_BRANCHES {
        let text = fs::read_to_string(git_dir.join(file)).unwrap_or_default();
        if text.lines().any(|line| line == name || line == branch) {
            return true;
        }
    }
    if worktrees::branch_ref(repo, git_dir) != Some(name) {
        return false;
    }
    // The HEAD of a bare repository names a branch that is checked out nowhere.
    let git = Git::anywhere().arg("--git-dir").arg(git_dir);
    let is_bare = git.args(["config", "--bool", "core.bare"]).text();
    git_dir != repo.common_dir || !is_bare.is_ok_and(|answer| answer == "true")
}

/// Why this worktree must neither move `branch` nor switch to it.
pub fn obstacle_to_moving(repo: &Repo, branch: &str) -> Option<String> {
    use_elsewhere(repo, branch).map(|used| used.to_string())
}

pub fn branch_tip(repo: &Repo, branch: &str) -> Result<Option<ObjectId>> {
    refs::read(repo, &branch_ref(branch))
}

/// Refuses a name that git would not give to a new branch.
pub fn check_new_branch(repo: &Repo, branch: &str) -> Result<()> {
    let name = branch_ref(branch);
    let is_valid_ref = gix::validate::reference::name(name.as_str().into()).is_ok();
    if !is_valid_ref || branch.starts_with('-') || branch == "HEAD" {
        let message = format!("'{branch}' is not a valid branch name");
        bail!(Error::new(ErrorKind::Usage, message).hint("see 'git help check-ref-format'"));
    }
    for other in refs::below(repo, BRANCHES)?.into_keys() {
        // One ref cannot be a directory of another.
        let clashes = other == name
            || other.starts_with(&format!("{name}/"))
            || name.starts_with(&format!("{other}/"));
        if clashes {
            let message = format!("a branch named '{}' already exists", branch_name(&other));
            bail!(
                Error::new(ErrorKind::AlreadyExists, message)
                    .hint("choose another name with --branch=NAME")
            );
        }
    }
    // A branch with no commit yet has no ref.
    if let Some(used) = use_elsewhere(repo, branch) {
        bail!(
            Error::new(ErrorKind::AlreadyExists, used.to_string())
                .hint("choose another name with --branch=NAME")
        );
    }
    Ok(())
}

/// Why `switch` must not, or cannot, go to `to`.
pub fn obstacle_to_switch(repo: &Repo, to: &Head) -> Result<Option<String>> {
    if let Some(commit) = to.commit
        && !repo.contains(commit)
    {
        return Ok(Some(format!("the commit {commit} is no longer here")));
    }
    let Some(branch) = &to.branch else {
        return Ok(None);
    };
    let tip = branch_tip(repo, branch)?;
    if tip.is_none() {
        let refusal = check_new_branch(repo, branch).err();
        return Ok(refusal.map(|error| error.to_string()));
    }
    if tip != to.commit {
        return Ok(Some(format!("the branch '{branch}' has changed")));
    }
    Ok(obstacle_to_moving(repo, branch))
}

/// Points HEAD and the index at `to`, creating its branch if need be, and leaves the files alone.
///
/// `index_tree` is what the index is to hold, if not the commit's own tree. Running it again changes nothing.
pub fn switch(repo: &Repo, to: &Head, index_tree: Option<ObjectId>) -> Result<()> {
    if let Some(branch) = &to.branch {
        switch_to_branch(repo, branch, to.commit)?;
    } else if let Some(commit) = to.commit {
        detach(repo, commit, REFLOG_MESSAGE)?;
    } else {
        bail!("there is no branch or commit to switch to");
    }

    let tree = match index_tree {
        Some(tree) if repo.contains(tree) => tree,
        _ => commit::tree_or_empty(repo, read(repo)?.commit),
    };
    // Unlike read-tree, reset keeps what the index knows of sparse and unchanged files.
    repo.plumbing()
        .env("GIT_LITERAL_PATHSPECS", "0")
        .args(["reset", "-q", "--no-refresh", &tree.to_string(), "--", ":/"])
        .run()?;
    Ok(())
}

fn switch_to_branch(repo: &Repo, branch: &str, start: Option<ObjectId>) -> Result<()> {
    let name = branch_ref(branch);
    if refs::read(repo, &name)?.is_none()
        && let Some(start) = start
    {
        // The empty old value makes git check that the branch is still absent.
        repo.plumbing()
            .args(["update-ref", "-m", REFLOG_MESSAGE, &name])
            .args([&start.to_string(), ""])
            .run()?;
    }
    attach(repo, branch, REFLOG_MESSAGE)
}

/// Points HEAD at `branch`, and changes nothing else.
pub fn attach(repo: &Repo, branch: &str, message: &str) -> Result<()> {
    disk::have_git_change(&repo.git_dir.join("HEAD"))?;
    repo.plumbing()
        .args(["symbolic-ref", "-m", message, "HEAD", &branch_ref(branch)])
        .run()?;
    Ok(())
}

/// Points HEAD at `commit`, and changes nothing else.
pub fn detach(repo: &Repo, commit: ObjectId, message: &str) -> Result<()> {
    disk::have_git_change(&repo.git_dir.join("HEAD"))?;
    repo.plumbing()
        .args(["update-ref", "--no-deref", "-m", message, "HEAD"])
        .arg(commit.to_string())
        .run()?;
    Ok(())
}

/// Deletes a branch if it is still at `commit`, and no other worktree needs it.
pub fn delete_branch(repo: &Repo, branch: &str, commit: ObjectId) -> Result<()> {
    if let Some(used) = use_elsewhere(repo, branch) {
        repo.observer.notice(&format!("{used}, so it stays"));
        return Ok(());
    }
    refs::delete_if_at(repo, &branch_ref(branch), commit)
}
