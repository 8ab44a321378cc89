//! Handing loose objects over to git's own maintenance.

use std::process::Stdio;

use anyhow::Result;

use super::command::Git;
use super::repo::Repo;

/// Starts `git maintenance run --auto` in the background, unless the user has switched that off.
pub fn start(repo: &Repo) -> Result<()> {
    let run = ["maintenance", "run", "--auto", "--quiet"];
    in_background(repo, repo.git().args(run))
}

/// As `start`, but git is told that a `gc` is due. `gc.auto=0` still prevents it.
pub fn start_gc(repo: &Repo) -> Result<()> {
    let run = ["maintenance", "run", "--auto", "--quiet", "--task=gc"];
    in_background(repo, repo.git().setting("gc.autoPackLimit=1").args(run))
}

fn in_background(repo: &Repo, git: Git) -> Result<()> {
    // Maintenance runs hooks, and may fetch.
    if !repo.config().flag("maintenance.auto", true)? || !repo.may_run_programs() {
        return Ok(());
    }
    // An agent waits until its hook's pipes close, so the child must hold none of them.
    let mut child = git
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .detached()
        .spawn()?;
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(())
}
