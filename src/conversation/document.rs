//! A conversation that is one JSON document: an array of records, or an object with one called `messages`.

use std::collections::HashMap;
use std::io::Read;

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use super::input::{Input, Record, keyed};
use super::limits::MAX_RECORD_SIZE;
use crate::model::conversation::{Layout, Source};
use crate::model::{Uid, json};

/// How far into an object its array is looked for without parsing it.
const OPENING_SIZE: u64 = 256 << 10;
/// Stands for the records that are known, so that what is around them can be parsed.
const STAND_IN: &[u8] = b"{}";

pub(super) struct Document {
    pub records: Vec<Record>,
    pub layout: Layout,
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
    /// The document without its records.
    pub fields: Value,
    /// Of the text from just after the array's bracket to the end of its last record.
    pub source: Source,
}

/// Text at the start of the array that has been hashed, and replaced by `STAND_IN`.
struct Skipped<'a> {
    at: usize,
    source: &'a Source,
    hasher: Xxh3,
    layout: &'a Layout,
}

impl Input {
    pub(super) fn document(&self, key: Uid) -> Result<Document> {
        let mut text = Vec::with_capacity(self.len() as usize);
        self.reader(0)?.read_to_end(&mut text)?;
        self.parse_document(&text, None, key)
    }

    /// Only the records after those that `source` was taken of, if the array still begins with just their text.
    /// `None` too if anything is amiss, which a reading of the whole then explains.
    pub(super) fn document_after(
        &self,
        source: &Source,
        layout: &Layout,
        key: Uid,
    ) -> Option<Document> {
        let mut text = Vec::new();
        self.reader(0)
            .ok()?
            .take(OPENING_SIZE)
            .read_to_end(&mut text)
            .ok()?;
        let at = likely_array_in(&text)?;
        let end = source
            .bytes
            .checked_add(at as u64)
            .filter(|end| *end <= self.len())?;
        let hasher = self.hash(&[(at as u64, source.bytes)]).ok()?;
        if keyed(&hasher, key) != source.digest {
            return None;
        }
        text.splice(at.., STAND_IN.iter().copied());
        self.reader(end).ok()?.read_to_end(&mut text).ok()?;
        self.parse_document(
            &text,
            Some(Skipped {
                at,
                source,
                hasher,
                layout,
            }),
            key,
        )
        .ok()
    }

    fn parse_document(&self, text: &[u8], skipped: Option<Skipped>, key: Uid) -> Result<Document> {
        let invalid = |error| self.invalid_json(1, &error);
        let mut array: &RawValue = serde_json::from_slice(text).map_err(invalid)?;
        if array.get().starts_with('{') {
            let fields: HashMap<String, &RawValue> =
                serde_json::from_str(array.get()).map_err(invalid)?;
            array = fields
                .get("messages")
                .copied()
                .filter(|messages| messages.get().starts_with('['))
                .ok_or_else(|| self.malformed(1, "the object has no \"messages\" array"))?;
        }
        let offset = |raw: &RawValue| raw.get().as_ptr().addr() - text.as_ptr().addr();
        let messages: Vec<&RawValue> = serde_json::from_str(array.get()).map_err(invalid)?;
        let opened = offset(array) + 1;
        let (first, end) = match (messages.first(), messages.last()) {
            (Some(first), Some(last)) => (offset(first), offset(last) + last.get().len()),
            _ => (opened, opened),
        };
        let (new, unhashed, (bytes, lines), mut hasher, layout) = match skipped {
            Some(Skipped {
                at,
                source,
                hasher,
                layout,
            }) => {
                ensure!(opened == at, "the known records are in another array");
                (
                    &messages[1..],
                    &text[at + STAND_IN.len()..end],
                    (source.bytes, source.lines),
                    hasher,
                    layout.clone(),
                )
            }
            None => {
                let layout = layout_of(
                    &text[opened..first],
                    messages.first().map_or("", |first| first.get()),
                );
                (
                    &messages[..],
                    &text[opened..end],
                    (0, 0),
                    Xxh3::new(),
                    layout,
                )
            }
        };
        let lines_in = |part: &[u8]| part.find_iter("\n").count() as u64;
        let (mut records, mut line, mut counted) = (Vec::new(), lines.saturating_add(1), 0);
        for message in new {
            line = line.saturating_add(lines_in(&text[counted..offset(message)]));
            counted = offset(message);
            if message.get().len() as u64 > MAX_RECORD_SIZE {
                return Err(self.too_long(line));
            }
            records.push(Record {
                bytes: json::minify(message.get().as_bytes()),
                line,
            });
        }
        hasher.update(unhashed);
        let source = Source {
            bytes: bytes + unhashed.len() as u64,
            lines: lines.saturating_add(lines_in(unhashed)),
            digest: keyed(&hasher, key),
            unknown: Default::default(),
        };
        let (head, tail) = (text[..opened].to_vec(), text[end..].to_vec());
        let fields = json::parse(&[head.as_slice(), &tail].concat()).map_err(invalid)?;
        Ok(Document {
            records,
            layout,
            head,
            tail,
            fields,
            source,
        })
    }
}

/// Just after the bracket that seems to open the records.
fn likely_array_in(opening: &[u8]) -> Option<usize> {
    const KEY: &[u8] = b"\"messages\"";
    let after = |sign: &[u8], from: usize| {
        opening[from..]
            .trim_ascii_start()
            .strip_prefix(sign)
            .map(|rest| opening.len() - rest.len())
    };
    after(b"[", 0).or_else(|| {
        opening
            .find_iter(KEY)
            .find_map(|key| after(b"[", after(b":", key + KEY.len())?))
    })
}

/// The style of a document, from the white space before its first record and from that record.
fn layout_of(lead: &[u8], first: &str) -> Layout {
    let lead = lead.to_str_lossy();
    let margin = lead.rsplit('\n').next().unwrap_or_default();
    let inner = first
        .lines()
        .nth(1)
        .map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    let after_key = json::strings(first.as_bytes())
        .next()
        .map_or("", |key| &first[key.end..]);
    Layout {
        document: true,
        indent: inner
            .strip_prefix(margin)
            .filter(|indent| indent.len() <= 16)
            .unwrap_or_default()
            .to_owned(),
        spaced: after_key.starts_with(": "),
        lead: if lead.len() <= 64 {
            lead.into_owned()
        } else {
            String::new()
        },
        ..Layout::default()
    }
}
