//! Reading what git has logged of a ref's moves.

use std::path::Path;

use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::command::Git;
use super::open::RefStorage;
use super::repo::Repo;
use crate::model::id::parse_object_id;

/// Room for the longest line that is read. Git's are far shorter.
const BUFFER_SIZE: usize = 16 << 10;

/// How the message starts when a command has made the commit that it moves HEAD to.
const WRITING_COMMANDS: [&str; 4] = ["commit", "cherry-pick", "revert", "am"];
/// The steps of a rebase that make a commit.
const WRITING_REBASE_STEPS: [&str; 7] = [
    "(pick)",
    "(reword)",
    "(edit)",
    "(squash)",
    "(fixup)",
    "(continue)",
    "(merge)",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// What the ref was moved to.
    pub new: ObjectId,
    /// Since 1970.
    pub seconds: i64,
    pub message: String,
}

impl Entry {
    /// Whether the move made its commit, as a commit, a true merge or a step of a rebase does.
    pub fn wrote_commit(&self) -> bool {
        let (action, outcome) = self.message.split_once(": ").unwrap_or((&self.message, ""));
        let command = action.split(' ').next().unwrap_or_default();
        if outcome.eq_ignore_ascii_case("fast-forward") {
            return false;
        }
        WRITING_COMMANDS.contains(&command)
            || WRITING_REBASE_STEPS
                .iter()
                .any(|step| action.ends_with(step))
            || outcome.starts_with("Merge made by")
    }
}

/// The entries of `name` from the second `since` on, newest first. There are none if they cannot be read.
pub fn since(repo: &Repo, name: &str, since: i64) -> Vec<Entry> {
    let git_dir = if name == "HEAD" {
        &repo.git_dir
    } else {
        &repo.common_dir
    };
    read(repo, git_dir, name, since)
}

/// As `since`, for the HEAD of the worktree that has `git_dir`.
pub fn of_worktree(repo: &Repo, git_dir: &Path, since: i64) -> Vec<Entry> {
    read(repo, git_dir, "HEAD", since)
}

fn read(repo: &Repo, git_dir: &Path, name: &str, since: i64) -> Vec<Entry> {
    let entries = match repo.ref_storage {
        RefStorage::Files => read_file(&git_dir.join("logs").join(name), since),
        RefStorage::Reftable => read_through_git(git_dir, name, since),
    };
    entries.unwrap_or_default()
}

/// It reads from the end, so the cost follows the number of entries that are wanted.
fn read_file(path: &Path, since: i64) -> Option<Vec<Entry>> {
    let file = std::fs::File::open(path).ok()?;
    let mut buffer = vec![0; BUFFER_SIZE];
    let mut entries = Vec::new();
    for line in gix::refs::file::log::iter::reverse(file, &mut buffer).ok()? {
        let Ok(line) = line else {
            break;
        };
        if line.signature.time.seconds < since {
            break;
        }
        entries.push(Entry {
            new: line.new_oid,
            seconds: line.signature.time.seconds,
            message: line.message.to_str_lossy().into_owned(),
        });
    }
    Some(entries)
}

fn read_through_git(git_dir: &Path, name: &str, since: i64) -> Option<Vec<Entry>> {
    let mut git = Git::anywhere()
        .arg("--git-dir")
        .arg(git_dir)
        .args([
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=unix",
        ])
        .arg("--format=%H %gd %gs");
    if since > 0 {
        git = git.arg(format!("--since=@{since} +0000"));
    }
    let printed = git.args([name, "--"]).text().ok()?;
    Some(printed.lines().filter_map(parse_printed).collect())
}

/// `<id> <ref>@{<seconds>} <message>`
fn parse_printed(line: &str) -> Option<Entry> {
    let (id, rest) = line.split_once(' ')?;
    let (_, rest) = rest.split_once("@{")?;
    let (seconds, message) = rest.split_once('}')?;
    Some(Entry {
        new: parse_object_id(id)?,
        seconds: seconds.parse().ok()?,
        message: message.trim_start().to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_that_makes_a_commit_is_told_from_one_that_finds_it() {
        let cases = [
            ("commit: Fix", true),
            ("commit (amend): Fix", true),
            ("cherry-pick: Fix", true),
            ("cherry-pick: fast-forward", false),
            ("pull --rebase (pick): Fix", true),
            ("rebase (start): checkout main", false),
            ("rebase (finish): returning to refs/heads/side", false),
            ("pull: Fast-forward", false),
            ("merge side: Merge made by the 'ort' strategy.", true),
            ("reset: moving to commit", false),
            ("checkout: moving from main to side", false),
        ];
        for (message, expected) in cases {
            let entry = Entry {
                new: ObjectId::null(gix::hash::Kind::Sha1),
                seconds: 0,
                message: message.to_owned(),
            };
            assert_eq!(entry.wrote_commit(), expected, "{message}");
        }
    }
}
