//! One run of `git push`.

use std::process::Output;

use anyhow::Result;
use gix::ObjectId;

use super::endpoint::{Addressed, Endpoint};
use super::gathered::GatheredRefs;
use super::run::{is_watched, messages, run, with_progress};
use crate::git::command::Git;
use crate::git::refs::RefUpdate;
use crate::git::repo::Repo;

/// Past this many refs, it is quicker to gather them than to name each. It also keeps the command line short.
const MAX_NAMED_REFS: usize = 16;

/// Lines of git's own that only repeat the report on each ref.
const SUMMARIES: [&str; 2] = [
    "error: failed to push some refs",
    "error: atomic push failed for ref",
];

/// One ref to send, or to delete if there is no `new`.
#[derive(Clone, PartialEq)]
pub struct RefPush {
    pub name: String,
    pub new: Option<ObjectId>,
    /// What the remote has listed for it.
    pub old: Option<ObjectId>,
    /// Whether `new` does not descend from `old`. The push then goes through only if the remote still has `old`.
    pub is_forced: bool,
}

#[derive(Clone, Copy, Default)]
pub struct PushOptions {
    /// Move all of the refs or none.
    pub atomic: bool,
    /// Do not run the pre-push hook.
    pub no_verify: bool,
    /// Do everything, the pre-push hook included, but send.
    pub dry_run: bool,
}

pub struct PushOutput {
    pub succeeded: bool,
    /// It is empty if the push failed before any ref was tried.
    pub refs: Vec<RefStatus>,
    /// What the pre-push hook, git and the server said, as lines of plain text.
    pub messages: Vec<String>,
}

pub struct RefStatus {
    /// Its name at the remote.
    pub name: String,
    pub outcome: Outcome,
    /// In git's words.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Created,
    /// The remote had it, and it has been moved or deleted.
    Changed,
    UpToDate,
    Rejected,
}

impl PushOutput {
    pub fn server_is_not_atomic(&self) -> bool {
        let says_so = |message: &String| message.contains("support --atomic");
        !self.succeeded && self.refs.is_empty() && self.messages.iter().any(says_so)
    }
}

pub fn push(
    repo: &Repo,
    endpoint: &Endpoint,
    refs: &[RefPush],
    options: PushOptions,
) -> Result<PushOutput> {
    let Addressed { git, name: remote } = endpoint.to_push(repo, git_for_hook(repo));
    let mut git = push_command(git, remote, options);
    // A wildcard cannot delete a ref.
    let deletes = refs.iter().any(|pushed| pushed.new.is_none());
    if refs.len() <= MAX_NAMED_REFS || deletes {
        let output = run(naming(git, remote, refs), repo.observer.as_ref())?;
        return Ok(read_output(repo, &output));
    }

    let mut gathered = GatheredRefs::new(repo, &values(refs, |pushed| pushed.new))?;
    if refs.iter().any(|pushed| pushed.is_forced) {
        git = gathered.with_leases(git, remote, &values(refs, |pushed| pushed.old))?;
    }
    let git = git.args(["--", remote]).arg(gathered.refspec());
    Ok(read_output(repo, &run(git, repo.observer.as_ref())?))
}

/// Each of `refs` that has a value on the side that `side` picks, with that value.
fn values(refs: &[RefPush], side: fn(&RefPush) -> Option<ObjectId>) -> Vec<RefUpdate> {
    let mut values = Vec::new();
    for pushed in refs {
        if let Some(new) = side(pushed) {
            let name = pushed.name.clone();
            values.push(RefUpdate { name, new });
        }
    }
    values
}

/// A hook inherits GIT_DIR, and a test suite that it runs would then commit to this repository.
fn git_for_hook(repo: &Repo) -> Git {
    if repo.git_dir != repo.root().join(".git") {
        return repo.git();
    }
    let git = repo.environment.pass_to(Git::anywhere());
    git.current_dir(repo.root())
}

