//! The summary of a checkpoint that was given none.

use std::collections::BTreeSet;

use super::nested;
use super::working_state::WorkingState;
use crate::git::diff::Change;
use crate::model::RepoPath;
use crate::model::provenance::Provenance;
use crate::model::text::{count, listing};
use crate::store::Session;

/// The longest summary, in characters.
pub const SUMMARY_LENGTH: usize = 100;
/// Paths are named only while they fit a commit subject of the usual length.
const MAX_LENGTH_WITH_PATHS: usize = 72;
const MAX_NAMED_PATHS: usize = 3;

/// Describes `changes`, the own change of the step from the newest checkpoint of `session` to `state`.
pub fn describe(
    changes: &[Change],
    provenance: &Provenance,
    state: &WorkingState,
    session: &Session,
) -> String {
    let omissions = state.files.omitted.iter();
    let omitted: BTreeSet<&[u8]> = omissions.map(|omission| omission.path.as_bytes()).collect();
    // A file that is now omitted has left the tree, and is still on disk.
    let is_now_omitted = |change: &&Change| {
        change.new.is_none() && change.path.lineage().any(|path| omitted.contains(path))
    };
    let (now_omitted, changed): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(is_now_omitted);

    if !changed.is_empty() {
        return sentence(verb_for(&changed), &paths_of(&changed));
    }
    if !now_omitted.is_empty() {
        return sentence("Omit", &paths_of(&now_omitted));
    }
    let Some(tip) = &session.tip else {
        return "Start of the session".to_owned();
    };
    if let Some(git) = &provenance.git
        && !git.part.moves.is_empty()
    {
        return "Changes from git".to_owned();
    }
    let changed_repositories = nested::changed(&session.note.nested, &state.links);
    if !changed_repositories.is_empty() {
        return sentence("Change files in", &changed_repositories);
    }
    if tip.details != state.details {
        return "Change modes or line endings".to_owned();
    }
    "No change to files".to_owned()
}

fn verb_for(changes: &[&Change]) -> &'static str {
    if changes.iter().all(|change| change.old.is_none()) {
        "Add"
    } else if changes.iter().all(|change| change.new.is_none()) {
        "Remove"
    } else {
        "Change"
    }
}

fn paths_of<'a>(changes: &[&'a Change]) -> Vec<&'a RepoPath> {
    changes.iter().map(|change| &change.path).collect()
}

fn sentence(verb: &str, paths: &[&RepoPath]) -> String {
    let with_paths = format!("{verb} {}", listing(paths, MAX_NAMED_PATHS));
    if with_paths.chars().count() <= MAX_LENGTH_WITH_PATHS {
        return with_paths;
    }
    format!("{verb} {}", count(paths.len(), "path"))
}
