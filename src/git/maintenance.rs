//! Handing loose objects over to git's own maintenance.

use std::process::Stdio;

use anyhow::Result;

use super::repo::Repo;

/// Starts `git maintenance run --auto` in the background, unless the user has switched that off.
pub fn start(repo: &Repo) -> Result<()> {
    if !repo.config().flag("maintenance.auto", true)? {
        return Ok(());
    }
    // An agent waits until its hook's pipes close, so the child must hold none of them.
    let mut child = repo
        .git()
        .args(["maintenance", "run", "--auto", "--quiet"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .detached()
        .spawn()?;
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(())
}
