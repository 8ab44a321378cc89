//! Looking for credentials in the objects that a push would send.

use std::io::{self, Write};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::detector::Detector;
use super::redact::Redactor;
use crate::git::{Objects, Repo};
use crate::model::RepoPath;

/// How much of a blob is held in memory at once.
const WINDOW_SIZE: usize = 4 << 20;

/// Longer than any credential, so that one which a window cuts is whole in the next.
const OVERLAP: usize = 32 << 10;

const MAX_HITS_PER_OBJECT: usize = 20;

/// Where a credential is. It never includes the credential's value.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Leak {
    /// The checkpoint, or the project commit, that brings it in.
    pub checkpoint: String,
    pub place: Place,
    /// The file that holds it, if it is in one.
    pub path: Option<RepoPath>,
    /// Counted from 1.
    pub line: u64,
    /// The rule that matched, such as `github-token`.
    pub kind: &'static str,
}

/// The sort of object that holds a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// A file of a checkpoint.
    File,
    /// A file of a project commit.
    Commit,
    /// A commit message.
    Message,
    /// A conversation or a note.
    Conversation,
}

serde_plain::derive_display_from_serialize!(Place);

impl Place {
    pub fn has_path(self) -> bool {
        matches!(self, Self::File | Self::Commit)
    }
}

/// The line and the kind of a credential.
pub type Hit = (u64, &'static str);

pub struct Checker {
    detector: Detector,
    redactor: Redactor,
}

impl Checker {
    pub fn configured(repo: &Repo) -> Result<Self> {
        Ok(Self {
            detector: Detector::configured(repo)?,
            redactor: Redactor::always(repo)?,
        })
    }

    /// The credentials in a blob of any size.
    pub fn in_blob(&self, repo: &Repo, id: ObjectId) -> Result<Vec<Hit>> {
        let mut scanner = Scanner::new(&self.detector);
        repo.copy_blob(id, &mut scanner)?;
        Ok(scanner.finish())
    }

    pub fn in_text(&self, text: &[u8]) -> Vec<Hit> {
        let mut scanner = Scanner::new(&self.detector);
        scanner.add(text);
        scanner.finish()
    }

    /// The credentials in a note or a chunk, whose strings are decoded as they are for redaction.
    pub fn in_records(&self, data: &[u8]) -> Vec<Hit> {
        let is_json_lines = data.trim_ascii_start().starts_with(b"{") && !data.contains(&0);
        if !is_json_lines {
            return self.in_envelope(data);
        }
        let mut hits = Vec::new();
        for (line, record) in (1..).zip(data.lines()) {
            if let Some(kind) = self.redactor.kind_in(record) {
                hits.push((line, kind));
            }
            if hits.len() == MAX_HITS_PER_OBJECT {
                break;
            }
        }
        hits
    }

    /// An envelope is the JSON before a document's records, a NUL, and the JSON after them.
    fn in_envelope(&self, data: &[u8]) -> Vec<Hit> {
        let mut hits = Vec::new();
        for part in data.split_str("\0") {
            if let Some(kind) = self.redactor.kind_in(part) {
                hits.push((1, kind));
            }
        }
        hits
    }
}

/// Scans a stream of bytes in windows that overlap.
pub(super) struct Scanner<'a> {
    detector: &'a Detector,
    window: Vec<u8>,
    /// The line on which the window starts.
    first_line: u64,
    hits: Vec<Hit>,
}

impl<'a> Scanner<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        Self {
            detector,
            window: Vec::new(),
            first_line: 1,
            hits: Vec::new(),
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.window.extend_from_slice(bytes);
        if self.window.len() <= WINDOW_SIZE {
            return;
        }
        self.scan_window();
        let scanned = self.window.len() - OVERLAP;
        self.first_line = self.line_at(scanned);
        self.window.drain(..scanned);
    }

    pub fn finish(mut self) -> Vec<Hit> {
        self.scan_window();
        self.hits
    }

    fn scan_window(&mut self) {
        let findings = self.detector.find(&self.window);
        for finding in findings.iter().take(MAX_HITS_PER_OBJECT) {
            self.report(finding.range.start, finding.kind);
        }
        if !self.window.contains(&0) {
            return;
        }
        let findings = self.detector.find(&narrow(&self.window));
        for finding in findings.iter().take(MAX_HITS_PER_OBJECT) {
            let offset = offset_before_narrowing(&self.window, finding.range.start);
            self.report(offset, finding.kind);
        }
    }

    fn report(&mut self, offset: usize, kind: &'static str) {
        let hit = (self.line_at(offset), kind);
        // A credential in the overlap is found in both windows.
        if self.hits.len() < MAX_HITS_PER_OBJECT && !self.hits.contains(&hit) {
            self.hits.push(hit);
        }
    }

    fn line_at(&self, offset: usize) -> u64 {
        let newlines = memchr::memchr_iter(b'\n', &self.window[..offset]).count();
        self.first_line + newlines as u64
    }
}

impl Write for Scanner<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A copy of `bytes` in which ASCII text in UTF-16 or UTF-32, of either byte order, reads as plain ASCII.
///
/// Each character of such text is one byte between NULs. Its first or last character may touch other data, such as a
/// BOM, so the ends of longer runs are kept too, with a space between them to end the word.
fn narrow(bytes: &[u8]) -> Vec<u8> {
    let mut narrowed = Vec::new();
    for run in bytes.split(|byte| *byte == 0) {
        push_narrowed(run, &mut narrowed);
    }
    narrowed
}

fn push_narrowed(run: &[u8], narrowed: &mut Vec<u8>) {
    match *run {
        [] => {}
        [only] => narrowed.push(only),
        [first, .., last] => narrowed.extend([first, b' ', last]),
    }
}

/// Where the word that starts at `narrowed_offset` in [`narrow`]'s copy starts in `bytes`.
fn offset_before_narrowing(bytes: &[u8], narrowed_offset: usize) -> usize {
    let mut narrowed = Vec::new();
    let mut run_start = 0;
    for run in bytes.split(|byte| *byte == 0) {
        push_narrowed(run, &mut narrowed);
        if narrowed.len() > narrowed_offset {
            return run_start + run.len() - 1;
        }
        run_start += run.len() + 1;
    }
    bytes.len()
}
