//! Where undo and redo go.
//!
//! A session only grows: an undo appends a checkpoint that names the one that it went to. So the *undo position* is
//! stored nowhere, and is worked out from the newest checkpoint. Follow each undo and redo to its target, and step
//! over checkpoints that changed nothing. What remains is the *origin*, the checkpoint that made the files what they
//! are. Undo goes to the state before the origin. Redo goes to the state before the latest undo that has not been
//! redone, for as long as nothing else has changed the files.

use anyhow::Result;

use super::lineage::restored_from;
use super::turns::{latest_in_turn, turn_start};
use crate::model::{Checkpoint, History, Kind, Uid};

/// How far back `is_unchanged_since` looks.
const MAX_UNCHANGED_CHECKPOINTS: usize = 100;

/// How far one undo or redo goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stride {
    /// Over the whole of an agent's turn.
    #[default]
    Turn,
    /// Over one tool call.
    Step,
}

pub struct Position {
    pub origin: Checkpoint,
    /// The undos and redos that lead there, newest first.
    by_way_of: Vec<Checkpoint>,
}

pub struct UndoTarget {
    pub checkpoint: Checkpoint,
    /// The restores whose other effects are to be reversed too, newest first.
    pub reverses: Vec<Checkpoint>,
    /// The steps on the way there, in the order and the direction in which they are taken.
    pub transitions: Vec<Transition>,
}

/// The two ends of one step. An undo goes from the later to the earlier.
pub struct Transition {
    pub from: Checkpoint,
    pub to: Checkpoint,
}

impl Transition {
    /// The checkpoint that describes the step, which is the later one.
    pub fn step(&self) -> &Checkpoint {
        if self.from.number > self.to.number {
            &self.from
        } else {
            &self.to
        }
    }

    /// Whether checkpoints between the two ends have been dropped, and were not all part of one turn.
    pub fn spans_other_work(&self) -> bool {
        let is_within_turn = self.from.turn.is_some() && self.from.turn == self.to.turn;
        self.from.number.abs_diff(self.to.number) > 1 && !is_within_turn
    }

    /// Whether the agent or a restore changed git's state in the step.
    pub fn changes_git(&self) -> bool {
        if self.from.number > self.to.number {
            changes_git(&self.from, &self.to)
        } else {
            changes_git(&self.to, &self.from)
        }
    }
}

impl UndoTarget {
    /// A target that only has other files.
    pub fn files_of(checkpoint: Checkpoint) -> Self {
        Self {
            checkpoint,
            reverses: Vec::new(),
            transitions: Vec::new(),
        }
    }

    /// The start of the turn that `tip` is part of, whether or not that has changed anything yet.
    pub fn start_of_turn(history: &impl History, tip: &Checkpoint) -> Result<Self> {
        let start = turn_start(history, tip)?.unwrap_or_else(|| tip.clone());
        Ok(Self {
            transitions: steps_back(history, tip, &start)?,
            ..Self::files_of(start)
        })
    }

    /// Goes on from here to `further`.
    pub fn go_on_to(&mut self, further: Self) {
        self.checkpoint = further.checkpoint;
        self.reverses.extend(further.reverses);
        self.transitions.extend(further.transitions);
    }
}

pub enum Undo {
    To(UndoTarget),
    /// The files are as this checkpoint has them, and none comes before it.
    AtOldest(Checkpoint),
}

pub fn position(history: &impl History, from: &Checkpoint) -> Result<Position> {
    let mut origin = from.clone();
    let mut by_way_of = Vec::new();
    while let Some(previous) = history.previous_with_files(&origin)? {
        if origin.kind.is_undo_or_redo()
            && let Some(target) = restored_from(history, &origin)?
        {
            by_way_of.push(origin);
            origin = target;
        } else if changes_nothing(&origin, &previous) {
            origin = previous;
        } else {
            break;
        }
    }
    Ok(Position { origin, by_way_of })
}

/// A restore is a step even if it changed no file, since it may have changed the conversation or the branch. So is a
/// change that the agent made to git's state. One that the user made is not.
fn changes_nothing(checkpoint: &Checkpoint, previous: &Checkpoint) -> bool {
    !checkpoint.kind.restores_files()
        && checkpoint.same_files(previous)
        && !changes_git(checkpoint, previous)
}

