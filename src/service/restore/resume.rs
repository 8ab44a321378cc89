//! `resume`: taking a session up in this worktree.

use anyhow::{Result, bail};
use gix::hashtable::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::shared::{default_options, new_branch, prepare_agent, same_conversation};
use crate::agents::native::Continuation;
use crate::agents::{self, Agent};
use crate::engine::restore::{self, Record, RestoreOptions, RestoreReport, Target};
use crate::engine::{self, Access, Draft, Transaction, WorkingState, Workspace, capture};
use crate::git::Repo;
use crate::model::selector::{Place, Selector};
use crate::model::text::one_line;
use crate::model::{Checkpoint, Error, ErrorKind, Kind, Name, Note, Scope, Uid};
use crate::service::Repository;
use crate::service::inspect::brief;
use crate::settings;
use crate::store::{self, Address, LockedSession, Notes, Session, SessionLock};
use crate::sync::divergence;

#[derive(Clone, Default)]
pub struct ResumeRequest {
    /// A session or a checkpoint. By default the current session, or else the newest.
    pub id: Option<String>,
    /// Switch to this new branch at the checkpoint's base. An empty name asks for the usual one.
    pub branch: Option<String>,
    /// Hand the work to this agent, and not to the one that had the conversation.
    pub agent: Option<String>,
    pub keep_new: bool,
    pub force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ResumeReport {
    #[serde(flatten)]
    pub target: Checkpoint,
    pub restored: RestoreReport,
    /// The checkpoint that has the work that was here before.
    pub return_to: Option<String>,
    /// HEAD is not the commit that the checkpoint was made on.
    pub base_differs: bool,
    pub briefing: Option<String>,
    /// How an agent can go on from there.
    #[serde(flatten)]
    pub continuation: Option<Continuation>,
    /// The id that the target has in the local session.
    #[serde(skip)]
    pub local_id: String,
}

pub fn resume(repository: &Repository, request: ResumeRequest) -> Result<ResumeReport> {
    repository.repo().workdir()?;
    let agent = request.agent.as_deref().map(agent_named).transpose()?;
    let target = choose(&repository.workspace, request.id.as_deref())?;
    let mut report = take_up(&repository.workspace, &request, target)?;

    let workspace = repository.workspace.in_session(&report.target.session);
    let local = workspace.resolve(Some(&report.target.number.to_string()));
    let local = local.unwrap_or_else(|_| report.target.clone());
    report.local_id = local.id();
    match brief::briefing(&workspace, &local) {
        Ok(briefing) => report.briefing = Some(briefing.text),
        // The files are in place by now.
        Err(error) => workspace.repo.observer.notice(&format!("{error:#}")),
    }
    report.continuation = prepare_agent(&workspace, &report.target, agent);
    Ok(report)
}

fn agent_named(name: &str) -> Result<&'static dyn Agent> {
    let Some(agent) = agents::named(name) else {
        let message = format!("there is no agent '{}'", one_line(name, 80));
        bail!(Error::new(ErrorKind::Usage, message).hint("'git checkpoint resume -h' lists them"));
    };
    Ok(agent)
}

/// A session's name, or none, means its newest checkpoint, which may be at a remote.
fn choose(workspace: &Workspace, id: Option<&str>) -> Result<Checkpoint> {
    let repo = workspace.repo();
    let has_no_session =
        id.is_none() && workspace.requested.is_none() && workspace.tip()?.is_none();
    let mut newest_anywhere = None;
    if has_no_session {
        newest_anywhere = store::all_tips(repo)?
            .into_iter()
            .max_by_key(|tip| tip.time);
    }
    let target = match newest_anywhere {
        Some(newest) => newest,
        None => workspace.resolve(id)?,
    };

    let names_whole_session = match id.map(Selector::parse) {
        Some(Selector::Word(word)) => word == target.session.as_str(),
        Some(Selector::In { place, .. }) => place == Place::Newest,
        None => true,
    };
    if names_whole_session && target.remote.is_none() {
        return furthest_copy(repo, target);
    }
    Ok(target)
}

/// The fetched copy that has all of the local session and more, or else `local_tip`.
fn furthest_copy(repo: &Repo, local_tip: Checkpoint) -> Result<Checkpoint> {
    let mut furthest = local_tip;
    for copy in store::tips(repo, store::TRACKING)? {
        if copy.session != furthest.session || copy.epoch < furthest.epoch {
            continue;
        }
        let divergence = divergence::between(repo, &furthest, &copy)?;
        if divergence.ahead == 0 && (divergence.behind > 0 || copy.epoch > furthest.epoch) {
            furthest = copy;
        }
    }
    Ok(furthest)
}

