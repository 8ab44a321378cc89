//! Reading the working tree as it is now.

use anyhow::Result;
use gix::ObjectId;

use super::access::Access;
use super::nested;
use super::working_state::{WorkingState, details_digest};
use super::worktree::Worktree;
use crate::git::{Objects, Repo, head};
use crate::model::{Head, RepoPath};
use crate::store::{Address, Session};
use crate::worktree::{Detection, ScanRequest};

#[derive(Default)]
pub(super) struct CaptureOptions {
    /// Paths to capture whatever the ignore rules and the limits say.
    pub include: Vec<RepoPath>,
    /// If it is known that nothing else has changed, only the directories above these paths are looked at.
    pub only: Option<Vec<RepoPath>>,
    pub detection: Detection,
}

/// The present state. A transaction also checkpoints each nested repository, in a session of the same name.
pub fn capture<A: Access>(access: &mut A, session: &Session) -> Result<WorkingState> {
    capture_with(access, session, CaptureOptions::default())
}

/// As `capture`, but it takes a watcher's word for what has changed. Not for a command that replaces files.
pub fn capture_quickly<A: Access>(access: &mut A, session: &Session) -> Result<WorkingState> {
    let options = CaptureOptions {
        detection: Detection::Watcher,
        ..CaptureOptions::default()
    };
    capture_with(access, session, options)
}

pub(super) fn capture_with<A: Access>(
    access: &mut A,
    session: &Session,
    options: CaptureOptions,
) -> Result<WorkingState> {
    let head = head_or_last_known(access.repo(), session);
    // With no time, every file counts as too new to be cached.
    let started = access.filesystem_time().unwrap_or(0);
    let previous_tree = session.tip_with_files().map(|tip| tip.tree);

    let worktree = access.worktree_mut();
    worktree.expire_git_state();
    let mut request = ScanRequest::new(started, previous_tree, worktree.state.held.clone());
    request.include = options.include.clone();
    request.only = options.only;
    request.detection = options.detection;
    request.head = head.commit;
    request.other_tip = tree_of_last_session(worktree, session);
    let scanning = worktree.scanning();
    let snapshot = scanning.scanner.scan(scanning.objects, request)?;
    // A preview could not remember that it has told the user.
    if scanning.objects.is_durable() {
        let repo = scanning.objects.repo();
        scanning
            .scanner
            .announce_holds(repo, &snapshot.files.omitted);
    }
    worktree.state.held = snapshot.held.into_iter().collect();

    let capture_inner = |inner: &mut A, session: &Session, path: &RepoPath| {
        let options = CaptureOptions {
            include: paths_inside(&options.include, path),
            only: None,
            detection: options.detection,
        };
        capture_with(inner, session, options)
    };
    let inside = nested::capture_all(access, session.name(), snapshot.nested, &capture_inner);
    let mut files = snapshot.files;
    files.omitted.extend(inside.omitted);
    access.worktree_mut().private_in_nested = inside.private;
    Ok(WorkingState {
        details: details_digest(&files.details, &inside.links),
        files,
        links: inside.links,
        head,
        worktree: access.repo().worktree_id(),
        is_complete: true,
        checkpoint: None,
        is_present: true,
    })
}

/// Those of `paths` that are below `directory`, as paths from there.
fn paths_inside(paths: &[RepoPath], directory: &RepoPath) -> Vec<RepoPath> {
    let mut inside = Vec::new();
    for path in paths {
        if path != directory && path.is_within(directory) {
            inside.push(path.relative_to(directory));
        }
    }
    inside
}

/// The newest tree of the session that was last written in this worktree, unless that is `session`.
fn tree_of_last_session(worktree: &Worktree, session: &Session) -> Option<ObjectId> {
    let last = worktree.state.current.as_ref()?;
    if last == session.name() {
        return None;
    }
    let tip = Address::local(last).tip(worktree.workspace.repo()).ok()??;
    tip.has_files().then_some(tip.tree)
}

/// A power cut can empty the ref of a branch, which is when the files most need saving.
fn head_or_last_known(repo: &Repo, session: &Session) -> Head {
    head::read(repo).unwrap_or_else(|error| {
        repo.observer.damage(&format!(
            "cannot read HEAD, so it is taken to be where the session last saw it: {error:#}"
        ));
        let last_known = session.tip.as_ref().map(|tip| tip.head.clone());
        last_known.unwrap_or_default()
    })
}
