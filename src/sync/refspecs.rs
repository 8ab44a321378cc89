//! Remotes, and the configuration by which plain git carries checkpoints from them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::git::ConfigFile;
use crate::git::{Repo, transport};
use crate::model::text::{listing, one_line};
use crate::model::{bad_usage, refuse};
use crate::platform::disk;
use crate::store::{NOTES, SESSIONS, TRACKING};

pub fn refspecs(remote: &str) -> [String; 2] {
    [
        format!("+{SESSIONS}*:{TRACKING}{remote}/sessions/*"),
        format!("+{NOTES}*:{TRACKING}{remote}/notes/*"),
    ]
}

fn is_ours(refspec: &str) -> bool {
    [SESSIONS, NOTES]
        .iter()
        .any(|source| refspec.starts_with(&format!("+{source}*:{TRACKING}")))
}

/// The one given, else `checkpoint.remote`, else the branch's, else `origin`.
pub fn choose_remote(repo: &Repo, given: Option<&str>) -> Result<String> {
    let of_branch = repo
        .head()?
        .branch
        .and_then(|branch| repo.config_text(&format!("branch.{branch}.remote")))
        .filter(|name| name != ".");
    let name = given
        .map(str::to_owned)
        .or(repo.config_text("checkpoint.remote"))
        .or(of_branch)
        .unwrap_or_else(|| "origin".to_owned());
    let remotes = repo.remotes();
    if remotes.contains(&name) && repo.config_text(&format!("remote.{name}.url")).is_some() {
        return Ok(name);
    }
    let others: Vec<_> = remotes.into_iter().filter(|other| *other != name).collect();
    let hint = if others.is_empty() {
        "add one with 'git remote add NAME URL'".to_owned()
    } else {
        format!("name one of: {}", listing(others, 10))
    };
    bail!(refuse(format!("there is no remote '{}'", one_line(&name, 200))).hint(hint))
}

/// Our refspecs in the repository's own configuration, by key.
fn configured(repo: &Repo) -> Result<Vec<(String, String)>> {
    let mut found = repo
        .config_file()
        .matching(r"^remote\..*\.fetch$")?
        .into_iter()
        .map(|entry| (entry.key, entry.value))
        .collect::<Vec<_>>();
    found.retain(|(_, refspec)| is_ours(refspec));
    Ok(found)
}

/// Returns whether anything changed.
pub fn enable_remote(repo: &Repo, remote: &str) -> Result<bool> {
    let (file, key) = (
        repo.common_dir.join("config"),
        format!("remote.{remote}.fetch"),
    );
    let (file, wanted, mut changed) = (ConfigFile::At(file), refspecs(remote), false);
    for (_, stale) in configured(repo)?
        .iter()
        .filter(|(other, refspec)| *other == key && !wanted.contains(refspec))
    {
        changed |= file.remove(&key, stale)?;
    }
    wanted.iter().try_fold(changed, |changed, refspec| {
        Ok(file.add(&key, refspec)? || changed)
    })
}

/// Points the refspecs of a remote that has been renamed at its new name.
pub fn correct_refspecs(repo: &Repo, remote: &str) -> Result<()> {
    let is_stale = |refspec: &String| is_ours(refspec) && !refspecs(remote).contains(refspec);
    if repo
        .config_list(&format!("remote.{remote}.fetch"))
        .iter()
        .any(is_stale)
    {
        enable_remote(repo, remote)?;
    }
    Ok(())
}

/// Removes our refspecs from one remote, or all, and returns the remotes that had them.
pub fn disable_remotes(repo: &Repo, only: Option<&str>) -> Result<Vec<String>> {
    let mut remotes = Vec::new();
    for (key, refspec) in configured(repo)? {
        let name = key
            .strip_prefix("remote.")
            .and_then(|rest| rest.strip_suffix(".fetch"))
            .unwrap_or_default();
        if only.is_none_or(|only| only == name) {
            repo.config_file().remove(&key, &refspec)?;
            remotes.push(name.to_owned());
        }
    }
    remotes.dedup();
    Ok(remotes)
}

const INCLUDE_NAME: &str = "checkpoint-clones.config";

pub fn clones_key(pattern: &str) -> String {
    format!("includeIf.hasconfig:remote.*.url:{pattern}.path")
}

/// Makes plain `git clone` of matching URLs carry checkpoints. Returns the included file, and whether this was new.
pub fn enable_clones(pattern: &str) -> Result<(PathBuf, bool)> {
    if pattern.is_empty() || pattern.contains(char::is_control) {
        bail!(
            bad_usage("the URL pattern is empty or has a control character")
                .hint("write it like 'https://example.com/team/**'")
        );
    }
    let path = crate::platform::config_home()
        .context("cannot find the home directory")?
        .join("git")
        .join(INCLUDE_NAME);
    disk::make_directories(path.parent().unwrap_or(&path))?;
    for refspec in refspecs("origin") {
        ConfigFile::At(path.clone()).add("remote.origin.fetch", &refspec)?;
    }
    let added = ConfigFile::Global.add(&clones_key(pattern), &path.to_string_lossy())?;
    Ok((path, added))
}

/// Reverses `enable_clones` for one pattern, or all, and returns the keys removed.
pub fn disable_clones(pattern: Option<&str>) -> Result<Vec<String>> {
    let mut ours = ConfigFile::Global
        .matching(r"^includeif\.hasconfig:remote\..*\.path$")?
        .into_iter()
        .map(|entry| (entry.key, entry.value))
        .collect::<Vec<_>>();
    ours.retain(|(_, path)| path.ends_with(INCLUDE_NAME));
    let (going, staying): (Vec<_>, Vec<_>) = ours.into_iter().partition(|(key, _)| {
        pattern.is_none_or(|pattern| {
            key["includeif".len()..] == clones_key(pattern)["includeIf".len()..]
        })
    });
    for (key, path) in &going {
        ConfigFile::Global.remove(key, path)?;
        if staying.is_empty() {
            disk::remove(Path::new(path))?;
        }
    }
    Ok(going.into_iter().map(|(key, _)| key).collect())
}

/// `git clone`, with the refspecs set. Returns the directory.
pub fn clone(url: &str, directory: Option<&Path>, options: &[OsString]) -> Result<PathBuf> {
    transport::clone(url, directory, &refspecs("origin"), options)
}
