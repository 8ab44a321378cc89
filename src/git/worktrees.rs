//! The repository's other worktrees.

use std::fs;
use std::path::{Path, PathBuf};

use super::command::Git;
use super::open::RefStorage;
use super::repo::Repo;
use crate::platform;

/// Git's name for this worktree, which stays when the repository is moved or copied. The main one's is empty.
pub fn name(repo: &Repo) -> String {
    match repo.git_dir.file_name() {
        Some(name) if repo.git_dir != repo.common_dir => name.to_string_lossy().into_owned(),
        _ => String::new(),
    }
}

/// The git directories of the others. As in git, one whose working tree is gone counts until it is pruned.
pub fn others(repo: &Repo) -> Vec<PathBuf> {
    let mut git_dirs = vec![repo.common_dir.clone()];
    if let Ok(linked) = repo.common_dir.join("worktrees").read_dir() {
        git_dirs.extend(linked.flatten().map(|entry| entry.path()));
    }
    git_dirs.retain(|git_dir| *git_dir != repo.git_dir);
    git_dirs
}

/// The root of the main worktree, if this is a linked one and that is beside its git directory.
pub fn main_root(repo: &Repo) -> Option<PathBuf> {
    if repo.git_dir == repo.common_dir || !repo.common_dir.ends_with(".git") {
        return None;
    }
    Some(repo.common_dir.parent()?.to_owned())
}

/// The roots of the others. Some may be gone.
pub fn other_roots(repo: &Repo) -> Vec<PathBuf> {
    let mut roots = Vec::from_iter(main_root(repo));
    for git_dir in others(repo) {
        if let Ok(link) = fs::read(git_dir.join("gitdir")) {
            let dot_git = git_dir.join(platform::to_path(link.trim_ascii_end()));
            roots.extend(dot_git.parent().map(platform::without_links));
        }
    }
    roots
}

/// The root of the working tree that has `path`, which need not exist. It opens nothing, so it is quick.
pub fn root_above(path: &Path) -> Option<PathBuf> {
    let is_root = |directory: &&Path| {
        let dot_git = directory.join(".git");
        dot_git.is_file() || dot_git.join("HEAD").symlink_metadata().is_ok()
    };
    let real = platform::without_links(path);
    let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let ceilings: Vec<PathBuf> = std::env::split_paths(&ceilings)
        .filter(|ceiling| ceiling.is_absolute())
        .map(|ceiling| platform::without_links(&ceiling))
        .collect();
    // Like git, it looks in the directory itself even if that is a ceiling.
    let is_searched = |directory: &&Path| {
        *directory == real || !ceilings.iter().any(|ceiling| ceiling == directory)
    };
    let mut searched = real.ancestors().take_while(is_searched);
    searched.find(is_root).map(Path::to_owned)
}

/// The full name of the branch that the HEAD in `git_dir` names.
pub fn branch_ref(repo: &Repo, git_dir: &Path) -> Option<String> {
    if repo.ref_storage == RefStorage::Reftable {
        let git = Git::anywhere().arg("--git-dir").arg(git_dir);
        return git.args(["symbolic-ref", "-q", "HEAD"]).text().ok();
    }
    let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
    Some(head.strip_prefix("ref:")?.trim().to_owned())
}
