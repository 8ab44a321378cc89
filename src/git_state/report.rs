//! What a report says of git's state.

use schemars::JsonSchema;
use serde::Serialize;

use crate::git::head::BRANCHES;

/// A kind of thing in git's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GitItem {
    Head,
    Branch,
    Tag,
    Stash,
    /// A path in the index.
    Index,
}

serde_plain::derive_display_from_serialize!(GitItem);

impl GitItem {
    /// The kind of a ref, and its short name.
    pub(super) fn of_ref(full_name: &str) -> (Self, &str) {
        match full_name.strip_prefix(BRANCHES) {
            Some(branch) => (Self::Branch, branch),
            None => (
                Self::Tag,
                full_name.strip_prefix("refs/tags/").unwrap_or(full_name),
            ),
        }
    }
}

/// One change to git's state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GitChange {
    pub item: GitItem,
    /// `HEAD`, the name of a branch or tag, the message of a stash, or a path.
    pub name: String,
    /// An object's id, or for HEAD a branch's name. Null if there was none. For a path in conflict it is `conflict`,
    /// and for one that is only to be added, `intent-to-add`.
    pub from: Option<String>,
    pub to: Option<String>,
}

/// Something in git's state that does not go back.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GitLeft {
    pub item: GitItem,
    pub name: String,
    pub reason: String,
}

impl GitLeft {
    pub(super) fn new(item: GitItem, name: impl ToString, reason: impl ToString) -> Self {
        Self {
            item,
            name: name.to_string(),
            reason: reason.to_string(),
        }
    }

    pub(super) fn of_ref(full_name: &str, reason: impl ToString) -> Self {
        let (item, name) = GitItem::of_ref(full_name);
        Self::new(item, name, reason)
    }
}
