//! `revert`: taking out the change that some checkpoints made, and keeping all that came later.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::shared::default_options;
use super::unfinished_tools::unsaved_work;
use crate::engine::restore::{RestoreOptions, RestoreReport, Restorer, StepMerger};
use crate::engine::reverse::{self, Step};
use crate::engine::{self, Draft, Preview, WorkingState, Workspace, capture};
use crate::git::pathspec::Pathspec;
use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::provenance::{MAX_RANGES, NumberRange};
use crate::model::text::listing;
use crate::model::{Checkpoint, Error, ErrorKind, History, Kind, RepoPath, Scope};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::inspect::{Others, describe_overlap};
use crate::store::compare::{Comparison, NestedReader, OwnChanges};
use crate::store::{self, Notes, Session};
use crate::timeline::last_turns::last_turns;
use crate::timeline::spans::{self, Span};
use crate::timeline::turns;

#[derive(Clone, Default)]
pub struct RevertRequest {
    /// Checkpoints, or ranges `A..B`. With none, the agent's last turn that changed files.
    pub ids: Vec<String>,
    /// With no `ids`, take out all that the requested session did.
    pub whole_session: bool,
    pub paths: Vec<OsString>,
    /// Write conflict markers, and do not refuse.
    pub merge: bool,
    pub dry_run: bool,
    pub force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct RevertReport {
    /// The checkpoints whose changes are taken out.
    pub reverted: Vec<String>,
    /// The summary of the turn that was chosen, if none was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_summary: Option<String>,
    pub conflicts: Vec<RepoPath>,
    /// It is false if conflicts stopped it.
    pub applied: bool,
    #[serde(flatten)]
    pub restored: RestoreReport,
}

impl RevertReport {
    /// The error to give if conflicts stopped the revert. `show_path` words a path for the user.
    pub fn refusal(&self, show_path: impl Fn(&RepoPath) -> String) -> Option<Error> {
        if self.applied {
            return None;
        }
        let paths = listing(self.conflicts.iter().map(show_path), 50);
        let message = format!("later changes conflict with this revert in: {paths}");
        Some(Error::new(ErrorKind::Conflict, message).hint(
            "nothing was changed; --merge writes conflict markers, and '-- PATH' reverts only some files",
        ))
    }
}

pub fn revert(repository: &Repository, request: RevertRequest) -> Result<RevertReport> {
    let workspace = &repository.workspace;
    workspace.repo.workdir()?;
    let paths = Pathspec::parse(workspace.repo(), &request.paths)?;
    let choice = if !request.ids.is_empty() {
        Choice::Spans(named_spans(workspace, &request.ids)?)
    } else if request.whole_session {
        Choice::Spans(whole_session(workspace)?)
    } else {
        Choice::LastTurn(Box::new(workspace.tip()?.ok_or_else(nothing_named)?))
    };
    let job = Job {
        request: &request,
        paths,
        requested: workspace.requested.as_deref(),
    };

    let recorded_in = session_to_record_in(workspace, &request);
    if request.dry_run {
        job.run(Preview::new(&recorded_in)?, choice)
    } else {
        job.run(engine::begin(&recorded_in)?, choice)
    }
}

/// A fetched session is only the source of the change. The revert is then recorded in the current session.
fn session_to_record_in(workspace: &Workspace, request: &RevertRequest) -> Workspace {
    let exists_here = matches!(workspace.tip(), Ok(Some(_)));
    let can_be_made = !request.ids.is_empty() && workspace.requested_name().is_ok();
    if exists_here || can_be_made {
        return workspace.clone();
    }
    workspace.requesting(None)
}

fn nothing_named() -> Error {
    let message = "nothing to revert was named, and the session has no turn of an agent";
    Error::new(ErrorKind::Usage, message)
        .hint("give checkpoints, a range such as 3..7, or --session NAME")
}

fn whole_session(workspace: &Workspace) -> Result<Vec<Span>> {
    if workspace.requested.is_none() {
        bail!(
            Error::new(ErrorKind::Usage, "nothing to revert was named")
                .hint("give checkpoints, a range such as 3..7, or --session NAME")
        );
    }
    let repo = workspace.repo();
    let tip = workspace.resolve(None)?;
    tip.require_files()?;
    let mut spans = spans::own_work(repo, &tip, &store::tips(repo, store::SESSIONS)?)?;
    spans.retain(|span| span.after.has_files());
    Ok(spans)
}

/// One span for each checkpoint that `ids` cover, oldest first.
fn named_spans(workspace: &Workspace, ids: &[String]) -> Result<Vec<Span>> {
    let mut by_time = BTreeMap::new();
    for id in ids {
        let range = resolve_range(workspace, id)?;
        range.after.require_files()?;
        let mut spans = spans::in_range(workspace.repo(), range.before.as_ref(), &range.after)?;
        spans.retain(|span| span.after.has_files());
        if !id.contains("..") && range.after.stands_for_turn() {
            spans.retain(|span| !span.after.is_users_step());
        }
        for span in spans {
            by_time.insert((span.after.time, span.after.uid), span);
        }
    }
    Ok(by_time.into_values().collect())
}

/// `A..B`, `A..`, or one checkpoint, which stands for its whole turn if it ends one.
pub(super) fn resolve_range(workspace: &Workspace, id: &str) -> Result<Span> {
    let Some((start, end)) = id.split_once("..") else {
        let after = workspace.resolve(Some(id))?;
        let before = turns::state_before(workspace.repo(), &after)?;
        return Ok(Span { before, after });
    };
    let before = workspace.resolve(Some(start))?;
    let same_session = workspace.requesting(Some(before.session_label()));
    let after = same_session.resolve(Some(end).filter(|end| !end.is_empty()))?;
    if before.session_id != after.session_id || before.number >= after.number {
        bail!(
            Error::new(ErrorKind::Usage, format!("the range '{id}' is empty"))
                .hint("A..B is the checkpoints after A, up to B, of one session")
        );
    }
    Ok(Span {
        before: Some(before),
        after,
    })
}

/// The change of a session's first checkpoint starts from the commit that it was made on.
pub(super) fn require_base(objects: &ObjectBuffer, first: &Checkpoint) -> Result<()> {
    if let Some(base) = first.head.commit
        && !objects.contains(base)
    {
        let message = format!("the commit that {} was made on is not here", first.id());
        bail!(Error::new(ErrorKind::NotFound, message).hint("fetch the branch that has it"));
    }
    Ok(())
}

fn step_of(objects: &ObjectBuffer, span: &Span) -> Result<Step> {
    let id = span.after.id();
    if span.before.is_none() {
        require_base(objects, &span.after)?;
    }
    Ok(Step {
        sides: OwnChanges::new(objects).of_step(span.before.as_ref(), &span.after)?,
        label: format!("before {id}"),
    })
}

/// What is to be taken out.
struct Chosen {
    /// Oldest first.
    spans: Vec<Span>,
    /// The same changes as they are merged, newest first.
    steps: Vec<Step>,
    ids: Vec<String>,
}

impl Chosen {
    fn of(objects: &ObjectBuffer, spans: Vec<Span>) -> Result<Self> {
        let steps = spans.iter().map(|span| step_of(objects, span));
        Ok(Self {
            steps: reverse::join(steps.collect::<Result<_>>()?),
            ids: spans.iter().map(|span| span.after.id()).collect(),
            spans,
        })
    }

