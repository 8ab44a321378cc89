//! A conversation file as UTF-8 text that can be read more than once, and the errors that point into it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::limits::{MAX_CONVERSATION_SIZE, MAX_RECORD_SIZE};
use crate::model::{Encoding, Error, ErrorKind, encoding, json, text};

const BUFFER_SIZE: usize = 64 << 10;

/// The text, in UTF-8, lies between `start` and `end` of `file`. What a live agent appends later is left for next time.
pub struct Input {
    /// What errors call it.
    name: String,
    file: File,
    start: u64,
    end: u64,
    /// The encoding in which it was given.
    encoding: Encoding,
}

/// One record of the input, without its newline. In JSON Lines, blank lines before it are part of it.
#[derive(Clone)]
pub struct Record {
    pub bytes: Vec<u8>,
    /// Counted from 1.
    pub line: u64,
    /// How many values from `.env` or the like have been masked in it.
    pub masked: usize,
    /// It stands for a damaged line.
    pub is_damaged: bool,
}

impl Record {
    pub fn new(bytes: Vec<u8>, line: u64) -> Self {
        Self {
            bytes,
            line,
            masked: 0,
            is_damaged: false,
        }
    }
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = format!("'{}'", path.display());
        let file = File::open(path).map_err(|error| unreadable(&name, &error.to_string()))?;
        let file_type = file.metadata()?.file_type();
        if file_type.is_dir() {
            bail!(unreadable(&name, "it is a directory"));
        }
        if !file_type.is_file() {
            return Self::from_stream(&name, file);
        }
        Self::from_file(name, file)
    }

    /// Copies `stream` to a file that has no name, since it is read more than once.
    pub fn from_stream(name: &str, stream: impl Read) -> Result<Self> {
        // One byte more than the limit shows that the limit was passed.
        let file = copy_to_temporary_file(name, stream.take(MAX_CONVERSATION_SIZE + 1))?;
        Self::from_file(name.to_owned(), file)
    }

    fn from_file(name: String, file: File) -> Result<Self> {
        let end = file.metadata()?.len();
        if end > MAX_CONVERSATION_SIZE {
            let limit = text::size(MAX_CONVERSATION_SIZE);
            let message = format!("the conversation {name} is larger than {limit}");
            bail!(
                Error::new(ErrorKind::TooLarge, message).hint("compact it, or go on in a new one")
            );
        }
        let mut input = Self {
            name,
            file,
            start: 0,
            end,
            encoding: Encoding::Utf8,
        };

        let mut opening = Vec::new();
        input
            .section(0, encoding::OPENING_SIZE as u64)?
            .read_to_end(&mut opening)?;
        input.encoding = encoding::detect(&opening);
        if input.encoding.is_utf8() {
            // UTF-8 is read in place, so a long transcript is never copied.
            input.start = input.encoding.bom().len() as u64;
        } else {
            // The file may be read while half of its last code unit has been written.
            let whole_units = input.section(0, input.end / 2 * 2)?;
            let decoded = encoding::decoder(whole_units, input.encoding);
            input.file = copy_to_temporary_file(&input.name, decoded)?;
            input.end = input.file.metadata()?.len();
        }
        Ok(input)
    }

    /// Only the first `bytes` of the file.
    pub fn up_to(mut self, bytes: u64) -> Self {
        self.end = self.end.min(bytes).max(self.start);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn len(&self) -> u64 {
        self.end - self.start
    }

    pub(super) fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// At most `length` bytes of the text from `offset`. All readers share the file's position, so use one at a time.
    pub(super) fn section(&self, offset: u64, length: u64) -> io::Result<Take<&File>> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.start + offset))?;
        let available = self.len().saturating_sub(offset);
        Ok(file.take(length.min(available)))
    }

    /// The text from `offset` to its end.
    pub(super) fn reader(&self, offset: u64) -> io::Result<BufReader<Take<&File>>> {
        let rest = self.section(offset, u64::MAX)?;
        Ok(BufReader::with_capacity(BUFFER_SIZE, rest))
    }

    pub(super) fn parse(&self, record: &Record) -> Result<Value> {
        let value: Value = json::parse(record.bytes.trim_ascii_start())
            .map_err(|error| self.invalid_json(record.line, &error))?;
        if !value.is_object() {
            bail!(self.malformed(record.line, "a record must be a JSON object"));
        }
        Ok(value)
    }

    pub(super) fn malformed(&self, line: u64, reason: &str) -> Error {
        self.error_at(ErrorKind::InvalidInput, line, reason)
    }

    /// `first_line` is the line of the input on which the parsed text starts.
    pub(super) fn invalid_json(&self, first_line: u64, error: &serde_json::Error) -> Error {
        // serde_json gives its cause only as text, followed by a position within the parsed text.
        let message = error.to_string();
        let reason = match message.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => "values are nested more than 127 deep".to_owned(),
            cause => format!("invalid JSON ({cause}, at column {})", error.column()),
        };
        let lines_before = (error.line() as u64).saturating_sub(1);
        self.malformed(first_line.saturating_add(lines_before), &reason)
    }

    pub(super) fn record_too_large(&self, line: u64) -> Error {
        let reason = format!("a record is larger than {}", text::size(MAX_RECORD_SIZE));
        self.error_at(ErrorKind::TooLarge, line, &reason)
    }

    fn error_at(&self, kind: ErrorKind, line: u64, reason: &str) -> Error {
        let message = format!("the conversation {}, line {line}: {reason}", self.name);
        Error::new(kind, message).hint(
            "give a JSON array of messages, an object with \"messages\", or JSON Lines; nothing was stored",
        )
    }
}

fn unreadable(name: &str, reason: &str) -> Error {
    let message = format!("cannot read the conversation {name}: {reason}");
    Error::new(ErrorKind::InvalidInput, message)
        .hint("name a JSON or JSON Lines file, or '-' for stdin")
}

fn copy_to_temporary_file(name: &str, mut stream: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut stream, &mut file).with_context(|| format!("cannot read {name}"))?;
    Ok(file)
}
