//! Taking a session up in this worktree, or starting a new one from a checkpoint.

use anyhow::{Result, bail};
use serde::Serialize;

use super::checkpoint::{differs_in_conversation, draft_for, new_branch};
use crate::engine::Workspace;
use crate::engine::edit::{Draft, Edit, WorkingState};
use crate::engine::travel::{Destination, RestoreOptions, RestoreReport};
use crate::git::Repo;
use crate::model::note::{Parent, Spend};
use crate::model::selector::{Place, Selector};
use crate::model::{Checkpoint, Kind, Name, RepoPath, Scope, refuse};
use crate::service::inspect::sessions::Divergence;
use crate::service::save::context;
use crate::store;
use crate::store::{Address, Log, Notes};
use crate::worktree::checkout::journal;

#[derive(Default)]
pub struct Options {
    pub branch: Option<String>,
    pub keep_new: bool,
    pub force: bool,
}

#[derive(Serialize)]
pub struct Resumed {
    #[serde(flatten)]
    pub target: Checkpoint,
    #[serde(rename = "restored")]
    pub travelled: RestoreReport,
    /// The checkpoint that has the work that was here before.
    pub return_to: Option<String>,
    /// HEAD is not the commit that the checkpoint was made on.
    pub base_differs: bool,
}

pub fn resume(workspace: &Workspace, id: Option<&str>, options: &Options) -> Result<Resumed> {
    let repo = &workspace.repo;
    repo.workdir()?;
    let target = choose(workspace, id)?;
    let mut edit = Edit::begin(workspace)?;
    // Locks are taken in the order of their names, or two worktrees that swap sessions could wait for each other.
    let comes_first =
        |name: &&Name| name.as_str().to_lowercase() < target.session.as_str().to_lowercase();
    let left = edit
        .state
        .current
        .as_ref()
        .filter(comes_first)
        .map(|name| Log::lock_only(repo, name))
        .transpose()?;
    let mut log = edit.open(&target.session)?;
    let to_adopt = fetched_tip_to_adopt(repo, &log, &target)?;
    let (present, destination) = (edit.capture(&log)?, Destination::of(repo, &target)?);
    let route = RestoreOptions {
        keep_new: options.keep_new || repo.config_flag("checkpoint.keepNew", false)?,
        force: options.force,
        switch: options
            .branch
            .as_deref()
            .map(|name| new_branch(repo, &target, name))
            .transpose()?,
        ..RestoreOptions::default()
    };
    let base_differs = route.switch.is_none() && present.head.commit != target.head.commit;
    let leg = edit.plan(&present, &destination, route)?;
    let mut report = RestoreReport {
        conversation_restored: destination
            .note
            .as_ref()
            .is_some_and(|note| differs_in_conversation(note, &Default::default())),
        ..RestoreReport::default()
    };
    leg.report(&RepoPath::default(), &mut report);
    let (uid, changes_files, rescues) =
        (crate::model::Uid::random(), !leg.is_empty(), leg.rescues());
    let prepared = edit
        .prepare(leg, uid)
        .inspect_err(|_| drop(journal::close(repo)))?;
    let before = if changes_files {
        set_aside(&mut edit, left, &log, &present, &mut report)?
    } else {
        None
    };
    if let Some(theirs) = to_adopt {
        log.adopt(repo, &theirs)?;
    }
    // A rescue must be recorded, or nothing could bring the files back.
    let unrecorded = log.tip.as_ref().is_some_and(|tip| tip.uid == target.uid) && !rescues;
    let draft = match unrecorded {
        true => Draft::new(Kind::RESTORE, &log),
        false => draft_for(
            repo,
            &log,
            &target,
            destination.note.as_ref(),
            Kind::RESTORE,
            Scope::All,
        )?,
    };
    context::forget(repo, &target.session)?;
    edit.apply(
        &mut log,
        prepared,
        Draft { uid, ..draft },
        unrecorded,
        &mut report,
    )?;
    let return_to = before
        .filter(|before| before.uid != target.uid)
        .map(|before| before.id());
    Ok(Resumed {
        travelled: RestoreReport {
            target: Some(target.clone()),
            ..report
        },
        target,
        return_to,
        base_differs,
    })
}

