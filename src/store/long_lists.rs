//! The lists of paths in a note that can grow without bound: `omitted`, `held` and `rescued`.
//!
//! A long list is stored in a blob, which the checkpoints of a session share for as long as it stays the same. The
//! note keeps a sample, for readers that do not know of the blob. In memory, a note always has the whole list.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::{ObjectBuffer, Objects, Repo};
use crate::model::note::Omission;
use crate::model::{Note, RepoPath};

/// The names of the blobs in the note's `own`.
const OMITTED: &str = "omitted";
const HELD: &str = "held";
const RESCUED: &str = "rescued";

/// A list is long if its paths and reasons take more bytes than this.
const MAX_SIZE_IN_NOTE: usize = 32 << 10;
const SAMPLE_SIZE: usize = 4 << 10;

/// A list is cut at whichever of these it reaches first.
const MAX_BLOB_SIZE: usize = 64 << 20;
const MAX_ITEMS: usize = 500_000;

/// The last line of a list that was cut.
const CUT: &[u8] = b"null\n";
const SOME_OMITTED: &str = "it is omitted, or paths in it are; a later release lists them";

/// A note as it is stored.
pub(super) struct Shortened {
    pub note: Note,
    /// The blobs that have its long lists.
    pub blobs: Vec<ObjectId>,
}

/// Whether `note.omitted` names every omitted path. It does not if its blob is lost, or if there were too many.
pub fn lists_all_omissions(note: &Note) -> bool {
    note.unknown.own_blob(OMITTED).is_none()
}

/// Moves the long lists of `note` into blobs. `None` if it has none.
pub(super) fn shorten(objects: &ObjectBuffer, note: &Note) -> Result<Option<Shortened>> {
    if !is_long(&note.omitted) && !is_long(&note.held) && !is_long(&note.rescued) {
        return Ok(None);
    }
    let mut short = Shortened {
        note: note.clone(),
        blobs: Vec::new(),
    };
    if is_long(&note.omitted) {
        short.add_blob(objects, OMITTED, &note.omitted)?;
        short.note.omitted = sample_of_omitted(&note.omitted);
    }
    if is_long(&note.held) {
        short.add_blob(objects, HELD, &note.held)?;
        short.note.held = sample(&note.held);
    }
    if is_long(&note.rescued) {
        short.add_blob(objects, RESCUED, &note.rescued)?;
        short.note.rescued = sample(&note.rescued);
    }
    Ok(Some(short))
}

impl Shortened {
    fn add_blob<T: Item>(&mut self, objects: &ObjectBuffer, name: &str, list: &[T]) -> Result<()> {
        // A note that was read names the blob only if that did not give the whole list.
        let mut is_cut = self.note.unknown.own_blob(name).is_some();
        let mut lines = Vec::new();
        for (position, item) in list.iter().enumerate() {
            let line = serde_json::to_vec(item)?;
            if position == MAX_ITEMS || lines.len() + line.len() + CUT.len() >= MAX_BLOB_SIZE {
                is_cut = true;
                break;
            }
            lines.extend(line);
            lines.push(b'\n');
        }
        if is_cut {
            lines.extend(CUT);
        }
        let blob = objects.add(Kind::Blob, lines)?;
        self.note.unknown.set_own_blob(self.note.id, name, blob);
        self.blobs.push(blob);
        Ok(())
    }
}

/// Puts the whole lists in the place of their samples. A list whose blob cannot be read keeps its sample.
pub(super) fn complete(repo: &Repo, note: &mut Note, is_attached: &dyn Fn(ObjectId) -> bool) {
    if let Some(lines) = read::<OmissionLine>(repo, note, OMITTED, is_attached) {
        note.omitted = lines.into_iter().map(OmissionLine::into_omission).collect();
    }
    if let Some(paths) = read(repo, note, HELD, is_attached) {
        note.held = paths;
    }
    if let Some(lines) = read::<OmissionLine>(repo, note, RESCUED, is_attached) {
        note.rescued = lines.into_iter().map(OmissionLine::into_omission).collect();
    }
}

/// The list in the blob `name`. If it is whole, `note` stops naming the blob.
fn read<T: DeserializeOwned>(
    repo: &Repo,
    note: &mut Note,
    name: &str,
    is_attached: &dyn Fn(ObjectId) -> bool,
) -> Option<Vec<T>> {
    let blob = note.unknown.own_blob(name)?;
    if !is_attached(blob) {
        return None;
    }
    let lines = repo.read_at_most(blob, Kind::Blob, MAX_BLOB_SIZE as u64);
    let mut list = Vec::new();
    for line in lines.ok()?.lines_with_terminator() {
        if line == CUT || list.len() == MAX_ITEMS {
            return Some(list);
        }
        list.push(serde_json::from_slice(line).ok()?);
    }
    note.unknown.remove_own_blob(name);
    Some(list)
}

/// Unlike an `Omission`, it keeps no unknown fields, which could take far more memory than their text.
#[derive(Deserialize)]
struct OmissionLine {
    path: RepoPath,
    reason: String,
}

impl OmissionLine {
    fn into_omission(self) -> Omission {
        Omission::new(self.path, self.reason)
    }
}

trait Item: Clone + Serialize {
    fn size(&self) -> usize;
}

impl Item for RepoPath {
    fn size(&self) -> usize {
        self.as_bytes().len()
    }
}

impl Item for Omission {
    fn size(&self) -> usize {
        self.path.size() + self.reason.len()
    }
}

fn is_long<T: Item>(list: &[T]) -> bool {
    list.iter().map(Item::size).sum::<usize>() > MAX_SIZE_IN_NOTE
}

/// As many of the first items as fit a sample.
fn sample<'a, T: Item + 'a>(list: impl IntoIterator<Item = &'a T>) -> Vec<T> {
    let mut sample = Vec::new();
    let mut size = 0;
    for item in list {
        size += item.size();
        if size > SAMPLE_SIZE {
            break;
        }
        sample.push(item.clone());
    }
    sample
}

/// The omissions with the rarest reasons, and then the top directories of the others.
/// A reader that has only this removes nothing from those directories.
fn sample_of_omitted(omitted: &[Omission]) -> Vec<Omission> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for omission in omitted {
        *counts.entry(&omission.reason).or_default() += 1;
    }
    let mut rarest_first = Vec::from_iter(omitted);
    rarest_first.sort_by_cached_key(|omission| counts[omission.reason.as_str()]);
    let mut named = sample(rarest_first.iter().copied());

    let mut tops = BTreeSet::new();
    for omission in &rarest_first[named.len()..] {
        tops.extend(omission.path.lineage().next());
    }
    let mut summaries = Vec::new();
    for top in tops {
        summaries.push(Omission::new(RepoPath::new(top), SOME_OMITTED));
    }
    named.extend(sample(&summaries));
    named
}
