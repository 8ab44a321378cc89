//! Relying on an object that is in a pack, or in another repository's object directory.
//!
//! `git gc` deletes what is unreachable and old, and it may be under way. So whoever relies on a stored object must
//! first make it look new, or else write it again.

use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::odb::pack::index;

use super::loose;
use super::repo::Repo;
use crate::platform::disk;

struct Pack {
    index: index::File,
    /// Whether its time could be set, once that has been tried.
    is_fresh: Option<bool>,
}

/// The packs as they are on disk now, those of the alternates included.
pub struct Packs {
    packs: Vec<Pack>,
    alternates: Vec<PathBuf>,
}

impl Packs {
    /// What cannot be read is left out, so its objects are written again.
    pub fn open(repo: &Repo) -> Self {
        let store = repo.gix.objects.store_ref();
        let alternates = store.alternate_db_paths().unwrap_or_default();
        let mut packs = packs_in(&repo.objects_dir, repo.hash());
        for alternate in &alternates {
            packs.extend(packs_in(alternate, repo.hash()));
        }
        Self { packs, alternates }
    }

    /// Makes a stored copy of the object look new. False if there is none for which that can be done.
    pub fn freshen(&mut self, id: ObjectId) -> bool {
        for pack in &mut self.packs {
            if pack.index.lookup(id).is_none() {
                continue;
            }
            let touch = || disk::touch(&pack.index.path().with_extension("pack")).is_ok();
            if *pack.is_fresh.get_or_insert_with(touch) {
                return true;
            }
        }
        self.alternates.iter().any(|alternate| {
            let path = loose::path(alternate, id);
            path.metadata().is_ok_and(|file| file.len() > 0) && disk::touch(&path).is_ok()
        })
    }
}

fn packs_in(objects_dir: &Path, hash: gix::hash::Kind) -> Vec<Pack> {
    let Ok(files) = objects_dir.join("pack").read_dir() else {
        return Vec::new();
    };
    let mut packs = Vec::new();
    for path in files.flatten().map(|file| file.path()) {
        let is_index = path.extension().is_some_and(|ending| ending == "idx");
        // A cruft pack lists a time for each object, so the time of its own file saves nothing.
        if !is_index || path.with_extension("mtimes").exists() {
            continue;
        }
        if let Ok(index) = index::File::at(&path, hash) {
            packs.push(Pack {
                index,
                is_fresh: None,
            });
        }
    }
    packs
}
