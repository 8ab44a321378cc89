//! Talking to remotes. The user's own git does it, so their credentials, SSH set-up and progress display apply.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, Output, Stdio};

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::command::{Git, error_text};
use super::repo::Repo;
use crate::model::id::parse_object_id;
use crate::model::{Error, ErrorKind};

/// One ref to send, or to delete if there is no `new`.
#[derive(Clone)]
pub struct RefPush {
    pub name: String,
    pub new: Option<ObjectId>,
    /// What the remote must have for the push to go through. `None` means that it must not have the ref.
    pub lease: Option<ObjectId>,
}

pub enum PushResult {
    Accepted,
    Rejected(Rejection),
}

pub struct Rejection {
    /// It is empty if the push failed before any ref was tried.
    pub refs: Vec<RejectedRef>,
    /// Whatever else git or the server said.
    pub stderr: String,
}

pub struct RejectedRef {
    pub name: String,
    /// In git's words.
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Atomicity {
    AllOrNone,
    EachAlone,
}

/// The refs of the repository that a push to `remote` goes to, which need not be the one that is fetched from.
pub fn remote_refs(repo: &Repo, remote: &str) -> Result<BTreeMap<String, ObjectId>> {
    let get_url = || repo.git().args(["remote", "get-url"]);
    let fetch_url = get_url().args(["--", remote]).text()?;
    let push_urls = get_url().args(["--push", "--all", "--", remote]).text()?;
    // By its name if possible, so that the remote's other settings apply.
    let destination = match push_urls.lines().next() {
        Some(url) if url != fetch_url => url,
        _ => remote,
    };

    let output = run_transport(repo.git().args(["ls-remote", "--refs", "--", destination]))?;
    if !output.status.success() {
        bail!(unreachable_remote(remote, &output));
    }
    let mut refs = BTreeMap::new();
    for line in output.stdout.lines() {
        if let Some((id, name)) = line.split_once_str("\t")
            && let Some(id) = parse_object_id(id)
        {
            refs.insert(name.to_str_lossy().into_owned(), id);
        }
    }
    Ok(refs)
}

/// Pushes all of `refs` or none. If the server cannot promise that, it pushes one at a time in the order given.
pub fn push(repo: &Repo, remote: &str, refs: &[RefPush]) -> Result<PushResult> {
    let PushResult::Rejected(rejection) = push_once(repo, remote, refs, Atomicity::AllOrNone)?
    else {
        return Ok(PushResult::Accepted);
    };
    let server_is_not_atomic =
        rejection.refs.is_empty() && rejection.stderr.contains("support --atomic");
    if !server_is_not_atomic {
        return Ok(PushResult::Rejected(rejection));
    }
    for single in refs.chunks(1) {
        let result = push_once(repo, remote, single, Atomicity::EachAlone)?;
        if matches!(result, PushResult::Rejected(_)) {
            return Ok(result);
        }
    }
    Ok(PushResult::Accepted)
}

fn push_once(
    repo: &Repo,
    remote: &str,
    refs: &[RefPush],
    atomicity: Atomicity,
) -> Result<PushResult> {
    // Mirroring, following tags and pushing submodules would each send more than the refs that we checked.
    let mut git = repo
        .git()
        .env("LC_ALL", "C")
        .setting(format!("remote.{remote}.mirror=false"))
        .args(["--no-replace-objects", "push", "--porcelain"])
        .args(["--no-follow-tags", "--recurse-submodules=no"]);
    if atomicity == Atomicity::AllOrNone {
        git = git.arg("--atomic");
    }
    for pushed in refs {
        let lease = hex_or_empty(pushed.lease);
        git = git.arg(format!("--force-with-lease={}:{lease}", pushed.name));
    }
    git = with_progress(git).args(["--", remote]);
    for pushed in refs {
        git = git.arg(format!("{}:{}", hex_or_empty(pushed.new), pushed.name));
    }

    let output = run_keeping_stderr(git)?;
    let report = String::from_utf8_lossy(&output.stdout);
    let rejected: Vec<RejectedRef> = report.lines().filter_map(parse_rejected_ref).collect();
    if output.status.success() && rejected.is_empty() {
        return Ok(PushResult::Accepted);
    }
    Ok(PushResult::Rejected(Rejection {
        refs: rejected,
        stderr: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
    }))
}

fn hex_or_empty(id: Option<ObjectId>) -> String {
    id.map(|id| id.to_string()).unwrap_or_default()
}

/// A line of `git push --porcelain` of the form `!<tab><from>:<to><tab><reason>`.
fn parse_rejected_ref(line: &str) -> Option<RejectedRef> {
    let (_from, rest) = line.strip_prefix("!\t")?.split_once(':')?;
    let (name, reason) = rest.split_once('\t')?;
    Some(RejectedRef {
        name: name.to_owned(),
        reason: reason.to_owned(),
    })
}

/// Fetches exactly `refspecs`, and removes those of their tracking refs that the remote no longer has.
pub fn fetch(repo: &Repo, remote: &str, refspecs: &[String]) -> Result<()> {
    let git = repo
        .git()
        .setting("core.fsync=committed,reference")
        .setting("fetch.pruneTags=false")
        .setting(format!("remote.{remote}.pruneTags=false"))
        .args(["fetch", "--quiet", "--prune", "--no-tags", "--refmap="])
        .args(["--no-write-fetch-head", "--no-recurse-submodules"])
        .arg("--no-auto-gc");
    let output = run_transport(with_progress(git).args(["--", remote]).args(refspecs))?;
    if !output.status.success() {
        bail!(unreachable_remote(remote, &output));
    }
    Ok(())
}

/// `git clone` with more fetch refspecs for `origin`. Returns the directory.
pub fn clone(
    url: &str,
    directory: Option<&Path>,
    refspecs: &[String],
    options: &[OsString],
) -> Result<PathBuf> {
    let directory = directory.map_or_else(|| directory_for(url), Path::to_owned);
    let mut git = Git::anywhere()
        .args(["clone", "--origin", "origin"])
        .args(options);
    for refspec in refspecs {
        git = git.arg("-c").arg(format!("remote.origin.fetch={refspec}"));
    }
    let output = run_transport(git.args(["--", url]).arg(&directory))?;
    if !output.status.success() {
        let message = format!("cannot clone: {}", error_text(&output));
        bail!(Error::new(ErrorKind::Remote, message).hint("check that 'git clone' of it works"));
    }
    Ok(directory)
}

/// The directory that `git clone` would choose.
fn directory_for(url: &str) -> PathBuf {
    let path = url.trim_end_matches('/').trim_end_matches("/.git");
    let name = path.rsplit(['/', ':']).next().unwrap_or(url);
    let name = name.trim_end_matches(".git").trim_end_matches(".bundle");
    PathBuf::from(name)
}

fn with_progress(git: Git) -> Git {
    if io::stderr().is_terminal() {
        return git.arg("--progress");
    }
    git
}

/// Git shows progress and asks for passwords only on a terminal.
fn run_transport(git: Git) -> Result<Output> {
    if io::stderr().is_terminal() {
        return git.stderr(Stdio::inherit()).output();
    }
    if io::stdin().is_terminal() {
        return git.output();
    }
    git.env("GIT_TERMINAL_PROMPT", "0").output()
}

/// As `run_transport`, but the output has git's last fatal line even if the user has seen it on the terminal.
fn run_keeping_stderr(git: Git) -> Result<Output> {
    if !io::stderr().is_terminal() {
        return run_transport(git);
    }
    let mut child = git.spawn()?;
    let stderr = child.stderr.take();
    let mut relayed = Vec::new();
    let mut output = std::thread::scope(|scope| {
        if let Some(stderr) = stderr {
            scope.spawn(|| relayed = relay_to_terminal(stderr));
        }
        child.wait_with_output()
    })?;
    let last_fatal = relayed.lines().rfind(|line| line.starts_with(b"fatal"));
    output.stderr = last_fatal.unwrap_or_default().to_vec();
    Ok(output)
}

/// Passes git's own progress on as it comes, and returns all of it.
fn relay_to_terminal(mut from_git: ChildStderr) -> Vec<u8> {
    let mut relayed = Vec::new();
    let mut buffer = [0; 1024];
    while let Ok(length @ 1..) = from_git.read(&mut buffer) {
        relayed.extend_from_slice(&buffer[..length]);
        let _ = io::stderr().write_all(&buffer[..length]);
    }
    relayed
}

fn unreachable_remote(remote: &str, output: &Output) -> Error {
    let message = format!("cannot reach '{remote}': {}", error_text(output));
    Error::new(ErrorKind::Remote, message).hint(format!(
        "check that 'git ls-remote {remote}' works, then run the command again"
    ))
}
