//! Finding the transcripts that an agent has kept of its sessions in one worktree. They are only ever read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::conversation::events_of;
use crate::conversation::readers::{Event, Reader};
use crate::model::conversation::Memory;
use crate::model::json;

/// The session's id and directory are looked for in this many records.
const MAX_OPENING_RECORDS: usize = 200;
const MAX_LINE_SIZE: u64 = 64 << 20;
const MAX_DOCUMENT_SIZE: u64 = 1 << 30;
/// The time of the last record is looked for in this much of a file's end.
const TAIL_SIZES: [u64; 2] = [16 << 10, 4 << 20];
/// Where the agents put the time of a record.
const TIME_FIELDS: [&str; 3] = ["/timestamp", "/$set/lastUpdated", "/lastUpdated"];

/// A transcript, and what its place says about it.
#[derive(Clone)]
pub struct TranscriptFile {
    pub path: PathBuf,
    /// The agent's id for the session, if that is in the path.
    pub native_id: Option<String>,
    /// Where the agent was started, if the place tells. The records have the last word.
    pub directory: Option<PathBuf>,
    /// It is set if `path` is a database of many sessions.
    pub row: Option<DatabaseRow>,
}

/// One session in an agent's database.
#[derive(Clone)]
pub struct DatabaseRow {
    /// The session that started this one as a subagent.
    pub parent: Option<String>,
    pub updated: SystemTime,
    /// Reads the session as one JSON document.
    pub export: Arc<dyn Fn() -> Result<Value> + Send + Sync>,
}

impl TranscriptFile {
    pub fn at(path: PathBuf) -> Self {
        Self {
            path,
            native_id: None,
            directory: None,
            row: None,
        }
    }

    /// A file that is named after its session.
    pub fn named_by_id(path: PathBuf, directory: Option<&Path>) -> Self {
        let stem = path.file_stem().unwrap_or_default();
        Self {
            native_id: Some(stem.to_string_lossy().into_owned()),
            directory: directory.map(Path::to_owned),
            row: None,
            path,
        }
    }

    pub fn modified(&self) -> Option<SystemTime> {
        match &self.row {
            Some(row) => Some(row.updated),
            None => self.path.metadata().ok()?.modified().ok(),
        }
    }

    /// The size of its file, or 0 if it shares that with other sessions.
    pub fn size(&self) -> u64 {
        if self.row.is_some() {
            return 0;
        }
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Whether it is one JSON document, and not JSON Lines.
    pub fn is_document(&self) -> bool {
        self.row.is_some() || self.path.extension().is_some_and(|found| found == "json")
    }

    fn document(&self) -> Result<Value> {
        if let Some(row) = &self.row {
            return (row.export)();
        }
        let mut text = Vec::new();
        let file = File::open(&self.path)?;
        file.take(MAX_DOCUMENT_SIZE).read_to_end(&mut text)?;
        Ok(json::parse(&text)?)
    }

    /// Says why no record of it can be read, if it is not simply empty.
    pub fn check_readable(&self) -> Result<()> {
        if self.is_document() {
            self.document()?;
            return Ok(());
        }
        File::open(&self.path)?;
        let is_readable = self.size() == 0 || self.records_from(0).next().is_some();
        anyhow::ensure!(is_readable, "no line of it is JSON");
        Ok(())
    }

    /// When its last record was written. Copying a file changes its own time, so that is only the last resort.
    pub fn last_written(&self) -> Option<OffsetDateTime> {
        let recorded = if self.row.is_some() {
            None
        } else if self.is_document() {
            self.document().ok().as_ref().and_then(time_of)
        } else {
            TAIL_SIZES.iter().find_map(|tail| {
                let records = self.records_from(self.size().saturating_sub(*tail));
                records.filter_map(|record| time_of(&record)).max()
            })
        };
        recorded.or_else(|| {
            let age = self
                .modified()?
                .duration_since(SystemTime::UNIX_EPOCH)
                .ok()?;
            OffsetDateTime::UNIX_EPOCH.checked_add(age.try_into().ok()?)
        })
    }

    /// The records from the byte `offset` on. A line that is not JSON is passed over. A document is read whole.
    pub fn records_from(&self, offset: u64) -> Box<dyn Iterator<Item = Value>> {
        if !self.is_document() {
            return Box::new(self.lines_from(offset));
        }
        let mut document = self.document().unwrap_or_default();
        match document.get_mut("messages").map(Value::take) {
            Some(Value::Array(messages)) => Box::new(messages.into_iter()),
            _ => Box::new(std::iter::empty()),
        }
    }

    fn lines_from(&self, offset: u64) -> impl Iterator<Item = Value> + use<> {
        let mut file = File::open(&self.path).ok().map(BufReader::new);
        file.take_if(|file| file.seek(SeekFrom::Start(offset)).is_err());
        std::iter::from_fn(move || {
            loop {
                let mut line = Vec::new();
                let mut limited = file.as_mut()?.take(MAX_LINE_SIZE);
                if limited.read_until(b'\n', &mut line).ok()? == 0 {
                    return None;
                }
                if let Ok(record) = json::parse(&line) {
                    return Some(record);
                }
            }
        })
    }

    /// Completes the id and the directory from the first records.
    pub fn read_opening(&mut self, reader: &dyn Reader) {
        if self.row.is_some() {
            return;
        }
        if self.is_document() {
            let document = self.document().unwrap_or_default();
            self.native_id = document["sessionId"].as_str().map(str::to_owned);
            return;
        }
        let mut memory = Memory::default();
        let records = self.records_from(0).take(MAX_OPENING_RECORDS);
        let mut directory = None;
        for record in records {
            for event in events_of(reader, &record, &mut memory) {
                match event {
                    Event::SessionId(id) if self.native_id.is_none() => self.native_id = Some(id),
                    Event::Directory(path) if directory.is_none() => directory = Some(path),
                    _ => {}
                }
            }
            if self.native_id.is_some() && directory.is_some() {
                break;
            }
        }
        if let Some(directory) = directory {
            self.directory = Some(directory.into());
        }
    }

    /// Whether the agent was started in the working tree at `root`, and not in another repository inside it.
    pub fn is_of_worktree(&self, root: &Path) -> bool {
        let Some(directory) = &self.directory else {
            return false;
        };
        let directory = crate::platform::without_links(directory);
        let mut inner = directory.ancestors().take_while(|path| *path != root);
        directory.starts_with(root) && !inner.any(|path| path.join(".git").exists())
    }
}

fn time_of(record: &Value) -> Option<OffsetDateTime> {
    let text = TIME_FIELDS
        .iter()
        .find_map(|field| record.pointer(field)?.as_str())?;
    OffsetDateTime::parse(text, &Rfc3339).ok()
}

/// What is in `directory`, in the order of the names.
pub fn entries_of(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn json_lines_in(directory: &Path) -> Vec<PathBuf> {
    let mut paths = entries_of(directory);
    paths.retain(|path| path.extension().is_some_and(|found| found == "jsonl") && path.is_file());
    paths
}

/// The directories in `parent` whose names start with `prefix`. Agents name them after a project's path.
pub fn directories_starting_with(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths = entries_of(parent);
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().starts_with(prefix)
    });
    paths
}

/// `path` with a hyphen for each UTF-16 code unit that is no ASCII letter or digit, as JavaScript makes it.
pub fn hyphenated(path: &Path) -> String {
    let plain = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    path.to_string_lossy().encode_utf16().map(plain).collect()
}
