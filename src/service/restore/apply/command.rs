//! Planning an `apply`, and changing the files and the index.

use anyhow::{Result, bail};

use super::chosen::{self, Chosen, Source};
use super::commit::{self, PlannedCommit};
use super::report::ApplyReport;
use super::request::{ApplyRequest, Destination};
use crate::engine::restore::{
    IndexMerge, LaterWork, RestoreOptions, RestorePlan, Restorer, StatusTrees, StepMerger,
    index_restore, merge_into_index, save_before_commit,
};
use crate::engine::{self, Access, Draft, Preview, WorkingState, Workspace, capture};
use crate::git::index_tree::IndexTree;
use crate::git::pathspec::Pathspec;
use crate::git::{self, ObjectBuffer, Objects};
use crate::git_state::index_work;
use crate::model::text::listing;
use crate::model::{Error, ErrorKind, Kind, RepoPath, Scope};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::restore::shared::default_options;
use crate::store::Session;
use crate::store::compare::nested_changes;

pub fn apply(repository: &Repository, request: ApplyRequest) -> Result<ApplyReport> {
    let workspace = &repository.workspace;
    workspace.repo.workdir()?;
    request.check()?;
    let job = Job {
        request: &request,
        paths: Pathspec::parse(workspace.repo(), &request.paths)?,
        sources: chosen::resolve(workspace, &request.ids)?,
    };
    if request.destination == Destination::Commit {
        commit::check_no_operation(workspace.repo(), request.force)?;
    }
    let recorded_in = session_to_record_in(workspace);
    if request.dry_run {
        job.preview(&recorded_in)
    } else {
        job.run(&recorded_in)
    }
}

/// A fetched session is only the source of the change, which is then recorded in the current session.
fn session_to_record_in(workspace: &Workspace) -> Workspace {
    let is_local = matches!(workspace.tip(), Ok(Some(_)));
    let is_new = workspace.requested_name().is_ok() && workspace.resolve(None).is_err();
    if is_local || is_new {
        return workspace.clone();
    }
    workspace.requesting(None)
}

/// A request that has been checked.
struct Job<'a> {
    request: &'a ApplyRequest,
    paths: Pathspec,
    sources: Vec<Source>,
}

struct Planned<A: Access> {
    report: ApplyReport,
    /// `None` if conflicts stop it.
    restore: Option<RestorePlan<A>>,
    commit: Option<PlannedCommit>,
}

/// The index as it is, and what the changes make of it and of HEAD.
struct Staging {
    present: IndexTree,
    merged: IndexMerge,
}

