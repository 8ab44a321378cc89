//! What the masking of `.env` and the like needs from the working tree.

use crate::conversation::{Masker, MaskerOptions};
use crate::git::Repo;
use crate::git::tree::EntryKind;
use crate::model::{RepoPath, Uid};
use crate::secrets::Redactor;
use crate::worktree::Tracked;

/// Whether git has the file's text, which it does not of a symbolic link. If the index cannot be read, it has not.
pub(super) fn is_tracked(tracked: &Tracked, path: &RepoPath) -> bool {
    matches!(tracked.entry(path), Ok(Some(entry)) if entry.kind != EntryKind::Link)
}

/// `command` without the values that it writes to such a file.
pub fn mask_command(repo: &Repo, redactor: &Redactor, command: &str) -> String {
    let tracked = Tracked::new(repo);
    let options = MaskerOptions {
        redactor,
        root: repo.root(),
        is_tracked: &|path| is_tracked(&tracked, path),
        // The digests go with the masker, so they need no secret.
        digest_key: Uid::default(),
    };
    let masked = Masker::new(options).command(command);
    masked.unwrap_or_else(|| command.to_owned())
}
