//! The bytes of one directory's record in the stat cache. They are read in place, since a scan passes over all of them.
//!
//! A record is a head, the id of the directory's tree, and its items. An item is a head, a name and a payload, which is
//! an object id or a reason. Numbers are little-endian. Other releases read and write the same file.

use gix::ObjectId;

use super::item::{EntryState, Item, Summary};
use crate::git::tree::{Entry, EntryKind};
use crate::worktree::details::{Detail, Form};

/// The offsets in a record's head, and its flags.
mod record_head {
    pub const SIGNATURE: usize = 0;
    pub const PERMISSIONS: usize = 8;
    pub const FLAGS: usize = 10;
    pub const UNIFORM_COUNT: usize = 11;
    pub const UNIFORM_PERMISSIONS: usize = 15;
    pub const UNIFORM_FORM: usize = 17;
    pub const TREE_LENGTH: usize = 18;
    pub const SIZE: usize = 19;

    pub const FOLLOWS_INDEX: u8 = 1 << 0;
    pub const ALWAYS_RESCAN: u8 = 1 << 1;
    pub const IS_OMITTED: u8 = 1 << 2;

    /// The count of a directory whose files are not uniform.
    pub const NOT_UNIFORM: u32 = u32::MAX;
}

/// The offsets in an item's head, and its flags. The two lowest bits of the flags are the form.
mod item_head {
    pub const SIGNATURE: usize = 0;
    pub const TAG: usize = 8;
    pub const FLAGS: usize = 9;
    pub const PERMISSIONS: usize = 10;
    pub const NAME_LENGTH: usize = 12;
    pub const PAYLOAD_LENGTH: usize = 14;
    pub const SIZE: usize = 16;

    pub const FORCED: u8 = 1 << 2;
    pub const NEEDS_STAT: u8 = 1 << 3;
}

/// Which state an item is in.
mod tag {
    pub const BLOB: u8 = 0;
    pub const EXECUTABLE: u8 = 1;
    pub const LINK: u8 = 2;
    pub const GITLINK: u8 = 3;
    pub const TREE: u8 = 4;
    pub const DIRECTORY: u8 = 5;
    pub const NESTED: u8 = 6;
    pub const IGNORED_FILE: u8 = 7;
    pub const IGNORED_DIRECTORY: u8 = 8;
    pub const OMITTED: u8 = 9;
}

const FORM_BITS: u8 = 0b11;
const MAX_REASON_BYTES: usize = 400;

/// About what a head with its id and name takes, for reserving memory.
const TYPICAL_SIZE: usize = 56;

/// The files of a directory, if they all have one detail and it holds nothing else that a snapshot must mention.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UniformFiles {
    pub count: u32,
    pub detail: Detail,
}

impl UniformFiles {
    fn among(items: &[Item]) -> Option<Self> {
        let mut uniform = Self {
            count: 0,
            detail: Detail::NONE,
        };
        for item in items {
            match item.state {
                EntryState::Stored(entry, detail) if entry.kind == EntryKind::Blob => {
                    if uniform.count > 0 && detail != uniform.detail {
                        return None;
                    }
                    uniform.count += 1;
                    uniform.detail = detail;
                }
                EntryState::Directory | EntryState::Ignored { .. } => {}
                _ => return None,
            }
        }
        Some(uniform)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Record<'a>(pub &'a [u8]);

impl<'a> Record<'a> {
    /// The items must be sorted by name.
    pub fn encode(summary: &Summary, items: &[Item]) -> Vec<u8> {
        let mut out = Vec::with_capacity((1 + items.len()) * TYPICAL_SIZE);
        encode_summary(&mut out, summary, UniformFiles::among(items));
        for item in items {
            encode_item(&mut out, item);
        }
        out
    }

    pub fn summary(self) -> Summary {
        let Some((head, rest)) = self.0.split_first_chunk::<{ record_head::SIZE }>() else {
            return Summary::default();
        };
        let flags = head[record_head::FLAGS];
        let tree = rest.get(..usize::from(head[record_head::TREE_LENGTH]));
        Summary {
            signature: u64::from_le_bytes(get(head, record_head::SIGNATURE)),
            permissions: u16::from_le_bytes(get(head, record_head::PERMISSIONS)),
            follows_index: flags & record_head::FOLLOWS_INDEX != 0,
            always_rescan: flags & record_head::ALWAYS_RESCAN != 0,
            is_omitted: flags & record_head::IS_OMITTED != 0,
            tree: tree.and_then(|bytes| ObjectId::try_from(bytes).ok()),
        }
    }

    /// This is in the head, and saves going through the items of most directories.
    pub fn uniform_files(self) -> Option<UniformFiles> {
        let head = self.0.first_chunk::<{ record_head::SIZE }>()?;
        let count = u32::from_le_bytes(get(head, record_head::UNIFORM_COUNT));
        if count == record_head::NOT_UNIFORM {
            return None;
        }
        let detail = Detail {
            permissions: u16::from_le_bytes(get(head, record_head::UNIFORM_PERMISSIONS)),
            form: decode_form(head[record_head::UNIFORM_FORM]),
        };
        Some(UniformFiles { count, detail })
    }

