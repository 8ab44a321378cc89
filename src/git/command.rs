//! Running `git`.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Result, bail};

use crate::model::{Error, ErrorKind};
use crate::platform;

/// The variables that are about one repository, and would mislead a child process that works in another.
pub const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_REFERENCE_BACKEND",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_CONFIG",
];

/// A git command that is being put together. Its output is captured unless it is sent elsewhere.
pub(super) struct Git(Command);

impl Git {
    /// Git with no repository chosen for it.
    pub fn anywhere() -> Self {
        let mut git = Self::with_our_environment();
        for variable in REPOSITORY_VARIABLES {
            git.0.env_remove(variable);
        }
        git
    }

    /// Git as the user would run it in our place.
    pub fn with_our_environment() -> Self {
        let mut command = Command::new("git");
        command.stdin(Stdio::null());
        command.stdout(Stdio::piped());
        command.stderr(Stdio::piped());
        Self(command)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.0.arg(arg);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.0.args(args);
        self
    }

    /// Adds `-c key=value`. It must come before the subcommand.
    pub fn setting(self, setting: impl AsRef<OsStr>) -> Self {
        self.arg("-c").arg(setting)
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(key, value);
        self
    }

    pub fn current_dir(mut self, directory: impl AsRef<Path>) -> Self {
        self.0.current_dir(directory);
        self
    }

    pub fn stdin(mut self, from: impl Into<Stdio>) -> Self {
        self.0.stdin(from);
        self
    }

    pub fn stdout(mut self, to: impl Into<Stdio>) -> Self {
        self.0.stdout(to);
        self
    }

    pub fn stderr(mut self, to: impl Into<Stdio>) -> Self {
        self.0.stderr(to);
        self
    }

    /// Keeps git running when the process group that started it is stopped.
    pub fn detached(mut self) -> Self {
        platform::detach(&mut self.0);
        self
    }

    pub fn spawn(mut self) -> Result<Child> {
        match self.0.spawn() {
            Ok(child) => Ok(child),
            Err(error) => bail!(
                Error::new(ErrorKind::Io, format!("cannot run git: {error}"))
                    .hint("install git, and put it on PATH")
            ),
        }
    }

    /// Runs git to its end, whatever its exit code.
    pub fn output(self) -> Result<Output> {
        Ok(self.spawn()?.wait_with_output()?)
    }

    /// What git printed. If it fails, the error is what it said.
    pub fn run(self) -> Result<Vec<u8>> {
        stdout_if_successful(self.output()?)
    }

    /// As `run`, with `input` on git's standard input.
    pub fn feed(mut self, input: &[u8]) -> Result<Vec<u8>> {
        self.0.stdin(Stdio::piped());
        let mut child = self.spawn()?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit code says why.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        stdout_if_successful(output)
    }

    /// As `run`, as text without the last newline.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end().to_owned())
    }
}

pub(super) fn stdout_if_successful(output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        bail!("{}", error_text(&output));
    }
    Ok(output.stdout)
}

/// What to tell the user about a git command that failed.
pub(super) fn error_text(output: &Output) -> String {
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => format!("git ended with {}", output.status),
        text => format!("git: {text}"),
    }
}
