//! `prune`: dropping old checkpoints, and deleting rescued files.

use std::collections::{BTreeSet, HashSet};
use std::fs::DirEntry;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use time::OffsetDateTime;

use super::authors;
use super::dropping::{Dropping, drop_checkpoints, release_nested};
use super::explanations::{Explainer, Explanation};
use super::links::{self, Cache, Outer};
use super::removal::{Removal, checkpoints_of};
use super::{replaced, search_index};
use crate::engine::{self, Access, Workspace, lfs};
use crate::git::{Repo, commit, date};
use crate::model::checkpoint::now;
use crate::model::{Checkpoint, History, Name, RepoPath, Uid};
use crate::platform::{self, disk};
use crate::service::Repository;
use crate::settings;
use crate::store::rewrite::Bases;
use crate::store::{self, Address};
use crate::timeline::retention::{self, Limits, Outside, Policy, Trigger};
use crate::worktree::checkout::rescue;

/// A session that is in use is written again only if that drops one checkpoint for this many that stay.
const MAX_KEPT_PER_DROPPED: usize = 4;

/// It works on the requested session, or else on every local one.
#[derive(Clone, Default)]
pub struct PruneRequest {
    /// Keep this many of each session's newest checkpoints.
    pub keep: Option<u64>,
    /// Drop what is older than this age or date.
    pub older_than: Option<String>,
    /// Spare the turns that explain committed lines.
    pub keep_explanations: bool,
    /// Detach the project's commits, so that they are neither kept alive nor pushed.
    pub drop_bases: bool,
    /// Delete the files that restores have moved aside.
    pub rescued: bool,
    /// Give the user's identity to the checkpoints that were made without one.
    pub set_author: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct PruneReport {
    pub dry_run: bool,
    pub sessions: Vec<Removal>,
    /// The turns that go although lines which they wrote are still committed.
    pub explanations_dropped: Vec<Explanation>,
    /// The rescued files that are deleted.
    pub rescued: Vec<RepoPath>,
    pub rescued_bytes: u64,
    /// The sessions that are rewritten to give their checkpoints an author.
    pub authors_set: Vec<String>,
}

pub fn prune(repository: &Repository, request: PruneRequest) -> Result<PruneReport> {
    let workspace = &repository.workspace;
    let older_than = request.older_than.as_deref();
    let before = older_than.map(date::parse_past).transpose()?;
    let mut limits = Limits {
        keep: request.keep,
        before,
    };
    // Here the age is that of the rescued files alone.
    if request.rescued && request.keep.is_none() {
        limits.before = None;
    }
    let bases = if request.drop_bases {
        Bases::Detach
    } else {
        Bases::Keep
    };

    let mut report = PruneReport {
        dry_run: request.dry_run,
        ..PruneReport::default()
    };
    // The rescued files come first, while the checkpoints that lead to nested repositories are all there.
    if request.rescued {
        prune_rescued(workspace, &RepoPath::default(), before, &mut report)?;
    }
    if request.set_author {
        let names = chosen_sessions(workspace)?;
        let rewritten = if request.dry_run {
            authors::preview(workspace.repo(), &names)?
        } else {
            authors::set(workspace, &names)?
        };
        report.authors_set = rewritten.iter().map(Name::to_string).collect();
    }
    if limits.is_set() || request.drop_bases {
        let explaining = if request.keep_explanations {
            Explaining::Keep
        } else {
            Explaining::Report
        };
        let mut pruner = Pruner::new(workspace, limits, Trigger::Command, bases, explaining);
        let names = chosen_sessions(workspace)?;
        report.sessions = if request.dry_run {
            pruner.preview(&names)?
        } else {
            let removals = pruner.prune(&names)?;
            lfs::release(workspace.repo());
            removals
        };
        report.explanations_dropped = pruner.explanations_dropped;
    }
    Ok(report)
}

fn chosen_sessions(workspace: &Workspace) -> Result<Vec<Name>> {
    if workspace.requested.is_some() {
        return Ok(vec![workspace.local_tip()?.session]);
    }
    let tips = store::tips(workspace.repo(), store::SESSIONS)?;
    Ok(tips.into_iter().map(|tip| tip.session).collect())
}

/// What becomes of the turns that explain committed lines.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Explaining {
    Keep,
    /// They go, and are named.
    Report,
    /// They go, and are not looked for.
    Ignore,
}

