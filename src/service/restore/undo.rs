//! Undo and redo. A session only grows, so the position in it is worked out from its checkpoints.

use anyhow::{Result, bail};

use super::checkpoint::{differs_in_conversation, draft_for};
use crate::engine::Workspace;
use crate::engine::edit::{Edit, WorkingState};
use crate::engine::travel::{Destination, Move, RestoreOptions, RestoreReport, Switch};
use crate::git::Repo;
use crate::model::{BlobId, Checkpoint, Kind, RepoPath, Scope, Uid, refuse};
use crate::store;
use crate::store::{Log, Notes};
use crate::worktree::checkout::rescue;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// By tool call, not by turn.
    pub steps: bool,
    pub force: bool,
    pub dry_run: bool,
}

/// The checkpoint that made the files what they are at some later one.
pub struct Position {
    pub origin: Checkpoint,
    /// The undos and redos that lead there, newest first.
    by_way_of: Vec<Checkpoint>,
}

pub fn position(repo: &Repo, from: &Checkpoint) -> Result<Position> {
    let (mut origin, mut by_way_of) = (from.clone(), Vec::new());
    while let Some(before) = store::previous(repo, &origin)? {
        if origin.kind.retraces()
            && let Some(destination) =
                store::find(repo, &before, |found| Some(found.uid) == origin.to)?
        {
            by_way_of.push(std::mem::replace(&mut origin, destination));
        } else if !origin.kind.travels() && origin.same_files(&before) {
            origin = before;
        } else {
            break;
        }
    }
    Ok(Position { origin, by_way_of })
}

/// What an undo or redo went to, by way of any others; any other checkpoint is its own destination.
pub fn destination(repo: &Repo, from: &Checkpoint) -> Result<Checkpoint> {
    let next = if from.kind.retraces() {
        store::find(repo, from, |found| {
            found.number < from.number && Some(found.uid) == from.to
        })?
    } else {
        None
    };
    next.map_or_else(|| Ok(from.clone()), |next| destination(repo, &next))
}

/// Where to go, and the checkpoints whose effects that reverses, newest first.
struct UndoTarget {
    target: Checkpoint,
    reverses: Vec<Checkpoint>,
}

pub fn undo(workspace: &Workspace, options: Options) -> Result<RestoreReport> {
    retrace(workspace, Kind::UNDO, options, |repo, tip, unsaved| {
        if unsaved {
            return Ok(UndoTarget {
                target: tip.clone(),
                reverses: Vec::new(),
            });
        }
        let mut from = tip.clone();
        loop {
            let Position {
                origin,
                mut by_way_of,
            } = position(repo, &from)?;
            let start = if options.steps {
                None
            } else {
                store::turn_start(repo, &origin)?
            };
            let Some(target) =
                start.map_or_else(|| store::previous(repo, &origin), |start| Ok(Some(start)))?
            else {
                bail!(
                    refuse(format!(
                        "nothing to undo: the files are as they were at {}, the oldest checkpoint",
                        origin.id()
                    ))
                    .hint("'git checkpoint sessions' shows the other sessions")
                );
            };
            if origin.kind.travels() {
                // Only a redo repeats a restore; an undo that led here has reversed something else.
                by_way_of.retain(|step| step.kind == Kind::REDO && step.to.is_some());
                by_way_of.push(origin);
                return Ok(UndoTarget {
                    target,
                    reverses: by_way_of,
                });
            } else if !target.same_files(tip) {
                return Ok(UndoTarget {
                    target,
                    reverses: Vec::new(),
                });
            }
            from = target;
        }
    })
}

