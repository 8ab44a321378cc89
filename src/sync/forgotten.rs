//! The paths that `forget` has taken out of a session, which a push must not bring back.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::git::Repo;
use crate::model::text::shell_word;
use crate::model::{Checkpoint, History, RepoPath};
use crate::store::rewrite::FORGOTTEN;
use crate::store::{Address, Notes};

const MAX_PATHS_IN_COMMAND: usize = 10;

/// The forgotten paths of the session whose newest checkpoint is `tip`, as far as its notes can be read.
pub fn paths(repo: &Repo, tip: &Checkpoint) -> Result<BTreeSet<RepoPath>> {
    let notes = Notes::open(repo, &Address::of(tip))?;
    let mut paths = BTreeSet::new();
    for checkpoint in repo.walk(tip).flatten() {
        let Ok(note) = notes.read(&checkpoint) else {
            continue;
        };
        for omission in note.omitted {
            if omission.reason == FORGOTTEN {
                paths.insert(omission.path);
            }
        }
    }
    Ok(paths)
}

/// The command that forgets the first few of `paths`, for a hint. It works from any directory of the repository.
pub fn command(paths: &BTreeSet<RepoPath>) -> String {
    let mut command = "git checkpoint forget".to_owned();
    for path in paths.iter().take(MAX_PATHS_IN_COMMAND) {
        command.push(' ');
        command.push_str(&shell_word(&format!(":/{}", path.as_bstr())));
    }
    command
}
