//! The reasons to refuse a push for what it would publish.

use std::collections::BTreeSet;

use super::outgoing::{Outgoing, ProjectCommit, UnpushedSubmodule};
use super::remedies::Remedies;
use crate::model::text::{count, listing, one_line};
use crate::model::{Error, ErrorKind, RepoPath};
use crate::secrets::scan::{Leak, Place};

const MAX_LEAKS_SHOWN: usize = 30;
const MAX_FILES_SHOWN: usize = 10;
const MAX_COMMITS_SHOWN: usize = 3;
const MAX_SUBJECT_LENGTH: usize = 50;

/// What the user has agreed to publish.
#[derive(Clone, Copy)]
pub struct Allowed {
    /// Credentials, files that are ignored now, and files that were saved without their filter.
    pub secrets: bool,
    pub project_commits: bool,
    pub unpushed_submodules: bool,
}

/// One error that gives every objection, so that the user can answer them all at once. `None` if there are none.
pub fn refusal(outgoing: &Outgoing, allowed: Allowed, remedies: &Remedies) -> Option<Error> {
    let has_secrets = !outgoing.secrets.is_empty()
        || !outgoing.ignored_files.is_empty()
        || !outgoing.unfiltered_files.is_empty();
    let mut lines = Vec::new();
    let mut hints = Vec::new();
    if has_secrets && !allowed.secrets {
        lines.extend(describe_secrets(outgoing));
        hints.extend(hints_for_secrets(outgoing, remedies));
    }
    let commits = outgoing.commits_to_ask_about();
    if !commits.is_empty() && !allowed.project_commits {
        lines.push(describe_commits(remedies.remote, &commits));
        hints.extend(hints_for_commits(remedies));
    }
    if !outgoing.unpushed_submodules.is_empty() && !allowed.unpushed_submodules {
        lines.push(describe_submodules(&outgoing.unpushed_submodules));
        hints.push(
            "in the submodule, run 'git push', or 'git checkpoint push --with-commits'".to_owned(),
        );
        hints.push("to push without them, add --allow-unpushed-submodules".to_owned());
    }
    if lines.is_empty() {
        return None;
    }
    let mut error = Error::new(ErrorKind::WouldPublish, lines.join("\n"));
    for hint in hints {
        error = error.hint(hint);
    }
    Some(error)
}

fn describe_secrets(outgoing: &Outgoing) -> Vec<String> {
    let mut lines = Vec::new();
    if !outgoing.secrets.is_empty() {
        let credentials = count(outgoing.secrets.len(), "credential");
        lines.push(format!("{credentials} would leave this machine:"));
        for leak in outgoing.secrets.iter().take(MAX_LEAKS_SHOWN) {
            lines.push(describe_leak(leak));
        }
    }
    if !outgoing.ignored_files.is_empty() {
        let files = listing(&outgoing.ignored_files, MAX_FILES_SHOWN);
        lines.push(format!(
            "checkpoints hold files that are .env or the like, held or ignored now, and may be private: {files}"
        ));
    }
    if !outgoing.unfiltered_files.is_empty() {
        let files = listing(&outgoing.unfiltered_files, MAX_FILES_SHOWN);
        lines.push(format!(
            "checkpoints hold files that were saved without their filter, which may be meant to encrypt them: {files}"
        ));
    }
    lines
}

fn describe_leak(leak: &Leak) -> String {
    let location = match &leak.path {
        Some(path) => format!("{path}:{}", leak.line),
        None => format!("its {}, line {}", leak.place, leak.line),
    };
    format!("  {}  {location}  {}", leak.checkpoint, leak.kind)
}

fn hints_for_commits(remedies: &Remedies) -> Vec<String> {
    let mut hints = Vec::new();
    if let Some(command) = remedies.push_branch_first() {
        hints.push(format!("push your branch first: {command}"));
    }
    let with_commits = remedies.push_with(&["--with-commits"]);
    hints.push(format!("to send them along: {with_commits}"));
    let without_commits = remedies.push_without_commits();
    hints.push(format!("to leave them behind: {without_commits}"));
    hints
}

fn hints_for_secrets(outgoing: &Outgoing, remedies: &Remedies) -> Vec<String> {
    let mut hints = Vec::new();
    let files = files_to_forget(outgoing);
    if !files.is_empty() {
        hints.push(remedies.forget(&files));
    }
    let is_in = |place| outgoing.secrets.iter().any(|leak| leak.place == place);
    if is_in(Place::Conversation) || is_in(Place::Message) {
        let hint = "mask them in conversations and summaries: git checkpoint forget --secrets";
        hints.push(hint.to_owned());
    }
    if !outgoing.project_commits.is_empty() && (is_in(Place::Commit) || is_in(Place::Message)) {
        let command = remedies.push_without_commits();
        hints.push(format!("to leave the project commits behind: {command}"));
    }
    hints.push("if they are harmless, add --allow-secrets; checkpoint.secretAllow can match a value for good".to_owned());
    hints
}

/// `forget` changes only checkpoints, so the files of project commits are left out.
fn files_to_forget(outgoing: &Outgoing) -> BTreeSet<RepoPath> {
    let mut files: BTreeSet<RepoPath> = outgoing.ignored_files.iter().cloned().collect();
    files.extend(outgoing.unfiltered_files.iter().cloned());
    for leak in &outgoing.secrets {
        if leak.place == Place::File
            && let Some(path) = &leak.path
        {
            files.insert(path.clone());
        }
    }
    files
}

fn describe_commits(remote: &str, commits: &[&ProjectCommit]) -> String {
    let newest_first = commits.iter().rev().map(|commit| {
        let subject = one_line(&commit.subject, MAX_SUBJECT_LENGTH);
        format!("{} ({subject})", commit.short_id())
    });
    format!(
        "this would publish {} that {remote} lacks: {}",
        count(commits.len(), "project commit"),
        listing(newest_first, MAX_COMMITS_SHOWN)
    )
}

fn describe_submodules(unpushed: &[UnpushedSubmodule]) -> String {
    let commits = unpushed
        .iter()
        .map(|submodule| format!("{} at {:.7}", submodule.path, submodule.commit));
    format!(
        "this records submodule commits that have not been pushed, so a teammate's 'git pull' would fail: {}",
        listing(commits, MAX_FILES_SHOWN)
    )
}
