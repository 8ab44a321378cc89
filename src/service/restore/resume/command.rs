//! Going to the checkpoint that is to be resumed.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::adopt::{
    KeptSession, adopt, fetched_tip_to_adopt, warn_if_diverged, warn_if_rewritten_elsewhere,
};
use super::branch::{self, BranchChoice};
use super::choice;
use super::nested::{self, NestedSessions, SpareSessions};
use super::set_aside::{Present, SetAside, lock_current_if_first};
use super::worktree;
use crate::agents::native::Continuation;
use crate::agents::{self, Agent};
use crate::engine::restore::{self, Record, RestoreOptions, RestoreReport, Switch, Target};
use crate::engine::{self, Access, Draft, Transaction, Workspace};
use crate::git::{Repo, head};
use crate::model::shell::Shell;
use crate::model::text::one_line;
use crate::model::{Checkpoint, Error, ErrorKind, Kind, Note, Scope, Uid};
use crate::service::Repository;
use crate::service::inspect::brief;
use crate::service::maintain::replaced;
use crate::service::restore::shared::{default_options, prepare_agent, same_conversation};
use crate::service::save::create::{self, CreateRequest};
use crate::settings;
use crate::store::{self, Address, LockedSession, Resumed, SessionLock};
use crate::sync::shallow;
use crate::worktree::checkout::journal;

#[derive(Clone, Default)]
pub struct ResumeRequest {
    /// A session or a checkpoint. By default the current session, or else the newest.
    pub id: Option<String>,
    /// Switch to this branch: a new one at the checkpoint's base, one that is there, or the one that the work was on.
    /// An empty name asks for `checkpoint/SESSION-NUMBER`.
    pub branch: Option<String>,
    /// Resume in a new worktree at this path, and leave the present one alone.
    pub worktree: Option<PathBuf>,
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
    /// The local sessions that fetched ones have replaced.
    pub kept: Vec<KeptSession>,
    /// HEAD is not the commit that the checkpoint was made on.
    pub base_differs: bool,
    /// The root of the worktree that was made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_worktree: Option<String>,
    /// The checkpoint that was asked for, if a fork of it has been resumed in the new worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork_of: Option<String>,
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
    shallow::reconnect(repository.repo())?;
    choice::get_newest_work(repository)?;
    let mut target = choice::choose(&repository.workspace, request.id.as_deref())?;
    if is_hand_off_in_place(repository, &request, &target)? {
        // Edits since the last turn are part of the work that the next agent takes over.
        create::create(repository, CreateRequest::default())?;
        target = repository.workspace.local_tip()?;
    }
    if let Some(directory) = &request.worktree {
        return resume_beside(repository.repo(), directory, &request, &target, agent);
    }
    let report = if target.has_files() || request.branch.is_some() {
        target.require_files()?;
        let branch = branch::choose(repository.repo(), &target, request.branch.as_deref())?;
        take_up(&repository.workspace, &request, target, branch)?
    } else {
        take_up_imported(&repository.workspace, target)?
    };
    Ok(hand_over(repository, report, agent))
}

/// Whether the user only changes agent, in the session and on the files that they have.
fn is_hand_off_in_place(
    repository: &Repository,
    request: &ResumeRequest,
    target: &Checkpoint,
) -> Result<bool> {
    let names_a_place =
        request.id.is_some() || request.branch.is_some() || request.worktree.is_some();
    if request.agent.is_none() || names_a_place || !target.has_files() {
        return Ok(false);
    }
    let current = repository.workspace.requesting(None).tip()?;
    let is_from_here = target.worktree == repository.repo().worktree_id();
    Ok(is_from_here && current.is_some_and(|current| current.commit == target.commit))
}

/// Resumes `target` in a new worktree at `directory`.
fn resume_beside(
    repo: &Repo,
    directory: &Path,
    request: &ResumeRequest,
    target: &Checkpoint,
    agent: Option<&'static dyn Agent>,
) -> Result<ResumeReport> {
    target.require_files()?;
    let created = worktree::create(repo, directory, target)?;
    let take_up_there = || {
        let branch = branch::choose(created.repo(), target, request.branch.as_deref())?;
        let checkpoint = worktree::own_checkpoint(&created, target)?;
        take_up(&created.workspace, request, checkpoint, branch)
    };
    let report = take_up_there().inspect_err(|_| worktree::discard(repo, &created))?;
    worktree::carry_hooks_over(repo, &created);

    let mut report = hand_over(&created, report, agent);
    let root = created.repo().root().to_string_lossy().into_owned();
    if let Some(continuation) = &mut report.continuation {
        continuation.command = Shell::of_user().in_directory(&root, &continuation.command);
    }
    if report.target.session != target.session {
        report.fork_of = Some(target.id());
    }
    report.new_worktree = Some(root);
    Ok(report)
}

