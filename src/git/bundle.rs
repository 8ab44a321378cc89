//! The header of a git bundle, and joining the packs of several bundles into one.
//!
//! `git bundle create` reads the refs itself, and so could send a checkpoint that was made after the push was checked.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result, bail, ensure};
use gix::ObjectId;
use gix::hash::Kind as HashKind;

use crate::model::id::parse_object_id;

const MAX_HEADER_SIZE: u64 = 16 << 20;
/// `PACK`, and version 2. The number of objects follows.
const PACK_SIGNATURE: &[u8; 8] = b"PACK\0\0\0\x02";

#[derive(Debug, Default, PartialEq)]
pub struct BundleHeader {
    /// The commits that a reader must have already, with all that they reach.
    pub prerequisites: Vec<ObjectId>,
    pub refs: BTreeMap<String, ObjectId>,
}

/// The lines that a bundle starts with.
fn signature(hash: HashKind) -> String {
    if hash == HashKind::Sha1 {
        return "# v2 git bundle\n".to_owned();
    }
    format!("# v3 git bundle\n@object-format={hash}\n")
}

impl BundleHeader {
    pub fn encode(&self, hash: HashKind) -> String {
        let mut text = signature(hash);
        for commit in &self.prerequisites {
            text.push_str(&format!("-{commit}\n"));
        }
        for (name, id) in &self.refs {
            text.push_str(&format!("{id} {name}\n"));
        }
        text.push('\n');
        text
    }

    /// Leaves `bundle` at the start of its pack.
    pub fn read(bundle: &mut impl BufRead, hash: HashKind) -> Result<Self> {
        let mut limited = bundle.take(MAX_HEADER_SIZE);
        let expected = signature(hash);
        let mut found = vec![0; expected.len()];
        limited.read_exact(&mut found)?;
        ensure!(found == expected.as_bytes(), "it is not a git bundle");

        let mut header = Self::default();
        for line in limited.lines() {
            let line = line?;
            if line.is_empty() {
                return Ok(header);
            }
            let (first_word, name) = line.split_once(' ').unwrap_or((&line, ""));
            let id = parse_object_id(first_word.trim_start_matches('-'))
                .filter(|id| id.kind() == hash)
                .context("the bundle's header has a bad object id")?;
            if first_word.starts_with('-') {
                header.prerequisites.push(id);
            } else {
                header.refs.insert(name.to_owned(), id);
            }
        }
        bail!("the bundle's header does not end")
    }
}

/// The objects of several packs, in order, so that one run of git unpacks them all.
///
/// A delta names its base by an id or by a distance, so it stays valid when packs are put end to end.
pub struct JoinedPacks {
    entries: File,
    count: u32,
    hash: HashKind,
}

impl JoinedPacks {
    /// `spool` is an empty temporary file.
    pub(super) fn new(spool: File, hash: HashKind) -> Self {
        Self {
            entries: spool,
            count: 0,
            hash,
        }
    }

    /// Reads `pack` to its end. Its checksum is dropped unchecked: git names each object by its content anyway.
    pub fn append(&mut self, pack: &mut impl Read) -> Result<()> {
        let mut signature = [0; PACK_SIGNATURE.len()];
        let mut count = [0; 4];
        pack.read_exact(&mut signature)?;
        pack.read_exact(&mut count)?;
        ensure!(signature == *PACK_SIGNATURE, "the bundle has no pack");
        let total = self.count.checked_add(u32::from_be_bytes(count));
        self.count = total.context("the bundles have too many objects")?;

        let start = self.entries.stream_position()?;
        let copied = io::copy(pack, &mut self.entries)?;
        let length = copied.checked_sub(self.hash.len_in_bytes() as u64);
        let end = start + length.context("the bundle's pack is cut short")?;
        self.entries.set_len(end)?;
        self.entries.seek(SeekFrom::Start(end))?;
        Ok(())
    }

    pub(super) fn write_to(mut self, out: &mut impl Write) -> Result<()> {
        let mut hashing = gix::hash::io::Write::new(out, self.hash);
        hashing.write_all(PACK_SIGNATURE)?;
        hashing.write_all(&self.count.to_be_bytes())?;
        self.entries.rewind()?;
        io::copy(&mut self.entries, &mut hashing)?;
        let checksum = hashing.hash.try_finalize()?;
        Ok(hashing.inner.write_all(checksum.as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_reads_back_and_leaves_the_pack() {
        for hash in [HashKind::Sha1, HashKind::Sha256] {
            let header = BundleHeader {
                prerequisites: vec![ObjectId::empty_blob(hash)],
                refs: BTreeMap::from([("refs/a".to_owned(), ObjectId::empty_tree(hash))]),
            };
            let bundle = format!("{}PACK", header.encode(hash));
            let mut unread = bundle.as_bytes();
            assert_eq!(BundleHeader::read(&mut unread, hash).unwrap(), header);
            assert_eq!(unread, b"PACK");
        }
    }

    #[test]
    fn what_is_no_whole_header_is_refused() {
        let id = ObjectId::empty_tree(HashKind::Sha1);
        let longer_id = ObjectId::empty_tree(HashKind::Sha256);
        for text in [
            String::new(),
            "some other text, of some length".to_owned(),
            format!("# v2 git bundle\n{id} refs/a\n"),
            format!("# v2 git bundle\n{longer_id} refs/a\n\n"),
        ] {
            let read = BundleHeader::read(&mut text.as_bytes(), HashKind::Sha1);
            assert!(read.is_err(), "{text}");
        }
    }
}
