//! `--session`, for the commands that need a session that exists. There it may be a title or a unique prefix.
//!
//! `GIT_CHECKPOINT_SESSION` is always a whole name, since it may be that of a session that is still to be made.

use anyhow::Result;

use crate::cli::context::{Context, Global};
use crate::service::inspect::sessions;

/// `cx`, with each session's whole name.
pub fn spell_out(cx: &Context) -> Result<Context> {
    let repository = cx.repository_for_many()?;
    let mut names = Vec::new();
    for typed in &cx.global.session {
        names.push(sessions::full_name(&repository, typed)?);
    }
    let global = Global {
        session: names,
        ..cx.global
    };
    Ok(Context::new(global, cx.terminal.clone(), cx.definition))
}
