//! Talking to remotes. It is the user's own git, so their credentials, SSH set-up and progress display apply.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::Repo;
use super::command::{Git, complaint};
use crate::model::id::parse_object_id;
use crate::model::{RepoPath, refuse};

/// One ref to send, or to delete if there is no `new`.
#[derive(Clone)]
pub struct RefPush {
    pub name: String,
    pub new: Option<ObjectId>,
    /// What the remote must have for the push to go through; `None` is nothing.
    pub lease: Option<ObjectId>,
}

pub enum PushResult {
    Accepted,
    /// Each ref that was refused, with git's reason, and whatever else git or the server said.
    Rejected(Vec<(String, String)>, String),
}

/// Git shows progress and asks for passwords only on a terminal.
fn run_transport(mut git: Git) -> Result<Output> {
    if std::io::stderr().is_terminal() {
        git.0.stderr(Stdio::inherit());
    } else if !std::io::stdin().is_terminal() {
        git = git.env("GIT_TERMINAL_PROMPT", "0");
    }
    git.finish(&[])
}

fn unreachable_remote(remote: &str, output: &Output) -> anyhow::Error {
    refuse(format!("cannot reach '{remote}': {}", complaint(output)))
        .hint(format!(
            "check that 'git ls-remote {remote}' works, then run the command again"
        ))
        .into()
}

impl Repo {
    pub fn remotes(&self) -> Vec<String> {
        self.gix
            .remote_names()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    /// Where a push to `remote` goes, which need not be where it is fetched from.
    pub fn push_urls(&self, remote: &str) -> Result<Vec<String>> {
        let urls = self
            .git()
            .args(["remote", "get-url", "--push", "--all", "--", remote])
            .text()?;
        Ok(urls.lines().map(str::to_owned).collect())
    }

    /// The refs of the repository that a push to `remote` goes to.
    pub fn remote_refs(&self, remote: &str) -> Result<BTreeMap<String, ObjectId>> {
        let fetch_url = self
            .git()
            .args(["remote", "get-url", "--", remote])
            .text()?;
        let elsewhere = self
            .push_urls(remote)?
            .into_iter()
            .next()
            .filter(|url| *url != fetch_url);
        let output = run_transport(self.git().args([
            "ls-remote",
            "--refs",
            "--",
            elsewhere.as_deref().unwrap_or(remote),
        ]))?;
        if !output.status.success() {
            bail!(unreachable_remote(remote, &output));
        }
        let pairs = output
            .stdout
            .lines()
            .filter_map(|line| line.split_once_str("\t"));
        Ok(pairs
            .filter_map(|(id, name)| Some((name.to_str_lossy().into_owned(), parse_object_id(id)?)))
            .collect())
    }

    /// Pushes all of `refs` or none; where the server cannot promise that, one at a time in the order given.
    pub fn push(&self, remote: &str, refs: &[RefPush]) -> Result<PushResult> {
        let result = self.push_once(remote, refs, true)?;
        if !matches!(&result, PushResult::Rejected(none, said) if none.is_empty() && said.contains("support --atomic"))
        {
            return Ok(result);
        }
        for single in refs.chunks(1) {
            if let rejected @ PushResult::Rejected(..) = self.push_once(remote, single, false)? {
                return Ok(rejected);
            }
        }
        Ok(PushResult::Accepted)
    }

    fn push_once(&self, remote: &str, refs: &[RefPush], atomic: bool) -> Result<PushResult> {
        let hex = |id: Option<ObjectId>| id.map(|id| id.to_string()).unwrap_or_default();
        // Each of these settings would send more than the refs that we checked.
        let mut git = self.git().args([
            "-c",
            &format!("remote.{remote}.mirror=false"),
            "--no-replace-objects",
            "push",
        ]);
        git = git
            .args(["--porcelain", "--no-follow-tags", "--recurse-submodules=no"])
            .args(atomic.then_some("--atomic"));
        git = git.args(
            refs.iter()
                .map(|one| format!("--force-with-lease={}:{}", one.name, hex(one.lease))),
        );
        git = git
            .args(std::io::stderr().is_terminal().then_some("--progress"))
            .args(["--", remote]);
        git = git
            .args(
                refs.iter()
                    .map(|one| format!("{}:{}", hex(one.new), one.name)),
            )
            .env("LC_ALL", "C");
        let (output, said) = run_showing_progress(git)?;
        let report = String::from_utf8_lossy(&output.stdout);
        let rejected: Vec<_> = report
            .lines()
            .filter_map(|line| {
                line.strip_prefix("!\t")?
                    .split_once(':')?
                    .1
                    .split_once('\t')
            })
            .map(|(name, reason)| (name.to_owned(), reason.to_owned()))
            .collect();
        let accepted = output.status.success() && rejected.is_empty();
        Ok(if accepted {
            PushResult::Accepted
        } else {
            PushResult::Rejected(rejected, said)
        })
    }

    /// Fetches exactly `refspecs`, and removes the tracking refs of theirs that the remote no longer has.
    pub fn fetch(&self, remote: &str, refspecs: &[String]) -> Result<()> {
        let mut git = self.git().args([
            "-c",
            "core.fsync=committed,reference",
            "-c",
            "fetch.pruneTags=false",
        ]);
        git = git.args([
            "-c",
            &format!("remote.{remote}.pruneTags=false"),
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
        ]);
        git = git.args([
            "--refmap=",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
        ]);
        git = git.args(std::io::stderr().is_terminal().then_some("--progress"));
        let output = run_transport(git.args(["--", remote]).args(refspecs))?;
        if output.status.success() {
            Ok(())
        } else {
            Err(unreachable_remote(remote, &output))
        }
    }

    fn rev_list(&self, options: &[&str], tips: &[ObjectId], known: &[ObjectId]) -> Result<Vec<u8>> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = tips.iter().map(|id| format!("{id}\n"));
        let revisions: String = wanted
            .chain(known.iter().map(|id| format!("^{id}\n")))
            .collect();
        self.plumbing()
            .args(["rev-list"])
            .args(options)
            .args(["--stdin"])
            .feed(revisions.as_bytes())
    }

