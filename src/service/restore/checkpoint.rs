//! `restore`: going back to a checkpoint.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::conversation_file::{ConversationFile, Purpose};
use super::leftovers;
use super::shared::{default_options, new_branch, prepare_agent, same_conversation};
use super::whole_git::{self, WholeGit};
use crate::agents::native::Continuation;
use crate::engine::restore::{
    self, RestoreOptions, RestorePlan, RestoreReport, Restorer, StepMerger, Target,
};
use crate::engine::reverse::Step;
use crate::engine::since::Since;
use crate::engine::{self, Preview, WorkingState, capture};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects, diff};
use crate::model::provenance::GitAction;
use crate::model::text::listing;
use crate::model::{Checkpoint, Error, ErrorKind, Kind, RepoPath, Scope};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::settings;
use crate::store::Notes;

#[derive(Clone, Default)]
pub struct RestoreRequest {
    /// By default the newest checkpoint.
    pub id: Option<String>,
    pub dry_run: bool,
    /// Leave the files that were made after the checkpoint.
    pub keep_new: bool,
    pub force: bool,
    /// Switch to this new branch at the checkpoint's base. An empty name asks for the usual one.
    pub branch: Option<String>,
    /// Take out only the own changes since the checkpoint, and keep what git has brought in.
    pub rebase: bool,
    /// With `rebase`, write conflict markers, and do not refuse.
    pub merge: bool,
    /// Also make the index, HEAD, refs, stash and precious files what they were.
    pub git: bool,
    pub only: Option<Part>,
    /// Write the checkpoint's conversation to this file.
    pub conversation_out: Option<PathBuf>,
    pub paths: Vec<OsString>,
    /// If the conversation is an agent's, write it where that agent finds it.
    pub prepare_agent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Files,
    /// The conversation and the task.
    Conversation,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct RestoredCheckpoint {
    #[serde(flatten)]
    pub restored: RestoreReport,
    /// How the agent can go on from there.
    #[serde(flatten)]
    pub continuation: Option<Continuation>,
    /// The files that lose what a pull, a switch or the like has brought in since. `--rebase` keeps that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub takes_back: Vec<RepoPath>,
    /// The paths with staged changes that the restored files lack. The next commit would have them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub staged: Vec<RepoPath>,
    /// With `--rebase`, the paths at which the own changes conflict with what git has brought in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<RepoPath>,
    /// With `--rebase`: it is false if conflicts stopped it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<bool>,
}

impl RestoredCheckpoint {
    /// The error to give if conflicts stopped the restore. `show_path` words a path for the user.
    pub fn refusal(&self, show_path: impl Fn(&RepoPath) -> String) -> Option<Error> {
        if self.applied != Some(false) {
            return None;
        }
        let paths = listing(self.conflicts.iter().map(show_path), 50);
        let message = format!("what git has brought in conflicts with going back in: {paths}");
        Some(Error::new(ErrorKind::Conflict, message).hint(
            "nothing was changed; --merge writes conflict markers, and '-- PATH' restores only some files",
        ))
    }
}

pub fn restore(repository: &Repository, request: RestoreRequest) -> Result<RestoredCheckpoint> {
    let workspace = &repository.workspace;
    let repo = repository.repo();
    let checkpoint = workspace.resolve(request.id.as_deref())?;
    repo.workdir()?;
    let paths = Pathspec::parse(repo, &request.paths)?;
    let job = Job {
        request: &request,
        checkpoint: &checkpoint,
        scope: scope_of(&request)?,
        paths: &paths,
    };
    let mut report = if request.dry_run {
        job.run(Preview::new(workspace)?)?
    } else {
        job.run(engine::begin(workspace)?)?
    };

    warn_of_taking_back(repository, &checkpoint, &report.takes_back);

    let was_applied = report.applied != Some(false);
    let is_for_agent = request.prepare_agent
        && was_applied
        && job.scope.has_conversation()
        && !request.dry_run
        && request.conversation_out.is_none();
    if is_for_agent && Notes::of(repo, &checkpoint).is_ok() {
        report.continuation = prepare_agent(workspace, &checkpoint, None);
    }
    if was_applied && let Some(path) = &request.conversation_out {
        report.restored.conversation_out = Some(path.to_string_lossy().into_owned());
    }
    report.restored.dry_run = request.dry_run;
    report.restored.target = Some(checkpoint);
    Ok(report)
}

fn warn_of_taking_back(repository: &Repository, target: &Checkpoint, paths: &[RepoPath]) {
    if paths.is_empty() {
        return;
    }
    let id = target.id();
    repository.repo().observer.notice(&format!(
        "going back to {id} takes back commits that were pulled or checked out since, in: {}; \
        'git checkpoint restore --rebase {id}' keeps them",
        listing(paths, 5)
    ));
}

fn scope_of(request: &RestoreRequest) -> Result<Scope> {
    let has_paths = !request.paths.is_empty();
    let scope = match request.only {
        Some(Part::Conversation) if has_paths => {
            let message = "paths cannot be combined with --only conversation";
            bail!(Error::new(ErrorKind::Usage, message));
        }
        _ if has_paths => Scope::Paths,
        Some(Part::Conversation) => Scope::Conversation,
        Some(Part::Files) => Scope::Files,
        None => Scope::All,
    };
    if request.branch.is_some() && matches!(scope, Scope::Paths | Scope::Conversation) {
        bail!(
            Error::new(ErrorKind::Usage, "--branch restores all the files")
                .hint("leave out the paths or --only conversation")
        );
    }
    let is_partial = matches!(scope, Scope::Paths | Scope::Conversation);
    if request.git && (is_partial || request.rebase || request.branch.is_some()) {
        bail!(
            Error::new(
                ErrorKind::Usage,
                "--git restores all the files, with HEAD as it was"
            )
            .hint("leave out the paths, --only conversation, --rebase and --branch")
        );
    }
    if request.rebase && request.branch.is_some() {
        bail!(
            Error::new(ErrorKind::Usage, "--rebase stays on the present branch")
                .hint("leave out --rebase or --branch")
        );
    }
    Ok(scope)
}

/// A request that has been checked.
struct Job<'a> {
    request: &'a RestoreRequest,
    checkpoint: &'a Checkpoint,
    scope: Scope,
    paths: &'a Pathspec,
}