/// Makes the target's session the current one, and its files those of the working tree.
fn take_up(
    workspace: &Workspace,
    request: &ResumeRequest,
    checkpoint: Checkpoint,
) -> Result<ResumeReport> {
    let repo = workspace.repo();
    let mut transaction = engine::begin(workspace)?;
    let current_lock = lock_current_if_first(&transaction, &checkpoint.session)?;
    let mut session = transaction.open_session(&checkpoint.session)?;
    let to_adopt = fetched_tip_to_adopt(repo, &session, &checkpoint)?;
    let present = capture(&mut transaction, &session)?;
    let target = Target::load(repo, &checkpoint)?;

    let options = RestoreOptions {
        keep_new: request.keep_new || settings::KEEP_NEW.get(repo)?,
        force: request.force,
        switch: new_branch(repo, &checkpoint, request.branch.as_deref())?,
        ..default_options()
    };
    let base_differs = options.switch.is_none() && present.head.commit != checkpoint.head.commit;
    let plan = restore::plan(&mut transaction, &present, &target.state, &options)?;
    let changes_files = !plan.is_empty();
    let rescues_files = plan.rescues_files();
    let mut restored = plan.report();
    let uid = Uid::random();
    let prepared = restore::prepare(&mut transaction, plan, uid)?;

    let mut set_aside = SetAside::default();
    if changes_files {
        set_aside = save_elsewhere(&mut transaction, current_lock, &session, &present)?;
    }
    if let Some(theirs) = to_adopt {
        session.adopt(repo, &theirs)?;
    }

    let is_newest = session
        .tip
        .as_ref()
        .is_some_and(|tip| tip.uid == checkpoint.uid);
    // A rescue must be recorded, or nothing could bring the files back.
    let record = if is_newest && !rescues_files {
        Record::Nothing
    } else {
        Record::Checkpoint
    };
    let mut draft = match record {
        Record::Nothing => Draft::new(Kind::RESTORE, &session),
        Record::Checkpoint => target.draft(repo, &session, Kind::RESTORE, Scope::All)?,
    };
    draft.uid = uid;
    store::context::forget(repo, &checkpoint.session)?;
    restore::apply(
        &mut transaction,
        &mut session,
        prepared,
        draft,
        record,
        &mut restored,
    )?;

    restored.target = Some(checkpoint.clone());
    restored.saved = set_aside.saved;
    restored.conversation_restored = target
        .note
        .is_some_and(|note| !same_conversation(&note, &Note::default()));
    let return_to = set_aside
        .held_by
        .filter(|holder| holder.uid != checkpoint.uid);
    Ok(ResumeReport {
        restored,
        return_to: return_to.map(|holder| holder.id()),
        base_differs,
        briefing: None,
        continuation: None,
        local_id: checkpoint.id(),
        target: checkpoint,
    })
}

/// The current session may have to take the present files. Sessions are locked in the order of their names, or two
/// worktrees that swap sessions could wait for each other.
fn lock_current_if_first(transaction: &Transaction, resumed: &Name) -> Result<Option<SessionLock>> {
    match &transaction.state().current {
        Some(current) if current.as_str().to_lowercase() < resumed.as_str().to_lowercase() => {
            Ok(Some(transaction.lock_session(current)?))
        }
        _ => Ok(None),
    }
}

/// The newest checkpoint of the fetched session that `target` is in, if the local session is to become that one.
fn fetched_tip_to_adopt(
    repo: &Repo,
    local: &Session,
    target: &Checkpoint,
) -> Result<Option<Checkpoint>> {
    if target.remote.is_none() {
        return Ok(None);
    }
    let address = Address::of(target);
    let Some(theirs) = address.tip(repo)? else {
        return Ok(None);
    };
    // Whatever the session will need must be readable before it becomes ours.
    let notes = Notes::open(repo, &address)?;
    notes.collect_blobs(repo, &notes.read(&theirs)?, &mut HashSet::default())?;

    let Some(ours) = &local.tip else {
        return Ok(Some(theirs));
    };
    let divergence = divergence::between(repo, ours, &theirs)?;
    let theirs_is_later =
        theirs.epoch > ours.epoch || (divergence.behind > 0 && !divergence.rewritten);
    if divergence.ahead == 0 && theirs_is_later {
        return Ok(Some(theirs));
    }
    if divergence.behind > 0 {
        let name = &ours.session;
        let message = format!(
            "the session {name} has diverged from {}",
            theirs.session_label()
        );
        let id = target.id();
        bail!(
            Error::new(ErrorKind::Diverged, message)
                .hint(format!(
                    "keep both: 'git checkpoint fork {id} NEW-NAME', then resume that"
                ))
                .hint(format!(
                    "or fork yours, and free the name with 'git checkpoint delete {name}'"
                ))
        );
    }
    Ok(None)
}

/// Where the files that were in the working tree are now.
#[derive(Default)]
struct SetAside {
    /// The checkpoint that has them. There is none if HEAD has them.
    held_by: Option<Checkpoint>,
    /// That checkpoint, if it had to be made.
    saved: Option<Checkpoint>,
}

/// Saves the present files outside the resumed session, where they would be pushed or make it diverge.
fn save_elsewhere(
    transaction: &mut Transaction,
    current_lock: Option<SessionLock>,
    resumed: &Session,
    present: &WorkingState,
) -> Result<SetAside> {
    if let Some(tip) = &resumed.tip {
        // Another worktree's usual modes may differ from ours, and that is no edit.
        let same_tree_elsewhere =
            tip.tree == present.files.tree && tip.worktree != present.worktree;
        if present.same_files(tip) || same_tree_elsewhere {
            return Ok(SetAside {
                held_by: Some(tip.clone()),
                saved: None,
            });
        }
    }
    let mut other = match current_lock {
        Some(lock) => LockedSession::read(transaction.repo(), lock)?,
        None => transaction.open_session(&name_of_other(transaction, resumed.name())?)?,
    };
    if other.tip.is_none() && !present.has_uncommitted_work(transaction.repo()) {
        return Ok(SetAside::default());
    }
    let action = format!("resuming {}", resumed.address);
    let saved = transaction.save_before(&mut other, present, &action)?;
    Ok(SetAside {
        held_by: other.tip.clone(),
        saved,
    })
}

/// The current session, or a new one if that is the one being resumed.
fn name_of_other(transaction: &Transaction, resumed: &Name) -> Result<Name> {
    match &transaction.state().current {
        Some(current) if !current.equals_ignoring_case(resumed) => Ok(current.clone()),
        _ => transaction.worktree().workspace.fresh_name(Some("unsaved")),
    }
}