/// Where tool calls have been dropped from a turn, nothing says whose their changes were, so they count as the agent's.
fn changes_git(checkpoint: &Checkpoint, previous: &Checkpoint) -> bool {
    let follows_dropped_calls = checkpoint.turn.is_some()
        && checkpoint.turn == previous.turn
        && checkpoint.number > previous.number + 1;
    checkpoint.git_changes > 0
        || (follows_dropped_calls && checkpoint.git_state != previous.git_state)
}

/// Each step from `later` back to `earlier`.
fn steps_back(
    history: &impl History,
    later: &Checkpoint,
    earlier: &Checkpoint,
) -> Result<Vec<Transition>> {
    let mut transitions = Vec::new();
    let mut from = later.clone();
    while from.number > earlier.number
        && let Some(to) = history.previous_with_files(&from)?
    {
        transitions.push(Transition {
            from,
            to: to.clone(),
        });
        from = to;
    }
    Ok(transitions)
}

/// What an undo or redo went to, by way of any others. Any other checkpoint is its own destination.
pub fn destination(history: &impl History, from: &Checkpoint) -> Result<Checkpoint> {
    let mut checkpoint = from.clone();
    while checkpoint.kind.is_undo_or_redo()
        && let Some(target) = restored_from(history, &checkpoint)?
    {
        checkpoint = target;
    }
    Ok(checkpoint)
}

/// Where an undo goes when the files are as `tip` has them.
pub fn undo_target(history: &impl History, tip: &Checkpoint, stride: Stride) -> Result<Undo> {
    let mut from = tip.clone();
    loop {
        let position = position(history, &from)?;
        let origin = position.origin;
        let Some(before) = state_before_step(history, &origin, stride)? else {
            return Ok(Undo::AtOldest(origin));
        };
        // Only a redo repeats a step. An undo that led here has reversed something else.
        let mut reverses = position.by_way_of;
        reverses.retain(|step| step.kind == Kind::REDO);
        let transitions = steps_back(history, &origin, &before)?;
        if origin.kind.restores_files() {
            reverses.push(origin);
            return Ok(Undo::To(UndoTarget {
                checkpoint: before,
                reverses,
                transitions,
            }));
        }
        let has_changed_git =
            before.git_state != origin.git_state && transitions.iter().any(Transition::changes_git);
        if !before.same_files(tip) || has_changed_git {
            reverses.retain(|redo| starts_from(history, redo, &before));
            return Ok(Undo::To(UndoTarget {
                checkpoint: before,
                reverses,
                transitions,
            }));
        }
        // The turn ended with what it began with, so it is no step.
        from = before;
    }
}

/// Whether `redo` came from the state of `start`, give or take the unsaved edits that it saved.
fn starts_from(history: &impl History, redo: &Checkpoint, start: &Checkpoint) -> bool {
    let mut earlier = history.walk(redo).skip(1).flatten();
    let Some(from) = earlier.find(|checkpoint| checkpoint.kind != Kind::SAFETY) else {
        return false;
    };
    from.same_files(start) || from.to == Some(start.uid)
}

/// The checkpoint of the unsaved edits that `redo` replaced, if there were any. No undo goes back to it.
pub fn saved_by_redo(history: &impl History, redo: &Checkpoint) -> Result<Option<Checkpoint>> {
    if redo.kind != Kind::REDO {
        return Ok(None);
    }
    let previous = history.previous_with_files(redo)?;
    Ok(previous.filter(|previous| previous.kind == Kind::SAFETY))
}

/// Whether `earlier` is one of the last few checkpoints up to `tip`, and none since has changed or restored files.
pub fn is_unchanged_since(history: &impl History, tip: &Checkpoint, earlier: Uid) -> bool {
    for checkpoint in history.walk(tip).take(MAX_UNCHANGED_CHECKPOINTS).flatten() {
        if checkpoint.uid == earlier {
            return checkpoint.tree == tip.tree;
        }
        if checkpoint.tree != tip.tree || checkpoint.kind.restores_files() {
            break;
        }
    }
    false
}

/// The newest checkpoints that have the files of `tip`, and that an undo therefore passes over: `tip`, the one before
/// it, and the start of the latest turn. The steps since those may have changed paths that they omit.
pub fn passed_over(history: &impl History, tip: &Checkpoint) -> Result<Vec<Checkpoint>> {
    let mut passed = Vec::new();
    if let Some(latest) = latest_in_turn(history, tip) {
        passed.extend(turn_start(history, &latest)?);
    }
    if !tip.kind.restores_files() {
        passed.extend(history.previous_with_files(tip)?);
    }
    passed.push(tip.clone());
    passed.retain(|checkpoint| checkpoint.same_files(tip));
    Ok(passed)
}

