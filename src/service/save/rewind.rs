//! `rewind`: making the conversation end at an earlier turn.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::finish::finish;
use crate::agents;
use crate::conversation::{chunks, edit, turns};
use crate::engine::{CheckpointBuilder, When, Workspace};
use crate::model::conversation::Conversation;
use crate::model::note::MAIN;
use crate::model::{Checkpoint, Kind};
use crate::service::Repository;
use crate::service::inspect::conversation::conversation_of;
use crate::service::inspect::history::find_turn;

#[derive(Clone, Default)]
pub struct RewindRequest {
    /// The turn to end with: its number, or `last`. `None` changes nothing, and asks where the conversation ends.
    pub turn: Option<String>,
}

/// Where the conversation ends now.
#[derive(Serialize, JsonSchema)]
pub struct RewindReport {
    /// The turn that the conversation ends with.
    pub turn: u64,
    /// That turn has its answer.
    pub finished: bool,
    pub dropped_turns: u64,
    /// The checkpoint that records the rewind. Null if nothing was dropped.
    pub checkpoint: Option<Checkpoint>,
    /// The checkpoint that still has the turns that were dropped.
    pub previous: String,
    /// The agent whose conversation it is.
    pub agent: Option<String>,
}

pub fn rewind(repository: &Repository, request: RewindRequest) -> Result<RewindReport> {
    match &request.turn {
        Some(typed) => rewind_to(&repository.workspace, typed),
        None => report_only(&repository.workspace),
    }
}

fn report_only(workspace: &Workspace) -> Result<RewindReport> {
    let repo = workspace.repo();
    let tip = workspace.resolve(None)?;
    let conversation = conversation_of(repo, &tip, MAIN)?;
    // The note alone would describe a conversation whose records are gone.
    chunks::chain(repo, &conversation, 0)?;
    Ok(RewindReport::ending_as(&conversation, &tip))
}

fn rewind_to(workspace: &Workspace, typed: &str) -> Result<RewindReport> {
    let repo = workspace.repo();
    let readers = agents::readers();
    let tip_before_lock = workspace.local_tip()?;
    let mut builder = CheckpointBuilder::begin(workspace, Kind::REWIND)?;
    let tip = builder.tip().cloned().unwrap_or(tip_before_lock);
    let old = conversation_of(repo, &tip, MAIN)?;

    let segments = chunks::segments(repo, &old)?;
    let turns = turns::outline(repo, &readers, &segments)?;
    let numbers: Vec<u64> = turns.iter().map(|turn| turn.number).collect();
    let last_kept = &turns[find_turn(&numbers, typed)?];
    if numbers.last() == Some(&last_kept.number) {
        return Ok(RewindReport::ending_as(&old, &tip));
    }

    let rewound = edit::ending_at(repo, &readers, &segments, last_kept)?;
    let mut report = RewindReport::ending_as(&rewound, &tip);
    report.dropped_turns = numbers
        .iter()
        .filter(|number| **number > last_kept.number)
        .count() as u64;
    builder.rewind_conversation(&segments[last_kept.end.segment], rewound)?;
    builder.set_summary(&format!("Rewind to turn {}", last_kept.number));
    report.checkpoint = Some(finish(workspace, builder, When::Always)?.checkpoint);
    Ok(report)
}

impl RewindReport {
    fn ending_as(conversation: &Conversation, previous: &Checkpoint) -> Self {
        Self {
            turn: conversation.turns(),
            finished: !conversation.stats.open,
            dropped_turns: 0,
            checkpoint: None,
            previous: previous.id(),
            agent: conversation.agent.clone(),
        }
    }
}