/// Adds what an agent needs to go on.
fn hand_over(
    repository: &Repository,
    mut report: ResumeReport,
    agent: Option<&'static dyn Agent>,
) -> ResumeReport {
    for warn in [warn_if_rewritten_elsewhere, warn_if_diverged] {
        if let Err(error) = warn(repository.repo(), &report.target.session) {
            repository.repo().observer.notice(&format!("{error:#}"));
        }
    }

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
    report
}

fn agent_named(name: &str) -> Result<&'static dyn Agent> {
    let Some(agent) = agents::named(name) else {
        let message = format!("there is no agent '{}'", one_line(name, 80));
        bail!(Error::new(ErrorKind::Usage, message).hint("'git checkpoint resume -h' lists them"));
    };
    Ok(agent)
}

/// Makes the session of an imported checkpoint the current one, with that conversation. The files stay as they are.
fn take_up_imported(workspace: &Workspace, checkpoint: Checkpoint) -> Result<ResumeReport> {
    let repo = workspace.repo();
    let mut transaction = engine::begin(workspace)?;
    let mut session = transaction.open_session(&checkpoint.session)?;
    let target = Target::load_for_conversation(repo, &checkpoint)?;
    let mut kept = Vec::new();
    if let Some(theirs) = fetched_tip_to_adopt(repo, &session, &checkpoint)?
        && let Some(old_tip) = adopt(&transaction, &mut session, &theirs)?
    {
        kept.push(KeptSession {
            session: old_tip.session,
            repository: None,
        });
    }

    let mut restored = RestoreReport::default();
    let newest = session.tip.as_ref().map(|tip| tip.uid);
    if newest != Some(checkpoint.uid) {
        let present = engine::capture(&mut transaction, &session)?;
        restored.saved = transaction.save_before(&mut session, &present, "resume")?;
        let draft = target.draft(repo, &session, Kind::RESTORE, Scope::Conversation)?;
        transaction.append(&mut session, &present, &draft)?;
    }
    store::context::forget(repo, &checkpoint.session)?;
    transaction.state_mut().current = Some(checkpoint.session.clone());
    transaction.save_state()?;

    restored.target = Some(checkpoint.clone());
    restored.conversation_restored = true;
    Ok(ResumeReport {
        restored,
        return_to: None,
        kept,
        base_differs: false,
        new_worktree: None,
        fork_of: None,
        briefing: None,
        continuation: None,
        local_id: checkpoint.id(),
        target: checkpoint,
    })
}

/// A resume that has been checked, and has changed nothing yet.
struct Resumption {
    target: Target,
    session: LockedSession,
    current_lock: Option<SessionLock>,
    /// The newest checkpoint of the fetched session that the local one is to become.
    to_adopt: Option<Checkpoint>,
    branch: BranchChoice,
}

/// Makes the target's session the current one, and its files those of the working tree.
fn take_up(
    workspace: &Workspace,
    request: &ResumeRequest,
    checkpoint: Checkpoint,
    branch: BranchChoice,
) -> Result<ResumeReport> {
    let repo = workspace.repo();
    let switch = match &branch {
        BranchChoice::Create(switch) => Some(switch.clone()),
        BranchChoice::Stay | BranchChoice::Existing(_) => None,
    };
    let options = RestoreOptions {
        keep_new: request.keep_new || settings::KEEP_NEW.get(repo)?,
        force: request.force,
        switch,
        ..default_options()
    };
    let mut transaction = engine::begin(workspace)?;
    let current_lock = lock_current_if_first(&transaction, &checkpoint.session)?;
    let session = transaction.open_session(&checkpoint.session)?;
    let to_adopt = fetched_tip_to_adopt(repo, &session, &checkpoint)?;
    let target = Target::load(repo, &checkpoint)?;
    let present = Present::capture(&mut transaction, &session)?;

    let resumption = Resumption {
        target,
        session,
        current_lock,
        to_adopt,
        branch,
    };
    let report = replace_files(&mut transaction, resumption, &present, &options);
    // A restore that is still to be finished needs the nested sessions as they are.
    if !journal::is_open(repo)
        && let Err(error) = tidy_nested(&transaction, &present)
    {
        repo.observer.notice(&format!("{error:#}"));
    }
    report
}

