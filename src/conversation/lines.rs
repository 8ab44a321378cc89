//! Reading the records of a conversation in JSON Lines.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Take};

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

use super::damaged_line;
use super::input::{Input, Record};
use super::limits::MAX_RECORD_SIZE;
use crate::model::conversation::Source;

/// The largest record with its newline.
const MAX_LINE_SIZE: u64 = MAX_RECORD_SIZE + 1;

pub struct Lines<'a> {
    input: &'a Input,
    reader: BufReader<Take<&'a File>>,
    /// Where the last record that was read ends.
    pub offset: u64,
    /// The line of that record.
    pub line: u64,
    /// That record has no newline.
    pub unterminated: bool,
    /// Blank lines after the last record of all.
    pub trailing: Vec<u8>,
    /// A damaged line is handed on in a wrapper. Otherwise it is left to fail when it is parsed.
    pub keeps_damaged: bool,
}

impl<'a> Lines<'a> {
    pub fn new(input: &'a Input) -> Result<Self> {
        Self::starting_at(input, 0)
    }

    /// The records after those that `source` describes.
    pub fn after(input: &'a Input, source: &Source) -> Result<Self> {
        let mut lines = Self::starting_at(input, source.bytes)?;
        lines.line = source.lines;
        Ok(lines)
    }

    fn starting_at(input: &'a Input, offset: u64) -> Result<Self> {
        Ok(Self {
            input,
            reader: input.reader(offset)?,
            offset,
            line: 0,
            unterminated: false,
            trailing: Vec::new(),
            keeps_damaged: false,
        })
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        let mut bytes = Vec::new();
        let mut line = self.line;
        loop {
            let blank_size = bytes.len();
            // One byte more than the limit shows that the limit was passed.
            let allowance = MAX_LINE_SIZE + 1 - blank_size as u64;
            (&mut self.reader)
                .take(allowance)
                .read_until(b'\n', &mut bytes)?;
            line = line.saturating_add(1);
            if bytes.len() as u64 > MAX_LINE_SIZE {
                bail!(self.input.record_too_large(line));
            }
            let text = &bytes[blank_size..];
            // A live agent may be in the middle of its last record. A file with no whole record is an error.
            let is_being_written = self.offset > 0 && is_cut_short(text);
            if text.is_empty() || is_being_written {
                self.trailing.extend_from_slice(&bytes[..blank_size]);
                return Ok(None);
            }
            if !text.trim_ascii().is_empty() {
                break;
            }
        }
        self.offset += bytes.len() as u64;
        self.line = line;
        self.unterminated = !bytes.ends_with(b"\n");
        if !self.unterminated {
            bytes.pop();
        }
        if self.keeps_damaged && damaged_line::is_damaged(&bytes) {
            return Ok(Some(Record {
                is_damaged: true,
                ..Record::new(damaged_line::wrap(&bytes), line)
            }));
        }
        Ok(Some(Record::new(bytes, line)))
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record().transpose()
    }
}

/// Whether `line` has no newline, and is the start of a JSON object.
fn is_cut_short(line: &[u8]) -> bool {
    if line.ends_with(b"\n") || !line.trim_ascii_start().starts_with(b"{") {
        return false;
    }
    serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
