//! `revert`: taking out the change that some checkpoints made, and keeping all that came later.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::shared::default_options;
use crate::engine::restore::{RestoreOptions, RestoreReport, Restorer, Reverser};
use crate::engine::reverse::Step;
use crate::engine::{self, Draft, Preview, Workspace, capture};
use crate::git::pathspec::Pathspec;
use crate::git::{Objects, Repo};
use crate::model::text::listing;
use crate::model::{Error, ErrorKind, Kind, RepoPath, Scope};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::store;
use crate::store::compare::Sides;
use crate::timeline::spans::{self, Span};
use crate::timeline::turns;

#[derive(Clone, Default)]
pub struct RevertRequest {
    /// Checkpoints, or ranges `A..B`.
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
    let spans = if request.ids.is_empty() {
        whole_session(workspace, &request)?
    } else {
        named_spans(workspace, &request.ids)?
    };
    let reverted: Vec<String> = spans.iter().map(|span| span.after.id()).collect();
    let summary = match &workspace.requested {
        Some(session) if request.ids.is_empty() => format!("Revert all of {session}"),
        _ => format!("Revert {}", listing(&reverted, 3)),
    };
    let mut steps = Vec::new();
    for span in spans::join(spans).iter().rev() {
        steps.push(step_of(workspace.repo(), span)?);
    }
    let job = Job {
        request: &request,
        paths,
        steps,
        reverted,
        summary,
    };

    let recorded_in = session_to_record_in(workspace, &request);
    if request.dry_run {
        job.run(Preview::new(&recorded_in)?)
    } else {
        job.run(engine::begin(&recorded_in)?)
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

fn whole_session(workspace: &Workspace, request: &RevertRequest) -> Result<Vec<Span>> {
    if !request.whole_session || workspace.requested.is_none() {
        bail!(
            Error::new(ErrorKind::Usage, "nothing to revert was named")
                .hint("give checkpoints, a range such as 3..7, or --session NAME")
        );
    }
    let repo = workspace.repo();
    let tip = workspace.resolve(None)?;
    spans::own_work(repo, &tip, &store::tips(repo, store::SESSIONS)?)
}

/// One span for each checkpoint that `ids` cover, oldest first.
fn named_spans(workspace: &Workspace, ids: &[String]) -> Result<Vec<Span>> {
    let mut by_time = BTreeMap::new();
    for id in ids {
        let range = resolve_range(workspace, id)?;
        for span in spans::in_range(workspace.repo(), range.before.as_ref(), &range.after)? {
            by_time.insert((span.after.time, span.after.uid), span);
        }
    }
    Ok(by_time.into_values().collect())
}

/// `A..B`, `A..`, or one checkpoint, which stands for its whole turn if it ends one.
fn resolve_range(workspace: &Workspace, id: &str) -> Result<Span> {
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

fn step_of(repo: &Repo, span: &Span) -> Result<Step> {
    let id = span.after.id();
    if span.before.is_none()
        && let Some(base) = span.after.head.commit
        && !repo.contains(base)
    {
        let message = format!("the commit that {id} was made on is not here");
        bail!(Error::new(ErrorKind::NotFound, message).hint("fetch the branch that has it"));
    }
    Ok(Step {
        sides: Sides::between(repo, span.before.as_ref(), &span.after),
        label: format!("before {id}"),
    })
}

/// A request that has been checked.
struct Job<'a> {
    request: &'a RevertRequest,
    paths: Pathspec,
    /// Newest first.
    steps: Vec<Step>,
    reverted: Vec<String>,
    summary: String,
}

impl Job<'_> {
    fn run<A: Restorer>(self, mut access: A) -> Result<RevertReport> {
        let mut session = access.current_session()?;
        let present = capture(&mut access, session.as_ref())?;
        let mut reverser = Reverser::new(&self.paths);
        let revert = reverser.reverse(&access, &RepoPath::default(), &present, &self.steps)?;
        let mut report = RevertReport {
            reverted: self.reverted,
            applied: reverser.conflicts.is_empty() || self.request.merge,
            conflicts: reverser.conflicts.into_iter().collect(),
            restored: RestoreReport::default(),
        };

        if report.applied {
            let options = RestoreOptions {
                force: self.request.force,
                ..default_options()
            };
            let plan = revert.plan(&mut access, &present, &options)?;
            if plan.is_empty() {
                report.restored = plan.report();
            } else {
                let mut draft = Draft::new(Kind::REVERT, session.as_ref());
                draft.set_summary(Redactor::built_in().text(&self.summary));
                draft.set_paths(&self.paths);
                draft.scope = Some(Scope::Files);
                report.restored = access.restore(&mut session, &present, plan, draft)?;
            }
        }
        report.restored.left.extend(reverser.left);
        let unsaved = report.restored.unmentioned(reverser.unsaved);
        report.restored.left.extend(unsaved);
        report.restored.dry_run = self.request.dry_run;
        Ok(report)
    }
}
