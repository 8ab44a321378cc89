//! Bringing precious files back from their copies. Whatever is in their place is rescued, like any ignored file.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{Placement, RestoreOptions};
use super::reversal::Reversal;
use crate::engine::working_state::WorkingState;
use crate::git::{Repo, tree};
use crate::model::RepoPath;
use crate::model::note::Omission;
use crate::platform::disk;

#[derive(Default)]
pub(super) struct PreciousFiles {
    pub returning: Vec<Returning>,
    /// Those that were not there at the target.
    pub unwanted: Vec<RepoPath>,
    pub left: Vec<Omission>,
}

pub(super) struct Returning {
    /// Its source is made by `prepare`, since placing a file uses it up.
    pub placement: Placement,
    copy: PathBuf,
    permissions: u16,
}

impl PreciousFiles {
    pub fn plan(
        repo: &Repo,
        options: &RestoreOptions,
        present: &WorkingState,
        target: &WorkingState,
        reversal: &Reversal,
    ) -> Result<Self> {
        let mut files = Self::default();
        let Some(git) = &options.git else {
            return Ok(files);
        };
        files.left = git.plan.precious_left.clone();
        for (path, version) in &git.plan.precious {
            let is_inside =
                |state: &WorkingState| state.links.iter().any(|link| path.is_within(&link.path));
            if is_inside(target) && !is_inside(present) {
                let reason = "its repository is not checked out";
                files.left.push(Omission::new(path.clone(), reason));
                continue;
            }
            // A nested repository has a plan of its own.
            let is_dealt_with = is_inside(present)
                || reversal.returning.iter().any(|file| file.path == *path)
                || tree::entry_at(repo, target.files.tree, path)?.is_some();
            if is_dealt_with {
                continue;
            }
            let copy = version.map(|version| git.copy_of(version));
            if options
                .hook_files
                .would_lose_hooks_to(repo, path, copy.as_deref())
            {
                files
                    .left
                    .push(Omission::new(path.clone(), "it holds the checkpoint hooks"));
                continue;
            }
            match copy.zip(*version) {
                None if options.keep_new => {}
                None => files.unwanted.push(path.clone()),
                Some((copy, _)) if std::fs::File::open(&copy).is_err() => {
                    let reason =
                        "it cannot be brought back: its copy is gone, or is another user's";
                    files.left.push(Omission::new(path.clone(), reason));
                }
                Some((copy, version)) => files.add_returning(repo, path, copy, version.permissions),
            }
        }
        Ok(files)
    }

    fn add_returning(&mut self, repo: &Repo, path: &RepoPath, copy: PathBuf, permissions: u16) {
        let name = format!("precious-{}", self.returning.len());
        let placement = Placement {
            path: path.clone(),
            source: repo.paths().prepared_files().join(name),
        };
        self.returning.push(Returning {
            placement,
            copy,
            permissions,
        });
    }
}

/// Writes the files beside those that the restore has prepared.
pub(super) fn prepare(returning: &[Returning]) -> Result<()> {
    for file in returning {
        let source = &file.placement.source;
        disk::copy_privately(&file.copy, source)?;
        disk::flush(source)?;
        disk::set_permissions(source, file.permissions)?;
    }
    disk::flush_parents(returning.iter().map(|file| &file.placement.source))
}
