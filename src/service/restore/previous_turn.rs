//! Going back from inside an agent: taking back the turn before the one that asks, and bringing it back.
//!
//! If that turn is the last thing that happened, this is an undo, which reverses what it did to git's state too.
//! Otherwise an undo would take back something else, so the turn's changes to files are reverted.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use time::OffsetDateTime;

use super::revert::{RevertRequest, revert};
use super::undo::{UndoRequest, redo, undo};
use super::work_elsewhere;
use crate::agents::presence;
use crate::engine::restore::RestoreReport;
use crate::git::Repo;
use crate::model::error::kind_of;
use crate::model::text::{count, listing, one_line};
use crate::model::{Checkpoint, Error, ErrorKind, History, Kind};
use crate::service::Repository;
use crate::store::Notes;
use crate::timeline::last_turns::{changes_something, last_turns};
use crate::timeline::undo::position;

/// How far back the turn that asks is looked for.
const MAX_CHECKPOINTS_SEARCHED: usize = 200;
const MAX_PROMPT_LENGTH: usize = 60;
const MAX_LISTED_PATHS: usize = 5;

#[derive(Serialize, JsonSchema)]
pub struct PreviousTurnReport {
    /// What was done, in one sentence.
    pub summary: String,
    /// What has stayed as it was, and why.
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub restored: RestoreReport,
}

#[derive(Clone, Copy, Default)]
pub struct PreviousTurnRequest {
    pub dry_run: bool,
}

pub fn take_back(
    repository: &Repository,
    request: PreviousTurnRequest,
) -> Result<PreviousTurnReport> {
    let repo = repository.repo();
    let tip = repository.workspace.local_tip()?;
    let steps = choose_turn(repo, &tip)?;
    let first = &steps[0];
    let mut notes = Vec::new();

    let preview = UndoRequest {
        dry_run: true,
        is_quiet: true,
        ..UndoRequest::default()
    };
    let takes_only_the_turn = undo(repository, preview).is_ok_and(|planned| {
        let goal = planned.target.map(|target| target.number);
        planned.your_edits.is_none() && goal.is_some() && goal == first.turn
    });
    let restored = if takes_only_the_turn {
        let dry_run = request.dry_run;
        undo(repository, UndoRequest { dry_run, ..preview })?
    } else {
        if steps.iter().any(|step| step.git_changes > 0) {
            notes.push(format!(
                "other things have changed since, so what the turn did to commits, branches, the index, the stash or ignored files stays; to put all of that back as it was, run: git checkpoint restore --git {}@{}",
                first.session,
                first.turn.unwrap_or(first.number - 1)
            ));
        }
        revert_files(repository, &steps, request, &notes)?
    };

    let elsewhere = work_elsewhere::since(repo, &tip.session, start_time(repo, first));
    notes.extend(elsewhere.iter().map(|work| work.notice()));
    let verb = if request.dry_run {
        "Would take back"
    } else {
        "Took back"
    };
    let summary = format!("{verb} {}", describe_turn(repo, first));
    Ok(announce(repo, summary, notes, restored))
}

pub fn bring_back(
    repository: &Repository,
    request: PreviousTurnRequest,
) -> Result<PreviousTurnReport> {
    let repo = repository.repo();
    let tip = repository.workspace.local_tip()?;
    let step = UndoRequest {
        dry_run: request.dry_run,
        is_quiet: true,
        ..UndoRequest::default()
    };
    let restored = match redo(repository, step) {
        Err(error) if kind_of(&error) == ErrorKind::NothingToDo => {
            // A revert is reversed by an undo, for as long as nothing else has changed.
            let is_reverted = position(repo, &tip)?.origin.kind == Kind::REVERT;
            let preview = UndoRequest {
                dry_run: true,
                ..step
            };
            if !is_reverted || undo(repository, preview)?.your_edits.is_some() {
                return Err(error);
            }
            undo(repository, step)?
        }
        result => result?,
    };
    let verb = if request.dry_run {
        "Would bring back"
    } else {
        "Brought back"
    };
    let summary = format!("{verb} what was last taken back");
    Ok(announce(repo, summary, Vec::new(), restored))
}

