//! What `show` and `diff` go to when no checkpoint is named: the last turn that did something.

use anyhow::Result;

use crate::engine::Workspace;
use crate::engine::work::Work;
use crate::git::ObjectBuffer;
use crate::model::{Checkpoint, Kind};
use crate::service::Repository;
use crate::store::turn_numbers;
use crate::timeline::bookkeeping::marks_a_moment;
use crate::timeline::rows::{Detail, Rows};

/// What counts as doing something.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    OnFiles,
    OnFilesOrGit,
}

/// The selector of the current session's last turn that had `effect`.
///
/// If something else has changed the files since, such as an undo, or if there is no such turn, it is that of the
/// newest checkpoint that is not bookkeeping.
pub fn last_work(repository: &Repository, effect: Effect) -> Result<String> {
    let workspace = &repository.workspace;
    let tip = workspace.resolve(None)?;
    let mut newest = None;
    for row in Rows::new(workspace.repo(), vec![tip.clone()], Detail::Turns, None) {
        if marks_a_moment(&row) && !row.is_agents_step() {
            continue;
        }
        if row.kind == Kind::PROMPT || row.kind == Kind::EDIT {
            continue;
        }
        // The command itself reports any damage.
        let has_effect = has_effect(workspace, &row, effect).unwrap_or(true);
        if has_effect && row.turn.is_some() {
            return Ok(selector_of(workspace, &row));
        }
        if !marks_a_moment(&row) {
            newest.get_or_insert_with(|| row.clone());
        }
        if has_effect {
            break;
        }
    }
    Ok(selector_of(workspace, &newest.unwrap_or(tip)))
}

fn has_effect(workspace: &Workspace, row: &Checkpoint, effect: Effect) -> Result<bool> {
    if !row.has_files() {
        return Ok(false);
    }
    let work = Work::of_turn(workspace.repo(), row)?;
    if effect == Effect::OnFilesOrGit && work.changes_git_state() {
        return Ok(true);
    }
    let sides = work.sides(&ObjectBuffer::scratch(workspace.repo.clone()))?;
    let differs_in_details = row.changes.files > 0 && !sides.old.same_files(&sides.new);
    Ok(sides.old.tree != sides.new.tree || differs_in_details)
}

/// A turn that was interrupted has no checkpoint that stands for all of it, so it is named by its number.
fn selector_of(workspace: &Workspace, row: &Checkpoint) -> String {
    if row.kind != Kind::TURN
        && let Some(number) = turn_numbers::of(workspace.repo(), row)
    {
        let selector = format!("{}@t{number}", row.session_label());
        // After a rewind, a later turn may have the same number.
        let found = workspace.resolve(Some(&selector));
        if found.is_ok_and(|found| found.turn == row.turn) {
            return selector;
        }
    }
    row.id()
}