pub fn redo(workspace: &Workspace, options: Options) -> Result<RestoreReport> {
    retrace(workspace, Kind::REDO, options, |repo, tip, _| {
        let Some((undo, target)) = open_undos(repo, tip)?.pop() else {
            bail!(
                refuse("nothing to redo").hint(
                    "redo retraces undos, until the files are checkpointed with other changes"
                )
            );
        };
        let (here, there) = (position(repo, tip)?.origin, position(repo, &target)?.origin);
        if options.steps && there.turn.is_some() {
            let within = store::walk(repo, &there)
                .flatten()
                .take_while(|step| step.turn == there.turn && step.number > here.number);
            let next = within
                .filter(|step| step.turn != Some(step.number) && !step.same_files(tip))
                .last();
            if let Some(next) = next.filter(|next| !next.same_files(&target)) {
                return Ok(UndoTarget {
                    target: next,
                    reverses: Vec::new(),
                });
            }
        }
        Ok(UndoTarget {
            target,
            reverses: vec![undo],
        })
    })
}

/// The unsaved edits that undos have set aside and that redo would bring back, with those undos.
pub fn awaiting_redo(repo: &Repo, tip: &Checkpoint) -> Result<Vec<Uid>> {
    let of_unsaved = open_undos(repo, tip)?
        .into_iter()
        .filter(|(_, before)| before.kind == Kind::SAFETY);
    Ok(of_unsaved
        .flat_map(|(undo, before)| [undo.uid, before.uid])
        .collect())
}

/// The undos that have not been redone, oldest first, each with the checkpoint before it.
fn open_undos(repo: &Repo, tip: &Checkpoint) -> Result<Vec<(Checkpoint, Checkpoint)>> {
    let (mut run, mut at) = (Vec::<(Checkpoint, Checkpoint)>::new(), tip.clone());
    while let Some(before) = store::previous(repo, &at)? {
        let saved_by_redo =
            at.kind == Kind::SAFETY && run.last().is_some_and(|(next, _)| next.kind == Kind::REDO);
        if !(at.kind.retraces() || saved_by_redo || (!at.kind.travels() && at.same_files(&before)))
        {
            break;
        }
        run.push((std::mem::replace(&mut at, before.clone()), before));
    }
    let mut open: Vec<(Checkpoint, Checkpoint)> = Vec::new();
    for (step, before) in run.into_iter().rev() {
        if step.kind == Kind::UNDO {
            open.push((step, before));
        } else if step.kind == Kind::REDO {
            open.pop_if(|(_, target)| Some(target.uid) == step.to);
        }
    }
    Ok(open)
}

fn retrace(
    workspace: &Workspace,
    kind: Kind,
    options: Options,
    aim: impl Fn(&Repo, &Checkpoint, bool) -> Result<UndoTarget>,
) -> Result<RestoreReport> {
    let repo = &workspace.repo;
    repo.workdir()?;
    let mut edit = Edit::begin_unless(workspace, options.dry_run)?;
    let mut log = edit.session()?;
    let Some(tip) = log.tip.clone() else {
        bail!(store::resolve::no_current_session(repo))
    };
    let present = edit.capture(&log)?;
    // Another worktree's usual modes are not edits.
    let unsaved = if tip.worktree == repo.worktree_id() {
        !present.same_files(&tip)
    } else {
        present.files.tree != tip.tree
    };
    let UndoTarget { target, reverses } = aim(repo, &tip, unsaved)?;
    let switch = switch_back(repo, &present, &target, &reverses)?;
    if !options.force {
        check_crossing(repo, &log, &present, &target, &kind, switch.is_some())?;
    }
    let destination = Destination::of(repo, &target)?;
    let whole = reverses
        .last()
        .and_then(|reversed| reversed.scope)
        .is_some_and(Scope::has_conversation);
    let mut draft = draft_for(
        repo,
        &log,
        &target,
        destination.note.as_ref(),
        kind,
        if whole { Scope::All } else { Scope::Files },
    )?;
    // To say that it went to an undo would tell the user nothing.
    let target = self::destination(repo, &target)?;
    draft.summary = Some(format!(
        "{} to {}",
        if draft.kind == Kind::UNDO {
            "Undo"
        } else {
            "Redo"
        },
        target.id()
    ));
    let (uid, conversation_restored) = (draft.uid, differs_in_conversation(&draft.note, &log.note));
    let reversed: Vec<_> = reverses.iter().map(|reversed| reversed.uid).collect();
    let leg = edit.plan(
        &present,
        &destination,
        RestoreOptions {
            force: options.force,
            reverses: reversed.clone(),
            switch,
            ..RestoreOptions::default()
        },
    )?;
    let mut report = edit.travel(&mut log, &present, leg, draft)?;
    for earlier in reversed.into_iter().filter(|_| !options.dry_run) {
        if let Some(path) = rescue::return_outside(repo, earlier, uid)? {
            let action = if path.exists() { "modified" } else { "removed" };
            report.changes.push(Move {
                path: RepoPath::new(crate::platform::to_bytes(path)),
                action,
            });
            break;
        }
    }
    Ok(RestoreReport {
        target: Some(target),
        conversation_restored,
        ..report
    })
}

