//! The header of a git bundle.
//!
//! `git bundle create` reads the refs itself, and so could send a checkpoint that was made after the push was checked.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};
use gix::ObjectId;
use gix::hash::Kind as HashKind;

use crate::model::id::parse_object_id;

const MAX_HEADER_SIZE: u64 = 16 << 20;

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
