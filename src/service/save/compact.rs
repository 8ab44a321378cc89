//! `compact`: folding the finished turns of a conversation into a summary.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::finish::finish;
use crate::agents;
pub use crate::conversation::edit::Folded;
use crate::engine::{CheckpointBuilder, When};
use crate::model::note::MAIN;
use crate::model::text::count;
use crate::model::{Checkpoint, Error, ErrorKind, Kind};
use crate::service::Repository;
use crate::service::inspect::conversation::conversation_of;

#[derive(Clone)]
pub struct CompactRequest {
    /// The text that replaces the finished turns.
    pub summary: String,
}

/// What a compaction replaced, and what it kept.
#[derive(Serialize, JsonSchema)]
pub struct CompactReport {
    #[serde(flatten)]
    pub folded: Folded,
    /// The number of the segment that it started.
    pub segment: u64,
    /// How many values were redacted in the summary.
    pub redacted: usize,
    /// The checkpoint that records it.
    pub checkpoint: Checkpoint,
}

pub fn compact(repository: &Repository, request: CompactRequest) -> Result<CompactReport> {
    let summary = request.summary.trim();
    if summary.is_empty() {
        bail!(
            Error::new(ErrorKind::InvalidInput, "the summary is empty")
                .hint("it replaces the earlier turns, so it must say what they did")
        );
    }
    let workspace = &repository.workspace;
    let tip_before_lock = workspace.local_tip()?;
    let mut builder = CheckpointBuilder::begin(workspace, Kind::COMPACT)?;
    let tip = builder.tip().unwrap_or(&tip_before_lock);
    let old = conversation_of(repository.repo(), tip, MAIN)?;

    let folded = builder.compact_conversation(&old, summary, &agents::readers())?;
    builder.set_summary(&format!("Compact {}", count(folded.folded_turns, "turn")));
    let finished = finish(workspace, builder, When::Always)?;
    Ok(CompactReport {
        folded,
        segment: finished.note.conversation().map_or(0, |main| main.segment),
        redacted: finished.redacted,
        checkpoint: finished.checkpoint,
    })
}
