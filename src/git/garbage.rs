//! Giving back the disk of objects that pruning has dropped, without deleting any.
//!
//! Only git can tell that no branch, reflog, index or other worktree needs an object. It deletes those that nothing
//! needs once their files are two weeks old. So the files of dropped objects are dated back, and git's next `gc` is
//! free to take them. A program that starts to use one dates it forward again, as it does any object. Until then the
//! small ones, which waste most of a block each, wait in packs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gix::ObjectId;
use gix::hashtable::HashMap;

use super::repo::Repo;
use super::{loose, tree};
use crate::model::id::parse_object_id;
use crate::platform::disk;

/// The default of `gc.pruneExpire`.
const GITS_GRACE: Duration = Duration::from_secs(14 * 24 * 3600);
const DATED_BACK_BY: Duration = Duration::from_secs(15 * 24 * 3600);

const PACK_PREFIX: &str = "dropped";
/// How many objects are worth a pack. Every pack slows git down, so each `PACKS_PER_STEP` packs add as many again.
const MIN_PACKED_OBJECTS: usize = 200;
const PACKS_PER_STEP: usize = 16;
/// A hook waits for the pack, so large objects stay loose.
const MAX_PACKED_OBJECT_SIZE: u64 = 256 << 10;
const MAX_PACK_INPUT: u64 = 8 << 20;
/// This many dropped bytes are worth a `gc`, unless that would repack more than `REPACKED_PER_FREED` times as many.
const MIN_BYTES_FOR_GC: u64 = 32 << 20;
const REPACKED_PER_FREED: u64 = 4;

/// Objects that checkpoints no longer need. It does no harm if some are still reachable.
#[derive(Default)]
pub struct Garbage {
    /// When each was last of use to us. One whose file is newer has been used by someone else.
    used_until: HashMap<ObjectId, SystemTime>,
}

impl Garbage {
    pub fn add(&mut self, id: ObjectId, used_until: SystemTime) {
        let latest = self.used_until.entry(id).or_insert(used_until);
        *latest = used_until.max(*latest);
    }

    pub fn remove(&mut self, id: ObjectId) {
        self.used_until.remove(&id);
    }

    /// Adds the trees and blobs of `old` that none of the trees `kept` has at the same path.
    pub fn add_tree(
        &mut self,
        repo: &Repo,
        old: ObjectId,
        kept: &[ObjectId],
        used_until: SystemTime,
    ) -> Result<()> {
        let mut pending = vec![(old, kept.to_vec())];
        while let Some((old, kept)) = pending.pop() {
            let is_known = self.used_until.get(&old) >= Some(&used_until);
            if is_known || kept.contains(&old) {
                continue;
            }
            self.add(old, used_until);
            let kept = kept.iter().map(|id| tree::read(repo, *id));
            let kept = kept.collect::<Result<Vec<_>>>()?;
            for (name, entry) in tree::read(repo, old)? {
                let mut same_path = kept.iter().filter_map(|entries| entries.get(&name));
                if entry.is_tree() {
                    let subtrees = same_path.filter(|other| other.is_tree());
                    pending.push((entry.id, subtrees.map(|other| other.id).collect()));
                } else if entry.has_blob() && same_path.all(|other| other.id != entry.id) {
                    self.add(entry.id, used_until);
                }
            }
        }
        Ok(())
    }

    /// Dates the loose ones back, and lists them for `pack_if_due`.
    pub fn release(self, repo: &Repo) -> Result<()> {
        if repo.config().flag("extensions.preciousObjects", false)? {
            return Ok(());
        }
        let mut released = String::new();
        for (id, used_until) in self.used_until {
            let path = loose::path(&repo.objects_dir, id);
            let is_unused = modified(&path).is_some_and(|time| time <= used_until);
            // Another user's file cannot be dated back, and so gets git's usual two weeks.
            if is_unused && date_back(&path).is_ok() {
                released.push_str(&format!("{id}\n"));
            }
        }
        disk::append(&repo.paths().dropped_objects(), released.as_bytes())
    }
}

/// A released object that is still loose, and that nobody has used since.
struct Released {
    id: ObjectId,
    path: PathBuf,
    size: u64,
}

/// Whether a `gc` would free enough to be worth its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Gc {
    Due,
    NotDue,
}

