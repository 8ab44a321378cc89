//! Reading sessions from the agent's SQLite database, into the shape that `opencode export` prints.
//!
//! Even a read-only connection takes locks, and makes a log and its index beside the database. So a database at rest
//! is opened as immutable. That would miss what is only in the write-ahead log, so one with a log is read from a copy.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::agents::transcript_files::{DatabaseRow, TranscriptFile, entries_of};
use crate::model::json;

const MAX_COPIES_TRIED: usize = 3;
const LOG_SUFFIX: &str = "-wal";

const SESSIONS: &str = "SELECT id, parent_id, directory, time_updated FROM session ORDER BY id";
const SESSION: &str = "SELECT slug, project_id, directory, title, version, time_created, time_updated, parent_id \
    FROM session WHERE id = ?1";
const MESSAGES: &str =
    "SELECT id, data FROM message WHERE session_id = ?1 ORDER BY time_created, id";
const PARTS: &str = "SELECT id, data FROM part WHERE message_id = ?1 ORDER BY id";

/// The databases of the agent `name`. Each release channel but the usual one has its own, `<name>-<channel>.db`.
pub fn paths(home: &Path, name: &str) -> Vec<PathBuf> {
    let mut paths = entries_of(home);
    paths.retain(|path| {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        file.starts_with(name) && file.ends_with(".db") && path.is_file()
    });
    paths
}

/// When the database or its log was last written.
pub fn modified(path: &Path) -> Option<SystemTime> {
    modified_at(path).max(modified_at(&log_of(path)))
}

/// The sessions that may be of `root` or below. If the database cannot be read, one that fails stands for them all.
pub fn sessions(path: &Path, root: &Path) -> Vec<TranscriptFile> {
    read_sessions(path).unwrap_or_else(|error| {
        let cause = format!("{error:#}");
        let mut file = TranscriptFile::at(path.to_owned());
        file.directory = Some(root.to_owned());
        file.row = Some(DatabaseRow {
            parent: None,
            updated: SystemTime::UNIX_EPOCH,
            export: Arc::new(move || Err(anyhow!(cause.clone()))),
        });
        vec![file]
    })
}

fn read_sessions(path: &Path) -> Result<Vec<TranscriptFile>> {
    let database = Arc::new(Mutex::new(Database::open(path)?));
    let opened = database.lock().unwrap_or_else(PoisonError::into_inner);
    let mut statement = opened.connection.prepare(SESSIONS)?;
    let mut rows = statement.query([])?;
    let mut files = Vec::new();
    while let Some(row) = rows.next()? {
        let id: String = row.get(0)?;
        let directory: String = row.get(2)?;
        let milliseconds: i64 = row.get(3)?;
        let age = Duration::from_millis(milliseconds.try_into().unwrap_or(0));
        let mut file = TranscriptFile::at(path.to_owned());
        file.native_id = Some(id.clone());
        file.directory = Some(directory.into());
        let shared = database.clone();
        let export = move || {
            let database = shared.lock().unwrap_or_else(PoisonError::into_inner);
            database.export(&id)
        };
        let epoch = SystemTime::UNIX_EPOCH;
        file.row = Some(DatabaseRow {
            parent: row.get(1)?,
            updated: epoch.checked_add(age).unwrap_or(epoch),
            export: Arc::new(export),
        });
        files.push(file);
    }
    Ok(files)
}

struct Database {
    connection: Connection,
    _copy: Option<PrivateCopy>,
}

impl Database {
    fn open(path: &Path) -> Result<Self> {
        let has_log = log_of(path).metadata().is_ok_and(|log| log.len() > 0);
        if !has_log {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            return Ok(Self {
                connection: Connection::open_with_flags(immutable_uri(path), flags)?,
                _copy: None,
            });
        }
        let copy = PrivateCopy::of(path).context("cannot make a temporary copy of the database")?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
        Ok(Self {
            connection: Connection::open_with_flags(copy.database.path(), flags)?,
            _copy: Some(copy),
        })
    }

    fn export(&self, session: &str) -> Result<Value> {
        let mut messages = Vec::new();
        for mut info in self.records(MESSAGES, session)? {
            info["sessionID"] = session.into();
            let message = info["id"].as_str().unwrap_or_default();
            let mut parts = self.records(PARTS, message)?;
            for part in &mut parts {
                part["sessionID"] = session.into();
                part["messageID"] = message.into();
            }
            messages.push(json!({"info": info, "parts": parts}));
        }
        Ok(json!({"info": self.info(session)?, "messages": messages}))
    }

    fn info(&self, session: &str) -> Result<Value> {
        let info = self.connection.query_row(SESSION, [session], |row| {
            let mut info = json!({
                "id": session,
                "slug": row.get::<_, String>(0)?,
                "projectID": row.get::<_, String>(1)?,
                "directory": row.get::<_, String>(2)?,
                "title": row.get::<_, String>(3)?,
                "version": row.get::<_, String>(4)?,
                "time": {"created": row.get::<_, i64>(5)?, "updated": row.get::<_, i64>(6)?},
            });
            if let Some(parent) = row.get::<_, Option<String>>(7)? {
                info["parentID"] = parent.into();
            }
            Ok(info)
        })?;
        Ok(info)
    }

    /// The JSON object in each row that `query` finds for `key`, with the row's id added.
    fn records(&self, query: &str, key: &str) -> Result<Vec<Value>> {
        let mut statement = self.connection.prepare_cached(query)?;
        let mut rows = statement.query([key])?;
        let mut records = Vec::new();
        while let Some(row) = rows.next()? {
            let id: String = row.get(0)?;
            let Ok(mut record @ Value::Object(_)) = json::parse(row.get_ref(1)?.as_bytes()?) else {
                bail!("the row {id} is not a JSON object");
            };
            record["id"] = id.into();
            records.push(record);
        }
        Ok(records)
    }
}

/// A database and its log, in files that only this user can read. They go when it is dropped.
struct PrivateCopy {
    database: NamedTempFile,
    _log: NamedTempFile,
    _directory: TempDir,
}

impl PrivateCopy {
    fn of(path: &Path) -> Result<Self> {
        for _ in 0..MAX_COPIES_TRIED {
            let before = modified_at(path);
            let directory = tempfile::tempdir()?;
            let database = copy_into(&directory, "copy", path)?;
            let log = copy_into(&directory, &format!("copy{LOG_SUFFIX}"), &log_of(path))?;
            // The two belong together unless the agent has moved pages from the log meanwhile.
            if modified_at(path) == before {
                return Ok(Self {
                    database,
                    _log: log,
                    _directory: directory,
                });
            }
        }
        bail!("it keeps changing; try again when the agent is idle")
    }
}

fn copy_into(directory: &TempDir, name: &str, source: &Path) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let mut copy = builder.prefix(name).rand_bytes(0).tempfile_in(directory)?;
    io::copy(&mut File::open(source)?, copy.as_file_mut())?;
    Ok(copy)
}

fn log_of(database: &Path) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(LOG_SUFFIX);
    path.into()
}

fn modified_at(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Every byte of the path is escaped, so none can be taken for a part of the URI.
fn immutable_uri(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
    format!("file:{escaped}?immutable=1")
}
