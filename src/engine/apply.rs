//! Carrying a plan out under the journal, and finishing one that was interrupted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::edit::{Draft, Edit};
use super::travel::{RestorePlan, RestoreReport, Switch};
use crate::model::checkpoint::now;
use crate::model::note::Omission;
use crate::model::{BlobId, Checkpoint, Kind, Name, RepoPath, Uid};
use crate::platform::disk;
use crate::store;
use crate::store::Log;
use crate::worktree::checkout::journal;
use crate::worktree::checkout::journal::Journal;
use crate::worktree::checkout::plan::{Action, Plan};
use crate::worktree::checkout::rescue;

/// What is left to do once the files are in place.
#[derive(Serialize, Deserialize)]
struct PostApply {
    session: Name,
    draft: Draft,
    switch: Option<Switch>,
    /// The files are those of the session's newest checkpoint, so there is nothing to record.
    unrecorded: bool,
    /// Held paths that are not, once their operations have succeeded.
    release: BTreeSet<RepoPath>,
}

pub struct Prepared {
    work: journal::Work,
    plan: Plan,
    switch: Option<Switch>,
    nested: Vec<(RepoPath, Log, Prepared, Edit)>,
}

impl Edit {
    /// Gets everything ready, and so finds what would go wrong, before anything is saved or changed.
    pub fn prepare(&mut self, leg: RestorePlan, uid: Uid) -> Result<Prepared> {
        let repo = self.repo.clone();
        let work = leg.plan.stage(
            &repo,
            self.scanner(),
            &leg.files,
            rescue::directory(&repo, uid),
        )?;
        let mut nested = Vec::new();
        for (path, log, inner, mut edit) in leg
            .nested
            .into_iter()
            .filter(|(_, _, inner, _)| !inner.is_empty())
        {
            nested.push((
                path.clone(),
                log,
                edit.prepare(inner, uid)
                    .with_context(|| format!("in '{path}'"))?,
                edit,
            ));
        }
        Ok(Prepared {
            work,
            plan: leg.plan,
            switch: leg.switch,
            nested,
        })
    }

    /// Changes the files and records `draft`. The present state must have been saved.
    pub fn apply(
        &mut self,
        log: &mut Log,
        prepared: Prepared,
        draft: Draft,
        unrecorded: bool,
        report: &mut RestoreReport,
    ) -> Result<()> {
        let observer = self.repo.observer.clone();
        if !prepared.plan.rescues.is_empty() {
            report.rescued_to = Some(
                rescue::directory(&self.repo, draft.uid)
                    .to_string_lossy()
                    .into_owned(),
            );
        }
        report.switched_from = prepared
            .switch
            .as_ref()
            .map(|_| self.repo.head())
            .transpose()?
            .map(|head| head.to_string());
        observer.uninterruptible(true);
        let applied = self.apply_leg(log, prepared, draft, unrecorded);
        observer.uninterruptible(false);
        (report.checkpoint, report.failed) = applied?;
        Ok(())
    }

