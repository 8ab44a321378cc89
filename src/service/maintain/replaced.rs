//! When `resume` replaced the files of a checkpoint. Its own session does not show that, and a clean-up must know.

use std::collections::HashMap;

use anyhow::Result;
use time::OffsetDateTime;

use crate::git::Repo;
use crate::model::checkpoint::now;
use crate::model::{Checkpoint, Name, Uid};
use crate::platform::disk;

/// Records that the working tree had the files of `checkpoint` until now.
pub fn record(repo: &Repo, checkpoint: &Checkpoint) -> Result<()> {
    // Rounded up, so that it is never taken for earlier than it was.
    let line = format!("{} {}\n", checkpoint.uid, now().unix_timestamp() + 1);
    disk::append(
        &repo.paths().replaced_in(&checkpoint.session),
        line.as_bytes(),
    )
}

/// The last time for each such checkpoint of `session`.
pub fn times(repo: &Repo, session: &Name) -> HashMap<Uid, OffsetDateTime> {
    let list = std::fs::read_to_string(repo.paths().replaced_in(session)).unwrap_or_default();
    list.lines().filter_map(parse_line).collect()
}

fn parse_line(line: &str) -> Option<(Uid, OffsetDateTime)> {
    let (id, seconds) = line.split_once(' ')?;
    let time = OffsetDateTime::from_unix_timestamp(seconds.parse().ok()?).ok()?;
    Some((Uid::parse(id)?, time))
}
