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

/// The remote given, else `checkpoint.remote`, else the one that `git fetch` would use. It must exist.
pub fn choose(repo: &Repo, given: Option<&str>) -> Result<String> {
    let name = match named(repo, given)? {
        Some(name) => name,
        None => fetch_default(repo)?,
    };
    existing(repo, name)
}

/// The remote given, else `checkpoint.remote`, else the one that `git push` would use. It must exist.
pub fn choose_for_push(repo: &Repo, given: Option<&str>) -> Result<String> {
    let name = match named(repo, given)? {
        Some(name) => name,
        None => push_default(repo)?,
    };
    existing(repo, name)
}

fn named(repo: &Repo, given: Option<&str>) -> Result<Option<String>> {
    match given {
        Some(name) => Ok(Some(name.to_owned())),
        None => settings::REMOTE.get(repo),
    }
}

fn push_default(repo: &Repo) -> Result<String> {
    if let Some(name) = branch_setting(repo, "pushRemote")? {
        return Ok(name);
    }
    if let Some(name) = repo.config().text("remote.pushDefault") {
        return Ok(name);
    }
    fetch_default(repo)
}

fn fetch_default(repo: &Repo) -> Result<String> {
    if let Some(name) = branch_setting(repo, "remote")?
        && name != THIS_REPOSITORY
    {
        return Ok(name);
    }
    if let [only] = with_url(repo).as_slice() {
        return Ok(only.clone());
    }
    Ok(ORIGIN.to_owned())
}

fn branch_setting(repo: &Repo, key: &str) -> Result<Option<String>> {
    let Some(branch) = head::read(repo)?.branch else {
        return Ok(None);
    };
    Ok(repo.config().text(&format!("branch.{branch}.{key}")))
}

fn existing(repo: &Repo, name: String) -> Result<String> {
    if !with_url(repo).contains(&name) {
        bail!(no_such_remote(repo, &name));
    }
    Ok(name)
}

/// A global setting can give `origin` refspecs in a repository that has no such remote.
fn with_url(repo: &Repo) -> Vec<String> {
    let config = repo.config();
    let is_set = |name: &str, key: &str| config.text(&format!("remote.{name}.{key}")).is_some();
    let mut names = repo.remotes();
    names.retain(|name| is_set(name, "url") || is_set(name, "pushurl"));
    names
}

fn no_such_remote(repo: &Repo, name: &str) -> Error {
    let others = with_url(repo);
    let hint = if others.is_empty() {
        "add one with 'git remote add NAME URL'".to_owned()
    } else {
        format!("name one of: {}", listing(others, 10))
    };
    let message = format!("there is no remote '{}'", one_line(name, 200));
    Error::new(ErrorKind::NotFound, message).hint(hint)
}
