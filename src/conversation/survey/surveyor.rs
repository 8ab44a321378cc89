//! Reading the chunks, and counting each thing once however many copies their records have of it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::object::Kind;
use serde::Deserialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::kinds::{self, HomePaths};
use crate::conversation::file_text::{
    Calls, Field, Finder, Found, Selection, Visitor, is_secret_file,
};
use crate::conversation::limits::{MAX_RECORD_SIZE, MAX_WEIGHT};
use crate::git::Objects;
use crate::model::{BlobId, json};
use crate::secrets;

const MAX_BLOB_SIZE: u64 = 4 * MAX_RECORD_SIZE;
/// How many earlier chunks are searched for the calls that a chunk has the results of.
const CHUNKS_OF_CONTEXT: usize = 8;
const MAX_QUOTING_DEPTH: usize = 3;
const MEDIA_TYPE_FIELDS: [&str; 5] = ["media_type", "mediaType", "mimeType", "mime_type", "type"];
const IMAGE_FIELDS: [&str; 3] = ["data", "base64", "image"];

#[derive(Default)]
pub struct Survey {
    /// A digest of each.
    pub images: HashSet<u128>,
    pub email_addresses: HashSet<String>,
    pub home_paths: HashSet<String>,
    pub home_directories: BTreeSet<String>,
    /// A digest of each.
    pub environment_dumps: HashSet<u128>,
    /// Every file that it has text of. A path is absolute, or starts at the root of the working tree.
    pub files: BTreeMap<String, FileText>,
}

/// How a file's text is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileText {
    Masked,
    /// In at least one place.
    Readable,
}

/// The part of a chunk's first line that says where it belongs.
#[derive(Deserialize)]
struct Place {
    #[serde(rename = "chunk")]
    _version: u32,
    previous: Option<BlobId>,
    start: u64,
}

/// Surveys the chunks and envelopes among `blobs`. The rest, which only describe them, are passed over.
pub fn survey(objects: &dyn Objects, blobs: &[ObjectId], homes: &HomePaths) -> Result<Survey> {
    let mut surveyor = Surveyor {
        objects,
        homes,
        survey: Survey::default(),
        calls_after: HashMap::new(),
    };
    let mut chunks = Vec::new();
    for &id in blobs {
        let data = objects.read_at_most(id, Kind::Blob, MAX_BLOB_SIZE)?;
        if let Some(place) = place_of(&data) {
            chunks.push((place, id));
        } else if let Some((head, tail)) = data.split_once_str(b"\0")
            && let Some(fields) = parse(&[head, tail].concat())
        {
            surveyor.add_value(&fields, 0);
        }
    }
    // A call must be read before its result.
    chunks.sort_by_key(|(place, _)| place.start);
    for (place, id) in chunks {
        surveyor.add_chunk(id, &place)?;
    }
    Ok(surveyor.survey)
}

fn place_of(blob: &[u8]) -> Option<Place> {
    serde_json::from_slice(blob.lines().next()?).ok()
}

fn parse(json: &[u8]) -> Option<Value> {
    if json::is_heavier_than(json, MAX_WEIGHT) {
        return None;
    }
    json::parse(json).ok()
}

fn records(chunk: &[u8]) -> impl Iterator<Item = Value> {
    chunk.lines().skip(1).filter_map(parse)
}

struct Surveyor<'a> {
    objects: &'a dyn Objects,
    homes: &'a HomePaths,
    survey: Survey,
    /// The calls that are known at the end of each chunk whose successor has not been read.
    calls_after: HashMap<ObjectId, FileCalls>,
}

