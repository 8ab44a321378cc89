//! Committing a tree with the user's own `git commit`, so that their hooks, identity and signing apply.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::command::Git;
use super::repo::Repo;
use super::{commit, head, index};
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind, Head};
use crate::platform::disk;

pub struct UserCommit<'a> {
    pub tree: ObjectId,
    /// Where HEAD must still be.
    pub on: &'a Head,
    pub message: &'a str,
    /// Skip the `pre-commit` and `commit-msg` hooks.
    pub no_verify: bool,
}

impl UserCommit<'_> {
    /// Returns where HEAD is afterwards. Git gets a temporary index, as for `git commit PATH`, and the real one stays.
    pub fn run(&self, repo: &Repo) -> Result<ObjectId> {
        let temporary = tempfile::tempdir().context("cannot make a temporary directory")?;
        let index_file = temporary.path().join("index");
        let message_file = temporary.path().join("message");
        self.write_index(repo, &index_file)?;
        disk::overwrite(&message_file, self.message.as_bytes())?;
        // On another commit, this tree would take back what that has changed.
        if head::read(repo)? != *self.on {
            bail!(Error::new(ErrorKind::Busy, "HEAD has moved meanwhile"));
        }

        let mut git = as_typed(repo)
            .env("GIT_INDEX_FILE", &index_file)
            .args(["commit", "--quiet", "--file"])
            .arg(&message_file);
        if self.no_verify {
            git = git.arg("--no-verify");
        }
        // A pipe would keep us waiting for whatever a hook leaves running in the background.
        let log_file = temporary.path().join("output");
        disk::overwrite(&log_file, b"")?;
        let log = std::fs::File::options().append(true).open(&log_file)?;
        let git = git.stdout(Stdio::from(log.try_clone()?)).stderr(log);
        let status = git.output()?.status;
        let said = std::fs::read(&log_file)?;
        repo.observer.relay(&String::from_utf8_lossy(&said));

        let moved_to = head::read(repo)?.commit;
        if let Some(new) = moved_to
            && moved_to != self.on.commit
            // A signal during the `post-commit` hook stops git, with the commit made.
            && (status.success() || commit::tree(repo, new)? == self.tree)
        {
            return Ok(new);
        }
        let message = format!("'git commit' made no commit ({status})");
        bail!(Error::new(ErrorKind::Other, message))
    }

    /// A copy of the real index knows which files are unchanged or sparse, which saves git from reading them all.
    fn write_index(&self, repo: &Repo, file: &Path) -> Result<()> {
        let git = || {
            let git = repo.plumbing().setting("core.splitIndex=false");
            git.env("GIT_INDEX_FILE", file)
        };
        let tree = self.tree.to_string();
        if let Ok(real) = std::fs::read(index::path(repo)) {
            disk::overwrite(file, &real)?;
            let reset = git().args(["read-tree", "--reset", &tree]).run();
            // An empty file that was only to be added keeps that mark, and would be left out.
            if reset.is_ok() && parse_object_id(git().arg("write-tree").text()?) == Some(self.tree)
            {
                return Ok(());
            }
            disk::remove(file)?;
        }
        git().args(["read-tree", &tree]).run()?;
        Ok(())
    }
}

/// Git passes `--git-dir` and `--work-tree` on to hooks, where they mislead one that changes directory.
fn as_typed(repo: &Repo) -> Git {
    if repo.root().join(".git") != repo.git_dir {
        return repo.git();
    }
    let git = repo.environment.pass_to(Git::anywhere());
    git.current_dir(repo.root())
}
