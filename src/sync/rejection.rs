//! Explaining why a push has failed.

use std::collections::BTreeSet;

use crate::git::transport::Endpoint;
use crate::git::transport::push::{Outcome, PushOutput, RefPush, RefStatus};
use crate::git::{Repo, commit, identity, transport};
use crate::model::text::{clip, count};
use crate::model::{Error, ErrorKind};
use crate::store;

/// What git says, before it sends anything, when the remote's ref is not what we took it for.
const UNEXPECTED_VALUE: [&str; 4] = [
    "stale info",
    "fetch first",
    "non-fast-forward",
    "needs force",
];
/// What a server says when a ref has moved during the push, and also when it cannot write the ref.
const NOT_UPDATED: [&str; 3] = [
    "cannot lock ref",
    "failed to update ref",
    "atomic transaction failed",
];
/// The reason for a ref that was held back only because another was rejected.
const HELD_BACK: &str = "(atomic push fail";

const MAX_REFS_SHOWN: usize = 10;
/// How many lines of the messages are shown from their start, and from their end.
const MESSAGES_AT_EACH_END: usize = 100;
const MAX_MESSAGE_LENGTH: usize = 1000;

/// The error for the failed push of `refs`. It may ask the remote for its refs again.
pub fn explain(repo: &Repo, remote: &Endpoint, refs: &[RefPush], output: &PushOutput) -> Error {
    let mut lines = rejected_refs(output);
    lines.extend(shortened(&output.messages));
    if lines.is_empty() {
        lines.push("git gave no reason".to_owned());
    }
    let message = format!("the push to {remote} failed:\n  {}", lines.join("\n  "));
    let error = Error::new(ErrorKind::Remote, message).hint(next_step(repo, remote, refs, output));
    let is_declined = mentions(output, &["hook declined"]);
    if is_declined && refs.iter().any(|pushed| has_anonymous_notes(repo, pushed)) {
        return error.hint(
            "some checkpoints have no author; if the server checks addresses, run 'git checkpoint prune --set-author'",
        );
    }
    error
}

/// Each checkpoint has a commit of the notes ref by the same person, and those do not lead on to the project's.
fn has_anonymous_notes(repo: &Repo, pushed: &RefPush) -> bool {
    if !pushed.name.starts_with(store::NOTES) {
        return false;
    }
    let mut next = pushed.new;
    while let Some(notes) = next
        && next != pushed.old
    {
        if identity::of_commit(repo, notes).is_ok_and(|made_by| !made_by.has_addresses()) {
            return true;
        }
        let parents = commit::parents(repo, notes).unwrap_or_default();
        next = parents.first().copied();
    }
    false
}

/// The refs of an accepted push that the remote had, although it did not list them.
pub fn hidden_refs<'a>(refs: &[RefPush], output: &'a PushOutput) -> Vec<&'a str> {
    let unlisted = unlisted(refs);
    let mut hidden = Vec::new();
    for status in &output.refs {
        if status.outcome != Outcome::Created && unlisted.contains(status.name.as_str()) {
            hidden.push(status.name.as_str());
        }
    }
    hidden
}

fn unlisted(refs: &[RefPush]) -> BTreeSet<&str> {
    let without_old = refs.iter().filter(|pushed| pushed.old.is_none());
    without_old.map(|pushed| pushed.name.as_str()).collect()
}

fn rejected_refs(output: &PushOutput) -> Vec<String> {
    let mut lines = Vec::new();
    for status in &output.refs {
        if status.outcome == Outcome::Rejected && !status.summary.contains(HELD_BACK) {
            lines.push(format!("{}: {}", status.name, status.summary));
        }
    }
    if lines.len() > MAX_REFS_SHOWN {
        let rest = lines.split_off(MAX_REFS_SHOWN);
        lines.push(format!("and {} more", rest.len()));
    }
    lines
}

fn shortened(messages: &[String]) -> Vec<String> {
    let clipped = |message: &String| clip(message, MAX_MESSAGE_LENGTH).into_owned();
    let mut lines: Vec<String> = messages.iter().map(clipped).collect();
    if lines.len() > 2 * MESSAGES_AT_EACH_END {
        let middle = MESSAGES_AT_EACH_END..lines.len() - MESSAGES_AT_EACH_END;
        let gap = format!("({} left out)", count(middle.len(), "line"));
        lines.splice(middle, [gap]);
    }
    lines
}

fn next_step(repo: &Repo, remote: &Endpoint, refs: &[RefPush], output: &PushOutput) -> String {
    if mentions(output, &["shallow update"]) {
        return "this clone is shallow, and the remote lacks its history: run 'git fetch --unshallow', or 'git checkpoint prune --drop-bases'".to_owned();
    }
    if mentions(output, &["hidden ref"]) {
        return format!(
            "{remote} hides these refs from pushes (hideRefs); ask its administrator, or use another remote"
        );
    }
    let may_be_a_race = mentions(output, &UNEXPECTED_VALUE) || mentions(output, &NOT_UPDATED);
    if may_be_a_race && has_moved(repo, remote, refs) {
        return "someone else has just pushed this session; run the command again to see how it stands".to_owned();
    }
    let unlisted = unlisted(refs);
    let is_hidden = |status: &RefStatus| {
        unlisted.contains(status.name.as_str()) && contains_any(&status.summary, &UNEXPECTED_VALUE)
    };
    if output.refs.iter().any(is_hidden) {
        return format!(
            "{remote} has another version of this session and hides it from fetches (hideRefs), so the two cannot be compared; 'git checkpoint fork' gives yours a new name"
        );
    }
    if output.refs.is_empty() && !mentions(output, &["fatal:"]) {
        return "the pre-push hook has refused; put that right, or skip the hook with --no-verify"
            .to_owned();
    }
    "nothing here has changed; run the command again once that is put right".to_owned()
}

/// Whether the remote now lists another value for one of `refs`.
fn has_moved(repo: &Repo, remote: &Endpoint, refs: &[RefPush]) -> bool {
    let Ok(listed) = transport::remote_refs(repo, remote) else {
        return false;
    };
    refs.iter().any(|pushed| {
        let now = listed.get(&pushed.name).copied();
        now != pushed.old && now != pushed.new
    })
}

fn mentions(output: &PushOutput, signs: &[&str]) -> bool {
    let summaries = output.refs.iter().map(|status| &status.summary);
    let mut texts = summaries.chain(&output.messages);
    texts.any(|text| contains_any(text, signs))
}

fn contains_any(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}
