//! Telling which suspect lines the remote has already. To send such a line again publishes nothing.
//!
//! Lines are compared without their white space, so a change of indentation or of line endings makes no new line.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};

use anyhow::Result;
use gix::ObjectId;
use gix::object::Kind;
use xxhash_rust::xxh3::xxh3_128;

use crate::git::rev_list::{self, ListedObject};
use crate::git::{Objects, Repo, commit, tree};
use crate::model::RepoPath;
use crate::secrets::scan::Span;

const PROGRESS_STAGE: &str = "Comparing with what the remote has";
/// A new credential is nowhere in the remote's history, so the search through that needs an end.
const MAX_HISTORY_COMMITS: usize = 1000;
const MAX_HISTORY_BYTES: u64 = 256 << 20;
/// A longer line is hashed piece by piece.
const MAX_BUFFERED_LINE: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

type LineHash = u128;

/// An outgoing blob that seems to hold credentials.
pub struct Suspect {
    pub blob: ObjectId,
    pub path: RepoPath,
    pub spans: Vec<Span>,
}

/// The commits of the remote that are here too.
pub struct Published<'a> {
    /// Those that the outgoing commits were made on.
    pub bases: &'a [ObjectId],
    /// Those that its refs name.
    pub tips: &'a [ObjectId],
}

/// Removes each span of which the remote has every line.
pub fn drop_known(repo: &Repo, suspects: &mut [Suspect], published: &Published) -> Result<()> {
    let mut search = Search {
        repo,
        unknown: HashSet::new(),
        searched: HashSet::new(),
    };
    let mut lines_of_suspects = Vec::new();
    for suspect in suspects.iter() {
        let lines = suspect_lines(repo, suspect)?;
        search.unknown.extend(lines.values());
        lines_of_suspects.push(lines);
    }

    let paths = suspects.iter().map(|suspect| &suspect.path).collect();
    search.in_same_files(&paths, published.bases);
    if !search.is_done() {
        let objects = rev_list::objects_in(repo, published.bases)?;
        search.in_objects(&objects, u64::MAX);
    }
    if !search.is_done() {
        let objects = rev_list::recent_objects(repo, published.tips, MAX_HISTORY_COMMITS)?;
        search.in_objects(&objects, MAX_HISTORY_BYTES);
    }

    for (suspect, lines) in suspects.iter_mut().zip(lines_of_suspects) {
        suspect.spans.retain(|span| {
            let mut in_span = lines.range(span.first_line..=span.last_line);
            in_span.any(|(_, hash)| search.unknown.contains(hash))
        });
    }
    Ok(())
}

/// The lines that the suspect's spans cover, by number.
fn suspect_lines(repo: &Repo, suspect: &Suspect) -> Result<BTreeMap<u64, LineHash>> {
    let mut lines = BTreeMap::new();
    let mut spans = suspect.spans.iter().peekable();
    let mut covered_until = 0;
    for_each_line(repo, suspect.blob, &mut |number, hash| {
        while let Some(span) = spans.next_if(|span| span.first_line <= number) {
            covered_until = span.last_line.max(covered_until);
        }
        if number <= covered_until {
            lines.insert(number, hash);
        }
    })?;
    Ok(lines)
}

/// What cannot be read is passed over, which leaves its lines unknown.
struct Search<'a> {
    repo: &'a Repo,
    /// The suspect lines that have not turned up yet.
    unknown: HashSet<LineHash>,
    searched: HashSet<ObjectId>,
}

impl Search<'_> {
    fn is_done(&self) -> bool {
        self.unknown.is_empty()
    }

    /// Nearly every known line is in an earlier version of its own file.
    fn in_same_files(&mut self, paths: &BTreeSet<&RepoPath>, commits: &[ObjectId]) {
        for id in commits {
            let root = commit::tree_or_empty(self.repo, Some(*id));
            for path in paths {
                if let Ok(Some(entry)) = tree::entry_at(self.repo, root, path) {
                    self.in_blob(entry.id, u64::MAX);
                }
            }
        }
    }

    fn in_objects(&mut self, objects: &[ListedObject], mut bytes_left: u64) {
        let observer = &self.repo.observer;
        for (done, object) in objects.iter().enumerate() {
            observer.progress(PROGRESS_STAGE, done, objects.len());
            bytes_left -= self.in_blob(object.id, bytes_left);
        }
        observer.progress(PROGRESS_STAGE, objects.len(), objects.len());
    }

    /// Returns how many bytes it has read. A blob that a partial clone lacks is not fetched.
    fn in_blob(&mut self, id: ObjectId, max_size: u64) -> u64 {
        if self.is_done() || !self.searched.insert(id) {
            return 0;
        }
        let Ok(header) = self.repo.header(id) else {
            return 0;
        };
        if header.kind != Kind::Blob || header.size > max_size {
            return 0;
        }
        let mut found = HashSet::new();
        let read = for_each_line(self.repo, id, &mut |_, hash| {
            if self.unknown.contains(&hash) {
                found.insert(hash);
            }
        });
        if read.is_ok() {
            for hash in found {
                self.unknown.remove(&hash);
            }
        }
        header.size
    }
}

/// Gives `visit` the number and the hash of each line of a blob of any size.
fn for_each_line(repo: &Repo, blob: ObjectId, visit: &mut dyn FnMut(u64, LineHash)) -> Result<()> {
    let mut hasher = LineHasher {
        number: 1,
        line: Vec::new(),
        visit,
    };
    repo.copy_blob(blob, &mut hasher)?;
    if !hasher.line.is_empty() {
        hasher.end_line();
    }
    Ok(())
}

struct LineHasher<'a> {
    number: u64,
    line: Vec<u8>,
    visit: &'a mut dyn FnMut(u64, LineHash),
}

impl LineHasher<'_> {
    fn end_line(&mut self) {
        let line = self.line.strip_prefix(BYTE_ORDER_MARK);
        (self.visit)(self.number, xxh3_128(line.unwrap_or(&self.line)));
        self.number += 1;
        self.line.clear();
    }
}

impl Write for LineHasher<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            match byte {
                b'\n' => self.end_line(),
                // In UTF-16, a NUL goes with each line ending.
                b' ' | b'\t' | b'\r' | 0 => {}
                _ => self.line.push(byte),
            }
            if self.line.len() == MAX_BUFFERED_LINE {
                self.line = xxh3_128(&self.line).to_le_bytes().to_vec();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
