//! What `prune`, `delete` and `forget` have done to a session.

use anyhow::Result;

use super::lists::section;
use crate::cli::output::{Out, Tone, paint, spans};
use crate::model::text::{count, listing};
use crate::service::maintain::removal::Removal;

pub const FREE_SPACE: &str = "To free the space now: git gc --prune=now";

pub fn removal(out: &mut Out, removal: &Removal, dry_run: bool) -> Result<()> {
    let session = paint(Tone::Id, &removal.session);
    let verb = if dry_run { "Would remove" } else { "Removed" };
    let checkpoints = count(removal.removed.len(), "checkpoint");
    if removal.kept == 0 {
        out.line(spans![
            verb,
            " the session ",
            &session,
            ", with ",
            checkpoints
        ])?;
    } else if !removal.removed.is_empty() {
        let rest = format!(
            " ({}), keeping {}",
            listing(&removal.removed, 5),
            removal.kept
        );
        out.line(spans![verb, " ", checkpoints, " from ", &session, rest])?;
    }
    if removal.bases_dropped > 0 {
        let verb = if dry_run { "Would detach" } else { "Detached" };
        let bases = count(removal.bases_dropped, "base commit");
        out.line(spans![verb, " ", bases, " from ", &session])?;
    }
    if !removal.removed.is_empty() {
        let nested: Vec<String> = removal.nested.iter().map(|path| out.path(path)).collect();
        let heading =
            "These nested repositories are not there now, so they keep their own checkpoints:";
        section(out, heading, nested)?;
    }
    for remote in &removal.still_at {
        let name = &removal.session;
        let command = if removal.kept == 0 {
            format!("delete {name} --remote {remote}")
        } else {
            format!("push {remote} --session {name} --rewrite")
        };
        out.line(format!(
            "The copy at {remote} stays as it was, until: git checkpoint {command}"
        ))?;
    }
    Ok(())
}
