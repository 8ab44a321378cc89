//! The part of a restore that changes git's own state, and the precious files.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::engine::access::Access;
use crate::engine::git_record::{self, Unsaved};
use crate::engine::working_state::WorkingState;
use crate::git::{Objects, Repo, head};
use crate::git_state::log::{self, Entry};
use crate::git_state::{self, Planner, Precious, Snapshot, Step, check_not_pushed, precious};
use crate::model::{Checkpoint, Error, ErrorKind, Kind, Name, RepoPath, Uid};
use crate::store::Session;
use crate::timeline::undo::Transition;

#[derive(Clone)]
pub struct GitRestore {
    pub plan: git_state::Plan,
    /// The directory that has the copies of the precious files.
    pub(super) copies: PathBuf,
    /// The merge or rebase that was in progress at the target.
    pub operation: Option<String>,
}

impl GitRestore {
    pub(super) fn copy_of(&self, version: precious::Version) -> PathBuf {
        version.copy_in(&self.copies)
    }

    /// The part for the nested repository at `root`, which is only its precious files. `None` if there are none.
    pub(super) fn inside(&self, root: &RepoPath) -> Option<Self> {
        let mut plan = git_state::Plan::default();
        for (path, version) in &self.plan.precious {
            if path.is_within(root) {
                plan.precious.insert(path.relative_to(root), *version);
            }
        }
        if plan.precious.is_empty() {
            return None;
        }
        Some(Self {
            plan,
            copies: self.copies.clone(),
            operation: None,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.plan.work.is_empty() && self.plan.precious.is_empty()
    }

    /// What the user must know of a merge or rebase, since none is begun or ended.
    pub fn operation_notice(&self, repo: &Repo) -> Option<String> {
        let present = head::operation_in_progress(repo).map(|operation| operation.to_string());
        match (&self.operation, &present) {
            (then, Some(present)) if then.as_ref() != Some(present) => Some(format!(
                "a {present} is still in progress; its '--quit' option ends it and leaves the files as they are"
            )),
            (Some(then), None) => Some(format!(
                "a {then} was in progress then, and is not begun again"
            )),
            _ => None,
        }
    }
}

/// Whether a commit that has been pushed may be taken off its branch.
#[derive(Clone, Copy, PartialEq)]
pub enum PushedCommits {
    Refuse,
    TakeOff,
}

/// How much one command takes back. A restore's rescued files reverse that restore, and no step before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Span {
    OneStep,
    SeveralSteps,
}

/// Plans for one worktree, as it is at present.
pub struct GitPlanner<'a, A> {
    access: &'a A,
    session: &'a Session,
    present: Snapshot,
    pushed: PushedCommits,
}

impl<'a, A: Access> GitPlanner<'a, A> {
    /// `None` if git's state cannot be read, of which the user has been told.
    pub fn new(
        access: &'a mut A,
        session: &'a Session,
        present: &WorkingState,
        pushed: PushedCommits,
    ) -> Option<Self> {
        let present = access.git_state(&present.head)?;
        Some(Self {
            access,
            session,
            present,
            pushed,
        })
    }

    /// What has happened since the session's newest checkpoint.
    pub fn unsaved(&self) -> Result<Unsaved> {
        let newest = log::walk(self.access.repo(), self.session.name())
            .next()
            .and_then(Result::ok);
        let tip = self.session.tip.as_ref();
        git_record::compare(
            self.access.worktree(),
            tip,
            newest.as_ref(),
            &self.present,
            true,
        )
    }

    /// Takes the `transitions` in which the agent or a restore changed git's state, on the way to `target`.
    /// If the `unsaved` step is given, that is reversed first. `None` if there are none.
    pub fn along(
        &self,
        unsaved: Option<Step>,
        transitions: &[Transition],
        target: &Checkpoint,
        span: Span,
    ) -> Result<Option<GitRestore>> {
        let repo = self.access.repo();
        let transitions: Vec<&Transition> = transitions
            .iter()
            .filter(|each| each.changes_git())
            .collect();
        if transitions.is_empty() && unsaved.is_none() {
            return Ok(None);
        }
        let tip = self.session.tip.as_ref().unwrap_or(target);
        let ends = transitions.iter().flat_map(|each| [&each.from, &each.to]);
        let entries = self.read_log(self.session.name(), ends.chain([tip, target]));
        let Some(at_target) = self.entry_of(&entries, target) else {
            repo.observer.notice(&not_saved(target));
            return Ok(None);
        };

        let mut planner = Planner::new(self.access.objects(), &self.present.state)?;
        let mut agents_steps = Step::default();
        if let Some(step) = unsaved
            && let Some(at_tip) = self.entry_of(&entries, tip)
        {
            planner.add(
                &self.present.state,
                &at_tip.state,
                &step,
                Precious::Included,
            )?;
            agents_steps.include(&step);
        }
        let mut has_agents_steps = transitions.is_empty();
        for transition in transitions {
            let checkpoint = transition.step();
            if transition.spans_other_work() {
                repo.observer.notice(&start_was_dropped(transition));
                continue;
            }
            let Some((from, to)) = self
                .entry_of(&entries, &transition.from)
                .zip(self.entry_of(&entries, &transition.to))
            else {
                repo.observer.notice(&not_saved(checkpoint));
                continue;
            };
            let recorded = entries
                .iter()
                .find(|entry| entry.checkpoint == checkpoint.uid);
            let step = recorded.map(|entry| entry.step.clone()).unwrap_or_default();
            if checkpoint.kind.restores_files() {
                let precious = match span {
                    Span::OneStep => Precious::Excluded,
                    Span::SeveralSteps => Precious::Included,
                };
                planner.add(&from.state, &to.state, &step.of_restore(), precious)?;
                // The commit of an `apply` may have been pushed since, as an agent's may.
                if checkpoint.kind == Kind::COMMIT {
                    agents_steps.include(&step);
                    has_agents_steps = true;
                }
            } else {
                planner.add(&from.state, &to.state, &step, Precious::Included)?;
                agents_steps.include(&step);
                has_agents_steps = true;
            }
        }
        let mut plan = planner.finish(&target.head)?;
        if span == Span::OneStep {
            plan.precious_changed_again.clear();
        }
        if has_agents_steps {
            self.check_not_pushed(&plan, target, at_target, &agents_steps)?;
        }
        Ok(Some(restore_of(
            self.access.repo(),
            plan,
            target,
            at_target,
        )))
    }

