//! `prune`: dropping old checkpoints, and deleting rescued files.

use std::collections::BTreeSet;
use std::fs::DirEntry;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use time::OffsetDateTime;

use super::removal::{Removal, checkpoints_of};
use crate::engine::{self, Access, Workspace};
use crate::git::{Repo, commit, date};
use crate::model::{Checkpoint, Name, RepoPath};
use crate::platform::disk;
use crate::service::Repository;
use crate::store::rewrite::{Bases, Rewrite, rewrite};
use crate::store::{self, Session};
use crate::timeline::retention::{self, Limits};
use crate::worktree::checkout::rescue;

/// It works on the requested session, or else on every local one.
#[derive(Clone, Default)]
pub struct PruneRequest {
    /// Keep this many of each session's newest checkpoints.
    pub keep: Option<u64>,
    /// Drop what is older than this age or date.
    pub older_than: Option<String>,
    /// Detach the project's commits, so that they are neither kept alive nor pushed.
    pub drop_bases: bool,
    /// Delete the files that restores have moved aside.
    pub rescued: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct PruneReport {
    pub dry_run: bool,
    pub sessions: Vec<Removal>,
    /// The rescued files that are deleted.
    pub rescued: Vec<RepoPath>,
    pub rescued_bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub limits: Limits,
    pub bases: Bases,
}

impl Rule {
    fn changes_nothing(&self) -> bool {
        !self.limits.is_set() && self.bases == Bases::Keep
    }
}

pub fn prune(repository: &Repository, request: PruneRequest) -> Result<PruneReport> {
    let workspace = &repository.workspace;
    let before = request.older_than.as_deref().map(date::parse).transpose()?;
    let mut rule = Rule {
        limits: Limits {
            keep: request.keep,
            before,
        },
        bases: if request.drop_bases {
            Bases::Detach
        } else {
            Bases::Keep
        },
    };
    // Here the age is that of the rescued files alone.
    if request.rescued && request.keep.is_none() {
        rule.limits.before = None;
    }

    let mut report = PruneReport {
        dry_run: request.dry_run,
        ..PruneReport::default()
    };
    report.sessions = if request.dry_run {
        preview_sessions(workspace, rule)?
    } else {
        prune_sessions(workspace, rule)?
    };
    if request.rescued {
        prune_rescued(workspace, before, &mut report)?;
    }
    Ok(report)
}

pub(super) fn prune_sessions(workspace: &Workspace, rule: Rule) -> Result<Vec<Removal>> {
    let mut removals = Vec::new();
    if rule.changes_nothing() {
        return Ok(removals);
    }
    let transaction = engine::begin(workspace)?;
    for name in chosen_sessions(workspace)? {
        let mut session = transaction.open_session(&name)?;
        let all = checkpoints_of(workspace.repo(), &session)?;
        let Some(plan) = plan(workspace.repo(), &session, &all, rule)? else {
            continue;
        };
        let changes = Rewrite {
            all: &all,
            survivors: &plan.survivors,
            bases: rule.bases,
            amend: None,
        };
        rewrite(transaction.objects(), &mut session, changes)?;
        removals.push(plan.removal);
    }
    Ok(removals)
}

fn preview_sessions(workspace: &Workspace, rule: Rule) -> Result<Vec<Removal>> {
    let mut removals = Vec::new();
    if rule.changes_nothing() {
        return Ok(removals);
    }
    let repo = workspace.repo();
    for name in chosen_sessions(workspace)? {
        let session = Session::read(repo, &name)?;
        let all = checkpoints_of(repo, &session)?;
        if let Some(plan) = plan(repo, &session, &all, rule)? {
            removals.push(plan.removal);
        }
    }
    Ok(removals)
}

fn chosen_sessions(workspace: &Workspace) -> Result<Vec<Name>> {
    if workspace.requested.is_some() {
        return Ok(vec![workspace.local_tip()?.session]);
    }
    let tips = store::tips(workspace.repo(), store::SESSIONS)?;
    Ok(tips.into_iter().map(|tip| tip.session).collect())
}

struct SessionPlan<'a> {
    survivors: Vec<&'a Checkpoint>,
    removal: Removal,
}

/// `None` if the session stays as it is.
fn plan<'a>(
    repo: &Repo,
    session: &Session,
    all: &'a [Checkpoint],
    rule: Rule,
) -> Result<Option<SessionPlan<'a>>> {
    let expired = retention::expired(repo, all, rule.limits)?;
    let bases_dropped = match rule.bases {
        Bases::Keep => 0,
        Bases::Detach => count_bases(repo, all)?,
    };
    if expired.is_empty() && bases_dropped == 0 {
        return Ok(None);
    }
    let (going, survivors): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|checkpoint| expired.contains(&checkpoint.uid));
    let removed = going.into_iter().map(Checkpoint::id).collect();
    let mut removal = Removal::new(repo, &session.address, removed, survivors.len())?;
    removal.bases_dropped = bases_dropped;
    Ok(Some(SessionPlan { survivors, removal }))
}

/// How many of the project's commits are parents of these checkpoints.
fn count_bases(repo: &Repo, checkpoints: &[Checkpoint]) -> Result<usize> {
    let mut bases = BTreeSet::new();
    for checkpoint in checkpoints {
        for parent in commit::parents(repo, checkpoint.commit)? {
            if Some(parent) != checkpoint.previous {
                bases.insert(parent);
            }
        }
    }
    Ok(bases.len())
}

/// Deletes all the rescued files, or those that were rescued `before` a time.
fn prune_rescued(
    workspace: &Workspace,
    before: Option<OffsetDateTime>,
    report: &mut PruneReport,
) -> Result<()> {
    // A restore that is under way may be about to bring some of them back.
    let _transaction = if report.dry_run {
        None
    } else {
        Some(engine::begin(workspace)?)
    };
    let Ok(restores) = workspace.repo.paths().rescued().read_dir() else {
        return Ok(());
    };
    for restore in restores.flatten() {
        if before.is_some_and(|before| !is_older(&restore, before)) {
            continue;
        }
        for (path, on_disk) in rescue::files_in(&restore.path())? {
            report.rescued_bytes += on_disk
                .symlink_metadata()
                .map_or(0, |metadata| metadata.len());
            report.rescued.push(path);
        }
        if !report.dry_run {
            disk::remove_ours(&restore.path())?;
        }
    }
    Ok(())
}

fn is_older(directory: &DirEntry, time: OffsetDateTime) -> bool {
    let modified = directory
        .metadata()
        .and_then(|metadata| metadata.modified());
    modified.is_ok_and(|modified| modified < time)
}
