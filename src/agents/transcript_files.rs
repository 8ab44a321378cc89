//! Finding the transcripts that an agent has kept of its sessions in one worktree. They are only ever read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use crate::conversation::readers::{Event, Reader};
use crate::model::conversation::Memory;
use crate::model::json;

/// The session's id and directory are looked for in this many records.
const MAX_OPENING_RECORDS: usize = 200;
const MAX_LINE_SIZE: u64 = 64 << 20;

/// A transcript, and what its place says about it.
#[derive(Clone)]
pub struct TranscriptFile {
    pub path: PathBuf,
    /// The agent's id for the session, if that is in the path.
    pub native_id: Option<String>,
    /// Where the agent was started, if the place tells. The records have the last word.
    pub directory: Option<PathBuf>,
}

impl TranscriptFile {
    pub fn at(path: PathBuf) -> Self {
        Self {
            path,
            native_id: None,
            directory: None,
        }
    }

    /// A file that is named after its session.
    pub fn named_by_id(path: PathBuf, directory: Option<&Path>) -> Self {
        let stem = path.file_stem().unwrap_or_default();
        Self {
            native_id: Some(stem.to_string_lossy().into_owned()),
            directory: directory.map(Path::to_owned),
            path,
        }
    }

    pub fn modified(&self) -> Option<SystemTime> {
        self.path.metadata().ok()?.modified().ok()
    }

    /// The records from the byte `offset` on. A line that is not JSON is passed over.
    pub fn records_from(&self, offset: u64) -> impl Iterator<Item = Value> + use<> {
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
        let mut memory = Memory::default();
        let records = self.records_from(0).take(MAX_OPENING_RECORDS);
        let mut directory = None;
        for record in records {
            for event in reader.read(&record, &mut memory) {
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