impl Surveyor<'_> {
    fn add_chunk(&mut self, id: ObjectId, place: &Place) -> Result<()> {
        let mut calls = match place.previous {
            Some(BlobId(previous)) => self.calls_at_end_of(previous),
            None => FileCalls::default(),
        };
        let chunk = self.objects.read_at_most(id, Kind::Blob, MAX_BLOB_SIZE)?;
        for mut record in records(&chunk) {
            self.add_value(&record, 0);
            find_files(&mut record, &mut calls, &mut self.survey);
        }
        self.calls_after.insert(id, calls);
        Ok(())
    }

    /// The remote may have a call already, and not its result.
    fn calls_at_end_of(&mut self, last: ObjectId) -> FileCalls {
        if let Some(calls) = self.calls_after.remove(&last) {
            return calls;
        }
        let mut chunks = Vec::new();
        let mut next = Some(BlobId(last));
        while let Some(BlobId(id)) = next
            && chunks.len() < CHUNKS_OF_CONTEXT
            && let Ok(chunk) = self.objects.read_at_most(id, Kind::Blob, MAX_BLOB_SIZE)
        {
            next = place_of(&chunk).and_then(|place| place.previous);
            chunks.push(chunk);
        }
        let mut calls = FileCalls::default();
        for mut record in chunks.iter().rev().flat_map(|chunk| records(chunk)) {
            find_files(&mut record, &mut calls, &mut Survey::default());
        }
        calls
    }

    /// `depth` is the number of JSON strings that `value` was quoted in.
    fn add_value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::String(text) => self.add_string(text, depth),
            Value::Array(items) => {
                for item in items {
                    self.add_value(item, depth);
                }
            }
            Value::Object(fields) => {
                let mut media_types = MEDIA_TYPE_FIELDS
                    .iter()
                    .filter_map(|field| value[field].as_str());
                let has_image_type = media_types.any(|media_type| media_type.starts_with("image/"));
                for (key, field) in fields {
                    self.add_text(key);
                    if has_image_type
                        && IMAGE_FIELDS.contains(&key.as_str())
                        && let Some(image) =
                            field.as_str().and_then(|text| kinds::image(text, true))
                    {
                        self.add_image(image);
                    } else {
                        self.add_value(field, depth);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_image(&mut self, base64: &str) {
        self.survey.images.insert(xxh3_128(base64.as_bytes()));
    }

    fn add_string(&mut self, text: &str, depth: usize) {
        if let Some(image) = kinds::image(text, false) {
            return self.add_image(image);
        }
        if let Some(variables) = kinds::environment_dump(text) {
            let digest = xxh3_128(variables.join("\n").as_bytes());
            self.survey.environment_dumps.insert(digest);
        }
        if depth < MAX_QUOTING_DEPTH
            && text.starts_with(['{', '['])
            && let Some(quoted) = parse(text.as_bytes())
        {
            return self.add_value(&quoted, depth + 1);
        }
        self.add_text(text);
    }

    fn add_text(&mut self, text: &str) {
        self.survey
            .email_addresses
            .extend(kinds::email_addresses(text));
        for found in self.homes.find(text) {
            if !self.survey.home_paths.contains(found.path) {
                self.survey.home_paths.insert(found.path.to_owned());
                self.survey.home_directories.insert(found.home.to_owned());
            }
        }
    }
}

/// Secret files are followed apart from the rest, so that the text found for them is the text that gets masked.
#[derive(Default)]
struct FileCalls {
    secret: Calls,
    other: Calls,
}

fn find_files(record: &mut Value, calls: &mut FileCalls, survey: &mut Survey) {
    let mut finder = Finder {
        calls: &mut calls.secret,
        visitor: survey,
    };
    finder.read_record(record, Selection::of_secret_files(&is_secret_file));
    finder.calls = &mut calls.other;
    finder.read_record(record, Selection::new(&|path| !is_secret_file(path)));
}

impl Visitor for Survey {
    fn visit(&mut self, text: &str, found: &[Found], _field: Field) -> Option<String> {
        for value in found {
            let stored = if secrets::is_mask(&text[value.range.clone()]) {
                FileText::Masked
            } else {
                FileText::Readable
            };
            for path in value.paths.iter() {
                if self.files.get(path).is_none_or(|known| *known < stored) {
                    self.files.insert(path.clone(), stored);
                }
            }
        }
        None
    }
}
