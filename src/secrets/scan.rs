//! Looking for credentials in the objects that a push would send.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::detector::{Detector, Finding};
use super::forgotten::ForgottenTexts;
use super::redact::Redactor;
use crate::git::{Objects, Repo};
use crate::model::RepoPath;

/// How much of a blob is held in memory at once.
const WINDOW_SIZE: usize = 4 << 20;

/// Longer than any credential, so that one which a window cuts is whole in the next.
const OVERLAP: usize = 32 << 10;

const MAX_HITS_PER_OBJECT: usize = 20;

/// Where a credential is. It never includes the credential's value.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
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

/// The lines that a credential covers, counted from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub first_line: u64,
    pub last_line: u64,
    pub kind: &'static str,
}

/// What a report shows of the credentials of one object.
pub fn first_hits(spans: &[Span]) -> Vec<Hit> {
    let mut hits = Vec::new();
    for span in spans {
        let hit = (span.first_line, span.kind);
        if !hits.contains(&hit) {
            hits.push(hit);
        }
        if hits.len() == MAX_HITS_PER_OBJECT {
            break;
        }
    }
    hits
}

pub struct Checker {
    /// `None` if it looks only for forgotten texts.
    detector: Option<Detector>,
    forgotten: ForgottenTexts,
    redactor: Redactor,
}

impl Checker {
    pub fn configured(repo: &Repo) -> Result<Self> {
        Ok(Self {
            detector: Some(Detector::configured(repo)?),
            forgotten: ForgottenTexts::load(repo)?,
            redactor: Redactor::always(repo)?,
        })
    }

    pub(super) fn of_forgotten(forgotten: ForgottenTexts) -> Self {
        Self {
            detector: None,
            redactor: Redactor::of_forgotten(forgotten.clone()),
            forgotten,
        }
    }

    fn find(&self, text: &[u8]) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.forgotten.find(text));
        if let Some(detector) = &self.detector {
            findings.extend(detector.find(text));
        }
        findings
    }

    /// All the credentials in a blob of any size, in order.
    pub fn in_blob(&self, repo: &Repo, id: ObjectId) -> Result<Vec<Span>> {
        let find = |text: &[u8]| self.find(text);
        let mut scanner = Scanner::new(&find);
        repo.copy_blob(id, &mut scanner)?;
        Ok(scanner.into_spans())
    }

    pub fn in_text(&self, text: &[u8]) -> Vec<Hit> {
        let find = |text: &[u8]| self.find(text);
        let mut scanner = Scanner::new(&find);
        scanner.add(text);
        scanner.finish()
    }

    /// The credentials in a note or a chunk, whose strings are decoded as they are for redaction.
    pub fn in_records(&self, data: &[u8]) -> Vec<Span> {
        let is_json_lines = data.trim_ascii_start().starts_with(b"{") && !data.contains(&0);
        if !is_json_lines {
            return self.in_envelope(data);
        }
        let mut spans = Vec::new();
        for (line, record) in (1..).zip(data.lines()) {
            if let Some(kind) = self.redactor.kind_in(record) {
                spans.push(Span {
                    first_line: line,
                    last_line: line,
                    kind,
                });
            }
        }
        spans
    }

    /// An envelope is the JSON before a document's records, a NUL, and the JSON after them.
    fn in_envelope(&self, data: &[u8]) -> Vec<Span> {
        let mut spans = Vec::new();
        for part in data.split_str("\0") {
            if let Some(kind) = self.redactor.kind_in(part) {
                spans.push(Span {
                    first_line: 1,
                    last_line: u64::MAX,
                    kind,
                });
            }
        }
        spans
    }
}

/// Scans a stream of bytes in windows that overlap.
pub(super) struct Scanner<'a> {
    find: &'a dyn Fn(&[u8]) -> Vec<Finding>,
    window: Vec<u8>,
    /// The line on which the window starts.
    first_line: u64,
    /// It is a set because a credential in the overlap is found in both windows.
    spans: BTreeSet<Span>,
}

impl<'a> Scanner<'a> {
    pub fn new(find: &'a dyn Fn(&[u8]) -> Vec<Finding>) -> Self {
        Self {
            find,
            window: Vec::new(),
            first_line: 1,
            spans: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        self.window.extend_from_slice(bytes);
        if self.window.len() <= WINDOW_SIZE {
            return;
        }
        self.scan_window();
        let scanned = self.window.len() - OVERLAP;
        self.first_line += memchr::memchr_iter(b'\n', &self.window[..scanned]).count() as u64;
        self.window.drain(..scanned);
    }

    pub fn finish(self) -> Vec<Hit> {
        first_hits(&self.into_spans())
    }

    fn into_spans(mut self) -> Vec<Span> {
        self.scan_window();
        Vec::from_iter(self.spans)
    }

    fn scan_window(&mut self) {
        let findings = (self.find)(&self.window);
        if !findings.is_empty() {
            let newlines: Vec<usize> = memchr::memchr_iter(b'\n', &self.window).collect();
            self.report(&findings, &newlines);
        }
        if self.window.contains(&0) {
            let narrowed = narrow(&self.window);
            self.report(&(self.find)(&narrowed.text), &narrowed.newlines);
        }
    }

    /// `newlines` are the offsets at which the window's lines end, in the text that the findings are in.
    fn report(&mut self, findings: &[Finding], newlines: &[usize]) {
        let first_line = self.first_line;
        let line_at =
            |offset: usize| first_line + newlines.partition_point(|end| *end < offset) as u64;
        for finding in findings {
            let start = finding.range.start;
            let last = finding.range.end.saturating_sub(1).max(start);
            self.spans.insert(Span {
                first_line: line_at(start),
                last_line: line_at(last),
                kind: finding.kind,
            });
        }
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

/// A copy of some bytes in which ASCII text in UTF-16 or UTF-32, of either byte order, reads as plain ASCII.
#[derive(Default)]
struct Narrowed {
    text: Vec<u8>,
    /// For each newline of the original, the offset in `text` of what stands for it.
    newlines: Vec<usize>,
}

impl Narrowed {
    /// Adds one byte in place of `original`.
    fn push(&mut self, byte: u8, original: &[u8]) {
        let offset = self.text.len();
        for _ in original.iter().filter(|byte| **byte == b'\n') {
            self.newlines.push(offset);
        }
        self.text.push(byte);
    }
}

/// Each character of wide text is one byte between NULs. Its first or last character may touch other data, such as a
/// BOM, so the ends of longer runs are kept too, with a space between them to end the word.
fn narrow(bytes: &[u8]) -> Narrowed {
    let mut narrowed = Narrowed::default();
    for run in bytes.split(|byte| *byte == 0) {
        match run {
            [] => {}
            [only] => narrowed.push(*only, run),
            [first, middle @ .., last] => {
                narrowed.push(*first, &[*first]);
                narrowed.push(b' ', middle);
                narrowed.push(*last, &[*last]);
            }
        }
    }
    narrowed
}