    fn apply_leg(
        &mut self,
        log: &mut Log,
        prepared: Prepared,
        mut draft: Draft,
        unrecorded: bool,
    ) -> Result<(Option<Checkpoint>, Vec<Omission>)> {
        let Prepared {
            work,
            plan,
            switch,
            nested,
        } = prepared;
        if switch.is_some() {
            draft.note.index_before = crate::git::index::write_tree(&self.repo)?.map(BlobId);
        }
        // Until a file has been moved aside, it must not be captured, whatever has become of its ignore rule.
        self.state
            .held
            .extend(plan.rescues.keys().chain(&plan.to_hold).cloned());
        let is_written = |path: &&RepoPath| {
            plan.steps
                .get(*path)
                .is_some_and(|step| matches!(step.action, Action::Write(..)))
        };
        let mut release: BTreeSet<RepoPath> = self
            .state
            .held
            .iter()
            .filter(is_written)
            .chain(plan.rescues.keys())
            .cloned()
            .collect();
        for path in plan.to_hold.iter().filter(|path| !is_written(path)) {
            release.remove(path);
        }
        draft.note.rescued = plan
            .rescues
            .into_iter()
            .map(|(path, reason)| Omission::new(path, reason))
            .collect();
        self.state.restored_at = (now().unix_timestamp_nanos() / 1000) as i64;
        self.save_state()?;
        let journal = Journal {
            work,
            sequel: PostApply {
                session: log.address.name.clone(),
                draft,
                switch,
                unrecorded,
                release,
            },
        };
        journal.write(&self.repo)?;
        let mut failed = Vec::new();
        for (path, mut inner_log, inner, mut edit) in nested {
            // The same id as ours, so that one undo finds what each repository has rescued.
            let Draft { uid, summary, .. } = journal.sequel.draft.clone();
            let draft = Draft {
                uid,
                summary,
                ..Draft::new(Kind::RESTORE, &inner_log)
            };
            let (_, inner) = edit.apply_leg(&mut inner_log, inner, draft, false)?;
            failed.extend(inner.into_iter().map(|one| Omission {
                path: path.join(one.path.as_bytes()),
                ..one
            }));
        }
        let (recorded, own_failures) = self
            .carry_out(log, journal, false)
            .context("the restore is not finished; the next git checkpoint command finishes it")?;
        Ok((recorded, [own_failures, failed].concat()))
    }

    fn carry_out(
        &mut self,
        log: &mut Log,
        Journal { work, sequel }: Journal<PostApply>,
        last_try: bool,
    ) -> Result<(Option<Checkpoint>, Vec<Omission>)> {
        let failed = work.apply(&self.repo, last_try)?;
        self.state.held.retain(|held| {
            !sequel.release.contains(held) || failed.iter().any(|one| one.path == *held)
        });
        self.state.save(&self.repo)?;
        if let Some(switch) = sequel.switch {
            crate::git::head::switch(&self.repo, &switch.head(), switch.index.map(|tree| tree.0))?;
            switch.delete.map_or(Ok(()), |(branch, commit)| {
                crate::git::head::delete_branch(&self.repo, &branch, commit.0)
            })?;
        }
        let present = self.capture_with(log, |request| request.only = Some(work.paths()))?;
        let recorded = if sequel.unrecorded {
            None
        } else {
            Some(self.append(log, &present, sequel.draft)?)
        };
        self.state.current = Some(sequel.session);
        self.save_state()?;
        journal::close(&self.repo).map(|()| (recorded, failed))
    }

    pub fn finish_interrupted(&mut self) -> Result<()> {
        let repo = self.repo.clone();
        let Ok(journal) = Journal::<PostApply>::read(&repo) else {
            repo.observer.notice("a restore was interrupted and its journal is damaged; the files from before it are in the newest checkpoint");
            return journal::close(&repo);
        };
        let mut log = self.open(&journal.sequel.session)?;
        let uid = journal.sequel.draft.uid;
        if log
            .tip
            .iter()
            .flat_map(|tip| store::walk(&repo, tip).take(100).flatten())
            .any(|found| found.uid == uid)
        {
            return journal::close(&repo);
        }
        let kind = journal.sequel.draft.kind.clone();
        journal.work.clear_leftovers(&repo)?;
        let (_, kept) = self
            .carry_out(&mut log, journal, true)
            .with_context(|| format!("cannot finish the interrupted {}", kind.as_str()))?;
        repo.observer
            .notice(&format!("finished an interrupted {}", kind.as_str()));
        kept.iter().for_each(|one| {
            repo.observer
                .notice(&format!("kept '{}' as it is: {}", one.path, one.reason))
        });
        Ok(())
    }

    /// A private file in the state directory, for a placement.
    pub fn spool(&self, fill: impl FnOnce(&mut std::fs::File) -> Result<()>) -> Result<PathBuf> {
        let path = self.repo.state_dir().join("conversation-out");
        disk::remove(&path)?;
        disk::create_with(&path, disk::ORDINARY, fill)?;
        disk::flush_all(&[path.as_path(), path.parent().unwrap_or(Path::new("."))]).map(|()| path)
    }
}
