//! A conversation that is one JSON document: an array of records, or an object that holds one.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::ops::Range;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use super::digest::{self, Span};
use super::envelope::Envelope;
use super::input::{Input, Record};
use super::limits::{MAX_LEAD_SIZE, MAX_RECORD_SIZE};
use crate::model::conversation::{Layout, Masking, Source};
use crate::model::{Uid, Unknown, json};

const MESSAGES: &str = "messages";
const STEPS: &str = "steps";
/// What providers and ATIF call the array. The first that an object has is taken.
const ARRAY_NAMES: [&str; 4] = [MESSAGES, "contents", "input", STEPS];
const QUOTED_MESSAGES: &[u8] = b"\"messages\"";
/// How the version of a trajectory starts.
const QUOTED_ATIF: &[u8] = b"\"ATIF-v";
/// How far into an object its array is looked for without parsing it.
const OPENING_SIZE: u64 = 256 << 10;
/// Takes the place of the records that are stored already, so that what is around them can be parsed.
const PLACEHOLDER: &[u8] = b"{}";
const MAX_INDENT_SIZE: usize = 16;

pub struct Document {
    pub records: Vec<Record>,
    pub layout: Layout,
    /// Not yet redacted.
    pub envelope: Envelope,
    /// Describes the text from just after the array's bracket to the end of its last record.
    pub source: Source,
}

