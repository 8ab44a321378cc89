//! `compact`.

use anyhow::{Result, bail};
use serde::Serialize;

use super::rewind::begin_on_conversation;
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
use crate::service::inspect::show::{conversation_of, named_in};
use crate::service::save::finish::finish;
use crate::store;
use crate::store::{Address, Notes};

#[derive(Serialize)]
pub struct Compacted {
    #[serde(flatten)]
    pub folded: Folded,
    pub segment: u64,
    pub redacted: usize,
    pub checkpoint: Checkpoint,
}

pub fn compact(workspace: &Workspace, summary: &str) -> Result<Compacted> {
    if summary.trim().is_empty() {
        bail!(
            refuse("the summary is empty")
                .hint("it replaces the earlier turns, so it must say what they did")
        );
    }
    let (mut step, old) = begin_on_conversation(workspace, Kind::COMPACT)?;
    let folded = step.compact_conversation(&old, summary.trim(), &agents::readers())?;
    let segment = step.note().conversation().map_or(0, |main| main.segment);
    step.set_summary(&format!("Compact {}", count(folded.folded_turns, "turn")));
    let created = finish(workspace, step, When::Always)?;
    Ok(Compacted {
        folded,
        segment,
        redacted: created.redacted,
        checkpoint: created.checkpoint,
    })
}
