//! Running lines of shell with a deadline, and keeping them as a script that replays the run.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

/// The error says what went wrong.
pub type Checked<T = ()> = Result<T, String>;

const DEADLINE: Duration = Duration::from_secs(120);
const DAY: i64 = 24 * 3600;
const FIRST_COMMIT_TIME: i64 = 1_750_000_000;

/// What a replay needs in the place of the test's own environment.
const PREAMBLE: &str = r#"ROOT=$(mktemp -d); mkdir "$ROOT/home"
export ROOT HOME="$ROOT/home" GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat"#;

/// Nothing here is damaged or locked, and every command is well formed, so these errors are faults.
const UNEXPECTED_ERRORS: [&str; 8] = [
    "usage",
    "config",
    "busy",
    "damaged",
    "newer_format",
    "interrupted",
    "io",
    "other",
];

pub struct Shell {
    project: Project,
    script: Vec<String>,
    /// How many days the clock is ahead.
    day: i64,
    pub tally: BTreeMap<String, usize>,
}

pub struct Output {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_default()
    }

    pub fn fault(&self, line: &str) -> String {
        let Self { code, out, err } = self;
        // JSON is easier to read through on one line.
        let out =
            serde_json::from_str::<Value>(out).map_or(out.clone(), |json| format!("{json}\n"));
        format!("`{line}` ended with {code:?}:\n{out}{err}")
    }
}

impl Shell {
    pub fn new() -> Self {
        let mut shell = Self {
            project: Project::outside().session(""),
            script: vec![PREAMBLE.to_owned()],
            day: 0,
            tally: BTreeMap::new(),
        };
        shell.set_day(0);
        shell
    }

    pub fn root(&self) -> &Path {
        &self.project.root
    }

    pub fn project(&self, directory: &str) -> Project {
        self.project.at(directory)
    }

    pub fn script(&self) -> String {
        self.script.join("\n")
    }

    /// A place in the script, to go `back_to` once the lines after it have been taken back.
    pub fn mark(&self) -> usize {
        self.script.len()
    }

    pub fn back_to(&mut self, mark: usize) {
        self.script.truncate(mark);
    }

    pub fn count(&mut self, what: &str) {
        *self.tally.entry(what.to_owned()).or_default() += 1;
    }

    pub fn day(&self) -> i64 {
        self.day
    }

    pub fn set_day(&mut self, day: i64) {
        self.day = day;
        self.script
            .push("unset GIT_AUTHOR_DATE GIT_COMMITTER_DATE".to_owned());
        for (name, value) in self.clock() {
            self.script.push(format!("export {name}='{value}'"));
        }
    }

    /// Until the clock jumps, git's times agree with ours, so that the reflogs tell what happened in a step.
    fn clock(&self) -> Vec<(&'static str, String)> {
        let mut variables = vec![("GIT_CHECKPOINT_CLOCK_SHIFT", (self.day * DAY).to_string())];
        if self.day != 0 {
            let date = format!("{} +0000", FIRST_COMMIT_TIME + self.day * DAY);
            variables.push(("GIT_AUTHOR_DATE", date.clone()));
            variables.push(("GIT_COMMITTER_DATE", date));
        }
        variables
    }

    /// Runs a line that only looks, and leaves it out of the script.
    pub fn look(&self, directory: &str, line: &str) -> Checked<Output> {
        let child = self
            .project(directory)
            .command("sh")
            .args(["-c", line])
            .env("ROOT", self.root())
            .envs(self.clock())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .map_err(|error| format!("cannot run `{line}` in '{directory}': {error}"))?;
        let group = child.id();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let Ok(finished) = receiver.recv_timeout(DEADLINE) else {
            let kill = format!("kill -s KILL -- -{group}");
            Command::new("sh").args(["-c", &kill]).status().unwrap();
            return Err(format!("`{line}` hangs"));
        };
        let output = Output {
            code: finished.status.code(),
            out: String::from_utf8_lossy(&finished.stdout).into_owned(),
            err: String::from_utf8_lossy(&finished.stderr).into_owned(),
        };
        if output.err.contains("panicked") {
            return Err(output.fault(line));
        }
        Ok(output)
    }

    /// Runs a line that may fail. `directory` is relative to the root.
    pub fn run(&mut self, directory: &str, line: &str) -> Checked<Output> {
        self.script
            .push(format!("(cd \"$ROOT/{directory}\" || exit; {line})"));
        self.look(directory, line)
    }

    pub fn must(&mut self, directory: &str, line: &str) -> Checked<Output> {
        let output = self.run(directory, line)?;
        if !output.succeeded() {
            return Err(output.fault(line));
        }
        Ok(output)
    }

    /// Runs a command of ours with `--json`. It may refuse, in a documented way.
    pub fn checkpoint(&mut self, directory: &str, arguments: &str) -> Checked<Output> {
        let line = format!("git-checkpoint --json {arguments}");
        let output = self.run(directory, &line)?;
        let json = output.json();
        let kind = json["error"]["kind"].as_str().unwrap_or_default();
        // In a session with no turn, it asks for an ID.
        if arguments == "revert" && kind == "usage" {
            return Ok(output);
        }
        if !matches!(output.code, Some(0 | 1)) || UNEXPECTED_ERRORS.contains(&kind) {
            return Err(output.fault(&line));
        }
        Ok(output)
    }
}
