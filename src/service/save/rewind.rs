//! `rewind`.

use anyhow::{Result, bail};
use serde::Serialize;

use crate::agents;
use crate::conversation::chunks::segments;
use crate::conversation::edit;
use crate::conversation::edit::{CompactOptions, Compaction, Folded};
use crate::conversation::turns;
use crate::conversation::turns::{Message, Turn};
use crate::engine::Workspace;
use crate::engine::{CheckpointBuilder, When};
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::text::{count, one_line};
use crate::model::{BlobId, Checkpoint, Kind, Scope, Usage, refuse};
use crate::service::inspect::history::pick;
use crate::service::inspect::show::{conversation_of, named_in};
use crate::service::save::finish::finish;
use crate::store;
use crate::store::{Address, Notes};

#[derive(Serialize)]
pub struct Rewound {
    /// The turn that the conversation ends with.
    pub turn: u64,
    pub finished: bool,
    pub dropped_turns: u64,
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint that still has the turns that were dropped.
    pub previous: String,
    pub agent: Option<String>,
}

/// With no `typed` turn, it only reports.
pub fn rewind(workspace: &Workspace, typed: Option<&str>) -> Result<Rewound> {
    let (repo, tip) = (&workspace.repo, workspace.resolve(None)?);
    let report = |conversation: &Conversation, dropped_turns, checkpoint| Rewound {
        turn: conversation.turns(),
        finished: !conversation.stats.open,
        agent: conversation.agent.clone(),
        previous: tip.id(),
        dropped_turns,
        checkpoint,
    };
    let Some(typed) = typed else {
        let conversation = conversation_of(repo, &tip, MAIN)?;
        return crate::conversation::chunks::chain(repo, &conversation, 0)
            .map(|_| report(&conversation, 0, None));
    };
    let (mut step, old) = begin_on_conversation(workspace, Kind::REWIND)?;
    let segments = segments(repo, &old)?;
    let turns = turns::outline(repo, &agents::readers(), &segments)?;
    let turn = &turns[pick(turns.iter(), typed)?];
    if turn.number == old.turns() {
        return Ok(report(&old, 0, None));
    }
    let new = edit::ending_at(repo, &agents::readers(), &segments, turn)?;
    step.rewind_conversation(new.clone());
    step.set_summary(&format!("Rewind to turn {}", turn.number));
    Ok(report(
        &new,
        old.turns() - turn.number,
        Some(finish(workspace, step, When::Always)?.checkpoint),
    ))
}

pub(super) fn begin_on_conversation(
    workspace: &Workspace,
    kind: Kind,
) -> Result<(CheckpointBuilder, Conversation)> {
    let tip = workspace.local_tip()?;
    let step = CheckpointBuilder::begin(workspace, kind)?;
    let note = Notes::of(&workspace.repo, step.tip().unwrap_or(&tip))?;
    named_in(&note, &tip.id(), MAIN)
        .cloned()
        .map(|conversation| (step, conversation))
}