/// Whether the text is one JSON document, not JSON Lines.
pub fn is_document(input: &Input) -> Result<bool> {
    let mut reader = input.reader(0)?;
    let line = first_line_with_text(input, &mut reader)?;
    let text = line.trim_ascii_start();
    if !text.starts_with(b"{") {
        return Ok(text.starts_with(b"["));
    }
    if line.len() as u64 > MAX_RECORD_SIZE {
        // Only part of the line was read, so it cannot be parsed.
        return Ok(line.contains_str(QUOTED_MESSAGES) || line.contains_str(QUOTED_ATIF));
    }
    let fields: HashMap<String, Box<RawValue>> = match json::parse(&line) {
        Ok(fields) => fields,
        // An object that goes on past its first line is not a record of JSON Lines.
        Err(error) => return Ok(error.is_eof()),
    };
    let is_record = fields.contains_key("role") || fields.contains_key("type");
    let is_array = |name: &&str| {
        fields
            .get(*name)
            .is_some_and(|value| value.get().starts_with('['))
    };
    let is_request = !is_record && ARRAY_NAMES.iter().any(is_array);
    if !fields.contains_key(MESSAGES) && !is_request {
        return Ok(false);
    }
    for byte in reader.bytes() {
        if !byte?.is_ascii_whitespace() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The first line that is not blank, cut just past the size of the largest record.
fn first_line_with_text(input: &Input, reader: &mut impl BufRead) -> Result<Vec<u8>> {
    loop {
        let mut line = Vec::new();
        reader
            .take(MAX_RECORD_SIZE + 1)
            .read_until(b'\n', &mut line)?;
        if line.is_empty() {
            bail!(input.malformed(1, "it is empty"));
        }
        if !line.trim_ascii().is_empty() {
            return Ok(line);
        }
        if line.len() as u64 > MAX_RECORD_SIZE {
            bail!(input.record_too_large(1));
        }
    }
}

/// Reads the whole document.
pub fn read(input: &Input, key: Uid) -> Result<Document> {
    let mut text = Vec::with_capacity(input.len() as usize);
    input.reader(0)?.read_to_end(&mut text)?;
    let array = Array::parse(input, &text)?;

    let records = array.records(&array.items, 0)?;
    let body = &text[array.start..array.end()];
    let mut hasher = Xxh3::new();
    hasher.update(body);
    let source = Source {
        bytes: body.len() as u64,
        lines: count_lines(body),
        digest: digest::keyed(&hasher, key),
        masking: Masking::default(),
        unknown: Unknown::default(),
    };
    Ok(Document {
        records,
        layout: array.layout(),
        envelope: array.envelope()?,
        source,
    })
}

/// Reads only the records after those that `known` describes, if the array still begins with exactly their text.
/// It also gives `None` if anything is wrong with the input, which [`read`] then explains.
pub fn read_after(input: &Input, known: &Source, layout: &Layout, key: Uid) -> Option<Document> {
    let mut text = Vec::new();
    input
        .section(0, OPENING_SIZE)
        .ok()?
        .read_to_end(&mut text)
        .ok()?;
    let array_start = likely_array_start(&text)?;
    let known_span = Span {
        offset: array_start as u64,
        length: known.bytes,
    };
    let known_end = known_span.offset.checked_add(known_span.length)?;
    if known_end > input.len() {
        return None;
    }
    let mut hasher = digest::hash(input, &[known_span]).ok()?;
    if digest::keyed(&hasher, key) != known.digest {
        return None;
    }

    text.truncate(array_start);
    text.extend_from_slice(PLACEHOLDER);
    input.reader(known_end).ok()?.read_to_end(&mut text).ok()?;
    let array = Array::parse(input, &text).ok()?;
    if array.start != array_start {
        // The known records are in some other array of the document.
        return None;
    }

    let (_placeholder, new_items) = array.items.split_first()?;
    let records = array.records(new_items, known.lines).ok()?;
    let added = &text[array_start + PLACEHOLDER.len()..array.end()];
    hasher.update(added);
    let source = Source {
        bytes: known.bytes + added.len() as u64,
        lines: known.lines.saturating_add(count_lines(added)),
        digest: digest::keyed(&hasher, key),
        masking: Masking::default(),
        unknown: Unknown::default(),
    };
    // The style comes from the first record, which has not changed.
    let layout = Layout {
        unknown: Unknown::default(),
        ..layout.clone()
    };
    Some(Document {
        records,
        layout,
        envelope: array.envelope().ok()?,
        source,
    })
}

/// The array of records within the text of a document.
struct Array<'a> {
    input: &'a Input,
    text: &'a [u8],
    /// Just after the opening bracket.
    start: usize,
    /// Where each record is in `text`.
    items: Vec<Range<usize>>,
}

impl<'a> Array<'a> {
    fn parse(input: &'a Input, text: &'a [u8]) -> Result<Self> {
        let invalid = |error| input.invalid_json(1, &error);
        let mut array: &RawValue = serde_json::from_slice(text).map_err(invalid)?;
        if array.get().starts_with('{') {
            let fields: HashMap<String, &RawValue> =
                serde_json::from_str(array.get()).map_err(invalid)?;
            array = match ARRAY_NAMES.iter().find_map(|name| fields.get(*name)) {
                Some(messages) if messages.get().starts_with('[') => messages,
                _ => {
                    bail!(input.malformed(1, "the object has no \"messages\" array, nor \"steps\""))
                }
            };
        }
        let items: Vec<&RawValue> = serde_json::from_str(array.get()).map_err(invalid)?;
        Ok(Self {
            input,
            text,
            start: range_within(text, array).start + 1,
            items: items.iter().map(|item| range_within(text, item)).collect(),
        })
    }

    /// Just after the last record.
    fn end(&self) -> usize {
        self.items.last().map_or(self.start, |last| last.end)
    }

    /// `skipped_lines` is how many lines of the input before `items` are not in the text.
    fn records(&self, items: &[Range<usize>], skipped_lines: u64) -> Result<Vec<Record>> {
        let mut records = Vec::with_capacity(items.len());
        let mut line = skipped_lines.saturating_add(1);
        let mut counted_to = 0;
        for item in items {
            line = line.saturating_add(count_lines(&self.text[counted_to..item.start]));
            counted_to = item.start;
            if item.len() as u64 > MAX_RECORD_SIZE {
                bail!(self.input.record_too_large(line));
            }
            let bytes = json::minify(&self.text[item.clone()]);
            records.push(Record::new(bytes, line));
        }
        Ok(records)
    }

    fn envelope(&self) -> Result<Envelope> {
        let envelope = Envelope {
            head: self.text[..self.start].to_vec(),
            tail: self.text[self.end()..].to_vec(),
        };
        // Raw values are parsed with no limit on their depth, so this can still fail.
        if let Err(error) = envelope.fields() {
            bail!(self.input.invalid_json(1, &error));
        }
        Ok(envelope)
    }

    /// The style of the document, from the white space before its first record and from that record.
    fn layout(&self) -> Layout {
        let mut layout = Layout {
            document: true,
            ..Layout::default()
        };
        let Some(first) = self.items.first() else {
            return layout;
        };
        let lead = self.text[self.start..first.start].to_str_lossy();
        let record = self.text[first.clone()].to_str_lossy();

        let margin = lead.rsplit('\n').next().unwrap_or_default();
        let second_line = record.lines().nth(1).unwrap_or_default();
        let inner_margin = &second_line[..second_line.len() - second_line.trim_start().len()];
        if let Some(indent) = inner_margin.strip_prefix(margin)
            && indent.len() <= MAX_INDENT_SIZE
        {
            layout.indent = indent.to_owned();
        }
        if let Some(first_key) = json::strings(record.as_bytes()).next() {
            layout.spaced = record[first_key.end..].starts_with(": ");
        }
        if lead.len() <= MAX_LEAD_SIZE {
            layout.lead = lead.into_owned();
        }
        layout
    }
}

/// Where `value`, which borrows from `text`, lies in it.
fn range_within(text: &[u8], value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.get().len()
}

fn count_lines(text: &[u8]) -> u64 {
    text.find_iter("\n").count() as u64
}

/// Just after the bracket that seems to open the records. It is a guess, made without parsing.
fn likely_array_start(opening: &[u8]) -> Option<usize> {
    if let Some(start) = skip_token(opening, 0, b"[") {
        return Some(start);
    }
    let start_of = |name: &str| {
        let quoted = format!("\"{name}\"");
        let mut keys = opening.find_iter(&quoted);
        keys.find_map(|key| {
            let value = skip_token(opening, key + quoted.len(), b":")?;
            skip_token(opening, value, b"[")
        })
    };
    // The arguments of a step's tool may have one of the other names.
    if opening.contains_str(QUOTED_ATIF)
        && let Some(start) = start_of(STEPS)
    {
        return Some(start);
    }
    ARRAY_NAMES.into_iter().find_map(start_of)
}

/// The offset after `token`, if only white space lies between `offset` and it.
fn skip_token(text: &[u8], offset: usize, token: &[u8]) -> Option<usize> {
    let rest = text[offset..].trim_ascii_start().strip_prefix(token)?;
    Some(text.len() - rest.len())
}
