//! Who a commit says that it is by.

use gix::actor::{Signature, SignatureRef};
use gix::bstr::{BString, ByteSlice};
use gix::objs::CommitRefIter;

/// They stand in for what the user has not configured, so that no identity is needed.
const PLACEHOLDER_NAME: &str = "git-checkpoint";
const PLACEHOLDER_EMAIL: &str = "git-checkpoint@localhost";

/// A name and an address that are valid in a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person {
    name: BString,
    email: BString,
}

impl Person {
    /// Takes the first usable name and the first usable address.
    pub fn from_candidates(names: &[BString], emails: &[BString]) -> Self {
        Self {
            name: first_usable(names).unwrap_or_else(|| PLACEHOLDER_NAME.into()),
            email: first_usable(emails).unwrap_or_else(|| PLACEHOLDER_EMAIL.into()),
        }
    }

    fn of(signature: SignatureRef<'_>) -> Self {
        Self::from_candidates(&[signature.name.into()], &[signature.email.into()])
    }

    pub fn has_address(&self) -> bool {
        self.email != PLACEHOLDER_EMAIL
    }

    pub fn same_address(&self, other: &Self) -> bool {
        self.email.eq_ignore_ascii_case(&other.email)
    }

    pub(super) fn signature(&self, time: gix::date::Time) -> Signature {
        Signature {
            name: self.name.clone(),
            email: self.email.clone(),
            time,
        }
    }
}

impl Default for Person {
    fn default() -> Self {
        Self::from_candidates(&[], &[])
    }
}

fn first_usable(candidates: &[BString]) -> Option<BString> {
    let mut cleaned = candidates.iter().map(|text| clean(text));
    cleaned.find(|text| !text.is_empty())
}

/// Removes what git does: punctuation and space at either end, and what would end the field early.
fn clean(text: &[u8]) -> BString {
    let trimmed = text.trim_with(|c| c <= ' ' || ",:;<>\"\\'".contains(c));
    let kept = trimmed.iter().filter(|byte| !b"<>\n\0".contains(byte));
    kept.copied().collect::<Vec<u8>>().into()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub author: Person,
    pub committer: Person,
}

impl Identity {
    /// Those whom a commit object names.
    pub fn of_commit(data: &[u8], hash: gix::hash::Kind) -> Self {
        let commit = CommitRefIter::from_bytes(data, hash);
        Self {
            author: commit.author().map(Person::of).unwrap_or_default(),
            committer: commit.committer().map(Person::of).unwrap_or_default(),
        }
    }

    pub fn has_addresses(&self) -> bool {
        self.author.has_address() && self.committer.has_address()
    }

    /// As in a rebase, the author stays and `user` commits. A real address always wins over the placeholder.
    pub fn rewritten_by(mut self, user: &Self) -> Self {
        if !self.author.has_address() && user.author.has_address() {
            self.author = user.author.clone();
        }
        if user.committer.has_address() {
            self.committer = user.committer.clone();
        }
        self
    }
}
