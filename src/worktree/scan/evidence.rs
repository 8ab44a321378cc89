//! Telling cheaply that a directory which was omitted for its size is still too large.
//!
//! To walk it at every scan would cost too much, and its own times say nothing of what happens deep inside. So it gets
//! a record of just enough paths in it to exceed a limit: its fullest directories, or its largest files. While none of
//! those has changed, it cannot fit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::item::{self, EntryState, Item, Summary, UNKNOWN};
use super::limits::Limits;
use super::listing::{Listing, PendingFile};
use super::record::Record;
use crate::model::RepoPath;
use crate::worktree::rules::IGNORE_FILE;

/// The record for `directory`, whose new content is `files`. `None` if those would fit a checkpoint of their own.
pub fn record(
    listing: &Listing,
    directory: &RepoPath,
    files: &[&PendingFile],
    limits: &Limits,
) -> Option<Vec<u8>> {
    let summary = Summary {
        signature: listing.directories.get(directory)?.summary.signature,
        // A watcher covers only a part of it.
        always_rescan: true,
        is_omitted: true,
        ..Summary::default()
    };
    let candidates = [
        fullest_directories(files, limits),
        largest_files(files, limits),
    ];
    let chosen = candidates.into_iter().flatten().min_by_key(Vec::len)?;

    let prefix_length = directory.as_bytes().len() + 1;
    let mut items = Vec::new();
    for path in with_what_could_hide(listing, directory, &chosen) {
        items.push(Item {
            name: path.as_bytes()[prefix_length..].to_vec().into(),
            signature: signature_of(listing, &path).unwrap_or(UNKNOWN),
            forced: false,
            state: EntryState::omitted(""),
        });
    }
    Some(Record::encode(&summary, &items))
}

/// The fewest directories that hold too many of the files.
fn fullest_directories(files: &[&PendingFile], limits: &Limits) -> Option<Vec<RepoPath>> {
    let mut counts: BTreeMap<&[u8], u64> = BTreeMap::new();
    for file in files {
        let (directory, _) = file.path.split();
        *counts.entry(directory).or_default() += 1;
    }
    fewest_exceeding(Vec::from_iter(counts), limits.new_files)
}

/// The fewest files that are too large together.
fn largest_files(files: &[&PendingFile], limits: &Limits) -> Option<Vec<RepoPath>> {
    let sizes = files
        .iter()
        .map(|file| (file.path.as_bytes(), file.stat.size));
    fewest_exceeding(sizes.collect(), limits.new_size)
}

fn fewest_exceeding(mut amounts: Vec<(&[u8], u64)>, limit: u64) -> Option<Vec<RepoPath>> {
    amounts.sort_by_key(|(_, amount)| Reverse(*amount));
    let mut total = 0_u64;
    let mut chosen = Vec::new();
    for (path, amount) in amounts {
        chosen.push(RepoPath::new(path));
        total = total.saturating_add(amount);
        if total > limit {
            return Some(chosen);
        }
    }
    None
}

/// The `chosen` paths, the directories on the way to them, and the ignore files there. All are below `top`.
fn with_what_could_hide(
    listing: &Listing,
    top: &RepoPath,
    chosen: &[RepoPath],
) -> BTreeSet<RepoPath> {
    let mut paths: BTreeSet<RepoPath> = chosen
        .iter()
        .flat_map(RepoPath::lineage)
        .map(RepoPath::new)
        .filter(|path| path.is_within(top))
        .collect();
    let ignore_files: Vec<RepoPath> = paths
        .iter()
        .map(|path| path.join(IGNORE_FILE))
        .filter(|file| signature_of(listing, file).is_some())
        .collect();
    paths.extend(ignore_files);
    paths.remove(top);
    paths
}

/// The signature that a file or directory had when it was listed.
fn signature_of(listing: &Listing, path: &RepoPath) -> Option<u64> {
    if let Some(directory) = listing.directories.get(path) {
        return Some(directory.summary.signature);
    }
    let (parent, name) = path.split();
    let item = item::find(&listing.directories.get(parent)?.items, name)?;
    Some(item.signature)
}
