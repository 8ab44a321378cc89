//! The index as a tree, without writing to either the index or the repository.

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::index::entry::Mode;

use super::buffer::ObjectBuffer;
use super::objects::Objects;
use super::staged::{self, Stages};
use super::tree::{self, Entry, TreeEdit};
use crate::model::text::listing;
use crate::model::{Error, ErrorKind};

pub struct IndexTree {
    /// What `git commit` would record. It lacks the paths that are only to be added.
    pub tree: ObjectId,
    /// The entries that differ from HEAD's.
    pub differences: Stages,
}

impl IndexTree {
    /// `committed` is HEAD's tree. An index with conflicts has no tree, and is refused.
    pub fn read(objects: &ObjectBuffer, committed: ObjectId) -> Result<Self> {
        let differences = staged::differences(objects.repo(), committed)?;
        let mut removals = Vec::new();
        let mut additions = Vec::new();
        let mut unmerged = Vec::new();
        for (path, stages) in &differences {
            if stages.iter().any(|each| each.stage != 0) {
                unmerged.push(path);
            }
            let entry = stages.first().and_then(entry_of);
            let edit = TreeEdit {
                path: path.clone(),
                entry,
            };
            if entry.is_some() {
                additions.push(edit);
            } else {
                removals.push(edit);
            }
        }
        if !unmerged.is_empty() {
            let message = format!("the index has conflicts in: {}", listing(unmerged, 10));
            bail!(
                Error::new(ErrorKind::Conflict, message)
                    .hint("resolve them and run 'git add', or unstage them with 'git reset'")
            );
        }
        // A file may take the place of a directory, so the removals come first.
        let remaining = tree::edit(objects, committed, &removals)?;
        Ok(Self {
            tree: tree::edit(objects, remaining, &additions)?,
            differences,
        })
    }
}

fn entry_of(stage: &staged::Stage) -> Option<Entry> {
    if stage.intent_to_add {
        return None;
    }
    let mode = Mode::from_bits(stage.mode)?.to_tree_entry_mode()?;
    Some(Entry {
        kind: mode.kind(),
        id: stage.id.0,
    })
}
