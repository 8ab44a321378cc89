//! What the stat cache knows of one directory. It is read in place, since a scan passes over all of it.

use std::borrow::Cow;

use gix::ObjectId;

use crate::git::tree::{Entry, EntryKind};
use crate::worktree::details::{Detail, Form};

/// A signature that matches no file, so that it is looked at again.
pub const UNKNOWN: u64 = 0;

const KINDS: [EntryKind; 5] = [
    EntryKind::Blob,
    EntryKind::BlobExecutable,
    EntryKind::Link,
    EntryKind::Commit,
    EntryKind::Tree,
];
const ITEM_HEAD: usize = 16;
const RECORD_HEAD: usize = 19;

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
    Omitted(Cow<'a, str>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item<'a> {
    pub name: Cow<'a, [u8]>,
    pub signature: u64,
    /// It would be left out if git did not track it.
    pub forced: bool,
    pub what: EntryState<'a>,
}

impl Item<'_> {
    /// Whether it can change while its directory's own stat data stays the same.
    fn needs_stat(&self) -> bool {
        match &self.what {
            EntryState::Stored(_, detail) => detail.form != Form::Sparse,
            EntryState::Omitted(_) | EntryState::Nested(_) => true,
            EntryState::Ignored { .. } => is_rule_file(&self.name),
            EntryState::Directory => false,
        }
    }
}

/// The number of files and their one detail, if a directory has nothing else that a snapshot must mention.
fn alike(items: &[Item]) -> Option<(u32, Detail)> {
    let mut alike = (0, Detail::raw(0));
    for item in items {
        match item.what {
            EntryState::Stored(entry, detail)
                if entry.kind == EntryKind::Blob && (alike.0 == 0 || alike.1 == detail) =>
            {
                alike = (alike.0 + 1, detail)
            }
            EntryState::Directory | EntryState::Ignored { .. } => {}
            _ => return None,
        }
    }
    Some(alike)
}

pub fn is_rule_file(name: &[u8]) -> bool {
    matches!(name, b".gitignore" | b".gitattributes")
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub signature: u64,
    pub permissions: u16,
    /// What it holds depends on what git tracks.
    pub follows_index: bool,
    /// It can change without an event that a watcher would see.
    pub always_rescan: bool,
    /// `None` if it holds nothing that a tree can.
    pub tree: Option<ObjectId>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Record<'a>(pub &'a [u8]);

impl<'a> Record<'a> {
    pub fn encode(summary: &Summary, items: &[Item]) -> Vec<u8> {
        let tree = summary
            .tree
            .as_ref()
            .map_or(&[][..], |tree| tree.as_bytes());
        let mut out = Vec::with_capacity(48 + items.len() * 56);
        out.extend(summary.signature.to_le_bytes());
        out.extend(summary.permissions.to_le_bytes());
        out.push(u8::from(summary.follows_index) | u8::from(summary.always_rescan) << 1);
        let (files, detail) = alike(items).unwrap_or((u32::MAX, Detail::raw(0)));
        out.extend(files.to_le_bytes());
        out.extend(detail.permissions.to_le_bytes());
        out.extend([detail.form as u8, tree.len() as u8]);
        out.extend(tree);
        for item in items {
            let plain = Detail::raw(0);
            let (tag, detail, payload) = match &item.what {
                EntryState::Stored(entry, detail) => (
                    KINDS
                        .iter()
                        .position(|kind| *kind == entry.kind)
                        .unwrap_or(0) as u8,
                    *detail,
                    entry.id.as_bytes(),
                ),
                EntryState::Directory => (5, plain, &[][..]),
                EntryState::Nested(head) => (6, plain, head.as_bytes()),
                EntryState::Ignored { directory } => (7 + u8::from(*directory), plain, &[][..]),
                EntryState::Omitted(reason) => (
                    9,
                    plain,
                    &reason.as_bytes()[..reason.floor_char_boundary(400)],
                ),
            };
            out.extend(item.signature.to_le_bytes());
            out.extend([
                tag,
                detail.form as u8 | u8::from(item.forced) << 2 | u8::from(item.needs_stat()) << 3,
            ]);
            [
                detail.permissions,
                item.name.len() as u16,
                payload.len() as u16,
            ]
            .iter()
            .for_each(|n| out.extend(n.to_le_bytes()));
            out.extend(item.name.as_ref());
            out.extend(payload);
        }
        out
    }

    pub fn summary(self) -> Summary {
        let Some((head, rest)) = self.0.split_first_chunk::<RECORD_HEAD>() else {
            return Summary::default();
        };
        Summary {
            signature: signature_of(head),
            permissions: u16::from_le_bytes([head[8], head[9]]),
            follows_index: head[10] & 1 != 0,
            always_rescan: head[10] & 2 != 0,
            tree: rest
                .get(..head[RECORD_HEAD - 1].into())
                .and_then(|bytes| ObjectId::try_from(bytes).ok()),
        }
    }

    /// Saves going through the items of most directories.
    pub fn alike(self) -> Option<(u32, Detail)> {
        let [.., a, b, c, d, low, high, form, _] = *self.0.first_chunk::<RECORD_HEAD>()?;
        let detail = Detail {
            permissions: u16::from_le_bytes([low, high]),
            form: Form::ALL[usize::from(form & 3)],
        };
        Some((u32::from_le_bytes([a, b, c, d]), detail)).filter(|(files, _)| *files != u32::MAX)
    }

    /// The head, name and payload of each item.
    fn fields(self) -> impl Iterator<Item = (&'a [u8; ITEM_HEAD], &'a [u8], &'a [u8])> {
        let start = RECORD_HEAD
            + self
                .0
                .get(RECORD_HEAD - 1)
                .map_or(0, |length| usize::from(*length));
        let mut rest = self.0.get(start..).unwrap_or_default();
        std::iter::from_fn(move || {
            let (head, after) = rest.split_first_chunk::<ITEM_HEAD>()?;
            let (name, after) =
                after.split_at_checked(u16::from_le_bytes([head[12], head[13]]).into())?;
            let (payload, after) =
                after.split_at_checked(u16::from_le_bytes([head[14], head[15]]).into())?;
            rest = after;
            Some((head, name, payload))
        })
    }

    /// The name and signature of each item that a scan must look at.
    pub fn to_stat(self) -> impl Iterator<Item = (&'a [u8], u64)> {
        self.fields()
            .filter(|(head, ..)| head[9] & 8 != 0)
            .map(|(head, name, _)| (name, signature_of(head)))
    }

    /// Sorted by name.
    pub fn items(self) -> impl Iterator<Item = Item<'a>> {
        self.fields().map_while(|(head, name, payload)| {
            let what = match head[8] {
                tag @ 0..5 => EntryState::Stored(
                    Entry {
                        kind: KINDS[usize::from(tag)],
                        id: ObjectId::try_from(payload).ok()?,
                    },
                    Detail {
                        permissions: u16::from_le_bytes([head[10], head[11]]),
                        form: Form::ALL[usize::from(head[9] & 3)],
                    },
                ),
                5 => EntryState::Directory,
                6 => EntryState::Nested(ObjectId::try_from(payload).ok()?),
                tag @ 7..9 => EntryState::Ignored {
                    directory: tag == 8,
                },
                _ => EntryState::Omitted(String::from_utf8_lossy(payload)),
            };
            Some(Item {
                name: name.into(),
                signature: signature_of(head),
                forced: head[9] & 4 != 0,
                what,
            })
        })
    }
}

fn signature_of(head: &[u8]) -> u64 {
    head.first_chunk()
        .map_or(UNKNOWN, |bytes| u64::from_le_bytes(*bytes))
}
