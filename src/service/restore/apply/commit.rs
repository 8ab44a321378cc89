//! The commit of `apply --commit`. The working tree has the change by then, since hooks look there.

use anyhow::{Result, bail};
use gix::ObjectId;

use super::report::ApplyReport;
use crate::engine::restore::record_commit;
use crate::engine::{self, Access, Workspace};
use crate::git::carry::{Carry, Clash, Winner};
use crate::git::head::{self, Operation};
use crate::git::index_tree::IndexTree;
use crate::git::user_commit::UserCommit;
use crate::git::{Objects, Repo, commit, diff};
use crate::git_state::index_work;
use crate::model::error::kind_of;
use crate::model::id::short;
use crate::model::text::listing;
use crate::model::{Error, ErrorKind, Head, RepoPath};
use crate::secrets::Redactor;

pub(super) struct PlannedCommit {
    pub on: Head,
    pub tree: ObjectId,
    pub index_before: IndexTree,
    /// The tree that the index is to have: the commit's, with the other staged work.
    pub index_after: ObjectId,
    pub message: String,
    pub no_verify: bool,
}

impl PlannedCommit {
    pub fn make(&self, workspace: &Workspace, report: &mut ApplyReport) -> Result<()> {
        if let Some(failure) = report.restored.failed.first() {
            let message = format!("cannot change '{}': {}", failure.path, failure.reason);
            bail!(not_committed(ErrorKind::Conflict, message));
        }
        // Between the commit and the update of the index, the index stages the reverse of the commit.
        let observer = &workspace.repo.observer;
        observer.uninterruptible(true);
        let outcome = self.commit_and_record(workspace, report);
        observer.uninterruptible(false);
        outcome
    }

    fn commit_and_record(&self, workspace: &Workspace, report: &mut ApplyReport) -> Result<()> {
        let repo = workspace.repo();
        let request = UserCommit {
            tree: self.tree,
            on: &self.on,
            message: &self.message,
            no_verify: self.no_verify,
        };
        let made = match request.run(repo) {
            Ok(made) => made,
            Err(error) => bail!(not_committed(kind_of(&error), format!("{error:#}"))),
        };
        report.commit = Some(made.to_string());
        self.record(workspace, made, report).map_err(|error| {
            let message = format!("the commit {} was made, but {error:#}", short(made));
            let hint = "if 'git status' shows its reverse as staged, run 'git reset -- PATH'";
            Error::new(kind_of(&error), message).hint(hint).into()
        })
    }

    fn record(
        &self,
        workspace: &Workspace,
        made: ObjectId,
        report: &mut ApplyReport,
    ) -> Result<()> {
        let repo = workspace.repo();
        let mut transaction = engine::begin(workspace)?;
        let objects = transaction.objects();
        let made_tree = commit::tree(repo, made)?;
        let by_hooks = paths_between(objects, self.tree, made_tree)?;
        if !by_hooks.is_empty() {
            let paths = listing(by_hooks, 10);
            let notice = format!("a hook has changed what the commit has in: {paths}");
            repo.observer.notice(&notice);
        }
        let across_hooks = Carry {
            ours: self.index_after,
            base: self.tree,
            theirs: made_tree,
        };
        let keep_staged = |clash: &Clash| Ok(clash.blend(objects, Winner::Ours)?.entry);
        let index = across_hooks.run(objects, &keep_staged)?;
        objects.flush()?;
        let work = index_work(objects, &self.index_before, index, Some(made))?;
        report.restored.git = work.describe();
        report.restored.git_failed = work.carry_out(repo, "checkpoint: apply");
        report.staged = paths_between(objects, self.index_before.tree, index)?;
        let parent_tree = commit::tree_or_empty(repo, self.on.commit);
        report.committed = paths_between(objects, parent_tree, made_tree)?;

        let mut session = transaction.current_session()?;
        let summary = format!("Commit {} as {}", listing(&report.sources, 3), short(made));
        let summary = Redactor::built_in().text(&summary);
        let recorded = record_commit(&mut transaction, &mut session, summary, report.staged.len())?;
        report.restored.checkpoint = Some(recorded);
        Ok(())
    }
}

fn not_committed(kind: ErrorKind, message: String) -> Error {
    Error::new(kind, message)
        .hint("HEAD and the index were left alone, and the change is in the working tree")
        .hint("remove the cause and run this again, or reverse it with 'git checkpoint undo'")
}

/// In a merge, a cherry-pick or a revert, `git commit` would conclude that with our tree.
pub(super) fn check_no_operation(repo: &Repo, force: bool) -> Result<()> {
    let Some(operation) = head::operation_in_progress(repo) else {
        return Ok(());
    };
    let hint = match operation {
        Operation::Rebase | Operation::ApplyMailbox if force => return Ok(()),
        Operation::Rebase | Operation::ApplyMailbox => {
            "nothing was changed; finish or abort it, or add --force to commit in the middle of it"
        }
        Operation::Merge | Operation::CherryPick | Operation::Revert => {
            "nothing was changed; finish or abort it, since a commit now would conclude it"
        }
    };
    let message = format!("a {operation} is in progress");
    bail!(Error::new(ErrorKind::Conflict, message).hint(hint))
}

pub(super) fn paths_between(
    objects: &dyn Objects,
    old: ObjectId,
    new: ObjectId,
) -> Result<Vec<RepoPath>> {
    let changes = diff::trees(objects, old, new)?;
    let mut paths: Vec<RepoPath> = changes.into_iter().map(|change| change.path).collect();
    paths.sort();
    Ok(paths)
}