    /// `steps` are the agent's in one turn, oldest first.
    fn of_turn(objects: &ObjectBuffer, steps: Vec<Checkpoint>) -> Result<Self> {
        let mut spans = Vec::new();
        for after in steps {
            let before = objects.repo().previous_with_files(&after)?;
            spans.push(Span { before, after });
        }
        Self::of(objects, spans)
    }
}

enum Choice {
    /// Oldest first.
    Spans(Vec<Span>),
    /// The last turn up to this checkpoint that has changes left in the files.
    LastTurn(Box<Checkpoint>),
}

/// A request that has been checked.
struct Job<'a> {
    request: &'a RevertRequest,
    paths: Pathspec,
    requested: Option<&'a str>,
}

impl Job<'_> {
    fn run<A: Restorer>(&self, mut access: A, choice: Choice) -> Result<RevertReport> {
        let mut session = access.current_session()?;
        let present = capture(&mut access, session.as_ref())?;
        let mut report = match choice {
            Choice::Spans(spans) => {
                let chosen = Chosen::of(access.objects(), spans)?;
                self.take_out(&mut access, &mut session, &present, &chosen)?
            }
            Choice::LastTurn(seen) => {
                // Another revert may have finished while this one waited for the lock.
                let locked = session.as_ref().tip.clone();
                let tip = locked.filter(|tip| tip.session_id == seen.session_id);
                let tip = tip.unwrap_or(*seen);
                self.take_out_last_turn(&mut access, &mut session, &present, &tip)?
            }
        };
        report.restored.dry_run = self.request.dry_run;
        Ok(report)
    }

    fn take_out_last_turn<A: Restorer>(
        &self,
        access: &mut A,
        session: &mut A::Session,
        present: &WorkingState,
        tip: &Checkpoint,
    ) -> Result<RevertReport> {
        tip.require_files()?;
        let repo = access.worktree().workspace.repo.clone();
        let mut unsaved = unsaved_work(access.objects(), tip, present)?;
        let mut turns = last_turns(&*repo, tip).peekable();
        while unsaved.is_some() || turns.peek().is_some() {
            // The unsaved work may be all that its turn has done.
            let is_next = |steps: &Vec<Checkpoint>| {
                unsaved.is_none() || steps.last().is_some_and(|last| last.turn == tip.turn)
            };
            let steps = turns.next_if(is_next).unwrap_or_default();
            let end = &steps.last().unwrap_or(tip).clone();
            let mut chosen = Chosen::of_turn(access.objects(), steps)?;
            if let Some(step) = unsaved.take()
                && self.changes_files(access.objects(), std::slice::from_ref(&step))?
            {
                chosen.steps.insert(0, step);
                if chosen.ids.is_empty() {
                    chosen.ids.push(tip.id());
                }
                repo.observer.notice(&format!(
                    "a tool did not finish, so what it may have changed since {} counts as the agent's",
                    tip.id()
                ));
            } else if !self.changes_files(access.objects(), &chosen.steps)? {
                mention_git_state(&repo, &chosen.spans);
                continue;
            }
            let mut report = self.take_out(access, session, present, &chosen)?;
            if !report.applied
                || !report.conflicts.is_empty()
                || !report.restored.changes.is_empty()
            {
                let prompt = Notes::of(&repo, end).unwrap_or_default().prompt;
                report.turn_summary = Some(prompt.unwrap_or_else(|| end.summary.clone()));
                return Ok(report);
            }
            let notice = format!(
                "passing over {}: nothing of that turn is left to revert",
                end.id()
            );
            repo.observer.notice(&notice);
        }
        if repo.find(tip, Checkpoint::is_agents_step)?.is_none() {
            bail!(nothing_named());
        }
        let message = format!("no turn of {} has changes left to revert", tip.session);
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint("'git checkpoint list' shows the turns, and 'git checkpoint revert ID' takes any checkpoint out")
        )
    }

    fn changes_files(&self, objects: &ObjectBuffer, steps: &[Step]) -> Result<bool> {
        for step in steps {
            let comparison = Comparison {
                reader: &NestedReader::default(),
                objects,
                sides: &step.sides,
                paths: &self.paths,
            };
            let changes_only_modes = self.paths.is_everything()
                && step
                    .sides
                    .old
                    .checkpoint()
                    .is_some_and(|old| old.tree == step.sides.new.tree)
                && !step.sides.old.same_files(&step.sides.new);
            if changes_only_modes || !comparison.difference()?.changes.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn take_out<A: Restorer>(
        &self,
        access: &mut A,
        session: &mut A::Session,
        present: &WorkingState,
        chosen: &Chosen,
    ) -> Result<RevertReport> {
        let Chosen { spans, steps, ids } = chosen;
        mention_overlaps(access.repo(), spans);
        let mut merger = StepMerger::back(&self.paths);
        let revert = merger.merge(access, &RepoPath::default(), present, steps)?;
        let mut report = RevertReport {
            reverted: ids.clone(),
            turn_summary: None,
            applied: merger.conflicts.is_empty() || self.request.merge,
            conflicts: merger.conflicts.into_iter().collect(),
            restored: RestoreReport::default(),
        };

        if report.applied {
            mention_git_state(access.repo(), spans);
            let options = RestoreOptions {
                force: self.request.force,
                ..default_options()
            };
            let plan = revert.plan(access, present, &options)?;
            if plan.is_empty() {
                report.restored = plan.report();
            } else {
                let draft = self.draft(session.as_ref(), spans, ids);
                report.restored = access.restore(session, present, plan, draft)?;
            }
        }
        report.restored.left.extend(merger.left);
        let unsaved = report.restored.unmentioned(merger.unsaved);
        report.restored.left.extend(unsaved);
        Ok(report)
    }

    fn draft(&self, session: &Session, spans: &[Span], ids: &[String]) -> Draft {
        let summary = match self.requested {
            Some(name) if self.request.ids.is_empty() && self.request.whole_session => {
                format!("Revert all of {name}")
            }
            _ => format!("Revert {}", listing(ids, 3)),
        };
        let mut draft = Draft::new(Kind::REVERT, session);
        draft.set_summary(Redactor::built_in().text(&summary));
        draft.set_paths(&self.paths);
        draft.scope = Some(Scope::Files);
        if self.paths.is_everything() {
            draft.reverts = ranges_in(session, spans);
        }
        draft
    }
}

/// The numbers of those `spans` that are of `session`. If they are too scattered to record, the newest are kept.
fn ranges_in(session: &Session, spans: &[Span]) -> Vec<NumberRange> {
    let session_id = session.tip.as_ref().map(|tip| tip.session_id);
    let mut ranges: Vec<NumberRange> = Vec::new();
    for span in spans {
        if Some(span.after.session_id) != session_id {
            continue;
        }
        let last = span.after.number;
        match ranges.last_mut() {
            Some(range) if range.last + 1 == last => range.last = last,
            _ => ranges.push(NumberRange {
                after: last - 1,
                last,
            }),
        }
    }
    ranges.split_off(ranges.len().saturating_sub(MAX_RANGES))
}

/// A revert changes only the files that checkpoints hold, whether it takes `spans` out or passes over them.
fn mention_git_state(repo: &Repo, spans: &[Span]) {
    let mut names = Vec::new();
    for span in spans {
        if !spans::changes_git(span.before.as_ref(), &span.after) {
            continue;
        }
        names.push(match span.after.turn_number {
            Some(number) => format!("turn {number}"),
            None => span.after.id(),
        });
    }
    names.dedup();
    if !names.is_empty() {
        repo.observer.notice(&format!(
            "{} changed git's state or precious files, which revert leaves as they are; going back that far with 'git checkpoint undo' brings them back",
            listing(names, 5)
        ));
    }
}

fn mention_overlaps(repo: &Repo, spans: &[Span]) {
    for span in spans.iter().filter(|span| span.after.provenance.is_shared) {
        let others = Others {
            git: Vec::new(),
            overlaps: Notes::of(repo, &span.after).unwrap_or_default().overlaps(),
        };
        if let Some(overlap) = describe_overlap(&span.after, &others) {
            repo.observer
                .notice(&format!("{}: {overlap}", span.after.id()));
        }
    }
}
