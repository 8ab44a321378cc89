//! Listing sessions, by the newest checkpoint of each.

use std::cmp::Reverse;

use anyhow::Result;

use super::address::{Address, SESSIONS, TRACKING};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::model::Checkpoint;

pub struct Tip {
    pub address: Address,
    /// The session's newest checkpoint, or why it cannot be read.
    pub checkpoint: Result<Checkpoint>,
}

/// Each session whose ref is below `prefix`. Refs of other tools are left out.
pub fn read_tips(repo: &Repo, prefix: &str) -> Result<Vec<Tip>> {
    let mut tips = Vec::new();
    for (ref_name, value) in refs::below(repo, prefix)? {
        let Some(address) = Address::of_ref(&ref_name) else {
            continue;
        };
        let loaded = match value {
            RefValue::At(commit) => address.load(repo, commit),
            RefValue::Absent | RefValue::Broken => Err(refs::broken(&ref_name)),
        };
        if let Some(checkpoint) = loaded.transpose() {
            tips.push(Tip {
                address,
                checkpoint,
            });
        }
    }
    Ok(tips)
}

/// The readable ones of `read_tips`, newest first. The user is told of the others.
pub fn tips(repo: &Repo, prefix: &str) -> Result<Vec<Checkpoint>> {
    let mut readable = Vec::new();
    for tip in read_tips(repo, prefix)? {
        match tip.checkpoint {
            Ok(checkpoint) => readable.push(checkpoint),
            Err(error) => {
                let notice = format!("skipping session {}: {error:#}", tip.address);
                repo.observer.notice(&notice);
            }
        }
    }
    readable.sort_by_key(|tip| Reverse(tip.time));
    Ok(readable)
}

/// The local sessions, then the fetched ones.
pub fn all_tips(repo: &Repo) -> Result<Vec<Checkpoint>> {
    let mut all = tips(repo, SESSIONS)?;
    all.extend(tips(repo, TRACKING)?);
    Ok(all)
}
