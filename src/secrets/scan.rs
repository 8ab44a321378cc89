//! Looking for credentials in the objects that a push would send.

use std::io::{self, Write};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use serde::Serialize;

use super::{Detector, Redactor};
use crate::git::Objects;
use crate::git::Repo;
use crate::model::RepoPath;

const WINDOW: usize = 4 << 20;
/// Longer than any credential, so that one which a window cuts is whole in the next.
const OVERLAP: usize = 32 << 10;
const MOST_PER_OBJECT: usize = 20;

/// Where a credential is. Never its value.
#[derive(Clone, Serialize)]
pub struct Leak {
    /// The checkpoint, or the project commit, that brings it in.
    pub checkpoint: String,
    /// `file`, `commit` (a file of a project commit), `message` or `conversation`.
    pub place: &'static str,
    pub path: Option<RepoPath>,
    pub line: u64,
    pub kind: &'static str,
}

pub struct Checker {
    detector: Detector,
    json: Redactor,
}

impl Checker {
    pub fn configured(repo: &Repo) -> Result<Self> {
        Ok(Self {
            detector: Detector::configured(repo)?,
            json: Redactor::with(Some(Detector::configured(repo)?)),
        })
    }

    /// The line and kind of each credential in a blob of any size.
    pub fn in_blob(&self, repo: &Repo, id: ObjectId) -> Result<Vec<(u64, &'static str)>> {
        let mut scanner = Scanner {
            detector: &self.detector,
            window: Vec::new(),
            line: 1,
            found: Vec::new(),
        };
        repo.copy_blob(id, &mut scanner)?;
        scanner.scan(0);
        Ok(scanner.found)
    }

    pub fn in_text(&self, text: &[u8]) -> Vec<(u64, &'static str)> {
        let mut scanner = Scanner {
            detector: &self.detector,
            window: text.to_vec(),
            line: 1,
            found: Vec::new(),
        };
        scanner.scan(0);
        scanner.found
    }

    /// The same for a note or a chunk, whose strings are decoded as they are for redaction.
    pub fn in_records(&self, data: &[u8]) -> Vec<(u64, &'static str)> {
        if !data.trim_ascii_start().starts_with(b"{") || data.contains(&0) {
            return data
                .split_str("\0")
                .filter_map(|part| Some((1, self.json.kind_in(part)?)))
                .collect();
        }
        (1..)
            .zip(data.lines())
            .filter_map(|(line, record)| Some((line, self.json.kind_in(record)?)))
            .take(MOST_PER_OBJECT)
            .collect()
    }
}

struct Scanner<'a> {
    detector: &'a Detector,
    window: Vec<u8>,
    /// The line on which the window starts.
    line: u64,
    found: Vec<(u64, &'static str)>,
}

impl Scanner<'_> {
    fn scan(&mut self, keep: usize) {
        let done = self.window.len() - keep;
        // Text in UTF-16 is ASCII with a NUL beside each character.
        let is_wide = self
            .window
            .iter()
            .take(256)
            .filter(|byte| **byte == 0)
            .count()
            * 5
            > self.window.len().min(256) * 2;
        let narrowed: Vec<u8> = self
            .window
            .iter()
            .copied()
            .filter(|byte| is_wide && *byte != 0)
            .collect();
        for text in [&self.window, &narrowed] {
            for finding in self.detector.find(text).into_iter().take(MOST_PER_OBJECT) {
                let found = (
                    self.line + text[..finding.range.start].find_iter("\n").count() as u64,
                    finding.kind,
                );
                if self.found.len() < MOST_PER_OBJECT && !self.found.contains(&found) {
                    self.found.push(found);
                }
            }
        }
        self.line += self
            .window
            .drain(..done)
            .filter(|byte| *byte == b'\n')
            .count() as u64;
    }
}

impl Write for Scanner<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.window.extend_from_slice(bytes);
        if self.window.len() > WINDOW {
            self.scan(OVERLAP);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
