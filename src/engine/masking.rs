//! What the masking of `.env` and the like needs from the working tree.

use super::access::Access;
use super::transaction::Transaction;
use crate::conversation::{Masker, MaskerOptions, TextKind};
use crate::git::tree::EntryKind;
use crate::model::{Note, RepoPath};
use crate::secrets::Redactor;
use crate::worktree::Tracked;

/// Whether git has the file's text, which it does not of a symbolic link. If the index cannot be read, it has not.
pub fn is_tracked(tracked: &Tracked, path: &RepoPath) -> bool {
    matches!(tracked.entry(path), Ok(Some(entry)) if entry.kind != EntryKind::Link)
}

/// Masks `text` as if it came next in the main conversation of `note`.
pub(super) fn mask_text(
    transaction: &Transaction,
    redactor: &Redactor,
    note: &Note,
    kind: TextKind,
    text: &str,
) -> String {
    let repo = transaction.repo();
    let tracked = Tracked::new(repo);
    let options = MaskerOptions {
        redactor,
        root: repo.root(),
        is_tracked: &|path| is_tracked(&tracked, path),
        digest_key: transaction.state().digest_key.unwrap_or_default(),
    };
    let mut masker = match note.conversation().and_then(|main| main.source.as_ref()) {
        Some(source) => Masker::resuming(options, &source.masking),
        None => Masker::new(options),
    };
    masker.text(kind, text)
}
