//! Completing a fetched session in a partial clone.
//!
//! Such a clone gets a blob only when it is read, and the remote may have dropped the session by then.

use anyhow::Result;

use crate::git::{Objects, Repo, refs, rev_list, transport};
use crate::model::{Checkpoint, History};
use crate::store::Address;

/// The first round gets the trees, if the clone's filter leaves those out too. The second gets their blobs.
const ROUNDS: usize = 2;

/// Gets the files and notes of the fetched session whose newest checkpoint is `tip`. The project's files stay away.
pub fn complete(repo: &Repo, tip: &Checkpoint) -> Result<()> {
    let Some(remote) = &tip.remote else {
        return Ok(());
    };
    if !repo.is_partial() {
        return Ok(());
    }
    let mut tips = vec![tip.commit];
    tips.extend(refs::read(repo, &Address::of(tip).notes_ref())?);
    let checkpoints = repo.walk(tip).flatten();
    let mut bases: Vec<_> = checkpoints.filter_map(|each| each.head.commit).collect();
    bases.dedup();
    bases.retain(|base| repo.contains(*base));

    for _ in 0..ROUNDS {
        let missing = rev_list::missing_beyond(repo, &tips, &bases)?;
        if missing.is_empty() {
            break;
        }
        transport::fetch_promised(repo, remote, &missing)?;
    }
    Ok(())
}
