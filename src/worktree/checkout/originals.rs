//! Copies of the filtered files that a restore replaces.
//!
//! A filter may need a script or a key that is in the working tree, and that the same restore removes or rolls back.
//! Only running it afterwards can show that. If it no longer gives a file back, the copy is rescued.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::blob;
use super::plan::{Plan, Version};
use super::rescue;
use super::work::{Location, Work};
use crate::git::filter::FilterChoice;
use crate::git::tree::Entry;
use crate::git::{ObjectBuffer, Objects};
use crate::model::note::Omission;
use crate::model::{BlobId, RepoPath};
use crate::platform::{self, disk};
use crate::worktree::details::{Detail, Form};
use crate::worktree::digest::digest_of;
use crate::worktree::rules::{ATTRIBUTES_FILE, Rules};
use crate::worktree::scan::Scanner;

/// Its files are large, and it needs nothing from the working tree.
const LFS_DRIVER: &str = "lfs";
const REASON: &str = "its filter no longer gives it back";

/// One copy, and what it takes to run its filter again.
#[derive(Serialize, Deserialize)]
pub struct Original {
    path: RepoPath,
    copy: Location,
    blob: BlobId,
    driver: Option<String>,
    /// The tree that has the blob, and its attribute files.
    tree: BlobId,
}

/// Copies the filtered files that `plan` replaces to where its new files have been prepared.
pub fn copy_all(
    objects: &ObjectBuffer,
    scanner: &Scanner,
    plan: &Plan,
    present_tree: ObjectId,
) -> Result<Vec<Original>> {
    let repo = objects.repo();
    let directory = repo.paths().prepared_files();
    let mut filtered = Vec::new();
    for (path, step) in &plan.steps {
        if let Some(saved) = step.saved
            && saved.detail.form == Form::Filtered
            && step.digest_on_disk.is_some()
            && !plan.rescues.contains_key(path)
        {
            filtered.push((path, saved));
        }
    }
    let paths = filtered.iter().map(|(path, _)| *path);
    let mut rules_in_tree = Rules::in_tree(objects, present_tree, ATTRIBUTES_FILE, paths)?;
    let mut rules_on_disk = scanner.rules(repo);

    let mut originals = Vec::new();
    let mut copies = Vec::new();
    for (path, saved) in filtered {
        let driver = match rules_in_tree.filter_to_force(path)? {
            Some(driver) => Some(driver),
            None => rules_on_disk.filter_to_force(path)?,
        };
        if driver.as_deref() == Some(LFS_DRIVER) {
            continue;
        }
        let copy = directory.join(format!("original-{}", originals.len()));
        disk::copy_privately(&repo.on_disk(path)?, &copy)
            .with_context(|| format!("cannot copy '{path}', so nothing was changed"))?;
        disk::set_permissions(&copy, saved.detail.permissions)?;
        originals.push(Original {
            path: path.clone(),
            copy: Location::new(repo, &copy),
            blob: BlobId(saved.entry.id),
            driver,
            tree: BlobId(present_tree),
        });
        copies.push(copy);
    }
    disk::flush_all(&copies)?;
    disk::flush_parents(copies)?;
    Ok(originals)
}

/// Rescues the originals that their filters no longer give back, and returns them. The `unchanged` paths need none.
pub fn rescue_unreproducible(
    objects: &ObjectBuffer,
    work: &Work,
    originals: &[Original],
    unchanged: &HashSet<&RepoPath>,
) -> Result<Vec<Omission>> {
    let repo = objects.repo();
    let directory = work.rescue_to.on_disk(repo);
    let mut rescued = Vec::new();
    for original in originals {
        let copy = original.copy.on_disk(repo);
        // If the copy has gone, an earlier attempt has rescued it.
        if platform::try_lstat(&copy)?.is_some() {
            if unchanged.contains(&original.path) || is_reproducible(objects, original, &copy)? {
                continue;
            }
            rescue::move_in(repo, &copy, &directory, &original.path)?;
        }
        rescued.push(Omission::new(original.path.clone(), REASON));
    }
    Ok(rescued)
}

fn is_reproducible(objects: &ObjectBuffer, original: &Original, copy: &Path) -> Result<bool> {
    let version = Version {
        entry: Entry::blob(original.blob.0),
        detail: Detail {
            permissions: disk::PRIVATE,
            form: Form::Filtered,
        },
    };
    let filter = FilterChoice {
        driver: original.driver.clone(),
        attributes_from: Some(original.tree.0),
        ..FilterChoice::default()
    };
    let Ok(given_back) = blob::digest(objects, &original.path, version, &filter) else {
        return Ok(false);
    };
    Ok(digest_of(copy)? == Some(given_back))
}