impl Explaining {
    pub fn configured(repo: &Repo) -> Result<Self> {
        if settings::KEEP_EXPLANATIONS.get(repo)? {
            Ok(Self::Keep)
        } else {
            Ok(Self::Ignore)
        }
    }
}

/// How much of a session must go for it to be written again.
#[derive(Clone, Copy)]
pub(super) enum Threshold {
    Anything,
    Fifth,
}

impl Threshold {
    fn is_met(self, going: usize, all: usize) -> bool {
        match self {
            Self::Anything => going > 0,
            Self::Fifth => going > 0 && going * MAX_KEPT_PER_DROPPED >= all - going,
        }
    }
}

struct SessionPlan {
    /// The whole session, oldest first.
    all: Vec<Checkpoint>,
    going: HashSet<Uid>,
    bases_dropped: usize,
}

impl SessionPlan {
    fn kept(&self) -> usize {
        self.all.len() - self.going.len()
    }

    /// Call it before the session changes.
    fn removal(&self, repo: &Repo, name: &Name) -> Result<Removal> {
        let mut going: Vec<&Checkpoint> = self.all.iter().collect();
        going.retain(|checkpoint| self.going.contains(&checkpoint.uid));
        let mut removal = Removal::new(repo, &Address::local(name), &going, self.kept())?;
        removal.bases_dropped = self.bases_dropped;
        Ok(removal)
    }
}

/// Prunes sessions of one repository by one policy.
pub(super) struct Pruner<'a> {
    workspace: &'a Workspace,
    policy: Policy,
    bases: Bases,
    outer: Outer,
    explaining: Explaining,
    explainer: Explainer,
    explanations_dropped: Vec<Explanation>,
}

impl<'a> Pruner<'a> {
    pub fn new(
        workspace: &'a Workspace,
        limits: Limits,
        trigger: Trigger,
        bases: Bases,
        explaining: Explaining,
    ) -> Self {
        // A command may be a dry run.
        let cache = match trigger {
            Trigger::Command => Cache::Leave,
            Trigger::Setting => Cache::Update,
        };
        Self {
            workspace,
            policy: Policy {
                limits,
                trigger,
                now: now(),
            },
            bases,
            outer: Outer::new(cache),
            explaining,
            explainer: Explainer::new(workspace.repo.clone()),
            explanations_dropped: Vec::new(),
        }
    }

    pub fn prune(&mut self, names: &[Name]) -> Result<Vec<Removal>> {
        let removals = self.drop_expired(names);
        search_index::clean_after(self.workspace.repo(), removals)
    }

    fn drop_expired(&mut self, names: &[Name]) -> Result<Vec<Removal>> {
        let repo = self.workspace.repo();
        let transaction = engine::begin(self.workspace)?;
        let mut removals = Vec::new();
        let mut links = Vec::new();
        for name in names {
            let mut session = transaction.open_session(name)?;
            let Some(plan) =
                self.plan(name, checkpoints_of(repo, &session)?, Threshold::Anything)?
            else {
                continue;
            };
            removals.push(plan.removal(repo, name)?);
            let dropping = Dropping {
                all: &plan.all,
                going: &plan.going,
                bases: self.bases,
                trigger: self.policy.trigger,
            };
            links.extend(drop_checkpoints(&transaction, &mut session, dropping)?);
        }
        release_nested(&transaction, &links, self.policy.trigger);
        Ok(removals)
    }

    fn preview(&mut self, names: &[Name]) -> Result<Vec<Removal>> {
        let mut removals = Vec::new();
        for name in names {
            if let Some(plan) = self.plan_unlocked(name, Threshold::Anything)? {
                removals.push(plan.removal(self.workspace.repo(), name)?);
            }
        }
        Ok(removals)
    }

    /// Whether enough of the session would go. It takes no lock.
    pub fn is_worthwhile(&mut self, name: &Name, threshold: Threshold) -> Result<bool> {
        Ok(self.plan_unlocked(name, threshold)?.is_some())
    }

    /// The plan for a session that others may still change.
    fn plan_unlocked(&mut self, name: &Name, threshold: Threshold) -> Result<Option<SessionPlan>> {
        let repo = self.workspace.repo();
        match Address::local(name).tip(repo)? {
            Some(tip) => self.plan(name, repo.oldest_first(&tip)?, threshold),
            None => Ok(None),
        }
    }

