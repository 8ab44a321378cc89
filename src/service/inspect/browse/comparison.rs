//! A difference as files, hunks and lines, for a screen.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::object::Kind;

use crate::git::diff::{self, Change, FileStatus};
use crate::git::tree::{Entry, EntryKind};
use crate::git::{ObjectBuffer, Objects};
use crate::model::RepoPath;
use crate::service::Repository;
use crate::service::inspect::diff::{DiffRequest, PatchStyle, patch};
use crate::service::inspect::syntax::{Highlighter, Token};

const CONTEXT_LINES: usize = 3;
/// Colouring one hunk cannot be interrupted, and the next diff waits for it.
const MAX_COLOURED_LINES: usize = 1000;
const MAX_FILE_SIZE: u64 = 2 << 20;
/// The files after so many bytes have been read are only named.
const MAX_BYTES_READ: u64 = 32 << 20;

#[derive(Clone)]
pub struct FileDiff {
    pub path: RepoPath,
    pub status: FileStatus,
    /// Why it has no hunks.
    pub remark: Option<&'static str>,
    pub hunks: Vec<Hunk>,
    /// The file on the new side, if it has hunks.
    pub new_content: Arc<Vec<u8>>,
}

impl FileDiff {
    pub fn count(&self, kind: LineKind) -> u64 {
        let lines = self.hunks.iter().flat_map(|hunk| &hunk.lines);
        lines.filter(|line| line.kind == kind).count() as u64
    }
}

/// Changes that are close together, with the lines around them.
#[derive(Clone, Debug, Default)]
pub struct Hunk {
    /// The lines of the new side, counted from 0, from its first change to its last.
    pub changed: Range<usize>,
    /// What the old side has in their place.
    pub replaced: Vec<u8>,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug)]
pub struct DiffLine {
    pub kind: LineKind,
    /// From 1, on the new side. A removed line has its number on the old side.
    pub number: usize,
    /// Without its ending.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

/// What `diff` would show. It gives up, with what it has so far, once `is_wanted` is false.
pub fn compare(
    repository: &Repository,
    request: DiffRequest,
    is_wanted: &dyn Fn() -> bool,
) -> Result<Vec<FileDiff>> {
    let request = DiffRequest {
        style: PatchStyle::Readable,
        ..request
    };
    let patch = patch(repository, request)?;
    let mut reader = Reader {
        objects: patch.objects(),
        bytes_left: MAX_BYTES_READ,
    };
    let mut files = Vec::new();
    for change in patch.shown()? {
        if !is_wanted() {
            break;
        }
        files.push(reader.file(change));
    }
    Ok(files)
}

/// The tokens of the first lines of `hunk`, which is in the file `name`. A removed line gets none.
pub fn colour(highlighter: &mut Highlighter, name: &str, hunk: &Hunk) -> Vec<Vec<Token>> {
    let mut new_side = Vec::new();
    for line in hunk.lines.iter().take(MAX_COLOURED_LINES) {
        let is_removed = line.kind == LineKind::Removed;
        new_side.push(if is_removed {
            String::new()
        } else {
            line.text.clone()
        });
    }
    highlighter.colour(name, &new_side)
}

struct Reader<'a> {
    objects: &'a ObjectBuffer,
    bytes_left: u64,
}

impl Reader<'_> {
    fn file(&mut self, change: &Change) -> FileDiff {
        let mut file = FileDiff {
            path: change.path.clone(),
            status: change.status(),
            remark: None,
            hunks: Vec::new(),
            new_content: Arc::default(),
        };
        match [self.text(change.old), self.text(change.new)] {
            [Ok(old), Ok(new)] => {
                file.hunks = hunks(&old, &new);
                file.new_content = Arc::new(new);
            }
            [Err(remark), _] | [_, Err(remark)] => file.remark = Some(remark),
        }
        if file.hunks.is_empty() && file.remark.is_none() {
            file.remark = Some(match file.status {
                FileStatus::Added | FileStatus::Deleted => "an empty file",
                FileStatus::Modified | FileStatus::TypeChanged => "only its mode has changed",
            });
        }
        file
    }

    /// The error says why there are no lines to show.
    fn text(&mut self, entry: Option<Entry>) -> Result<Vec<u8>, &'static str> {
        let Some(entry) = entry else {
            return Ok(Vec::new());
        };
        if entry.kind == EntryKind::Commit {
            return Err("a nested repository");
        }
        let size = self
            .objects
            .header(entry.id)
            .map_or(0, |header| header.size);
        if size > MAX_FILE_SIZE || size > self.bytes_left {
            return Err("too much to show here; 'git checkpoint diff' prints it");
        }
        self.bytes_left -= size;
        let Ok(content) = self
            .objects
            .read_at_most(entry.id, Kind::Blob, MAX_FILE_SIZE)
        else {
            return Err("its content cannot be read");
        };
        if diff::is_binary(&content) {
            return Err("a binary file");
        }
        Ok(content)
    }
}

pub(in crate::service) fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let old_lines: Vec<&[u8]> = old.lines_with_terminator().collect();
    let new_lines: Vec<&[u8]> = new.lines_with_terminator().collect();
    let widen = |range: &Range<u32>| range.start as usize..range.end as usize;
    let changes = Vec::from_iter(diff::lines(old, new).hunks());
    let groups =
        changes.chunk_by(|a, b| (b.after.start - a.after.end) as usize <= 2 * CONTEXT_LINES);

    let mut hunks = Vec::new();
    for group in groups {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let mut hunk = Hunk {
            changed: widen(&(first.after.start..last.after.end)),
            replaced: old_lines[widen(&(first.before.start..last.before.end))].concat(),
            lines: Vec::new(),
        };
        let mut next = hunk.changed.start.saturating_sub(CONTEXT_LINES);
        for change in group {
            let added = widen(&change.after);
            hunk.lines
                .extend(numbered(LineKind::Context, &new_lines, next..added.start));
            hunk.lines.extend(numbered(
                LineKind::Removed,
                &old_lines,
                widen(&change.before),
            ));
            next = added.end;
            hunk.lines
                .extend(numbered(LineKind::Added, &new_lines, added));
        }
        let end = new_lines.len().min(next + CONTEXT_LINES);
        hunk.lines
            .extend(numbered(LineKind::Context, &new_lines, next..end));
        hunks.push(hunk);
    }
    hunks
}

fn numbered(kind: LineKind, lines: &[&[u8]], range: Range<usize>) -> Vec<DiffLine> {
    let line_at = |index: usize| DiffLine {
        kind,
        number: index + 1,
        text: lines[index]
            .lines()
            .next()
            .unwrap_or_default()
            .to_str_lossy()
            .into_owned(),
    };
    range.map(line_at).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn text() -> impl Strategy<Value = String> {
        "([abc]\n|z\nz\nz\nz\n){0,20}d?"
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn putting_back_what_each_hunk_replaced_gives_the_old_file(old in text(), new in text()) {
            let mut lines: Vec<&[u8]> = new.as_bytes().lines_with_terminator().collect();
            let hunks = hunks(old.as_bytes(), new.as_bytes());
            for hunk in hunks.iter().rev() {
                lines.splice(hunk.changed.clone(), [hunk.replaced.as_slice()]);
            }
            prop_assert_eq!(lines.concat(), old.as_bytes());
        }
    }
}