    /// Makes all of it what it was at `target`, whoever has changed it.
    pub fn everything(&self, target: &Checkpoint) -> Result<GitRestore> {
        let entries = self.read_log(&target.session, [target]);
        let Some(at_target) = self.entry_of(&entries, target) else {
            bail!(
                Error::new(ErrorKind::NotFound, not_saved(target))
                    .hint("leave out --git to change only the files")
            );
        };
        let objects = self.access.objects();
        let present = &self.present.state;
        let since = target.time.unix_timestamp();
        let mut steps = Step::between(
            objects,
            Some(&at_target.state),
            present,
            since,
            &at_target.step,
        )?;
        for later in entries.iter().take_while(|entry| entry.id != at_target.id) {
            steps.include(&later.step);
        }

        let mut planner = Planner::new(objects, present)?;
        planner.add(present, &at_target.state, &steps, Precious::Included)?;
        let plan = planner.finish(&target.head)?;
        self.check_not_pushed(&plan, target, at_target, &steps)?;
        Ok(restore_of(self.access.repo(), plan, target, at_target))
    }

    /// The ignored paths that were there at any of the `checkpoints`, that are gone, and of which there is no copy.
    pub fn gone_since(&self, checkpoints: &[Checkpoint]) -> Result<Vec<RepoPath>> {
        let repo = self.access.repo();
        let mut gone = Vec::new();
        for checkpoint in checkpoints {
            let entries = self.read_log(&checkpoint.session, [checkpoint]);
            let Some(entry) = self.entry_of(&entries, checkpoint) else {
                continue;
            };
            for path in entry.state.ignored_paths(repo)? {
                if !entry.state.precious.contains_key(&path)
                    && repo.on_disk(&path)?.symlink_metadata().is_err()
                {
                    gone.push(path);
                }
            }
        }
        gone.sort();
        gone.dedup();
        Ok(gone)
    }

    fn check_not_pushed(
        &self,
        plan: &git_state::Plan,
        target: &Checkpoint,
        at_target: &Entry,
        steps: &Step,
    ) -> Result<()> {
        if self.pushed == PushedCommits::TakeOff {
            return Ok(());
        }
        let since = target.time.unix_timestamp();
        check_not_pushed(
            self.access.repo(),
            &plan.work,
            &at_target.state,
            steps,
            since,
        )
    }

    /// The session's log, newest first, as far back as the states of the `checkpoints` and their own entries go.
    fn read_log<'c>(
        &self,
        session: &Name,
        checkpoints: impl IntoIterator<Item = &'c Checkpoint>,
    ) -> Vec<Entry> {
        let mut states: HashSet<Uid> = HashSet::new();
        let mut steps: HashSet<Uid> = HashSet::new();
        for checkpoint in checkpoints {
            states.extend(checkpoint.git_state);
            if checkpoint.git_changes > 0 {
                steps.insert(checkpoint.uid);
            }
        }
        let mut entries = Vec::new();
        let mut walk = log::walk(self.access.objects().repo(), session).flatten();
        while !(states.is_empty() && steps.is_empty())
            && let Some(entry) = walk.next()
        {
            states.remove(&entry.id);
            steps.remove(&entry.checkpoint);
            entries.push(entry);
        }
        entries
    }

    /// `None` also if its HEAD and index are another worktree's.
    fn entry_of<'e>(&self, entries: &'e [Entry], checkpoint: &Checkpoint) -> Option<&'e Entry> {
        let entry = entries
            .iter()
            .find(|entry| checkpoint.git_state == Some(entry.id))?;
        (entry.state.worktree == self.present.state.worktree).then_some(entry)
    }
}

fn restore_of(
    repo: &Repo,
    plan: git_state::Plan,
    target: &Checkpoint,
    at_target: &Entry,
) -> GitRestore {
    GitRestore {
        plan,
        copies: repo.paths().precious_of(&target.session),
        operation: at_target.state.operation.clone(),
    }
}

fn start_was_dropped(transition: &Transition) -> String {
    format!(
        "what {} did to git's state stays, since the checkpoint before it was pruned or deleted; \
        'git checkpoint restore --git {}' takes back that and your own changes",
        transition.step().id(),
        transition.to.id()
    )
}

fn not_saved(checkpoint: &Checkpoint) -> String {
    format!(
        "the index, refs and stash of {} were not saved in this worktree, so they cannot be brought back",
        checkpoint.id()
    )
}
