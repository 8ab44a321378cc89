//! The diff of one file, row by row. It is redacted, and each line keeps its number.

use std::ops::Range;

use anyhow::{Result, bail};
use gix::ObjectId;
use gix::object::Kind;

use crate::git::{Objects, Repo, diff};
use crate::model::error::kind_of;
use crate::model::text::{clip, size};
use crate::model::{Error, ErrorKind};
use crate::secrets::Redactor;

const MAX_FILE_SIZE: u64 = 2 << 20;
const MAX_LINE_SIZE: usize = 2 << 10;
const CONTEXT_LINES: usize = 3;

pub struct FileDiff {
    /// The redacted lines of each side.
    pub old: Vec<String>,
    pub new: Vec<String>,
    pub rows: Vec<Row>,
}

/// The numbers are indexes of the lines of each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// Unchanged lines are left out here.
    Gap,
    Same {
        old: usize,
        new: usize,
    },
    Removed {
        old: usize,
    },
    Added {
        new: usize,
    },
}

impl FileDiff {
    /// An error says why the file cannot be shown.
    pub fn read(
        repo: &Repo,
        redactor: &Redactor,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
    ) -> Result<Self> {
        let old = read_text(repo, old)?;
        let new = read_text(repo, new)?;
        Ok(Self {
            rows: rows(&old, &new),
            old: redacted_lines(redactor, &String::from_utf8_lossy(&old)),
            new: redacted_lines(redactor, &String::from_utf8_lossy(&new)),
        })
    }
}

fn read_text(repo: &Repo, blob: Option<ObjectId>) -> Result<Vec<u8>> {
    let Some(blob) = blob else {
        return Ok(Vec::new());
    };
    let content = match repo.read_at_most(blob, Kind::Blob, MAX_FILE_SIZE) {
        Err(error) if kind_of(&error) == ErrorKind::TooLarge => {
            let message = format!("it is larger than {}", size(MAX_FILE_SIZE));
            bail!(Error::new(ErrorKind::TooLarge, message))
        }
        other => other?,
    };
    if diff::is_binary(&content) {
        bail!(Error::new(ErrorKind::Unsupported, "it is binary"));
    }
    Ok(content)
}

fn rows(old: &[u8], new: &[u8]) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut old_done = 0;
    let mut new_done = 0;
    for hunk in diff::lines(old, new).hunks() {
        let removed = indexes(&hunk.before);
        let added = indexes(&hunk.after);
        let same = unchanged(old_done..removed.start, new_done);
        let after_previous = if rows.is_empty() { 0 } else { CONTEXT_LINES };
        if same.len() > after_previous + CONTEXT_LINES {
            rows.extend(&same[..after_previous]);
            rows.push(Row::Gap);
            rows.extend(&same[same.len() - CONTEXT_LINES..]);
        } else {
            rows.extend(same);
        }
        old_done = removed.end;
        new_done = added.end;
        rows.extend(removed.map(|old| Row::Removed { old }));
        rows.extend(added.map(|new| Row::Added { new }));
    }
    if !rows.is_empty() {
        let old_length = old.split_inclusive(|&byte| byte == b'\n').count();
        let end = old_length.min(old_done + CONTEXT_LINES);
        rows.extend(unchanged(old_done..end, new_done));
    }
    rows
}

fn indexes(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn unchanged(old: Range<usize>, new_start: usize) -> Vec<Row> {
    let pairs = old.zip(new_start..);
    pairs.map(|(old, new)| Row::Same { old, new }).collect()
}

/// As many lines as `text` has. The whole text is redacted at once, since a private key spans lines. One mask then
/// takes the place of several lines, and empty ones make up for the rest.
fn redacted_lines(redactor: &Redactor, text: &str) -> Vec<String> {
    let redacted = redactor.text(text);
    let mut clean = redacted
        .lines()
        .map(|line| clip(line, MAX_LINE_SIZE).into_owned());
    let mut lines = Vec::new();
    for hunk in diff::lines(text.as_bytes(), redacted.as_bytes()).hunks() {
        let replaced = indexes(&hunk.before);
        let same = replaced.start.saturating_sub(lines.len());
        lines.extend(clean.by_ref().take(same + hunk.after.len()));
        lines.resize(replaced.end, String::new());
    }
    lines.extend(clean);
    lines.resize(text.lines().count(), String::new());
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_changes_have_three_lines_of_context_and_a_gap() {
        let old: String = (0..20).map(|number| format!("{number}\n")).collect();
        let new = old.replace("\n1\n", "\n").replace("\n18\n", "\n18\nnew\n");
        let same = |old, new| Row::Same { old, new };
        let expected = [
            same(0, 0),
            Row::Removed { old: 1 },
            same(2, 1),
            same(3, 2),
            same(4, 3),
            Row::Gap,
            same(16, 15),
            same(17, 16),
            same(18, 17),
            Row::Added { new: 18 },
            same(19, 19),
        ];
        assert_eq!(rows(old.as_bytes(), new.as_bytes()), expected);
        assert_eq!(rows(old.as_bytes(), old.as_bytes()), []);
    }

    #[test]
    fn the_lines_after_a_masked_key_keep_their_numbers() {
        let label = ["PRIVATE", "KEY"].join(" ");
        let body = format!("{}\n", "Qm9vazEy".repeat(8)).repeat(4);
        let text = format!("first\n-----BEGIN {label}-----\n{body}-----END {label}-----\nlast");
        let lines = redacted_lines(&Redactor::built_in(), &text);
        assert_eq!(lines.len(), 8);
        assert_eq!(lines[0], "first");
        assert_eq!(lines[7], "last");
        assert!(!lines.concat().contains("Qm9vazEy"));
    }
}