/// A session's name, or none, means its newest checkpoint, which may be at a remote.
fn choose(workspace: &Workspace, id: Option<&str>) -> Result<Checkpoint> {
    let repo = &workspace.repo;
    let nothing_current =
        id.is_none() && workspace.requested.is_none() && workspace.tip()?.is_none();
    let newest = nothing_current
        .then(|| store::all_tips(repo))
        .transpose()?
        .into_iter()
        .flatten()
        .max_by_key(|tip| tip.time);
    let mut target = newest.map_or_else(|| workspace.resolve(id), Ok)?;
    let whole_session = match id.map(Selector::parse) {
        Some(Selector::Word(word)) => word == target.session.as_str(),
        Some(Selector::In { place, .. }) => place == Place::Newest,
        None => true,
    };
    if whole_session && target.remote.is_none() {
        for theirs in store::tips(repo, store::TRACKING)? {
            let is_later = |standing: Divergence| {
                standing.ahead == 0 && (standing.behind > 0 || theirs.epoch > target.epoch)
            };
            if theirs.session == target.session
                && theirs.epoch >= target.epoch
                && is_later(Divergence::between(repo, &target, &theirs)?)
            {
                target = theirs;
            }
        }
    }
    Ok(target)
}

fn fetched_tip_to_adopt(repo: &Repo, log: &Log, target: &Checkpoint) -> Result<Option<Checkpoint>> {
    let Some(theirs) = target
        .remote
        .as_ref()
        .map(|_| Address::of(target).tip(repo))
        .transpose()?
        .flatten()
    else {
        return Ok(None);
    };
    // Whatever the session will need must be readable before it becomes ours.
    store::blobs_of(repo, &Notes::of(repo, &theirs)?, &mut Default::default())?;
    let Some(ours) = &log.tip else {
        return Ok(Some(theirs));
    };
    let standing = Divergence::between(repo, ours, &theirs)?;
    if standing.ahead == 0
        && (theirs.epoch > ours.epoch || (standing.behind > 0 && !standing.rewritten))
    {
        return Ok(Some(theirs));
    }
    if standing.behind > 0 {
        bail!(
            refuse(format!(
                "the session {} has diverged from {}",
                ours.session,
                theirs.session_label()
            ))
            .hint(format!(
                "keep both: 'git checkpoint fork {} NEW-NAME', then resume that",
                target.id()
            ))
            .hint(format!(
                "or fork yours, and free the name with 'git checkpoint delete {}'",
                ours.session
            ))
        );
    }
    Ok(None)
}

/// Saves the present files outside the resumed session, where they would be pushed or make it diverge. `left` is
/// the current session, if it has been locked already.
fn set_aside(
    edit: &mut Edit,
    left: Option<Log>,
    resumed: &Log,
    present: &WorkingState,
    report: &mut RestoreReport,
) -> Result<Option<Checkpoint>> {
    if let Some(tip) = resumed.tip.as_ref().filter(|tip| {
        tip.tree == present.files.tree
            && (present.same_files(tip) || tip.worktree != present.worktree)
    }) {
        return Ok(Some(tip.clone()));
    }
    let other = edit
        .state
        .current
        .clone()
        .filter(|current| !current.equals_ignoring_case(&resumed.address.name));
    let mut log = match left {
        Some(mut log) => log.reload(&edit.repo).map(|()| log)?,
        None => {
            edit.open(&other.map_or_else(|| edit.workspace.fresh_name(Some("unsaved")), Ok)?)?
        }
    };
    let committed = present.files.tree == edit.repo.tree_or_empty(present.head.commit)
        && present.links.iter().all(|link| !link.uncommitted);
    if committed && log.tip.is_none() {
        return Ok(None);
    }
    report.saved =
        edit.save_present(&mut log, present, &format!("resuming {}", resumed.address))?;
    Ok(log.tip)
}

/// Starts the session `name` with the files, conversation and task of `source`. The working tree stays as it is.
pub fn fork(workspace: &Workspace, source: &Checkpoint, name: &str) -> Result<Checkpoint> {
    let (repo, name) = (&workspace.repo, Name::session(name)?);
    let note = Notes::of(repo, source)?;
    let mut edit = Edit::begin(workspace)?;
    let mut log = edit.open(&name)?;
    if log.tip.is_some() {
        bail!(refuse(format!("there is a session '{name}' already")).hint("choose another name"));
    }
    let mut draft = Draft {
        summary: Some(format!("Fork of {}", source.id())),
        ..Draft::new(Kind::FORK, &log)
    };
    draft.note.rewind_to(&note);
    draft.note.usage = Spend {
        counted: note.usage.counted,
        ..Spend::default()
    };
    draft.note.parent = Some(Parent::of(source));
    draft.attach_conversations(repo)?;
    let Destination { files, links, .. } = Destination::of(repo, source)?;
    edit.append(
        &mut log,
        &WorkingState {
            files,
            links,
            head: source.head.clone(),
            details: source.details,
            worktree: source.worktree,
        },
        draft,
    )
}
