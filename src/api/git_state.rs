//! What a restore has done to git's own state.

use crate::service::restore as service;

/// A kind of thing in git's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GitItem {
    /// HEAD itself.
    Head,
    /// A local branch.
    Branch,
    /// A tag.
    Tag,
    /// An entry of the stash list.
    Stash,
    /// A path in the index.
    Index,
}

impl GitItem {
    fn of(item: service::GitItem) -> Self {
        match item {
            service::GitItem::Head => Self::Head,
            service::GitItem::Branch => Self::Branch,
            service::GitItem::Tag => Self::Tag,
            service::GitItem::Stash => Self::Stash,
            service::GitItem::Index => Self::Index,
        }
    }
}

/// One change to git's state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GitChange {
    /// What was changed.
    pub item: GitItem,
    /// `HEAD`, the name of a branch or tag, the message of a stash, or a path.
    pub name: String,
    /// What it was: an object's id, or for HEAD a branch's name. `None` if it did not exist.
    pub from: Option<String>,
    /// What it has become.
    pub to: Option<String>,
}

impl GitChange {
    pub(super) fn of(change: service::GitChange) -> Self {
        Self {
            item: GitItem::of(change.item),
            name: change.name,
            from: change.from,
            to: change.to,
        }
    }
}

/// Something in git's state that did not go back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GitLeft {
    /// What it is.
    pub item: GitItem,
    /// As in [`GitChange`].
    pub name: String,
    /// Why not.
    pub reason: String,
}

impl GitLeft {
    pub(super) fn of(left: service::GitLeft) -> Self {
        Self {
            item: GitItem::of(left.item),
            name: left.name,
            reason: left.reason,
        }
    }
}
