//! What every command that builds a checkpoint ends with.

use anyhow::Result;

use crate::engine::{CheckpointBuilder, Finished, When, Workspace};
use crate::service::maintain::periodic;

/// Appends the checkpoint if `when` calls for one, then does the maintenance that is due.
pub fn finish(workspace: &Workspace, builder: CheckpointBuilder, when: When) -> Result<Finished> {
    let mut finished = builder.finish(when)?;
    if finished.created {
        finished.checkpoint = periodic::after(workspace, finished.checkpoint);
    }
    Ok(finished)
}
