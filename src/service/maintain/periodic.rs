//! What follows a checkpoint now and then: the pruning that the user has asked for, and git's own maintenance.

use std::time::Duration;

use anyhow::Result;

use super::prune;
use crate::engine::Workspace;
use crate::model::Checkpoint;
use crate::platform::disk;
use crate::store::{Address, resolve};

const MAINTENANCE_EVERY: u64 = 200;
const MAINTENANCE_AGE: Duration = Duration::from_secs(24 * 3600);

/// Returns `new` as it is afterwards, since pruning changes its commit. A failure here does not undo the checkpoint.
pub fn after(workspace: &Workspace, new: Checkpoint) -> Checkpoint {
    let pruned = prune_as_configured(workspace, &new);
    let renewed = if matches!(pruned, Ok(false)) {
        None
    } else {
        Address::of(&new).tip(&workspace.repo).ok().flatten()
    };
    for error in [pruned.err(), maintain(workspace, &new).err()]
        .into_iter()
        .flatten()
    {
        workspace
            .repo
            .observer
            .notice(&format!("the checkpoint was made, but {error:#}"));
    }
    renewed.filter(|tip| tip.uid == new.uid).unwrap_or(new)
}

fn prune_as_configured(workspace: &Workspace, new: &Checkpoint) -> Result<bool> {
    let repo = &workspace.repo;
    let (keep, max_age) = (
        repo.config_number("checkpoint.keep")?,
        repo.config_text("checkpoint.maxAge"),
    );
    // A rewrite costs as much as the session is long, so a long one is not pruned every time.
    let due = new.number < 100 || new.number.is_multiple_of(25);
    if !due || (keep.is_none() && max_age.is_none()) {
        return Ok(false);
    }
    let age = |age: String| {
        crate::git::date::parse(&age)
            .map_err(|_| repo.bad_value("checkpoint.maxAge", "an age such as 30d"))
    };
    let rule = prune::Rule {
        keep,
        before: max_age.map(age).transpose()?,
        drop_bases: false,
    };
    // Sessions that have ended are seen to when a new one begins.
    let scope = Workspace {
        requested: (new.number > 1).then(|| new.session.to_string()),
        ..workspace.clone()
    };
    Ok(!prune::prune(&scope, &rule, false)?.is_empty())
}

fn maintain(workspace: &Workspace, new: &Checkpoint) -> Result<()> {
    if new.number > 1 && !new.number.is_multiple_of(MAINTENANCE_EVERY) {
        return Ok(());
    }
    let stamp = workspace.repo.common_dir.join("checkpoint/maintained");
    let age = stamp
        .metadata()
        .and_then(|stamp| stamp.modified())
        .ok()
        .map(|time| time.elapsed().unwrap_or_default());
    let due = new.number > 1 || age.is_some_and(|age| age > MAINTENANCE_AGE);
    if due || age.is_none() {
        disk::append(&stamp, b"")?;
        disk::touch(&stamp)?;
    }
    if due {
        crate::git::maintenance::start(&workspace.repo)
    } else {
        Ok(())
    }
}
