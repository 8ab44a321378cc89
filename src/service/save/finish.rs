//! What every command that builds a checkpoint ends with.

use anyhow::Result;

use super::author::attribute_to_running_tools;
use crate::engine::{CheckpointBuilder, Finished, When, Workspace};
use crate::service::maintain::periodic;

/// Appends the checkpoint if `when` calls for one, then does the maintenance that is due.
pub fn finish(
    workspace: &Workspace,
    mut builder: CheckpointBuilder,
    when: When,
) -> Result<Finished> {
    if builder.author().is_none() {
        attribute_to_running_tools(&mut builder)?;
    }
    let mut finished = builder.finish(when)?;
    if finished.created {
        finished.checkpoint = periodic::after(workspace, finished.checkpoint);
    }
    Ok(finished)
}
