//! Getting refs and objects from a remote.

use std::io::{Seek, Write};
use std::process::Output;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::endpoint::{Addressed, Endpoint};
use super::list::unreachable;
use super::run::{failure_text, run, with_progress, with_prompts_if_attended};
use crate::git::command::Git;
use crate::git::repo::Repo;
use crate::model::{Error, ErrorKind};

/// What git says when the remote was reached, and its objects are missing or are refused.
const SIGNS_OF_DAMAGE: [&str; 3] = ["corruption", "fsck error", "necessary objects"];

/// Fetches exactly `refspecs`, and removes those of their tracking refs that the remote no longer has.
pub fn fetch(repo: &Repo, endpoint: &Endpoint, refspecs: &[String]) -> Result<()> {
    let Addressed { git, name } = endpoint.to_read(repo, repo.git());
    let git = git
        .setting("fetch.pruneTags=false")
        .setting(format!("remote.{name}.pruneTags=false"));
    let git = with_progress(fetch_command(git).arg("--prune"));
    let output = run(
        git.args(["--", name]).args(refspecs),
        repo.observer.as_ref(),
    )?;
    check_fetched(endpoint, &output)
}

/// Fetches the commits that the remote's refs hold, by their ids. No ref changes.
pub fn fetch_listed(repo: &Repo, endpoint: &Endpoint, commits: &[ObjectId]) -> Result<()> {
    let mut ids = tempfile::tempfile()?;
    ids.write_all(lines_of(commits).as_bytes())?;
    ids.rewind()?;
    let Addressed { git, name } = endpoint.to_read(repo, repo.git());
    let git = with_progress(fetch_command(git)).args(["--no-prune", "--stdin", "--", name]);
    let output = run(git.stdin(ids), repo.observer.as_ref())?;
    check_fetched(endpoint, &output)
}

fn check_fetched(endpoint: &Endpoint, output: &Output) -> Result<()> {
    if output.status.success() {
        return Ok(());
    }
    let said = failure_text(output);
    if SIGNS_OF_DAMAGE.iter().any(|sign| said.contains(sign)) {
        let remote = &endpoint.remote;
        let message = format!("a session at '{endpoint}' is damaged: {said}");
        bail!(Error::new(ErrorKind::Damaged, message).hint(format!(
            "fetch the others with --session, or remove it with 'git checkpoint delete SESSION --remote {remote}'"
        )));
    }
    bail!(unreachable(endpoint, &said))
}

/// Fetches commits by their ids, with all that they reach. No ref changes.
pub fn fetch_history(repo: &Repo, endpoint: &Endpoint, commits: &[ObjectId]) -> Result<()> {
    let Addressed { git, name } = endpoint.to_read(repo, repo.git());
    fetch_by_id(fetch_command(git), name, commits)
}

/// Fetches objects that a partial clone lacks, as git does on demand. A tree comes without its blobs.
pub fn fetch_promised(repo: &Repo, remote: &str, objects: &[ObjectId]) -> Result<()> {
    let git = repo.git().setting("fetch.negotiationAlgorithm=noop");
    let git = fetch_command(git).arg("--filter=blob:none");
    fetch_by_id(git, remote, objects)
}

fn fetch_by_id(git: Git, remote: &str, ids: &[ObjectId]) -> Result<()> {
    with_prompts_if_attended(git)
        .args(["--no-prune", "--stdin", "--", remote])
        .feed(lines_of(ids).as_bytes())?;
    Ok(())
}

fn lines_of(ids: &[ObjectId]) -> String {
    ids.iter().map(|id| format!("{id}\n")).collect()
}

fn fetch_command(git: Git) -> Git {
    git.setting("core.fsync=committed,reference")
        .args(["fetch", "--quiet", "--no-tags", "--refmap="])
        .args(["--no-write-fetch-head", "--no-recurse-submodules"])
        .arg("--no-auto-gc")
}
