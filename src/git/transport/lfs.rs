//! Uploading the content of LFS files.

use anyhow::{Result, bail};

use super::endpoint::{Addressed, Endpoint};
use super::push::RefPush;
use super::run::with_prompts_if_attended;
use crate::git::repo::Repo;
use crate::model::{Error, ErrorKind};

/// Whether git-lfs is set up here. If it is not, a pointer is a file like any other.
pub fn is_configured(repo: &Repo) -> bool {
    let drivers = repo.config().filter_drivers();
    drivers.iter().any(|driver| driver == "lfs")
}

/// Does what the pre-push hook of git-lfs would do for `refs`, whether or not that hook is installed.
pub fn upload(repo: &Repo, endpoint: &Endpoint, refs: &[RefPush]) -> Result<()> {
    let mut lines = String::new();
    for pushed in refs {
        if let Some(new) = pushed.new {
            let old = pushed.old.unwrap_or(repo.hash().null());
            lines.push_str(&format!("{new} {new} {} {old}\n", pushed.name));
        }
    }
    let Addressed { git, name } = endpoint.to_push(repo, repo.git());
    let git = with_prompts_if_attended(git)
        .args(["--no-replace-objects", "lfs", "pre-push", "--", name])
        .arg(endpoint.push_url(repo)?);
    if let Err(error) = git.feed(lines.as_bytes()) {
        let message = format!(
            "the content of LFS files could not be uploaded to {endpoint}, so nothing was pushed: {error}"
        );
        bail!(
            Error::new(ErrorKind::Remote, message)
                .hint("check that git-lfs is installed, and that 'git lfs env' shows the right server")
                .hint("'git checkpoint doctor' names content that is missing here, and 'forget PATH' drops such a file")
        );
    }
    Ok(())
}
