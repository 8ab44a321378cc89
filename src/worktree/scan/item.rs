//! What a scan knows of a directory, and of each name in it.

use std::borrow::Cow;
use std::io;

use gix::ObjectId;

use crate::git::tree::Entry;
use crate::worktree::details::Detail;
use crate::worktree::files::is_hold;
use crate::worktree::rules::is_rule_file;

/// A signature that matches no file, so that the file is looked at again.
pub const UNKNOWN: u64 = 0;

#[derive(Clone, Debug, PartialEq)]
pub enum EntryState<'a> {
    /// A file or link; or an entry that only git has, such as one outside a sparse checkout.
    Stored(Entry, Detail),
    /// It has a record of its own.
    Directory,
    /// A repository, and its HEAD.
    Nested(ObjectId),
    Ignored {
        directory: bool,
    },
    /// It is left out, and the checkpoint's note gives this reason.
    Omitted(Cow<'a, str>),
}

impl<'a> EntryState<'a> {
    pub fn omitted(reason: impl Into<Cow<'a, str>>) -> Self {
        Self::Omitted(reason.into())
    }

    /// A file that is admitted, and has yet to be read.
    pub const PENDING: Self = Self::Omitted(Cow::Borrowed(""));

    pub fn unreadable(error: &io::Error) -> Self {
        let message = error.to_string().to_lowercase();
        let without_code = message.split(" (os error").next().unwrap_or_default();
        Self::omitted(format!("unreadable: {without_code}"))
    }

    pub fn is_ignored(&self) -> bool {
        matches!(self, Self::Ignored { .. })
    }

    pub fn is_held(&self) -> bool {
        matches!(self, Self::Omitted(reason) if is_hold(reason))
    }
}

/// One name in a directory.
#[derive(Clone, Debug, PartialEq)]
pub struct Item<'a> {
    pub name: Cow<'a, [u8]>,
    pub signature: u64,
    /// It would be left out if git did not track it, or the user had not included it.
    pub forced: bool,
    pub state: EntryState<'a>,
}

impl Item<'_> {
    /// Whether it can change while its directory's own stat data stays the same.
    pub fn needs_stat(&self) -> bool {
        match &self.state {
            EntryState::Stored(_, detail) => !detail.is_sparse(),
            EntryState::Omitted(_) | EntryState::Nested(_) => true,
            EntryState::Ignored { .. } => is_rule_file(&self.name),
            EntryState::Directory => false,
        }
    }

    /// Whether it could be captured or left out by a change in what git tracks.
    pub fn depends_on_index(&self) -> bool {
        self.forced
            || matches!(
                self.state,
                EntryState::Ignored { .. } | EntryState::Omitted(_)
            )
    }
}

/// Where `name` is among items that are sorted by name.
pub fn position(items: &[Item], name: &[u8]) -> Option<usize> {
    items
        .binary_search_by(|item| item.name.as_ref().cmp(name))
        .ok()
}

pub fn find<'s, 'a>(items: &'s [Item<'a>], name: &[u8]) -> Option<&'s Item<'a>> {
    items.get(position(items, name)?)
}

/// The directory itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub signature: u64,
    pub permissions: u16,
    /// What it holds depends on what git tracks.
    pub follows_index: bool,
    /// It can change without an event that a watcher would see.
    pub always_rescan: bool,
    /// It is omitted for its size, and its items are only the evidence of that. See `evidence`.
    pub is_omitted: bool,
    /// `None` if it holds nothing that a tree can.
    pub tree: Option<ObjectId>,
}