    /// Sorted by name.
    pub fn items(self) -> impl Iterator<Item = Item<'a>> {
        self.raw_items().map_while(RawItem::decode)
    }

    /// The name and signature of each item that a scan must look at.
    pub fn to_stat(self) -> impl Iterator<Item = (&'a [u8], u64)> {
        self.raw_items()
            .filter(|item| item.has_flag(item_head::NEEDS_STAT))
            .map(|item| (item.name, item.signature()))
    }

    fn raw_items(self) -> RawItems<'a> {
        let tree_length = self.0.get(record_head::TREE_LENGTH).copied().unwrap_or(0);
        let start = record_head::SIZE + usize::from(tree_length);
        RawItems(self.0.get(start..).unwrap_or_default())
    }
}

/// The bytes of the items that have not been read yet.
struct RawItems<'a>(&'a [u8]);

impl<'a> Iterator for RawItems<'a> {
    type Item = RawItem<'a>;

    #[inline]
    fn next(&mut self) -> Option<RawItem<'a>> {
        let (head, rest) = self.0.split_first_chunk::<{ item_head::SIZE }>()?;
        let name_length = u16::from_le_bytes(get(head, item_head::NAME_LENGTH));
        let payload_length = u16::from_le_bytes(get(head, item_head::PAYLOAD_LENGTH));
        let (name, rest) = rest.split_at_checked(name_length.into())?;
        let (payload, rest) = rest.split_at_checked(payload_length.into())?;
        self.0 = rest;
        Some(RawItem {
            head,
            name,
            payload,
        })
    }
}

#[derive(Clone, Copy)]
struct RawItem<'a> {
    head: &'a [u8; item_head::SIZE],
    name: &'a [u8],
    payload: &'a [u8],
}

impl<'a> RawItem<'a> {
    fn signature(self) -> u64 {
        u64::from_le_bytes(get(self.head, item_head::SIGNATURE))
    }

    fn has_flag(self, flag: u8) -> bool {
        self.head[item_head::FLAGS] & flag != 0
    }

    fn decode(self) -> Option<Item<'a>> {
        let state = match self.head[item_head::TAG] {
            tag::BLOB => self.stored(EntryKind::Blob)?,
            tag::EXECUTABLE => self.stored(EntryKind::BlobExecutable)?,
            tag::LINK => self.stored(EntryKind::Link)?,
            tag::GITLINK => self.stored(EntryKind::Commit)?,
            tag::TREE => self.stored(EntryKind::Tree)?,
            tag::DIRECTORY => EntryState::Directory,
            tag::NESTED => EntryState::Nested(ObjectId::try_from(self.payload).ok()?),
            tag::IGNORED_FILE => EntryState::Ignored { directory: false },
            tag::IGNORED_DIRECTORY => EntryState::Ignored { directory: true },
            _ => EntryState::Omitted(String::from_utf8_lossy(self.payload)),
        };
        Some(Item {
            name: self.name.into(),
            signature: self.signature(),
            forced: self.has_flag(item_head::FORCED),
            state,
        })
    }

    fn stored(self, kind: EntryKind) -> Option<EntryState<'a>> {
        let id = ObjectId::try_from(self.payload).ok()?;
        let detail = Detail {
            permissions: u16::from_le_bytes(get(self.head, item_head::PERMISSIONS)),
            form: decode_form(self.head[item_head::FLAGS]),
        };
        Some(EntryState::Stored(Entry { kind, id }, detail))
    }
}

fn decode_form(byte: u8) -> Form {
    Form::ALL[usize::from(byte & FORM_BITS)]
}

fn encode_summary(out: &mut Vec<u8>, summary: &Summary, uniform: Option<UniformFiles>) {
    let tree: &[u8] = match &summary.tree {
        Some(tree) => tree.as_bytes(),
        None => &[],
    };
    let UniformFiles { count, detail } = uniform.unwrap_or(UniformFiles {
        count: record_head::NOT_UNIFORM,
        detail: Detail::NONE,
    });
    let mut head = [0; record_head::SIZE];
    put(
        &mut head,
        record_head::SIGNATURE,
        summary.signature.to_le_bytes(),
    );
    put(
        &mut head,
        record_head::PERMISSIONS,
        summary.permissions.to_le_bytes(),
    );
    if summary.follows_index {
        head[record_head::FLAGS] |= record_head::FOLLOWS_INDEX;
    }
    if summary.always_rescan {
        head[record_head::FLAGS] |= record_head::ALWAYS_RESCAN;
    }
    if summary.is_omitted {
        head[record_head::FLAGS] |= record_head::IS_OMITTED;
    }
    put(&mut head, record_head::UNIFORM_COUNT, count.to_le_bytes());
    put(
        &mut head,
        record_head::UNIFORM_PERMISSIONS,
        detail.permissions.to_le_bytes(),
    );
    head[record_head::UNIFORM_FORM] = detail.form as u8;
    head[record_head::TREE_LENGTH] = tree.len() as u8;
    out.extend_from_slice(&head);
    out.extend_from_slice(tree);
}