/// The move of HEAD that reverses `--branch`, if HEAD is still where that left it.
fn switch_back(
    repo: &Repo,
    present: &WorkingState,
    target: &Checkpoint,
    reverses: &[Checkpoint],
) -> Result<Option<Switch>> {
    let ours = |reversed: &&Checkpoint| {
        reversed.head == present.head && reversed.worktree == repo.worktree_id()
    };
    let Some(reversed) = reverses
        .first()
        .filter(ours)
        .filter(|_| target.head != present.head)
    else {
        return Ok(None);
    };
    let Some(index) = Notes::of(repo, reversed)
        .ok()
        .and_then(|note| note.index_before)
    else {
        return Ok(None);
    };
    let now_at = target
        .head
        .branch
        .as_deref()
        .map(|branch| crate::git::head::branch_tip(repo, branch))
        .transpose()?
        .flatten();
    let made = present
        .head
        .branch
        .clone()
        .zip(present.head.commit.map(BlobId))
        .filter(|_| reversed.kind != Kind::UNDO);
    let unmoved = now_at.is_none() || now_at == target.head.commit;
    Ok(Some(Switch {
        index: unmoved.then_some(index),
        delete: made,
        ..Switch::to(&target.head)
    }))
}

fn check_crossing(
    repo: &Repo,
    log: &Log,
    present: &WorkingState,
    target: &Checkpoint,
    kind: &Kind,
    switches: bool,
) -> Result<()> {
    let crossed = if target.head != present.head && !switches {
        format!(
            "a change of HEAD: {} was made on {}, and this is {}",
            target.id(),
            target.head,
            present.head
        )
    } else if let Some(other) = edit_by_another_session(repo, log, target)? {
        format!(
            "the edits of another session in this worktree, {0}, to which 'git checkpoint resume {0}' returns",
            other.id()
        )
    } else {
        return Ok(());
    };
    let command = kind.as_str();
    bail!(
        refuse(format!("{command} would cross {crossed}")).hint(format!(
            "nothing was changed; to go ahead, run 'git checkpoint {command} --force'"
        ))
    )
}

/// A checkpoint of another session, since `target`, that left this worktree's files other than it found them.
fn edit_by_another_session(
    repo: &Repo,
    log: &Log,
    target: &Checkpoint,
) -> Result<Option<Checkpoint>> {
    let mut timeline = vec![target.clone()];
    for tip in store::tips(repo, store::SESSIONS)?
        .iter()
        .filter(|tip| tip.time > target.time)
    {
        let recent = store::walk(repo, tip)
            .flatten()
            .take_while(|found| found.time > target.time);
        timeline.extend(recent.filter(|found| found.worktree == repo.worktree_id()));
    }
    timeline.sort_by_key(|checkpoint| checkpoint.time);
    let is_ours = |checkpoint: &Checkpoint| checkpoint.session == log.address.name;
    let runs: Vec<&[Checkpoint]> = timeline.chunk_by(|a, b| is_ours(a) == is_ours(b)).collect();
    let ends = runs.iter().filter_map(|run| run.last());
    let mut handovers = ends.clone().zip(ends.skip(1));
    Ok(handovers
        .find(|(before, after)| !is_ours(after) && !after.same_files(before))
        .map(|(_, after)| after.clone()))
}