/// The steps that changed something in the last turn that did, other than the turn in progress. Oldest first.
fn choose_turn(repo: &Repo, tip: &Checkpoint) -> Result<Vec<Checkpoint>> {
    let mut recent = repo.walk(tip).take(MAX_CHECKPOINTS_SEARCHED).flatten();
    let latest = recent.find(|checkpoint| checkpoint.turn.is_some());
    let in_progress =
        latest.filter(|latest| !latest.kind.ends_turn() && presence::is_calling_us(repo, tip));
    let asking = in_progress.and_then(|latest| latest.turn);

    let mut chosen = Vec::new();
    for mut steps in last_turns(repo, tip) {
        steps.retain(|step| changes_something(step) && (asking.is_none() || step.turn != asking));
        if !steps.is_empty() {
            chosen = steps;
            break;
        }
    }
    let mut later_turns = repo
        .walk(tip)
        .flatten()
        .filter(|each| each.kind == Kind::PROMPT);
    let next_prompt = match chosen.last() {
        Some(last) => later_turns
            .by_ref()
            .take_while(|each| each.number > last.number)
            .last(),
        None => later_turns.last(),
    };
    // To pass over a turn that worked elsewhere would take back an older one than the user means.
    if let Some(prompt) = next_prompt
        && let Some(work) = work_elsewhere::since(repo, &tip.session, prompt.time).first()
    {
        let message = format!("the agent's last change was in {}", work.root.display());
        let hint = format!(
            "nothing was changed; to take it back, run: {}",
            work.command()
        );
        bail!(Error::new(ErrorKind::Conflict, message).hint(hint));
    }
    if chosen.is_empty() {
        let message = "no earlier turn of this session has a change left to take back";
        bail!(
            Error::new(ErrorKind::NothingToDo, message)
                .hint("'git checkpoint list' shows the turns")
        );
    }
    Ok(chosen)
}

fn revert_files(
    repository: &Repository,
    steps: &[Checkpoint],
    request: PreviousTurnRequest,
    notes: &[String],
) -> Result<RestoreReport> {
    let with_files = steps.iter().filter(|step| step.changes.files > 0);
    let ids: Vec<String> = with_files.map(Checkpoint::id).collect();
    if ids.is_empty() {
        let message = format!("nothing was changed: {}", notes.concat());
        bail!(Error::new(ErrorKind::Conflict, message));
    }
    let request = RevertRequest {
        ids,
        dry_run: request.dry_run,
        ..RevertRequest::default()
    };
    let report = revert(repository, request)?;
    if let Some(refusal) = report.refusal(ToString::to_string) {
        let hint = "nothing was changed; 'git checkpoint revert --merge' writes conflict markers";
        bail!(Error::new(ErrorKind::Conflict, refusal.to_string()).hint(hint));
    }
    Ok(report.restored)
}

fn start_time(repo: &Repo, step: &Checkpoint) -> OffsetDateTime {
    let start = repo.find(step, |earlier| Some(earlier.number) <= step.turn);
    start.ok().flatten().map_or(step.time, |start| start.time)
}

fn describe_turn(repo: &Repo, step: &Checkpoint) -> String {
    let prompt = Notes::of(repo, step).unwrap_or_default().prompt;
    let title = one_line(
        prompt.as_deref().unwrap_or(&step.summary),
        MAX_PROMPT_LENGTH,
    );
    match step.turn_number {
        Some(number) => format!("turn {number} ({title})"),
        None => format!("{} ({title})", step.id()),
    }
}

/// The model reads the report. The user gets a line from the next hook, whatever the model makes of it.
fn announce(
    repo: &Repo,
    summary: String,
    notes: Vec<String>,
    restored: RestoreReport,
) -> PreviousTurnReport {
    if let Some(checkpoint) = &restored.checkpoint {
        let paths = restored.changes.iter().map(|change| &change.path);
        let mut changes = Vec::new();
        if !restored.changes.is_empty() {
            changes.push(listing(paths, MAX_LISTED_PATHS));
        }
        if !restored.git.is_empty() {
            changes.push(format!("{} in git", count(restored.git.len(), "change")));
        }
        let headline = format!("git checkpoint: {summary}: {}", changes.join("; "));
        let lines = [vec![headline], notes.clone()].concat();
        presence::leave_message(repo, checkpoint, &lines.join("\n"));
    }
    PreviousTurnReport {
        summary,
        notes,
        restored,
    }
}
