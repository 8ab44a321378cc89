//! Telling the model which files a restore has changed since its last turn.

use anyhow::Result;

use crate::engine::CheckpointBuilder;
use crate::git::diff::Change;
use crate::model::text::{clip, listing};
use crate::model::{Checkpoint, History, Kind, Scope, Uid};

/// In bytes. Together with a briefing, this stays below what agents take from a hook.
const MAX_NOTICE_SIZE: usize = 900;
const MAX_PATH_SIZE: usize = 120;
const MAX_LISTED_PATHS: usize = 12;
const MAX_CHECKPOINTS_SEARCHED: usize = 1000;

/// `copied_from` is the checkpoint whose conversation the agent has just resumed, if it has.
pub fn compose(
    builder: &mut CheckpointBuilder,
    copied_from: Option<Uid>,
) -> Result<Option<String>> {
    let Some(last_seen) = last_seen_by_model(builder, copied_from) else {
        return Ok(None);
    };
    let changes = builder.restored_since(&last_seen)?;
    if changes.is_empty() {
        return Ok(None);
    }
    let paths = listing(changes.iter().map(describe), MAX_LISTED_PATHS);
    let notice = format!(
        "The user has restored or undone files with git checkpoint since your last turn. Read them again before you rely on them: {paths}"
    );
    Ok(Some(clip(&notice, MAX_NOTICE_SIZE).into_owned()))
}

/// The newest checkpoint whose files the model knows.
fn last_seen_by_model(builder: &CheckpointBuilder, copied_from: Option<Uid>) -> Option<Checkpoint> {
    let history = builder.repo().walk(builder.tip()?);
    let mut history = history.take(MAX_CHECKPOINTS_SEARCHED).flatten();
    let Some(source) = copied_from else {
        return history.find(is_agent_step);
    };
    // A copy knows nothing after its source. A whole restore sets the conversation and the files together, so the copy
    // knows the files of one.
    history
        .skip_while(|checkpoint| checkpoint.uid != source)
        .find(|checkpoint| is_agent_step(checkpoint) || checkpoint.scope == Some(Scope::All))
}

fn is_agent_step(checkpoint: &Checkpoint) -> bool {
    [Kind::PROMPT, Kind::TOOL, Kind::TURN].contains(&checkpoint.kind)
}

fn describe(change: &Change) -> String {
    let action = if change.new.is_none() {
        "removed"
    } else if change.old.is_none() {
        "added"
    } else {
        "changed"
    };
    let path = change.path.to_string();
    format!("{} ({action})", clip(&path, MAX_PATH_SIZE))
}