impl Job<'_> {
    fn run<A: Restorer>(&self, mut access: A) -> Result<RestoredCheckpoint> {
        let request = self.request;
        let repo = access.worktree().workspace.repo.clone();
        let mut session = access.current_session()?;
        let target = match self.scope {
            Scope::Conversation => Target::load_for_conversation(&repo, self.checkpoint)?,
            _ => Target::load(&repo, self.checkpoint)?,
        };
        let mut draft = target.draft(&repo, session.as_ref(), Kind::RESTORE, self.scope)?;
        draft.set_paths(self.paths);
        let conversation_restored = !same_conversation(draft.note(), &session.as_ref().note);
        let purpose = if request.dry_run {
            Purpose::DryRun
        } else {
            Purpose::Restore(draft.uid)
        };
        let file = match &request.conversation_out {
            Some(typed) => Some(ConversationFile::prepare(&repo, &target, typed, purpose)?),
            None => None,
        };

        let present = capture(&mut access, session.as_ref())?;
        let mut whole = WholeGit::default();
        if request.git {
            whole = whole_git::plan(
                &mut access,
                session.as_ref(),
                &present,
                self.checkpoint,
                request.force,
            )?;
        }
        let operation_notice = whole
            .restore
            .as_ref()
            .and_then(|git| git.operation_notice(&repo));
        let conversation_path = file.as_ref().and_then(ConversationFile::path_in_worktree);
        let selects = |path: &RepoPath| self.paths.matches(path) && conversation_path != Some(path);
        let options = RestoreOptions {
            selects: &selects,
            keep_new: request.keep_new || settings::KEEP_NEW.get(&repo)?,
            force: request.force,
            switch: new_branch(&repo, self.checkpoint, request.branch.as_deref())?,
            placement: file.as_ref().and_then(ConversationFile::placement),
            git: whole.restore,
            ..default_options()
        };
        let mut report = RestoredCheckpoint::default();
        let plan = match self.own_steps(access.objects(), &present)? {
            Some(steps) => {
                let summary = format!(
                    "Restore {}, keeping what git brought in",
                    self.checkpoint.id()
                );
                draft.set_summary(Redactor::built_in().text(&summary));
                self.plan_rebase(&mut access, &present, &steps, &options, &mut report)?
            }
            None => Some(self.plan(&mut access, &present, &target, &options, &mut report)?),
        };
        report.applied = request.rebase.then_some(plan.is_some());
        let Some(plan) = plan else {
            return Ok(report);
        };

        let left = std::mem::take(&mut report.restored.left);
        let file_outside = file.as_ref().filter(|file| file.changes_outside_worktree());
        if plan.is_empty() && !conversation_restored && file_outside.is_none() {
            self.check_paths_exist(access.objects(), &present)?;
            access.save_state()?;
            report.restored = plan.report();
        } else {
            report.restored = access.restore(&mut session, &present, plan, draft)?;
            report.restored.conversation_restored = conversation_restored;
        }
        if let Some(file) = file_outside {
            let written = file.write_outside_worktree(&repo)?;
            report.restored.changes.push(written);
        }
        let left = report.restored.unmentioned(left);
        report.restored.left.extend(left);
        report.restored.set_gone(whole.gone);
        if let Some(notice) = operation_notice {
            repo.observer.notice(&notice);
        }
        Ok(report)
    }

    /// The steps that `--rebase` takes out. `None` if the files are simply to become the checkpoint's.
    fn own_steps(
        &self,
        objects: &ObjectBuffer,
        present: &WorkingState,
    ) -> Result<Option<Vec<Step>>> {
        if !self.request.rebase || self.scope == Scope::Conversation {
            return Ok(None);
        }
        let since = Since::new(objects, self.checkpoint, present)?;
        let part = since.git_part()?;
        if part.actions.contains(&GitAction::Estimated) {
            objects.repo().observer.notice(
                "no reflog says how HEAD moved, so what git brought in is estimated from the commits that are here",
            );
        }
        if part.moves.is_empty() {
            return Ok(None);
        }
        Ok(Some(since.own_steps()?))
    }

    fn plan<A: Restorer>(
        &self,
        access: &mut A,
        present: &WorkingState,
        target: &Target,
        options: &RestoreOptions,
        report: &mut RestoredCheckpoint,
    ) -> Result<RestorePlan<A>> {
        if self.scope == Scope::Conversation {
            return restore::plan(access, present, present, options);
        }
        let plan = restore::plan(access, present, &target.state, options)?;
        if options.switch.is_none() && options.git.is_none() {
            // These only inform, and damage to git's own state must not stop the way back.
            let objects = access.objects();
            let changes = plan.report().changes;
            report.takes_back = leftovers::taken_back(objects, self.checkpoint, present, &changes)
                .unwrap_or_default();
            report.staged = leftovers::still_staged(access, &target.state, present, self.paths)
                .unwrap_or_default();
        }
        Ok(plan)
    }

    /// `None` if conflicts stop it.
    fn plan_rebase<A: Restorer>(
        &self,
        access: &mut A,
        present: &WorkingState,
        steps: &[Step],
        options: &RestoreOptions,
        report: &mut RestoredCheckpoint,
    ) -> Result<Option<RestorePlan<A>>> {
        let mut merger = StepMerger::back(self.paths);
        let revert = merger.merge(access, &RepoPath::default(), present, steps)?;
        report.conflicts = merger.conflicts.into_iter().collect();
        if !report.conflicts.is_empty() && !self.request.merge {
            return Ok(None);
        }
        report.restored.left.extend(merger.left);
        report.restored.left.extend(merger.unsaved);
        report.staged = leftovers::still_staged(access, revert.target(), present, self.paths)
            .unwrap_or_default();
        Ok(Some(revert.plan(access, present, options)?))
    }

    /// A mistyped path must not look like a restore that had nothing to do.
    fn check_paths_exist(&self, objects: &dyn Objects, present: &WorkingState) -> Result<()> {
        if self.paths.is_everything() {
            return Ok(());
        }
        let patterns = self.paths.as_text();
        // A tree has only the root of a nested repository, and none of the files in it.
        let is_above_pattern = |path: &RepoPath| {
            let directory = format!("{path}/");
            patterns.iter().any(|pattern| pattern.contains(&directory))
        };
        for tree in [self.checkpoint.tree, present.files.tree] {
            for file in diff::all_files(objects, tree)? {
                if self.paths.matches(&file.path) || is_above_pattern(&file.path) {
                    return Ok(());
                }
            }
        }
        let message = format!(
            "'{}' matches no file, here or in {}",
            patterns.join(" "),
            self.checkpoint.id()
        );
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint("paths are relative to the current directory, or over MCP to the root")
        )
    }
}
