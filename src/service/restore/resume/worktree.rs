//! Preparing a new worktree for `resume --worktree`.

use std::path::{self, Path};

use anyhow::{Context, Result, bail};

use crate::agents::install::inspect::Installation;
use crate::agents::{self, AGENTS, Agent, Level};
use crate::git::{Objects, Repo, head, new_worktree};
use crate::model::{Checkpoint, Error, ErrorKind};
use crate::service::Repository;
use crate::service::restore::fork::{ForkRequest, fork};
use crate::service::setup::enable::{EnableRequest, HookOptions, enable};
use crate::store::Address;

/// Makes a worktree at the base of `target`, or at HEAD if that commit is not here.
pub(super) fn create(repo: &Repo, directory: &Path, target: &Checkpoint) -> Result<Repository> {
    let directory = path::absolute(directory).context("cannot use that path for a worktree")?;
    check_is_free(&directory)?;
    let base = target.head.commit.filter(|base| repo.contains(*base));
    let Some(start) = base.or(head::read(repo)?.commit) else {
        let message = "a worktree needs a commit to start from, and there is none";
        let hint = "make a first commit, or leave out --worktree";
        bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
    };
    new_worktree::add(repo, &directory, start)
        .with_context(|| format!("cannot make a worktree at '{}'", directory.display()))?;
    let created = Repo::open_new(&directory, repo.observer.clone())?;
    Ok(Repository::new(created, None))
}

fn check_is_free(directory: &Path) -> Result<()> {
    let is_empty = directory
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none());
    if directory.symlink_metadata().is_ok() && !is_empty {
        let message = format!("'{}' already exists", directory.display());
        let hint = "give --worktree a new or empty directory";
        bail!(Error::new(ErrorKind::AlreadyExists, message).hint(hint));
    }
    Ok(())
}

/// Takes back `create`, after a resume that has failed.
pub(super) fn discard(repo: &Repo, created: &Repository) {
    let root = created.repo().root();
    if let Err(error) = new_worktree::discard(repo, root) {
        let notice = format!("the new worktree at '{}' stays: {error:#}", root.display());
        repo.observer.notice(&notice);
    }
}

/// The checkpoint to resume in the new worktree. A session that is here already may be in use, so it is forked.
pub(super) fn own_checkpoint(created: &Repository, target: &Checkpoint) -> Result<Checkpoint> {
    if Address::local(&target.session)
        .tip(created.repo())?
        .is_none()
    {
        return Ok(target.clone());
    }
    let name = created
        .workspace
        .fresh_name(Some(target.session.as_str()))?;
    let request = ForkRequest {
        id: target.id(),
        name: name.to_string(),
    };
    fork(created, request)?;
    created.workspace.in_session(&name).local_tip()
}

/// Installs the hooks that `repo` has in files of its own. Git does not track those, so a new worktree lacks them.
pub(super) fn carry_hooks_over(repo: &Repo, created: &Repository) {
    for &agent in AGENTS {
        let wants_server = has_server(repo, agent);
        let lacks_server = wants_server && !has_server(created.repo(), agent);
        let lacks_hooks = !Installation::of(created.repo(), agent).is_complete();
        if !Installation::of(repo, agent).is_complete() || !(lacks_hooks || lacks_server) {
            continue;
        }
        let request = EnableRequest {
            agents: vec![agent.name().to_owned()],
            hooks: HookOptions {
                no_mcp: !wants_server,
                ..HookOptions::default()
            },
            ..EnableRequest::default()
        };
        if let Err(error) = enable(|| Ok(created), request) {
            repo.observer.notice(&format!(
                "cannot install the hooks of {} in the new worktree: {error:#}",
                agent.name()
            ));
        }
    }
}

fn has_server(repo: &Repo, agent: &dyn Agent) -> bool {
    let Some(settings) = agent.settings(Level::Project(repo.root())) else {
        return false;
    };
    std::fs::read(&settings.server.path).is_ok_and(|content| agents::mentions_us(&content))
}