fn replace_files(
    transaction: &mut Transaction,
    resumption: Resumption,
    present: &Present,
    options: &RestoreOptions,
) -> Result<ResumeReport> {
    let Resumption {
        target,
        mut session,
        current_lock,
        to_adopt,
        branch,
    } = resumption;
    let repo = transaction.worktree().workspace.repo.clone();
    let checkpoint = &target.checkpoint;

    if let BranchChoice::Existing(branch) = &branch {
        // Only its checks are wanted: that the switch would lose nothing.
        let only_switch = RestoreOptions {
            selects: &|_| false,
            switch: Some(Switch::to(branch)),
            ..options.clone()
        };
        restore::plan(transaction, &present.state, &target.state, &only_switch)?;
    }

    // This cannot wait for the plan, which holds the nested repositories until it has been applied.
    let inside = NestedSessions::adopt(
        transaction,
        &present.state.links,
        &target.state.links,
        &checkpoint.session,
    );
    let plan = restore::plan(transaction, &present.state, &target.state, options)?;
    let changes_files = !plan.is_empty();
    let rescues_files = plan.rescues_files();
    let mut restored = plan.report();
    inside.name_missing(&repo, &mut restored.left);
    let uid = Uid::random();
    let prepared = restore::prepare(transaction, plan, uid)?;

    let mut set_aside = SetAside::default();
    if changes_files {
        set_aside = present.save(transaction, current_lock, &session)?;
    }
    let mut kept = inside.kept;
    if let Some(theirs) = to_adopt
        && let Some(old_tip) = adopt(transaction, &mut session, &theirs)?
    {
        kept.push(KeptSession {
            session: old_tip.session.clone(),
            repository: None,
        });
        if let Some(holder) = &mut set_aside.held_by
            && holder.session == checkpoint.session
        {
            *holder = old_tip;
        }
    }

    if let Some(holder) = &set_aside.held_by {
        replaced::record(&repo, holder)?;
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
        Record::Checkpoint => target.draft(&repo, &session, Kind::RESTORE, Scope::All)?,
    };
    draft.uid = uid;
    store::context::forget(&repo, &checkpoint.session)?;
    // It is no part of the restore, since an undo deletes the branch that a restore has switched to.
    if let BranchChoice::Existing(branch) = &branch {
        head::switch(&repo, branch, None)?;
        restored.switched_from = Some(present.state.head.to_string());
        restored.switched_to = Some(branch.to_string());
    }
    restore::apply(
        transaction,
        &mut session,
        prepared,
        draft,
        record,
        &mut restored,
    )?;

    let return_to = set_aside
        .held_by
        .filter(|holder| holder.commit != checkpoint.commit)
        .map(|holder| holder.id());
    if let Some(return_to) = &return_to
        && let Some(tip) = &session.tip
    {
        transaction.state_mut().resumed = Some(Resumed {
            tip: tip.uid,
            return_to: return_to.clone(),
        });
        transaction.save_state()?;
    }

    restored.target = Some(checkpoint.clone());
    restored.saved = set_aside.saved;
    restored.conversation_restored = target
        .note
        .is_some_and(|note| !same_conversation(&note, &Note::default()));
    let head_now = match branch {
        BranchChoice::Stay => present.state.head.clone(),
        BranchChoice::Create(switch) => switch.head(),
        BranchChoice::Existing(branch) => branch,
    };
    Ok(ResumeReport {
        restored,
        return_to,
        kept,
        base_differs: head_now.commit != checkpoint.head.commit,
        new_worktree: None,
        fork_of: None,
        briefing: None,
        continuation: None,
        local_id: checkpoint.id(),
        target: target.checkpoint,
    })
}

fn tidy_nested(transaction: &Transaction, present: &Present) -> Result<()> {
    let outer_spare = Address::local(&present.spare_name).tip(transaction.repo())?;
    let spare = match outer_spare {
        Some(_) => SpareSessions::Keep,
        None => SpareSessions::RemoveIfRedundant,
    };
    let current = transaction.state().current.as_ref();
    nested::tidy(transaction, &present.state.links, spare, current)
}