    /// What `tips` reach and `known` do not, oldest commit first, each followed by the objects that it brings in.
    pub fn objects_beyond(
        &self,
        tips: &[ObjectId],
        known: &[ObjectId],
    ) -> Result<Vec<(ObjectId, RepoPath)>> {
        let mut options = vec![
            "--objects",
            "--in-commit-order",
            "--reverse",
            "--topo-order",
        ];
        options.extend(self.is_partial().then_some("--missing=allow-promisor"));
        let listed = self.rev_list(&options, tips, known)?;
        let pairs = listed
            .lines()
            .map(|line| line.split_once_str(" ").unwrap_or((line, b"")));
        Ok(pairs
            .filter_map(|(id, path)| Some((parse_object_id(id)?, RepoPath::new(path))))
            .collect())
    }

    /// The bytes on disk of what only `tips` keep alive.
    pub fn disk_usage(&self, tips: &[ObjectId], known: &[ObjectId]) -> Result<u64> {
        let bytes = self.rev_list(
            &["--objects", "--disk-usage", "--missing=allow-any"],
            tips,
            known,
        )?;
        Ok(bytes.trim().to_str_lossy().parse().unwrap_or(0))
    }
}

/// Runs git, keeping what it says on stderr and also showing it if that is a terminal.
fn run_showing_progress(mut git: Git) -> Result<(Output, String)> {
    if !std::io::stderr().is_terminal() {
        let output = run_transport(git)?;
        let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Ok((output, said));
    }
    let mut child = git.spawn()?;
    let (mut said, stream) = (Vec::new(), child.stderr.take());
    let output = std::thread::scope(|scope| {
        scope.spawn(|| {
            let (Some(mut stream), mut buffer) = (stream, [0; 1024]) else {
                return;
            };
            while let Ok(length @ 1..) = std::io::Read::read(&mut stream, &mut buffer) {
                said.extend_from_slice(&buffer[..length]);
                let _ = std::io::Write::write_all(&mut std::io::stderr(), &buffer[..length]);
            }
        });
        child.wait_with_output()
    })?;
    let last_line = said
        .trim()
        .lines()
        .rfind(|line| line.starts_with(b"fatal"))
        .unwrap_or_default();
    Ok((output, last_line.to_str_lossy().into_owned()))
}

/// `git clone` with extra fetch refspecs. Returns the directory.
pub fn clone(
    url: &str,
    directory: Option<&Path>,
    refspecs: &[String],
    options: &[OsString],
) -> Result<PathBuf> {
    let name = url
        .trim_end_matches('/')
        .trim_end_matches("/.git")
        .rsplit(['/', ':'])
        .next()
        .unwrap_or(url);
    let directory = directory.map_or_else(
        || {
            name.trim_end_matches(".git")
                .trim_end_matches(".bundle")
                .into()
        },
        Path::to_owned,
    );
    let mut git = Git::anywhere()
        .args(["clone", "--origin", "origin"])
        .args(options);
    git = git.args(
        refspecs
            .iter()
            .flat_map(|refspec| ["-c".to_owned(), format!("remote.origin.fetch={refspec}")]),
    );
    let output = run_transport(git.args(["--", url]).args([&directory]))?;
    if !output.status.success() {
        bail!(
            refuse(format!("cannot clone: {}", complaint(&output)))
                .hint("check that 'git clone' of it works")
        );
    }
    Ok(directory)
}