fn push_command(git: Git, remote: &str, options: PushOptions) -> Git {
    // Mirroring, following tags and pushing submodules would each send more than the refs that we checked.
    let mut git = git
        .env("LANGUAGE", "en")
        .setting(format!("remote.{remote}.mirror=false"))
        .setting("advice.pushUpdateRejected=false")
        .args(["--no-replace-objects", "push", "--porcelain"])
        .args(["--no-follow-tags", "--recurse-submodules=no"]);
    if options.atomic {
        git = git.arg("--atomic");
    }
    if options.no_verify {
        git = git.arg("--no-verify");
    }
    if options.dry_run {
        git = git.arg("--dry-run");
    }
    with_progress(git)
}

/// Adds the leases, the remote and a refspec for each of `refs`.
fn naming(mut git: Git, remote: &str, refs: &[RefPush]) -> Git {
    for pushed in refs {
        // A ref that was not listed may be hidden, and not absent. With no lease, it can still be fast-forwarded.
        if let Some(old) = pushed.old {
            git = git.arg(format!("--force-with-lease={}:{old}", pushed.name));
        }
    }
    git = git.args(["--", remote]);
    for pushed in refs {
        let source = pushed.new.map(|id| id.to_string()).unwrap_or_default();
        git = git.arg(format!("{source}:{}", pushed.name));
    }
    git
}

fn read_output(repo: &Repo, output: &Output) -> PushOutput {
    let Report { refs, from_hook } = parse_report(&String::from_utf8_lossy(&output.stdout));
    let mut said = messages(from_hook.as_bytes());
    if is_watched() {
        relay_lines(repo, &said);
    }
    said.extend(messages(&output.stderr));
    said.retain(|line| !SUMMARIES.iter().any(|start| line.starts_with(start)));

    let is_rejected = |status: &RefStatus| status.outcome == Outcome::Rejected;
    let succeeded = output.status.success() && !refs.iter().any(is_rejected);
    // After a failure they are part of the error.
    if succeeded && !is_watched() {
        relay_lines(repo, &said);
    }
    PushOutput {
        succeeded,
        refs,
        messages: said,
    }
}

fn relay_lines(repo: &Repo, lines: &[String]) {
    for line in lines {
        repo.observer.relay(&format!("{line}\n"));
    }
}

/// The standard output of `git push --porcelain`, which the pre-push hook writes to as well.
#[derive(Default)]
struct Report {
    refs: Vec<RefStatus>,
    from_hook: String,
}

fn parse_report(stdout: &str) -> Report {
    let mut report = Report::default();
    let mut lines = stdout.lines().peekable();
    while let Some(mut line) = lines.next() {
        if let Some(status) = parse_status(line) {
            report.refs.push(status);
            continue;
        }
        if line == "Done" && !report.refs.is_empty() {
            continue;
        }
        // `To <url>` heads the refs. It shares its line with any words that the hook did not end with a newline.
        if lines.peek().copied().and_then(parse_status).is_some()
            && let Some((before, _url)) = line.rsplit_once("To ")
        {
            line = before;
        }
        report.from_hook.push_str(line);
        report.from_hook.push('\n');
    }
    report
}

/// A line of the form `<flag><tab><from>:<to><tab><summary>`.
fn parse_status(line: &str) -> Option<RefStatus> {
    let (flag, rest) = line.split_once('\t')?;
    let outcome = match flag {
        "*" => Outcome::Created,
        " " | "+" | "-" => Outcome::Changed,
        "=" => Outcome::UpToDate,
        "!" => Outcome::Rejected,
        _ => return None,
    };
    let (refspec, summary) = rest.split_once('\t')?;
    let (_from, name) = refspec.split_once(':')?;
    if !name.starts_with("refs/") {
        return None;
    }
    Some(RefStatus {
        name: name.to_owned(),
        outcome,
        summary: summary.to_owned(),
    })
}
