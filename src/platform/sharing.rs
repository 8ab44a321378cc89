//! The permissions of what `disk` makes in a repository that has `core.sharedRepository`.
//!
//! A directory's rule is given once and holds for the whole process, so that no maker of a file can overlook it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

pub use gix_fs::SharedPermissions;

static RULES: RwLock<BTreeMap<PathBuf, SharedPermissions>> = RwLock::new(BTreeMap::new());

/// Gives `permissions` to `path` and all that is made below it, except where a path further down has its own rule.
pub fn set_rule(path: PathBuf, permissions: SharedPermissions) {
    let mut rules = RULES.write().unwrap_or_else(PoisonError::into_inner);
    // A repository that is not shared needs a rule only to cancel another.
    if permissions != SharedPermissions::Umask || !rules.is_empty() {
        rules.insert(path, permissions);
    }
}

/// Applies the rule of `path`, if it has one.
pub(super) fn apply(path: &Path) -> io::Result<()> {
    let rules = RULES.read().unwrap_or_else(PoisonError::into_inner);
    let Some(permissions) = path.ancestors().find_map(|above| rules.get(above)) else {
        return Ok(());
    };
    match gix_fs::set_shared_repository_permissions(path, *permissions) {
        // Only its owner can change a file's mode, and it may serve as it is.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        result => result,
    }
}
