//! Handing loose objects over to git's own maintenance.

use std::process::Stdio;

use anyhow::Result;

use super::Repo;
use crate::platform;

impl Repo {
    /// Starts `git maintenance run --auto` in the background, unless the user has switched that off.
    pub fn start_maintenance(&self) -> Result<()> {
        if !self.config_flag("maintenance.auto", true)? {
            return Ok(());
        }
        let mut git = self.git().args(["maintenance", "run", "--auto", "--quiet"]);
        // An agent waits until its hook's pipes close, so the child must hold none of them.
        git.0.stdout(Stdio::null()).stderr(Stdio::null());
        platform::detach(&mut git.0);
        let mut child = git.spawn()?;
        std::thread::Builder::new().spawn(move || child.wait())?;
        Ok(())
    }
}