/// Moves the small released objects into a pack, if there are enough.
pub fn pack_if_due(repo: &Repo) -> Result<Gc> {
    let list_path = repo.paths().dropped_objects();
    let list = fs::read_to_string(&list_path).unwrap_or_default();
    let due_at = MIN_PACKED_OBJECTS * (1 + packs(repo).len() / PACKS_PER_STEP);
    if list.lines().count() < due_at {
        return Ok(Gc::NotDue);
    }
    let (small, mut large): (Vec<_>, Vec<_>) = still_released(repo, &list)
        .into_iter()
        .partition(|object| object.size <= MAX_PACKED_OBJECT_SIZE);
    if small.len() >= due_at {
        // A pack that cannot be written must not be tried again after every checkpoint.
        write_list(&list_path, &large);
        move_into_pack(repo, small)?;
        if is_worth_a_gc(repo, &large) {
            write_list(&list_path, &[]);
            return Ok(Gc::Due);
        }
        return Ok(Gc::NotDue);
    }
    large.extend(small);
    write_list(&list_path, &large);
    Ok(Gc::NotDue)
}

fn still_released(repo: &Repo, list: &str) -> Vec<Released> {
    let mut ids: Vec<ObjectId> = list.lines().filter_map(parse_object_id).collect();
    ids.sort();
    ids.dedup();
    let mut released = Vec::new();
    for id in ids {
        let path = loose::path(&repo.objects_dir, id);
        if is_dated_back(&path)
            && let Ok(metadata) = path.metadata()
        {
            let size = metadata.len();
            released.push(Released { id, path, size });
        }
    }
    released
}

fn id_lines(objects: &[Released]) -> String {
    let line = |object: &Released| format!("{}\n", object.id);
    objects.iter().map(line).collect()
}

fn write_list(path: &Path, objects: &[Released]) {
    disk::replace_cache(path, id_lines(objects).as_bytes());
}

fn move_into_pack(repo: &Repo, mut objects: Vec<Released>) -> Result<()> {
    objects.sort_by_key(|object| object.size);
    let mut total = 0;
    objects.retain(|object| {
        total += object.size;
        total <= MAX_PACK_INPUT
    });
    let directory = repo.objects_dir.join("pack");
    let printed = repo
        .plumbing()
        .args(["pack-objects", "--quiet", "--delta-base-offset"])
        .arg(directory.join(PACK_PREFIX))
        .feed(id_lines(&objects).as_bytes())?;

    // With `pack.packSizeLimit` there may be several.
    for hash in String::from_utf8_lossy(&printed).lines() {
        let pack = directory.join(format!("{PACK_PREFIX}-{hash}.pack"));
        date_back(&pack)?;
        // Some of the objects may be reachable, so the pack must be on the disk before their files go.
        disk::flush_all(&[&pack, &pack.with_extension("idx"), &directory])?;
    }
    for object in objects {
        if is_dated_back(&object.path) {
            disk::remove(&object.path)?;
        }
    }
    Ok(())
}

fn is_worth_a_gc(repo: &Repo, large: &[Released]) -> bool {
    let mut dropped: u64 = large.iter().map(|object| object.size).sum();
    let mut others = 0;
    for pack in packs(repo) {
        if pack.is_of_dropped_objects() {
            dropped += pack.size;
        } else {
            others += pack.size;
        }
    }
    dropped >= MIN_BYTES_FOR_GC.max(others / REPACKED_PER_FREED)
}

pub struct Pack {
    pub name: String,
    size: u64,
}

impl Pack {
    pub fn is_of_dropped_objects(&self) -> bool {
        self.name.starts_with(PACK_PREFIX)
    }
}

/// The repository's own packs.
pub fn packs(repo: &Repo) -> Vec<Pack> {
    let Ok(entries) = repo.objects_dir.join("pack").read_dir() else {
        return Vec::new();
    };
    let mut packs = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".pack")
            && let Ok(metadata) = entry.metadata()
        {
            let size = metadata.len();
            packs.push(Pack { name, size });
        }
    }
    packs
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn date_back(path: &Path) -> std::io::Result<()> {
    disk::set_modified(path, SystemTime::now() - DATED_BACK_BY)
}

fn is_dated_back(path: &Path) -> bool {
    modified(path).is_some_and(|time| time < SystemTime::now() - GITS_GRACE)
}