fn encode_item(out: &mut Vec<u8>, item: &Item) {
    let payload = payload_of(&item.state);
    let name_length = item.name.len() as u16;
    let payload_length = payload.len() as u16;
    let mut head = [0; item_head::SIZE];
    put(
        &mut head,
        item_head::SIGNATURE,
        item.signature.to_le_bytes(),
    );
    head[item_head::TAG] = tag_of(&item.state);
    if let EntryState::Stored(_, detail) = item.state {
        head[item_head::FLAGS] = detail.form as u8;
        put(
            &mut head,
            item_head::PERMISSIONS,
            detail.permissions.to_le_bytes(),
        );
    }
    if item.forced {
        head[item_head::FLAGS] |= item_head::FORCED;
    }
    if item.needs_stat() {
        head[item_head::FLAGS] |= item_head::NEEDS_STAT;
    }
    put(&mut head, item_head::NAME_LENGTH, name_length.to_le_bytes());
    put(
        &mut head,
        item_head::PAYLOAD_LENGTH,
        payload_length.to_le_bytes(),
    );
    out.extend_from_slice(&head);
    out.extend_from_slice(&item.name);
    out.extend_from_slice(payload);
}

fn tag_of(state: &EntryState) -> u8 {
    match state {
        EntryState::Stored(entry, _) => match entry.kind {
            EntryKind::Blob => tag::BLOB,
            EntryKind::BlobExecutable => tag::EXECUTABLE,
            EntryKind::Link => tag::LINK,
            EntryKind::Commit => tag::GITLINK,
            EntryKind::Tree => tag::TREE,
        },
        EntryState::Directory => tag::DIRECTORY,
        EntryState::Nested(_) => tag::NESTED,
        EntryState::Ignored { directory: false } => tag::IGNORED_FILE,
        EntryState::Ignored { directory: true } => tag::IGNORED_DIRECTORY,
        EntryState::Omitted(_) => tag::OMITTED,
    }
}

fn payload_of<'s>(state: &'s EntryState) -> &'s [u8] {
    match state {
        EntryState::Stored(entry, _) => entry.id.as_bytes(),
        EntryState::Nested(head) => head.as_bytes(),
        EntryState::Omitted(reason) => {
            &reason.as_bytes()[..reason.floor_char_boundary(MAX_REASON_BYTES)]
        }
        EntryState::Directory | EntryState::Ignored { .. } => &[],
    }
}

/// The `N` bytes at one of the named offsets in a head.
#[inline]
fn get<const N: usize>(head: &[u8], offset: usize) -> [u8; N] {
    let mut bytes = [0; N];
    bytes.copy_from_slice(&head[offset..offset + N]);
    bytes
}

#[inline]
fn put<const N: usize>(head: &mut [u8], offset: usize, bytes: [u8; N]) {
    head[offset..offset + N].copy_from_slice(&bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_has_the_bytes_that_other_releases_read() {
        let id = ObjectId::from([0xab; 20]);
        let summary = Summary {
            signature: 0x0102,
            permissions: 0o755,
            follows_index: false,
            always_rescan: true,
            is_omitted: false,
            tree: Some(id),
        };
        let detail = Detail {
            permissions: 0o644,
            form: Form::Crlf,
        };
        let items = [
            Item {
                name: b"a"[..].into(),
                signature: 7,
                forced: true,
                state: EntryState::Stored(Entry::blob(id), detail),
            },
            Item {
                name: b"bc"[..].into(),
                signature: 0,
                forced: false,
                state: EntryState::Ignored { directory: true },
            },
        ];
        let expected: [&[u8]; 7] = [
            b"\x02\x01\0\0\0\0\0\0\xed\x01\x02\x01\0\0\0\xa4\x01\x01\x14",
            id.as_bytes(),
            b"\x07\0\0\0\0\0\0\0\x00\x0d\xa4\x01\x01\0\x14\0",
            b"a",
            id.as_bytes(),
            b"\0\0\0\0\0\0\0\0\x08\0\0\0\x02\0\0\0",
            b"bc",
        ];

        let bytes = Record::encode(&summary, &items);
        assert_eq!(bytes, expected.concat());

        let record = Record(&bytes);
        assert_eq!(record.summary(), summary);
        assert_eq!(Vec::from_iter(record.items()), items);
        assert_eq!(Vec::from_iter(record.to_stat()), [(&b"a"[..], 7)]);
        assert_eq!(
            record.uniform_files(),
            Some(UniformFiles { count: 1, detail })
        );
    }
}
