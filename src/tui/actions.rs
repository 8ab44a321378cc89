//! The commands that change something. Each is first run as a dry run, whose report is its plan.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::plan::Plan;
use super::text::{PLAIN, STRONG};
use crate::model::{Checkpoint, Name, RepoPath};
use crate::service::Repository;
use crate::service::inspect::browse::points::Point;
use crate::service::restore::checkpoint::{self, Part, RestoreRequest};
use crate::service::restore::fork::{self, ForkRequest};
use crate::service::restore::hunk::{self, HunkRequest};
use crate::service::restore::revert::{self, RevertRequest};
use crate::service::restore::undo::{self, UndoRequest};
use crate::service::restore::{Continuation, RestoreReport, reminders};

#[derive(Clone)]
pub enum Action {
    /// All the files and the conversation, or else one file.
    Restore(Point, Option<RepoPath>),
    Revert(Point, Option<RepoPath>),
    Hunk(HunkRequest),
    Undo,
    Redo,
    Fork(Point, String),
    TakeBackFork(Forked),
    /// The command line does it, once the screen has closed.
    Leave(Choice),
}

/// What the user has chosen to do after `browse` has ended.
#[derive(Clone)]
pub enum Choice {
    Restore(RestoreRequest),
    /// With no `agent`, in the one that had the conversation.
    Resume {
        checkpoint: Box<Checkpoint>,
        agent: Option<String>,
    },
}

#[derive(Clone)]
pub struct Forked {
    pub session: Name,
    /// The session that was current before.
    pub previous: Option<Name>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plan,
    CarryOut,
}

/// The result of an action.
#[derive(Default)]
pub struct Done {
    pub plan: Plan,
    pub forked: Option<Forked>,
    /// How the restored conversation can go on in its agent.
    pub continuation: Option<Continuation>,
}

impl From<Plan> for Done {
    fn from(plan: Plan) -> Self {
        Self {
            plan,
            ..Self::default()
        }
    }
}

pub fn run(repository: &Repository, action: &Action, mode: Mode) -> Result<Done> {
    let dry_run = mode == Mode::Plan;
    match action {
        Action::Restore(point, path) => {
            let request = RestoreRequest {
                id: Some(point.checkpoint.id()),
                paths: pathspec(path.as_ref()),
                prepare_agent: true,
                ..RestoreRequest::default()
            };
            restore(repository, request, mode)
        }
        Action::Revert(point, path) => revert(repository, point, path.as_ref(), mode),
        Action::Hunk(request) => {
            let mut request = request.clone();
            request.dry_run = dry_run;
            let report = hunk::go_back(repository, &request)?;
            let mut plan = described(repository, request.summary(), &report.restored);
            plan.add_hunks(&report.hunks);
            Ok(plan.into())
        }
        Action::Undo | Action::Redo => {
            let request = UndoRequest {
                dry_run,
                ..UndoRequest::default()
            };
            let plan = if matches!(action, Action::Undo) {
                let report = undo::undo(repository, request)?;
                described(repository, headline("Undo, back to", &report), &report)
            } else {
                let report = undo::redo(repository, request)?;
                described(repository, headline("Redo, on to", &report), &report)
            };
            Ok(plan.into())
        }
        Action::Fork(point, name) => fork(repository, &point.checkpoint, name, mode),
        Action::TakeBackFork(forked) => {
            let mut plan = certain(format!("Take back the fork {}", forked.session));
            plan.add(
                "The new session is deleted. The files stay as they are.",
                PLAIN,
            );
            if !dry_run {
                fork::take_back(repository, &forked.session, forked.previous.as_ref())?;
            }
            Ok(plan.into())
        }
        Action::Leave(Choice::Restore(request)) => restore(repository, request.clone(), Mode::Plan),
        Action::Leave(Choice::Resume { checkpoint, agent }) => {
            plan_resume(repository, checkpoint, agent.as_deref())
        }
    }
}

fn pathspec(path: Option<&RepoPath>) -> Vec<OsString> {
    let Some(path) = path else {
        return Vec::new();
    };
    let mut pathspec = OsString::from(":(top,literal)");
    pathspec.push(path.to_path_buf());
    vec![pathspec]
}

fn headline(verb: &str, report: &RestoreReport) -> String {
    match &report.target {
        Some(target) => format!("{verb} {}: {}", target.id(), target.summary),
        None => verb.to_owned(),
    }
}

/// A plan that always does something.
fn certain(headline: String) -> Plan {
    Plan {
        headline,
        has_effect: true,
        ..Plan::default()
    }
}

fn described(repository: &Repository, headline: String, report: &RestoreReport) -> Plan {
    let mut plan = Plan::of(headline, report);
    let tools = reminders::unfinished_tools(repository).into_iter();
    let running = tools.map(|tool| format!("{}'s tool {}", tool.agent, tool.name));
    plan.add_section(
        "These may still be running, and change files again:",
        running.collect(),
    );
    plan
}

fn restore(repository: &Repository, mut request: RestoreRequest, mode: Mode) -> Result<Done> {
    request.dry_run = mode == Mode::Plan;
    let report = checkpoint::restore(repository, request)?;
    if let Some(refusal) = report.refusal(RepoPath::to_string) {
        bail!(refusal);
    }
    let restored = &report.restored;
    let mut plan = described(repository, headline("Restore", restored), restored);
    let staged = report.staged.iter().map(RepoPath::to_string);
    plan.add_section("The index still holds staged changes to:", staged.collect());
    Ok(Done {
        plan,
        forked: None,
        continuation: report.continuation,
    })
}

fn revert(
    repository: &Repository,
    point: &Point,
    path: Option<&RepoPath>,
    mode: Mode,
) -> Result<Done> {
    let request = RevertRequest {
        ids: vec![point.selector(repository)],
        paths: pathspec(path),
        dry_run: mode == Mode::Plan,
        ..RevertRequest::default()
    };
    let report = revert::revert(repository, request)?;
    if let Some(refusal) = report.refusal(RepoPath::to_string) {
        bail!(refusal);
    }
    let checkpoint = &point.checkpoint;
    let headline = format!("Revert {}: {}", checkpoint.id(), checkpoint.summary);
    Ok(described(repository, headline, &report.restored).into())
}

fn fork(repository: &Repository, source: &Checkpoint, name: &str, mode: Mode) -> Result<Done> {
    let session = Name::session(name)?;
    source.require_files()?;
    let mut done = Done::from(certain(format!("Fork {} as {session}", source.id())));
    let effect = "The new session starts with that point's files, conversation and task, and becomes the current one. The working tree stays as it is.";
    done.plan.add(effect, PLAIN);
    if mode == Mode::CarryOut {
        let request = ForkRequest {
            id: source.id(),
            name: name.to_owned(),
        };
        let previous = fork::fork(repository, request)?.previous_session;
        done.forked = Some(Forked { session, previous });
    }
    Ok(done)
}

/// A resume changes the files as a restore of the same checkpoint would.
fn plan_resume(repository: &Repository, source: &Checkpoint, agent: Option<&str>) -> Result<Done> {
    let id = source.id();
    let mut plan = certain(format!("Resume {id} in {}", agent.unwrap_or("its agent")));
    if source.has_files() {
        let request = RestoreRequest {
            id: Some(id),
            only: Some(Part::Files),
            ..RestoreRequest::default()
        };
        plan.lines = restore(repository, request, Mode::Plan)?.plan.lines;
    }
    plan.add("That session becomes the current one.", PLAIN);
    plan.add(
        "This closes the screen, and prints the command that starts the agent.",
        STRONG,
    );
    Ok(plan.into())
}
