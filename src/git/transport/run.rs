//! Running a git command that talks to a remote, and reading what it, its hooks and the server say.

use std::io::{self, IsTerminal, Read};
use std::process::{ChildStderr, Output};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::git::command::Git;
use crate::model::Observer;
use crate::model::text::printable;

/// How git's own lines of progress start.
const PROGRESS: [&str; 10] = [
    "Enumerating objects:",
    "Counting objects:",
    "Delta compression using",
    "Compressing objects:",
    "Writing objects:",
    "Receiving objects:",
    "Unpacking objects:",
    "Resolving deltas:",
    "Checking connectivity:",
    "Total ",
];

static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").expect("the pattern is valid"));

/// Whether the user sees git's standard error as it is written.
pub(super) fn is_watched() -> bool {
    io::stderr().is_terminal()
}

pub(super) fn with_progress(git: Git) -> Git {
    if is_watched() {
        return git.arg("--progress");
    }
    git
}

/// Git may ask for a password only if someone is there to answer.
pub(super) fn with_prompts_if_attended(git: Git) -> Git {
    if is_watched() || io::stdin().is_terminal() {
        return git;
    }
    git.env("GIT_TERMINAL_PROMPT", "0")
}

/// Runs git to its end. The output has all of its standard error, even if the user has watched that.
pub(super) fn run(git: Git, observer: &dyn Observer) -> Result<Output> {
    let git = with_prompts_if_attended(git);
    if !is_watched() {
        return git.output();
    }
    let mut child = git.spawn()?;
    let stderr = child.stderr.take();
    let mut relayed = Vec::new();
    let mut output = std::thread::scope(|scope| {
        if let Some(stderr) = stderr {
            scope.spawn(|| relayed = relay(stderr, observer));
        }
        child.wait_with_output()
    })?;
    output.stderr = relayed;
    Ok(output)
}

/// Passes text on as it comes, since it may be progress or a hook's question. Returns all of it.
fn relay(mut from_git: ChildStderr, observer: &dyn Observer) -> Vec<u8> {
    let mut received = Vec::new();
    let mut shown = 0;
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = from_git.read(&mut buffer) {
        received.extend_from_slice(&buffer[..length]);
        let end = match str::from_utf8(&received[shown..]) {
            // The rest of a character is still to come.
            Err(error) if error.error_len().is_none() => shown + error.valid_up_to(),
            _ => received.len(),
        };
        let text = String::from_utf8_lossy(&received[shown..end]);
        // Progress overwrites its line after a carriage return, so those stay.
        let pieces: Vec<String> = text.split('\r').map(plain_text).collect();
        observer.relay(&pieces.join("\r"));
        shown = end;
    }
    received
}

/// `text` without colours, and with any other control character spelt out.
fn plain_text(text: &str) -> String {
    printable(&COLOUR.replace_all(text, "")).into_owned()
}

/// The lines of `said` that are worth keeping: neither blank nor progress.
pub(super) fn messages(said: &[u8]) -> Vec<String> {
    let mut messages = Vec::new();
    for line in String::from_utf8_lossy(said).split(['\n', '\r']) {
        let line = plain_text(line);
        let words = line.strip_prefix("remote:").unwrap_or(&line).trim();
        let is_progress = PROGRESS.iter().any(|start| words.starts_with(start));
        if !words.is_empty() && !is_progress {
            messages.push(line.trim_end().to_owned());
        }
    }
    messages
}

/// What to tell the user about a command that failed.
pub(super) fn failure_text(output: &Output) -> String {
    let messages = messages(&output.stderr);
    if messages.is_empty() {
        return format!("git ended with {}", output.status);
    }
    format!("git: {}", messages.join("\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn messages_are_plain_text_without_progress() {
        let said =
            b"Writing objects:  50% (1/2)\rWriting objects: 100% (2/2), done.\nremote:    \n\
            remote: \x1b[31mno\x1b[0m   \r\n  \x1b]0;title\x07";
        assert_eq!(super::messages(said), ["remote: no", r"  \x1b]0;title\x07"]);
    }
}
