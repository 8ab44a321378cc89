//! Keeping the new content of one checkpoint within its limits, before anything is hashed.

use std::collections::BTreeMap;

use anyhow::Result;

use super::context::ScanContext;
use super::evidence;
use super::item::{EntryState, UNKNOWN};
use super::limits::Limits;
use super::listing::{Listing, PendingFile};
use super::record::Record;
use crate::git::{Objects, tree};
use crate::model::{RepoPath, text};

/// A sparse file can claim any size. Counting at most this much for each keeps the sums from overflowing.
const MAX_COUNTED_SIZE: u64 = 1 << 44;

#[derive(Clone, Copy, Default)]
struct Amount {
    bytes: u64,
    files: u64,
}

impl Amount {
    fn add_file(&mut self, file: &PendingFile) {
        let size = file.stat.size.min(MAX_COUNTED_SIZE);
        self.bytes = self.bytes.saturating_add(size);
        self.files += 1;
    }
}

/// Omits untracked directories and files, largest first, until what is new fits.
pub fn enforce(context: &ScanContext, listing: &mut Listing) -> Result<()> {
    if fits(&listing.pending, &context.limits) {
        return Ok(());
    }
    let new_content = new_content(context, &listing.pending)?;
    let omissions = choose_omissions(new_content, &context.limits);

    listing.evidence = gather_evidence(listing, &omissions, &context.limits);

    let is_omitted = |path: &RepoPath| path.lineage().any(|part| omissions.contains_key(part));
    listing.pending.retain(|file| !is_omitted(&file.path));
    listing.directories.retain(|path, _| !is_omitted(path));
    for (path, reason) in omissions {
        // What has no evidence against it was only crowded out, so the next scan tries it again.
        let signature = match listing.evidence.get(&path) {
            Some(record) => Record(record).summary().signature,
            None => UNKNOWN,
        };
        if let Some(item) = listing.item_mut(&path) {
            item.state = EntryState::omitted(reason);
            item.signature = signature;
        }
    }
    Ok(())
}

/// A record for each omitted directory that exceeds a limit by itself.
fn gather_evidence(
    listing: &Listing,
    omissions: &BTreeMap<RepoPath, String>,
    limits: &Limits,
) -> BTreeMap<RepoPath, Vec<u8>> {
    let mut contents: BTreeMap<&[u8], Vec<&PendingFile>> = BTreeMap::new();
    for file in &listing.pending {
        let mut above = file.path.ancestors();
        if let Some(directory) = above.find(|part| omissions.contains_key(*part)) {
            contents.entry(directory).or_default().push(file);
        }
    }
    let mut records = BTreeMap::new();
    for (directory, files) in contents {
        let directory = RepoPath::new(directory);
        if let Some(record) = evidence::record(listing, &directory, &files, limits) {
            records.insert(directory, record);
        }
    }
    records
}

/// Whether the files would fit even if all of them were new, which can be told without git's index.
fn fits(files: &[PendingFile], limits: &Limits) -> bool {
    let mut bytes = 0_u64;
    for file in files {
        bytes = bytes.saturating_add(file.stat.size);
    }
    bytes <= limits.new_size && files.len() as u64 <= limits.new_files
}

/// The new content, grouped by the outermost path that is wholly new.
fn new_content(context: &ScanContext, files: &[PendingFile]) -> Result<BTreeMap<RepoPath, Amount>> {
    let mut groups: BTreeMap<RepoPath, Amount> = BTreeMap::new();
    for file in files {
        if context.tracked.entry(&file.path)?.is_some() {
            continue;
        }
        for part in file.path.lineage().map(RepoPath::new) {
            if groups.contains_key(&part) || is_wholly_new(context, &part)? {
                groups.entry(part).or_default().add_file(file);
                break;
            }
        }
    }
    Ok(groups)
}

/// Whether neither git nor the previous checkpoint has anything at or in `path`, and the user has not included it.
fn is_wholly_new(context: &ScanContext, path: &RepoPath) -> Result<bool> {
    if context.request.includes(path) {
        return Ok(false);
    }
    let objects = context.objects;
    let previous = context
        .request
        .previous
        .unwrap_or(objects.repo().empty_tree());
    if let Ok(Some(_)) = tree::entry_at(objects, previous, path) {
        return Ok(false);
    }
    Ok(!context.tracked.has_below(path)?)
}

/// The groups to leave out, each with its reason.
fn choose_omissions(
    groups: BTreeMap<RepoPath, Amount>,
    limits: &Limits,
) -> BTreeMap<RepoPath, String> {
    let mut total = Amount::default();
    for amount in groups.values() {
        total.bytes += amount.bytes;
        total.files += amount.files;
    }
    let mut groups = Vec::from_iter(groups);
    let mut omissions = BTreeMap::new();

    groups.sort_by_key(|(_, amount)| amount.bytes);
    while total.bytes > limits.new_size
        && let Some((path, amount)) = groups.pop()
    {
        total.bytes -= amount.bytes;
        total.files -= amount.files;
        let limit = text::size(limits.new_size);
        let reason = format!("new content exceeds checkpoint.maxNewSize ({limit})");
        omissions.insert(path, reason);
    }

    groups.sort_by_key(|(_, amount)| amount.files);
    while total.files > limits.new_files
        && let Some((path, amount)) = groups.pop()
    {
        total.files -= amount.files;
        let limit = limits.new_files;
        let reason = format!("new files exceed checkpoint.maxNewFiles ({limit})");
        omissions.insert(path, reason);
    }
    omissions
}
