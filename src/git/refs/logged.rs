//! Moving the user's own branches and tags, by compare-and-swap and with a message in the reflog.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::update::LOCK_TIMEOUT;
use crate::git::repo::Repo;
use crate::model::BlobId;
use crate::platform::disk;

#[derive(Clone, Serialize, Deserialize)]
pub struct RefMove {
    pub name: String,
    /// `None` if the ref does not exist, before or after.
    pub from: Option<BlobId>,
    pub to: Option<BlobId>,
}

/// Makes all the moves, or none.
pub fn move_with_message(repo: &Repo, moves: &[&RefMove], message: &str) -> Result<()> {
    let Some(first) = moves.first() else {
        return Ok(());
    };
    let or_null = |id: Option<BlobId>| id.map_or(repo.hash().null(), |id| id.0);
    let mut commands = String::new();
    for each in moves {
        let values = format!("{} {}", or_null(each.to), or_null(each.from));
        commands.push_str(&format!("update {} {values}\n", each.name));
    }
    let timeout = LOCK_TIMEOUT.as_millis();
    disk::have_git_change(&repo.common_dir.join(&first.name))?;
    repo.plumbing()
        .setting(format!("core.filesRefLockTimeout={timeout}"))
        .setting(format!("core.packedRefsTimeout={timeout}"))
        .setting(format!("reftable.lockTimeout={timeout}"))
        .args(["update-ref", "--no-deref", "-m", message, "--stdin"])
        .feed(commands.as_bytes())?;
    Ok(())
}