    /// `None` if the session stays as it is.
    fn plan(
        &mut self,
        name: &Name,
        all: Vec<Checkpoint>,
        threshold: Threshold,
    ) -> Result<Option<SessionPlan>> {
        let repo = self.workspace.repo();
        let mut outside = Outside {
            replaced: replaced::times(repo, name),
            ..Outside::default()
        };
        let mut going = retention::expired(repo, &all, self.policy, &outside)?;
        // To ask the outer repository takes longer, and can only save checkpoints.
        if !going.is_empty() {
            outside.named = self.outer.named_among(repo, &all)?;
        }
        if !outside.named.is_empty() {
            going = retention::expired(repo, &all, self.policy, &outside)?;
        }
        let is_enough = |going: &HashSet<Uid>| threshold.is_met(going.len(), all.len());
        let keeps_explaining = self.explaining == Explaining::Keep;
        let is_automatic = self.policy.trigger == Trigger::Setting;
        if keeps_explaining && is_automatic && is_enough(&going) {
            self.explainer.load(name, &all)?;
            outside.explaining = self.explainer.steps(name);
            going = retention::expired(repo, &all, self.policy, &outside)?;
        }
        // To look for lines takes longest, so it waits until the session would be written again.
        if keeps_explaining && is_enough(&going) {
            self.explainer.examine(name, &all, &going)?;
            if is_automatic {
                self.explainer.save(name)?;
            }
            outside.explaining = self.explainer.steps(name);
            going = retention::expired(repo, &all, self.policy, &outside)?;
        }
        if self.explaining == Explaining::Report {
            self.note_explanations(name, &all, &going);
        }
        let bases_dropped = match self.bases {
            Bases::Keep => 0,
            Bases::Detach => count_bases(repo, &all)?,
        };
        if !is_enough(&going) && bases_dropped == 0 {
            return Ok(None);
        }
        Ok(Some(SessionPlan {
            all,
            going,
            bases_dropped,
        }))
    }

    /// To prune is one way to be rid of a damaged checkpoint, so a failure here is only a warning.
    fn note_explanations(&mut self, name: &Name, all: &[Checkpoint], going: &HashSet<Uid>) {
        let mut find = || {
            self.explainer.examine(name, all, going)?;
            self.explainer.turns(name, all)
        };
        match find() {
            Ok(turns) => self.explanations_dropped.extend(turns),
            Err(error) => self.workspace.repo().observer.notice(&format!(
                "cannot tell whether what goes from {name} explains committed lines: {error:#}"
            )),
        }
    }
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

/// Deletes all the rescued files, or those that were rescued `before` a time, here and in nested repositories.
/// `root` is where this repository is in the outermost one.
fn prune_rescued(
    workspace: &Workspace,
    root: &RepoPath,
    before: Option<OffsetDateTime>,
    report: &mut PruneReport,
) -> Result<()> {
    // A restore that is under way may be about to bring some of them back.
    let _transaction = if report.dry_run {
        None
    } else {
        Some(engine::begin(workspace)?)
    };
    let repo = workspace.repo();
    for path in nested_paths(repo)? {
        if let Some(inner) = links::open(repo, &path) {
            let inner = Workspace::new(inner, None);
            prune_rescued(&inner, &root.join(path.as_bytes()), before, report)?;
        }
    }
    let Ok(restores) = repo.paths().rescued().read_dir() else {
        return Ok(());
    };
    for restore in restores.flatten() {
        // In a shared repository, it may be another user's.
        if !platform::is_writable(&restore.path()) {
            continue;
        }
        if before.is_some_and(|before| !is_older(&restore, before)) {
            continue;
        }
        for (path, on_disk) in rescue::files_in(&restore.path())? {
            report.rescued_bytes += on_disk
                .symlink_metadata()
                .map_or(0, |metadata| metadata.len());
            report.rescued.push(root.join(path.as_bytes()));
        }
        if !report.dry_run {
            disk::remove_ours(&restore.path())?;
        }
    }
    Ok(())
}

/// The nested repositories that the newest checkpoint of any session has.
fn nested_paths(repo: &Repo) -> Result<BTreeSet<RepoPath>> {
    let mut paths = BTreeSet::new();
    for tip in store::tips(repo, store::SESSIONS)? {
        paths.extend(links::of(repo, [&tip]).into_iter().map(|link| link.path));
    }
    Ok(paths)
}

fn is_older(directory: &DirEntry, time: OffsetDateTime) -> bool {
    let modified = directory
        .metadata()
        .and_then(|metadata| metadata.modified());
    modified.is_ok_and(|modified| modified < time)
}
