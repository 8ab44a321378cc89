//! Choosing the directories that a scan lists again.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::context::{COARSE_TICK, ScanContext};
use super::header::Header;
use super::sweep;
use crate::git::{Objects, tree};
use crate::model::RepoPath;
use crate::platform;

/// The directories to list again. Without a `reported` list of them, every record is compared with the disk.
pub fn directories(
    context: &ScanContext,
    header: &Header,
    reported: Option<Vec<RepoPath>>,
) -> HashSet<RepoPath> {
    let trusts_times = trusts_directory_times(context, header);
    let mut dirty = HashSet::new();
    let mut to_compare = Vec::new();
    let mut omitted = Vec::new();
    for (path, record) in context.cache.records() {
        let summary = record.summary();
        if summary.is_omitted {
            omitted.push(RepoPath::new(path));
        }
        let is_in_doubt = reported.is_none() || summary.always_rescan;
        if (context.index_changed && summary.follows_index) || (is_in_doubt && !trusts_times) {
            dirty.insert(RepoPath::new(path));
        } else if is_in_doubt {
            to_compare.push((path, record));
        }
    }
    dirty.extend(reported.unwrap_or_default());
    dirty.extend(sweep::changed(&context.root, &to_compare));

    // Whether a directory is omitted is decided when its parent is listed.
    for directory in omitted {
        if dirty.contains(&directory) || is_in_previous_checkpoint(context, &directory) {
            dirty.insert(directory.parent());
            dirty.insert(directory);
        }
    }
    dirty
}

/// Only new content counts against the limits, and the cache may have been made for another session.
fn is_in_previous_checkpoint(context: &ScanContext, path: &RepoPath) -> bool {
    let Some(previous) = context.request.previous else {
        return false;
    };
    matches!(tree::entry_at(context.objects, previous, path), Ok(Some(_)))
}

/// Whether a directory with the same times has the same names. Git's untracked cache rests on that too.
fn trusts_directory_times(context: &ScanContext, header: &Header) -> bool {
    // The one value that is not a boolean is "keep".
    let config = context.objects.repo().config();
    !header.has_still_directories && config.flag("core.untrackedCache", true).unwrap_or(true)
}

/// Tries whether a directory made in `parent` gains a name and keeps its times. `now` is the filesystem's time.
pub fn probe_for_still_directories(parent: &Path, now: i64) -> io::Result<bool> {
    let directory = tempfile::tempdir_in(parent)?;
    // Setting its time back saves waiting for the clock to tick. Where that fails, the time may be old anyway.
    let an_hour_ago = SystemTime::now() - Duration::from_secs(3600);
    let _ = File::open(&directory).and_then(|opened| opened.set_modified(an_hour_ago));
    let before = platform::lstat(directory.path())?;
    if before.modified.saturating_add(COARSE_TICK) >= now {
        return Ok(false);
    }
    File::create(directory.path().join("name"))?;
    Ok(platform::lstat(directory.path())? == before)
}
