//! How much disk checkpoints take, and the warning when that passes `checkpoint.warnSize`.
//!
//! To measure it, git must walk every checkpoint. So the last measurement is kept, with a tally of what has been
//! written since.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::refs::{self, RefValue};
use crate::git::{Repo, garbage, head, rev_list};
use crate::git_state;
use crate::model::{Uid, text};
use crate::platform::disk;
use crate::settings;
use crate::store::{self, Address};

/// The tally is a file with one byte for this many, so that worktrees can add to it without a lock.
const TALLY_UNIT: u64 = 16 << 10;
/// A size that is just below the limit is measured again only once this fraction of the limit has been added.
const STEPS_PER_LIMIT: u64 = 16;
/// Up to this many checkpoints, a measurement is quick.
const SHORT_HISTORY: u64 = 500;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Measurement {
    bytes: u64,
    /// A digest of the packs' names at the time. `None` once checkpoints have been removed.
    packs: Option<Uid>,
    /// The limit that the user has been warned of.
    warned_of: Option<u64>,
}

impl Measurement {
    fn load(repo: &Repo) -> Option<Self> {
        let json = std::fs::read(repo.paths().measured_size()).ok()?;
        serde_json::from_slice(&json).ok()
    }

    fn save(&self, repo: &Repo) {
        if let Ok(json) = serde_json::to_vec(self) {
            disk::replace_cache(&repo.paths().measured_size(), &json);
        }
    }

    /// Saves `bytes` as the present size, and starts the tally again.
    fn renew(&mut self, repo: &Repo, bytes: u64) -> Result<()> {
        self.bytes = bytes;
        self.packs = Some(digest_of_packs(repo));
        self.warned_of.take_if(|limit| bytes < *limit);
        self.save(repo);
        disk::remove(&repo.paths().size_tally())
    }
}

pub struct DiskUsage {
    pub bytes: u64,
    /// It is an earlier measurement, plus what has been written since.
    pub is_estimate: bool,
}

/// The size of the objects that only checkpoints keep. A long history is walked only if it has been repacked or cut.
pub fn disk_usage(repo: &Repo) -> Result<DiskUsage> {
    let is_long = is_history_long(repo)?;
    let mut last = Measurement::load(repo).unwrap_or_default();
    if is_long && last.packs == Some(digest_of_packs(repo)) {
        return Ok(DiskUsage {
            bytes: last.bytes.saturating_add(tally(repo)),
            is_estimate: true,
        });
    }
    let bytes = measure(repo)?;
    if is_long {
        // The answer is right even if the repository cannot be written.
        let _ = last.renew(repo, bytes);
    }
    Ok(DiskUsage {
        bytes,
        is_estimate: false,
    })
}

/// Call it after checkpoints have been removed.
pub fn measure_again_later(repo: &Repo) {
    if let Some(mut last) = Measurement::load(repo)
        && last.packs.take().is_some()
    {
        last.save(repo);
    }
}

/// Call it after the first checkpoint of the only session, since then the tally alone is the size.
pub fn start_from_nothing(repo: &Repo) -> Result<()> {
    if refs::names_below(repo, store::TRACKING)?.is_empty() {
        Measurement::default().renew(repo, 0)?;
    }
    Ok(())
}

/// For checkpoints that an earlier release made, or whose state directory was deleted.
pub fn measure_if_unknown(repo: &Repo) -> Result<()> {
    if Measurement::load(repo).is_none() {
        Measurement::default().renew(repo, measure(repo)?)?;
    }
    Ok(())
}

/// Adds what this process has written to the tally, and warns once if checkpoints have passed the limit.
pub fn count_and_warn(repo: &Repo) -> Result<()> {
    add_to_tally(repo, repo.take_bytes_written())?;
    let limit = settings::WARN_SIZE.get(repo)?;
    let mut last = Measurement::load(repo).unwrap_or_default();
    let added = tally(repo);
    if limit == 0 || last.bytes.saturating_add(added) < limit {
        return Ok(());
    }
    let is_unsure = if last.bytes < limit {
        added >= limit / STEPS_PER_LIMIT
    } else {
        last.packs.is_none() && (last.warned_of != Some(limit) || added >= limit / STEPS_PER_LIMIT)
    };
    if is_unsure {
        last.renew(repo, measure(repo)?)?;
    }
    if last.bytes >= limit && last.warned_of != Some(limit) {
        let was_shown = repo.observer.alert(&warning(last.bytes, limit));
        if was_shown {
            last.warned_of = Some(limit);
            last.save(repo);
        }
    }
    Ok(())
}

pub fn warning(bytes: u64, limit: u64) -> String {
    format!(
        "checkpoints take {}, which is past checkpoint.warnSize ({}); to free space, run 'git checkpoint prune --older-than 30d' and then 'git gc --prune=now'",
        text::size(bytes),
        text::size(limit)
    )
}

/// Most checkpoints are smaller than the unit, so it rounds up or down at random, which is right on average.
fn add_to_tally(repo: &Repo, bytes: u64) -> Result<()> {
    let rounding = Uid::random().0 as u64 % TALLY_UNIT;
    let units = (bytes + rounding) / TALLY_UNIT;
    if units == 0 {
        return Ok(());
    }
    disk::append(&repo.paths().size_tally(), &vec![b'.'; units as usize])
}

fn tally(repo: &Repo) -> u64 {
    let metadata = repo.paths().size_tally().metadata();
    metadata.map_or(0, |metadata| metadata.len().saturating_mul(TALLY_UNIT))
}

fn digest_of_packs(repo: &Repo) -> Uid {
    let mut packs = garbage::packs(repo);
    packs.retain(|pack| !pack.is_of_dropped_objects());
    let mut names: Vec<String> = packs.into_iter().map(|pack| pack.name).collect();
    names.sort();
    Uid(xxhash_rust::xxh3::xxh3_128(names.concat().as_bytes()))
}

fn is_history_long(repo: &Repo) -> Result<bool> {
    let mut checkpoints: u64 = 0;
    for prefix in [store::SESSIONS, store::TRACKING] {
        for ref_name in refs::names_below(repo, prefix)? {
            if let Some(address) = Address::of_ref(&ref_name)
                && let Ok(Some(tip)) = address.tip(repo)
            {
                checkpoints = checkpoints.saturating_add(tip.number);
            }
            if checkpoints > SHORT_HISTORY {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The size of the objects that our refs reach, and that neither HEAD nor any other ref does.
fn measure(repo: &Repo) -> Result<u64> {
    let our_prefixes = [
        store::SESSIONS,
        store::NOTES,
        store::TRACKING,
        git_state::log::PREFIX,
    ];
    let mut ours = Vec::new();
    let mut others = Vec::from_iter(head::read(repo)?.commit);
    for (name, value) in refs::below(repo, "refs/")? {
        let RefValue::At(id) = value else {
            continue;
        };
        if our_prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            ours.push(id);
        } else {
            others.push(id);
        }
    }
    rev_list::disk_usage(repo, &ours, &others)
}
