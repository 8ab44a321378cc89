//! Choosing the remote that a command talks to.

use anyhow::{Result, bail};

use crate::git::{Repo, head};
use crate::model::text::{listing, one_line};
use crate::model::{Error, ErrorKind};
use crate::settings;

/// The name that `git clone` gives to the remote.
pub const ORIGIN: &str = "origin";

/// The value of `branch.<name>.remote` for a branch that follows another local branch.
const THIS_REPOSITORY: &str = ".";

/// The remote given, else `checkpoint.remote`, else the branch's, else `origin`. It must exist.
pub fn choose(repo: &Repo, given: Option<&str>) -> Result<String> {
    let name = match given {
        Some(name) => name.to_owned(),
        None => default_name(repo)?,
    };
    // A global setting can give `origin` refspecs in a repository that has no such remote.
    let has_url = repo.config().text(&format!("remote.{name}.url")).is_some();
    if !has_url || !repo.remotes().contains(&name) {
        bail!(no_such_remote(repo, &name));
    }
    Ok(name)
}

fn default_name(repo: &Repo) -> Result<String> {
    if let Some(name) = settings::REMOTE.get(repo)? {
        return Ok(name);
    }
    if let Some(branch) = head::read(repo)?.branch
        && let Some(name) = repo.config().text(&format!("branch.{branch}.remote"))
        && name != THIS_REPOSITORY
    {
        return Ok(name);
    }
    Ok(ORIGIN.to_owned())
}

fn no_such_remote(repo: &Repo, name: &str) -> Error {
    let mut others = repo.remotes();
    others.retain(|other| other != name);
    let hint = if others.is_empty() {
        "add one with 'git remote add NAME URL'".to_owned()
    } else {
        format!("name one of: {}", listing(others, 10))
    };
    let message = format!("there is no remote '{}'", one_line(name, 200));
    Error::new(ErrorKind::NotFound, message).hint(hint)
}
