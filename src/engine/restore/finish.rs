//! Doing what one repository's journal says, and recording it.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::effects::Effects;
use super::git_position::GitPosition;
use super::options::Switch;
use crate::engine::access::Access;
use crate::engine::capture::{CaptureOptions, capture_with};
use crate::engine::draft::Draft;
use crate::engine::transaction::Transaction;
use crate::engine::working_state::WorkingState;
use crate::git::{Objects, Repo, head};
use crate::git_state::{self, GitLeft};
use crate::model::note::Omission;
use crate::model::{Checkpoint, Name, RepoPath, Uid};
use crate::store::{LockedSession, Session};
use crate::worktree::Files;
use crate::worktree::checkout::journal::{self, Journal};
use crate::worktree::checkout::{self, Attempt, originals};

/// What is left to do once the files are in place. The journal holds it, under the names of the first release.
#[derive(Serialize, Deserialize)]
pub struct PostApply {
    pub session: Name,
    pub draft: Draft,
    pub switch: Option<Switch>,
    #[serde(rename = "unrecorded")]
    pub records_nothing: bool,
    /// Paths to stop holding after the restore succeeds.
    #[serde(rename = "release")]
    pub stop_holding: BTreeSet<RepoPath>,
    /// The first release did not record it.
    pub git_state: Option<GitPosition>,
    /// The session's checkpoint that has the files from before. A resume saves those in another session.
    pub starts_from: Option<Uid>,
    /// The repositories inside this one that have a waiting journal, each after those inside it.
    #[serde(default)]
    pub nested: Vec<RepoPath>,
    #[serde(default)]
    pub git: git_state::Work,
    /// The paths that could not be changed, once the others have been. It is set only if git's state is to follow.
    #[serde(default)]
    pub files_done: Option<Vec<Omission>>,
}

pub struct Applied {
    pub checkpoint: Option<Checkpoint>,
    /// The paths that could not be changed.
    pub failed: Vec<Omission>,
    /// The files that were rescued although the plan did not foresee it.
    pub rescued: Vec<Omission>,
    pub git_failed: Vec<GitLeft>,
}

/// Does what the journal says, and closes it. Doing so again after a crash is harmless.
pub fn carry_out(
    transaction: &mut Transaction,
    session: &mut LockedSession,
    mut journal: Journal<PostApply>,
    attempt: Attempt,
) -> Result<Applied> {
    let failed = change_files(transaction.repo(), &mut journal, attempt)?;
    let work = journal.work;
    let post_apply = journal.post_apply;
    let unchanged: HashSet<&RepoPath> = failed.iter().map(|failure| &failure.path).collect();
    stop_holding(transaction, &post_apply, &unchanged)?;
    if let Some(switch) = &post_apply.switch {
        switch_head(transaction.repo(), switch)?;
    }
    let rescued = originals::rescue_unreproducible(
        transaction.objects(),
        &work,
        &journal.originals,
        &unchanged,
    )?;

    let mut touched = CaptureOptions::default();
    let mut git_failed = Vec::new();
    if post_apply.git.is_empty() {
        touched.only = Some(work.paths());
    } else {
        let message = format!("checkpoint: {}", post_apply.draft.kind.as_str());
        git_failed = post_apply.git.carry_out(transaction.repo(), &message);
    }
    let restored = capture_with(transaction, session, touched)?;
    if !post_apply.stop_holding.is_empty() {
        // Once the restore is recorded it is not done again, and an older cache would bring the holds back.
        transaction.save_state()?;
    }
    let mut checkpoint = None;
    if !post_apply.records_nothing {
        let objects = transaction.objects();
        let before = files_before(transaction.repo(), session, post_apply.starts_from);
        let effects = Effects::find(objects, &work, &unchanged, before.as_ref(), &restored.files)?;
        let mut draft = post_apply.draft;
        effects.add_to(objects, &mut draft)?;
        let repo = transaction.repo();
        if draft.git_changes > 0 {
            draft.git_changed = Some(post_apply.git.changed_refs_and_stashes(&git_failed));
        }
        let all_rescued = &mut draft.note.rescued;
        all_rescued.retain(|file| work.has_rescued(repo, &file.path));
        all_rescued.extend(rescued.iter().cloned());
        checkpoint = Some(transaction.append(session, &restored, &draft)?);
    }
    transaction.state_mut().current = Some(post_apply.session);
    transaction.save_state()?;
    journal::close(transaction.repo())?;
    Ok(Applied {
        checkpoint,
        failed,
        rescued,
        git_failed,
    })
}

/// Returns the paths that could not be changed.
fn change_files(
    repo: &Repo,
    journal: &mut Journal<PostApply>,
    attempt: Attempt,
) -> Result<Vec<Omission>> {
    if let Some(failed) = &journal.post_apply.files_done {
        return Ok(failed.clone());
    }
    let failed = checkout::apply(repo, &journal.work, attempt)?;
    // From here on, a HEAD or an index that has changed is no sign that the user has gone on without us.
    if !journal.post_apply.git.is_empty() {
        journal.post_apply.files_done = Some(failed.clone());
        journal.write(repo)?;
    }
    Ok(failed)
}

/// Ends the holds that the restore has made needless, except at the paths that it left `unchanged`.
pub fn stop_holding(
    transaction: &mut Transaction,
    post_apply: &PostApply,
    unchanged: &HashSet<&RepoPath>,
) -> Result<()> {
    for path in &post_apply.stop_holding {
        if !unchanged.contains(path) {
            transaction.state_mut().held.remove(path);
            let scanning = transaction.worktree_mut().scanning();
            scanning.scanner.release(scanning.objects.repo(), path);
        }
    }
    transaction.state().save(transaction.repo())
}

/// The files of the session's newest checkpoint, if that is the one that the restore `starts_from`.
fn files_before(repo: &Repo, session: &Session, starts_from: Option<Uid>) -> Option<Files> {
    let tip = session.tip.as_ref()?;
    if starts_from != Some(tip.uid) || session.note.id != tip.uid {
        return None;
    }
    let state = WorkingState::of_checkpoint(repo, tip, Some(&session.note)).ok()?;
    Some(state.files)
}

fn switch_head(repo: &Repo, switch: &Switch) -> Result<()> {
    head::switch(repo, &switch.head(), switch.index.map(|tree| tree.0))?;
    delete_branch(repo, switch)
}

/// Deletes the branch that `switch` leaves, if it is to go.
pub fn delete_branch(repo: &Repo, switch: &Switch) -> Result<()> {
    match &switch.delete {
        Some(branch) => head::delete_branch(repo, &branch.name, branch.commit.0),
        None => Ok(()),
    }
}
