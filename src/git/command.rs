//! Running `git`.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Result, bail};

use super::Repo;
use crate::model::refuse;

/// The variables by which a git hook would point a child process at the wrong repository or index.
pub const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

pub(super) struct Git(pub Command);

impl Repo {
    /// The user's git, as they have configured it, at the root of this repository.
    pub(super) fn git(&self) -> Git {
        let mut git = Git::anywhere();
        git.0
            .arg("--git-dir")
            .arg(&self.git_dir)
            .current_dir(self.workdir.as_ref().unwrap_or(&self.git_dir));
        if let Some(root) = &self.workdir {
            git.0.arg("--work-tree").arg(root);
        }
        git
    }

    /// Git for our own bookkeeping: it runs no hook, takes objects as they are, and flushes what it writes.
    pub(super) fn plumbing(&self) -> Git {
        let settings = [
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "core.fsync=committed,reference",
        ];
        self.git()
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .args(["--no-replace-objects"])
    }
}

impl Git {
    pub fn anywhere() -> Self {
        let mut command = Command::new("git");
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self(command)
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.0.args(args);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(key, value);
        self
    }

    pub fn spawn(&mut self) -> Result<Child> {
        let started = self.0.spawn();
        Ok(started.map_err(|error| {
            refuse(format!("cannot run git: {error}")).hint("install git, and put it on PATH")
        })?)
    }

    /// Runs git to its end, whatever its exit code.
    pub fn finish(mut self, input: &[u8]) -> Result<Output> {
        if !input.is_empty() {
            self.0.stdin(Stdio::piped());
        }
        let mut child = self.spawn()?;
        std::thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take() {
                // If git stops reading, its exit code says why.
                scope.spawn(move || stdin.write_all(input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// What git printed, or its complaint as an error.
    pub fn feed(self, input: &[u8]) -> Result<Vec<u8>> {
        succeeded(self.finish(input)?)
    }

    pub fn run(self) -> Result<Vec<u8>> {
        self.feed(&[])
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end().to_owned())
    }
}

pub(super) fn succeeded(output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        bail!("{}", complaint(&output));
    }
    Ok(output.stdout)
}

pub(super) fn complaint(output: &Output) -> String {
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => format!("git ended with {}", output.status),
        text => format!("git: {text}"),
    }
}

/// Why git refuses to work in `directory`, if it does.
pub(super) fn complaint_about(directory: &Path) -> Option<String> {
    let mut git = Command::new("git");
    let output = git
        .args(["rev-parse", "--git-dir"])
        .current_dir(directory)
        .env("LC_ALL", "C")
        .output()
        .ok()?;
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}
