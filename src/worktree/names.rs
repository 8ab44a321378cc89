//! Names that git rejects, and names that a filesystem would mistake for others.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::validate::path::component::{Mode, Options};
use unicode_normalization::UnicodeNormalization;

use crate::git::ObjectBuffer;
use crate::git::tree::Entry;
use crate::model::{RepoPath, refuse};

/// Why git would not have `name` in a tree on any system.
pub fn flaw(name: &[u8], symlink: bool) -> Option<String> {
    validate(name, symlink, false)
}

fn validate(name: &[u8], symlink: bool, protect_windows: bool) -> Option<String> {
    let options = Options {
        protect_windows,
        protect_hfs: true,
        protect_ntfs: true,
    };
    // Windows takes a backslash for a slash, so git looks for `.git` on both sides of one.
    let parts = name
        .split_str("\\")
        .filter(|part| part.len() < name.len() && !matches!(*part, b"" | b"." | b".."));
    let mut errors = parts.chain([name]).filter_map(|part| {
        gix::validate::path::component(part.as_bstr(), symlink.then_some(Mode::Symlink), options)
            .err()
    });
    errors.next().map(|error| error.to_string().to_lowercase())
}

/// How this working tree's filesystem treats names, by what git found out when it made the repository.
pub struct Naming {
    folds_case: bool,
    normalises: bool,
    windows: bool,
}

impl Naming {
    pub fn of(repo: &ObjectBuffer) -> Result<Self> {
        Ok(Self {
            folds_case: repo.config_flag("core.ignoreCase", false)?,
            normalises: repo.config_flag("core.precomposeUnicode", false)?
                || cfg!(target_os = "macos"),
            windows: repo.config_flag("checkpoint.windowsNames", false)? || cfg!(windows),
        })
    }

    /// Refuses a path that is not safe to write here.
    pub fn check(&self, path: &RepoPath, symlink: bool) -> Result<()> {
        let (directory, name) = path.split();
        let parents = directory
            .split_str("/")
            .filter(|_| path.as_bytes().contains(&b'/'))
            .map(|part| (part, false));
        for (part, symlink) in parents.chain([(name, symlink)]) {
            if let Some(flaw) = flaw(part, symlink) {
                bail!(
                    refuse(format!("the checkpoint has the unsafe path '{path}': {flaw}")).hint(
                        "nothing was changed; git-checkpoint never stores such a path, so do not trust its source"
                    )
                );
            }
            if let Some(flaw) = validate(part, symlink, self.windows) {
                bail!(
                    refuse(format!("Windows cannot hold the path '{path}': {flaw}"))
                        .hint("nothing was changed; leave it out with '-- :!PATH'")
                );
            }
        }
        Ok(())
    }

    pub fn confuses_names(&self) -> bool {
        self.folds_case || self.normalises
    }

    /// The same for any two names that this filesystem takes for one.
    pub fn fold(&self, name: &[u8]) -> Vec<u8> {
        let Ok(text) = name.to_str() else {
            return name.to_ascii_lowercase();
        };
        let text = if self.normalises {
            text.nfd().collect()
        } else {
            text.to_owned()
        };
        if self.folds_case {
            text.to_lowercase()
        } else {
            text
        }
        .into_bytes()
    }

    /// Refuses if one of `written` would land on another, or on a file of the tree `present` that `stays`.
    pub fn check_distinct(
        &self,
        repo: &ObjectBuffer,
        written: &[&RepoPath],
        present: ObjectId,
        stays: impl Fn(&RepoPath) -> bool,
    ) -> Result<()> {
        let ours: HashMap<Vec<u8>, &[u8]> = written
            .iter()
            .flat_map(|path| path.lineage())
            .map(|path| (self.fold(path), path))
            .collect();
        let twin_of = |path: &[u8]| {
            ours.get(&self.fold(path))
                .copied()
                .filter(|other| *other != path)
        };
        let clash = |path: &[u8], other: &[u8]| {
            let [path, other] = [path, other].map(RepoPath::new);
            refuse(format!(
                "'{path}' and '{other}' are one name on this filesystem"
            ))
            .hint("nothing was changed; leave one of them out with '-- :!PATH'")
        };
        // Two such paths part in a directory that they share, so the rest of the tree need not be read.
        let directories: BTreeSet<&[u8]> = written
            .iter()
            .flat_map(|path| path.ancestors_and_root())
            .collect();
        for directory in directories.into_iter().map(RepoPath::new) {
            let Some(tree) = repo.entry_at(present, &directory)?.filter(Entry::is_tree) else {
                continue;
            };
            for (name, entry) in repo.read_tree(tree.id)? {
                let path = directory.join(&name);
                let Some(other) = twin_of(path.as_bytes()) else {
                    continue;
                };
                let something_stays = if entry.is_tree() {
                    let files = repo.diff_trees(repo.empty_tree(), entry.id)?;
                    files
                        .iter()
                        .any(|file| stays(&path.join(file.path.as_bytes())))
                } else {
                    stays(&path)
                };
                if something_stays {
                    bail!(clash(path.as_bytes(), other));
                }
            }
        }
        let mut parts = written.iter().flat_map(|path| path.lineage());
        parts
            .find_map(|path| Some(clash(path, twin_of(path)?)))
            .map_or(Ok(()), |refusal| Err(refusal.into()))
    }
}
