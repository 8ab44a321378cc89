//! Submodules, and other repositories inside the working tree.
//!
//! A tree holds only a nested repository's HEAD. Its files are checkpointed in that repository itself, in a session
//! of the same name, and the outer checkpoint's note has a `Link` to that checkpoint.

use anyhow::Result;

use super::access::Access;
use super::nested_worktree::{check_stands_alone, session_in};
use super::working_state::WorkingState;
use super::workspace::Workspace;
use crate::git::Repo;
use crate::model::note::{Link, Omission};
use crate::model::{Checkpoint, History, Name, RepoPath, Unknown};
use crate::secrets::Redactor;
use crate::store::{self, Session};

const MAX_REASON_LENGTH: usize = 200;

/// How the name of a session starts, in which a resume keeps a history that it has replaced.
pub const REPLACED_PREFIX: &str = "old-";

/// Captures the worktree at a path of the outer one, and so in turn the repositories inside it.
pub(super) type Capture<'a, A> = &'a dyn Fn(&mut A, &Session, &RepoPath) -> Result<WorkingState>;

/// What the outer checkpoint must record of its nested repositories.
#[derive(Default)]
pub(super) struct Captured {
    pub links: Vec<Link>,
    /// With paths from the root of the outer working tree.
    pub omitted: Vec<Omission>,
    /// What is ignored or held in them, in the same form.
    pub private: Vec<RepoPath>,
}

/// Holds the repository at `path` in the same way as `outer`, with `session` as its current one.
pub fn open<A: Access>(outer: &A, path: &RepoPath, session: &Name) -> Result<A> {
    hold(outer, outer.repo().open_nested(path)?, session)
}

fn hold<A: Access>(outer: &A, repo: Repo, session: &Name) -> Result<A> {
    check_stands_alone(&repo)?;
    outer.open_other(&Workspace::new(repo, Some(session.to_string())))
}

/// Checkpoints each repository in `paths`. One that fails is omitted, and does not fail the others.
pub(super) fn capture_all<A: Access>(
    outer: &A,
    session: &Name,
    paths: Vec<RepoPath>,
    capture: Capture<A>,
) -> Captured {
    let mut captured = Captured::default();
    for path in paths {
        if let Err(error) = capture_one(outer, session, &path, capture, &mut captured) {
            let cause = Redactor::built_in().text(&format!("{error:#}"));
            let cause = cause.one_line(MAX_REASON_LENGTH);
            let reason = format!("a nested repository that could not be saved: {cause}");
            captured.omitted.push(Omission::new(path, reason));
        }
    }
    captured
}

fn capture_one<A: Access>(
    outer: &A,
    outer_session: &Name,
    path: &RepoPath,
    capture: Capture<A>,
    captured: &mut Captured,
) -> Result<()> {
    let repo = outer.repo().open_nested(path)?;
    let session_name = session_in(&repo, outer_session);
    let mut inner = hold(outer, repo, &session_name)?;
    let mut session = inner.current_session()?;
    let state = capture(&mut inner, session.as_ref(), path)?;
    inner.record(&mut session, &state)?;

    let tip = session.as_ref().tip.as_ref();
    captured.links.push(Link {
        path: path.clone(),
        session: session_name,
        // A preview has made no checkpoint.
        id: tip.map(|tip| tip.uid).unwrap_or_default(),
        files: state.digest(),
        uncommitted: state.has_uncommitted_work(inner.repo()),
        unknown: Unknown::default(),
    });
    captured
        .omitted
        .extend(from_outside(path, &state.files.omitted));
    for private in inner.worktree().private_paths() {
        captured.private.push(path.join(private.as_bytes()));
    }
    Ok(())
}

/// The checkpoint that `link` names, in the nested repository `inner`. It may be local there, or fetched, or in a
/// history that a resume has replaced.
pub fn linked_checkpoint(inner: &Repo, link: &Link) -> Result<Option<Checkpoint>> {
    let tips = store::all_tips(inner)?;
    let named = tips.iter().filter(|tip| tip.session == link.session);
    let replaced = tips
        .iter()
        .filter(|tip| tip.remote.is_none() && tip.session.as_str().starts_with(REPLACED_PREFIX));
    for tip in named.chain(replaced) {
        if let Ok(Some(checkpoint)) = inner.find(tip, |checkpoint| checkpoint.uid == link.id) {
            return Ok(Some(checkpoint));
        }
    }
    Ok(None)
}

/// Omissions of the repository at `path`, with their paths as the outer working tree has them.
pub(super) fn from_outside(path: &RepoPath, omissions: &[Omission]) -> Vec<Omission> {
    let moved = |inner: &Omission| Omission::new(path.join(inner.path.as_bytes()), &inner.reason);
    omissions.iter().map(moved).collect()
}

/// The link to the repository at `path`.
pub fn link_at<'a>(links: &'a [Link], path: &RepoPath) -> Option<&'a Link> {
    links.iter().find(|link| link.path == *path)
}

/// The nested repositories that both states have, with different files in them.
pub fn changed<'a>(before: &[Link], after: &'a [Link]) -> Vec<&'a RepoPath> {
    let differs =
        |new: &&Link| link_at(before, &new.path).is_some_and(|old| old.files != new.files);
    after
        .iter()
        .filter(differs)
        .map(|link| &link.path)
        .collect()
}
