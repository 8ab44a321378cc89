//! Nested working trees that share a repository, and so its locks. One command must never take the same lock twice.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::git::Repo;
use crate::model::{Error, ErrorKind, Name, Uid};
use crate::platform;

/// How much of the outer session's name starts that of a linked worktree's session.
const MAX_STEM_LENGTH: usize = 32;

/// The session in which the nested repository `inner` is checkpointed, while the outer one is in `outer_session`.
///
/// The worktrees of one repository share its sessions, so each linked one needs a session of its own.
pub fn session_in(inner: &Repo, outer_session: &Name) -> Name {
    let Some(worktree) = linked_name(inner) else {
        return outer_session.clone();
    };
    let digest = xxh3_64(format!("{outer_session}/{worktree}").as_bytes()) as u32;
    let outer_name = outer_session.as_str();
    let stem: String = outer_name.chars().take(MAX_STEM_LENGTH).collect();
    Name::resembling(&format!("{stem}-{digest:08x}"))
}

/// The id that the restore `outer` has in the nested repository `inner`.
///
/// It is the same, so that one undo finds what each repository has rescued. But the worktrees of one repository keep
/// their rescued files side by side, so each linked one derives an id of its own.
pub(super) fn restore_in(inner: &Repo, outer: Uid) -> Uid {
    match linked_name(inner) {
        Some(worktree) => Uid(xxh3_128(format!("{outer}/{worktree}").as_bytes())),
        None => outer,
    }
}

/// Git's name for the worktree, unless it is the main one.
fn linked_name(repo: &Repo) -> Option<String> {
    if repo.git_dir == repo.common_dir {
        return None;
    }
    Some(repo.git_dir.file_name()?.to_string_lossy().into_owned())
}

/// Refuses a nested working tree whose locks are those of another that the command may hold.
pub(super) fn check_stands_alone(inner: &Repo) -> Result<()> {
    let reason = if is_copy(inner) {
        "it uses the git directory of another working tree"
    } else if is_inside_its_own_repository(inner) {
        "it is another worktree of a repository that it is in"
    } else {
        return Ok(());
    };
    bail!(Error::new(ErrorKind::Unsupported, reason))
}

/// To copy a submodule or a linked worktree copies only a pointer to its git directory.
fn is_copy(inner: &Repo) -> bool {
    let Some(owner) = owner_of_git_directory(inner) else {
        return false;
    };
    if platform::real_path(&owner).is_ok_and(|owner| owner == inner.root()) {
        return false;
    }
    rooted_at(inner, &owner).is_some_and(|other| other.git_dir == inner.git_dir)
}

/// The working tree that the git directory itself names.
fn owner_of_git_directory(repo: &Repo) -> Option<PathBuf> {
    let git_dir = &repo.git_dir;
    if *git_dir != repo.common_dir {
        let dot_git = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        return Some(git_dir.join(dot_git.trim_end()).parent()?.to_owned());
    }
    match repo.config().text("core.worktree") {
        Some(configured) => Some(git_dir.join(configured)),
        None => Some(git_dir.parent()?.to_owned()),
    }
}

fn is_inside_its_own_repository(inner: &Repo) -> bool {
    if !inner.common_dir.join("worktrees").exists() {
        return false;
    }
    let mut enclosing = inner.root().ancestors().skip(1);
    enclosing.any(|root| {
        rooted_at(inner, root).is_some_and(|outer| outer.common_dir == inner.common_dir)
    })
}

/// The repository whose working tree is `root`, if there is one.
fn rooted_at(inner: &Repo, root: &Path) -> Option<Repo> {
    if !root.join(".git").exists() {
        return None;
    }
    Repo::open(root, inner.observer.clone()).ok()
}