fn state_before_step(
    history: &impl History,
    origin: &Checkpoint,
    stride: Stride,
) -> Result<Option<Checkpoint>> {
    if stride == Stride::Turn
        && let Some(start) = turn_start(history, origin)?
    {
        return Ok(Some(start));
    }
    history.previous_with_files(origin)
}

/// Where a redo goes. `None` if there is no undo to reverse.
pub fn redo_target(
    history: &impl History,
    tip: &Checkpoint,
    stride: Stride,
) -> Result<Option<UndoTarget>> {
    let Some(latest) = open_undos(history, tip)?.pop() else {
        return Ok(None);
    };
    if stride == Stride::Step
        && let Some(step) = next_step_towards(history, tip, &latest.before)?
    {
        let forward = history.previous_with_files(&step)?.map(|from| Transition {
            from,
            to: step.clone(),
        });
        return Ok(Some(UndoTarget {
            transitions: Vec::from_iter(forward),
            ..UndoTarget::files_of(step)
        }));
    }
    // The undos and redos since that one have moved git's state too.
    let mut transitions = steps_back(history, tip, &latest.before)?;
    transitions.retain(|each| each.from.kind.is_undo_or_redo());
    Ok(Some(UndoTarget {
        checkpoint: latest.before,
        reverses: vec![latest.checkpoint],
        transitions,
    }))
}

/// The first tool call on the way from the files of `tip` to those of `goal`, unless that is the whole way.
fn next_step_towards(
    history: &impl History,
    tip: &Checkpoint,
    goal: &Checkpoint,
) -> Result<Option<Checkpoint>> {
    let here = position(history, tip)?.origin;
    let there = position(history, goal)?.origin;
    if there.turn.is_none() {
        return Ok(None);
    }
    let earliest = history
        .walk(&there)
        .flatten()
        .take_while(|step| step.turn == there.turn && step.number > here.number)
        .filter(|step| step.turn != Some(step.number))
        .filter(|step| !step.same_files(tip) || step.git_changes > 0)
        .last();
    Ok(earliest.filter(|step| {
        !step.same_files(goal) || (step.number < there.number && step.git_state != there.git_state)
    }))
}

/// The unsaved edits that undos have set aside and that redo would bring back, with those undos.
pub fn awaiting_redo(history: &impl History, tip: &Checkpoint) -> Result<Vec<Uid>> {
    let mut ids = Vec::new();
    for undo in open_undos(history, tip)? {
        if undo.before.kind == Kind::SAFETY {
            ids.extend([undo.checkpoint.uid, undo.before.uid]);
        }
    }
    Ok(ids)
}

/// A checkpoint, and the one just before it.
struct Step {
    checkpoint: Checkpoint,
    before: Checkpoint,
}

/// The undos that have not been redone, oldest first.
fn open_undos(history: &impl History, tip: &Checkpoint) -> Result<Vec<Step>> {
    let mut open: Vec<Step> = Vec::new();
    for step in steps_since_last_edit(history, tip)?.into_iter().rev() {
        if step.checkpoint.kind == Kind::UNDO {
            open.push(step);
        } else if step.checkpoint.kind == Kind::REDO {
            open.pop_if(|undo| Some(undo.before.uid) == step.checkpoint.to);
        }
    }
    Ok(open)
}

/// The checkpoints since the files last changed other than by an undo or redo, newest first.
fn steps_since_last_edit(history: &impl History, tip: &Checkpoint) -> Result<Vec<Step>> {
    let mut steps: Vec<Step> = Vec::new();
    let mut checkpoint = tip.clone();
    while let Some(before) = history.previous_with_files(&checkpoint)? {
        let precedes_redo = steps
            .last()
            .is_some_and(|next| next.checkpoint.kind == Kind::REDO);
        let was_saved_by_redo = checkpoint.kind == Kind::SAFETY && precedes_redo;
        let is_edit = !checkpoint.kind.is_undo_or_redo()
            && !was_saved_by_redo
            && !changes_nothing(&checkpoint, &before);
        if is_edit {
            break;
        }
        steps.push(Step {
            checkpoint,
            before: before.clone(),
        });
        checkpoint = before;
    }
    Ok(steps)
}
