//! The times for which a session's checkpoints have been dropped. An agent may have written what was committed then.

use anyhow::Result;
use gix::ObjectId;
use gix::objs::CommitRefIter;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::conversation::chunks::{Records, segments};
use crate::git::{Repo, commit};
use crate::model::{Checkpoint, Kind};
use crate::store::Notes;

/// How long a session is taken to have run before its oldest checkpoint, if its conversation does not say.
const ASSUMED_SECONDS: i64 = 30 * 24 * 60 * 60;
/// How many of a transcript's first records are searched for a time.
const MAX_RECORDS: usize = 20;

pub struct Gap {
    /// In seconds since 1970. Both ends are included.
    pub since: i64,
    pub until: i64,
    /// The name under which the session's user commits.
    pub author: String,
}

impl Gap {
    /// The gap that ends at `checkpoint`, if there is one.
    pub fn before(
        repo: &Repo,
        previous: Option<&Checkpoint>,
        checkpoint: &Checkpoint,
    ) -> Result<Option<Self>> {
        if !follows_gap(previous, checkpoint) {
            return Ok(None);
        }
        let until = checkpoint.time.unix_timestamp();
        let start = match previous {
            Some(previous) => Some(previous.time),
            None => start_of_conversation(repo, checkpoint),
        };
        Ok(Some(Self {
            since: start.map_or(until - ASSUMED_SECONDS, OffsetDateTime::unix_timestamp),
            until,
            author: commit::author(repo, checkpoint.commit)?,
        }))
    }

    /// The newest of `head` and its first parents that is older than the gap, or that cannot be read.
    pub fn commit_before(&self, repo: &Repo, head: ObjectId) -> Result<Option<ObjectId>> {
        let mut next = Some(head);
        while let Some(id) = next
            && commit::seconds(repo, id).is_ok_and(|seconds| seconds >= self.since)
        {
            next = commit::parents(repo, id)?.first().copied();
        }
        Ok(next)
    }
}

/// Whether checkpoints of other turns have been dropped between the two. The steps within one turn leave no doubt.
pub fn follows_gap(previous: Option<&Checkpoint>, checkpoint: &Checkpoint) -> bool {
    let number_before = checkpoint.number.saturating_sub(1);
    match previous {
        Some(previous) => {
            previous.number < checkpoint.turn.unwrap_or(number_before).min(number_before)
        }
        // An imported checkpoint may come before it.
        None => number_before > 0 && checkpoint.previous.is_none() && checkpoint.kind != Kind::FORK,
    }
}

/// Whether a session's user made the commit during one of `gaps`.
pub fn any_has(gaps: &[Gap], repo: &Repo, id: ObjectId) -> Result<bool> {
    if gaps.is_empty() {
        return Ok(false);
    }
    let data = commit::read(repo, id)?;
    // A rebase keeps the author's date.
    let author = CommitRefIter::from_bytes(&data, repo.hash()).author()?;
    let seconds = author.seconds();
    let has_it =
        |gap: &Gap| (gap.since..=gap.until).contains(&seconds) && author.name == gap.author;
    Ok(gaps.iter().any(has_it))
}

fn start_of_conversation(repo: &Repo, checkpoint: &Checkpoint) -> Option<OffsetDateTime> {
    let note = Notes::of(repo, checkpoint).ok()?;
    let segments = segments(repo, note.conversation()?).ok()?;
    let mut records = Records::of(repo, segments.first()?).ok()?;
    for _ in 0..MAX_RECORDS {
        let record = records.next_value().ok()??;
        if let Some(text) = record["timestamp"].as_str() {
            return OffsetDateTime::parse(text, &Rfc3339).ok();
        }
    }
    None
}