impl Job<'_> {
    fn preview(&self, workspace: &Workspace) -> Result<ApplyReport> {
        let mut preview = Preview::new(workspace)?;
        let session = preview.current_session()?;
        let present = capture(&mut preview, &session)?;
        let mut report = self.plan(&mut preview, &session, &present)?.report;
        report.restored.dry_run = true;
        Ok(report)
    }

    fn run(&self, workspace: &Workspace) -> Result<ApplyReport> {
        let mut transaction = engine::begin(workspace)?;
        let mut session = transaction.current_session()?;
        let present = capture(&mut transaction, &session)?;
        let Planned {
            mut report,
            restore,
            commit,
        } = self.plan(&mut transaction, &session, &present)?;
        let Some(restore) = restore.filter(|plan| !plan.is_empty() || commit.is_some()) else {
            return Ok(report);
        };

        // Git must find the merged files when it is given their ids.
        transaction.objects().flush()?;
        let mut saved = None;
        if commit.is_some() {
            saved = save_before_commit(&mut transaction, &mut session, &present)?;
        }
        let draft = self.draft(&session, &report.sources);
        let left = std::mem::take(&mut report.restored.left);
        report.restored = transaction.restore(&mut session, &present, restore, draft)?;
        report.restored.left = left;
        let Some(commit) = commit else {
            return Ok(report);
        };
        report.restored.saved = saved;

        // Git's hooks may make checkpoints, and would wait for these locks for ever.
        let workspace = workspace.in_session(session.name());
        drop(session);
        drop(transaction);
        commit.make(&workspace, &mut report)?;
        Ok(report)
    }

    fn plan<A: Access>(
        &self,
        access: &mut A,
        session: &Session,
        present: &WorkingState,
    ) -> Result<Planned<A>> {
        let request = self.request;
        let chosen = Chosen::of(access.objects(), &self.sources)?;
        chosen.check_paths(access.objects(), &self.paths, present.files.tree)?;
        let mut planned = Planned {
            report: ApplyReport {
                sources: chosen.ids.clone(),
                ..ApplyReport::default()
            },
            restore: None,
            commit: None,
        };
        let report = &mut planned.report;
        let mut options = RestoreOptions {
            force: request.force,
            ..default_options()
        };

        let mut later_work = LaterWork::Merge;
        if request.destination != Destination::WorkingTree {
            later_work = LaterWork::Keep;
            let staging = self.merge_staging(access, present, &chosen)?;
            report.conflicts = self.conflicts_of(&staging.merged);
            if !report.conflicts.is_empty() {
                report.conflicts_with_git = true;
                return Ok(planned);
            }
            let objects = access.objects();
            let index = staging.merged.index.tree;
            report.staged = commit::paths_between(objects, staging.present.tree, index)?;
            if request.destination == Destination::Commit {
                planned.commit =
                    Some(self.plan_commit(objects, present, &chosen, staging, report)?);
            } else {
                let work = index_work(objects, &staging.present, index, present.head.commit)?;
                options.git = Some(index_restore(access, session.name(), work));
            }
        }

        let mut merger = StepMerger::forward(&self.paths, later_work);
        let mut merged = merger.merge(access, &RepoPath::default(), present, &chosen.steps)?;
        report.conflicts = merger.conflicts.into_iter().collect();
        if !report.conflicts.is_empty() && !request.merge {
            report.staged.clear();
            report.committed.clear();
            return Ok(planned);
        }
        let mut ends = self.sources.iter().map(|source| &source.end);
        if let Some(foreign) = ends.find(|end| end.worktree != present.worktree) {
            merged.set_worktree(foreign.worktree);
        }
        let restore = merged.plan(access, present, &options)?;
        report.applied = true;
        report.restored = restore.report();
        report.restored.left.extend(merger.left);
        let unsaved = report.restored.unmentioned(merger.unsaved);
        report.restored.left.extend(unsaved);
        planned.restore = Some(restore);
        Ok(planned)
    }

    fn merge_staging(
        &self,
        access: &impl Access,
        present: &WorkingState,
        chosen: &Chosen,
    ) -> Result<Staging> {
        let objects = access.objects();
        let head = match present.head.commit {
            Some(commit) => git::commit::tree(access.repo(), commit)?,
            None => access.repo().empty_tree(),
        };
        let index = IndexTree::read(objects, head)?;
        let trees = StatusTrees {
            head,
            index: index.tree,
            files: present.files.tree,
        };
        for step in &chosen.steps {
            for nested in nested_changes(objects, &step.sides).unwrap_or_default() {
                access.repo().observer.notice(&format!(
                    "'{}' is a nested repository, in which nothing is staged or committed",
                    nested.path
                ));
            }
        }
        Ok(Staging {
            present: index,
            merged: merge_into_index(objects, trees, &chosen.steps, &self.paths)?,
        })
    }

    fn conflicts_of(&self, merged: &IndexMerge) -> Vec<RepoPath> {
        let mut conflicts = merged.index.conflicts.clone();
        if self.request.destination == Destination::Commit {
            conflicts.extend(merged.head.conflicts.iter().cloned());
        }
        conflicts.into_iter().collect()
    }

    fn plan_commit(
        &self,
        objects: &ObjectBuffer,
        present: &WorkingState,
        chosen: &Chosen,
        staging: Staging,
        report: &mut ApplyReport,
    ) -> Result<PlannedCommit> {
        let repo = objects.repo();
        let tree = staging.merged.head.tree;
        let committed = git::commit::tree_or_empty(repo, present.head.commit);
        report.committed = commit::paths_between(objects, committed, tree)?;
        if report.committed.is_empty() {
            let ids = listing(&chosen.ids, 5);
            let message = format!("nothing to commit: {ids} changes no file that HEAD lacks");
            bail!(
                Error::new(ErrorKind::NothingToDo, message)
                    .hint("it may be committed already; 'git checkpoint diff ID' shows its change")
            );
        }
        git::index::check_is_unlocked(repo)?;
        let message = match &self.request.message {
            Some(given) => given.clone(),
            None => chosen.message(objects, committed, &self.paths)?,
        };
        report.message = Some(message.clone());
        Ok(PlannedCommit {
            on: present.head.clone(),
            tree,
            index_before: staging.present,
            index_after: staging.merged.index.tree,
            message,
            no_verify: self.request.no_verify,
        })
    }

    fn draft(&self, session: &Session, ids: &[String]) -> Draft {
        let mut draft = Draft::new(Kind::APPLY, session);
        let summary = format!("Apply {}", listing(ids, 3));
        draft.set_summary(Redactor::built_in().text(&summary));
        draft.set_paths(&self.paths);
        draft.scope = Some(Scope::Files);
        draft
    }
}
