//! The tables of the index, and the texts in them.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use xxhash_rust::xxh3::Xxh3;

use super::zlib;
use crate::service::inspect::search::hit::Source;
use crate::service::inspect::search::passage::Passage;
use crate::service::inspect::search::tokens;

/// Raise it when the tables, the tokens or what a reader makes of a transcript change. The index is then built again.
const VERSION: i64 = 2;

/// Forks and fetched copies repeat turns, so a text is stored once and `turns` says where it occurs.
/// Most words are in results. Those come first, since FTS5 spends two more bytes on a word in any other column.
const TABLES: &str = "
    CREATE TABLE sessions (
        ref TEXT PRIMARY KEY, label TEXT, id TEXT, is_fetched INTEGER, stamp TEXT, extents TEXT
    ) WITHOUT ROWID;
    CREATE TABLE turns (
        session TEXT, conversation TEXT, number INTEGER, text INTEGER,
        checkpoint TEXT, time INTEGER, created_at TEXT, is_inherited INTEGER,
        PRIMARY KEY (session, conversation, number)
    ) WITHOUT ROWID;
    CREATE INDEX turns_by_text ON turns (text);
    CREATE TABLE texts (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, count INTEGER, passages BLOB);
    CREATE VIRTUAL TABLE words USING fts5 (
        result, call, answer, prompt, content = '', contentless_delete = 1, tokenize = 'ascii'
    );
    INSERT INTO words (words, rank) VALUES ('hashsize', 16000000);";

/// `secure_delete` overwrites what is deleted. The journal is of the kind that is removed at each commit.
const SETTINGS: &str = "
    PRAGMA secure_delete = ON; PRAGMA cache_size = -16000; PRAGMA trusted_schema = OFF;";

/// The id of a row of `texts`, and of the same row of `words`.
pub type TextId = i64;

pub struct Database {
    pub(super) connection: Connection,
}

impl Database {
    /// Opens a file that exists, and makes the tables if it is empty.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Self::prepare(Connection::open_with_flags(path, flags)?)
    }

    pub(super) fn open_to_read(path: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Self::prepare(Connection::open_with_flags(path, flags)?)
    }

    /// SQLite keeps it in a private file that has no name.
    pub(super) fn temporary() -> Result<Self> {
        Self::prepare(Connection::open("")?)
    }

    fn prepare(connection: Connection) -> Result<Self> {
        connection.execute_batch(SETTINGS)?;
        let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        if version == 0 {
            connection.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"
            ))?;
        } else {
            ensure!(version == VERSION, "it is of another version");
        }
        Ok(Self { connection })
    }

    /// Stores and indexes the passages of a turn, unless another turn has the same.
    pub(super) fn add_text(&self, passages: &[Passage]) -> Result<TextId> {
        let digest = digest_of(passages);
        let known = self
            .connection
            .prepare_cached("SELECT id FROM texts WHERE digest = ?")?
            .query_row([digest], |row| row.get(0))
            .optional()?;
        if let Some(id) = known {
            return Ok(id);
        }
        let compressed = zlib::compress(&serde_json::to_vec(passages)?)?;
        let id = self
            .connection
            .prepare_cached("INSERT INTO texts (digest, count, passages) VALUES (?, ?, ?)")?
            .insert(params![digest, passages.len() as i64, compressed])?;

        let column = |source: Source| {
            let mut indexed = String::new();
            for passage in passages.iter().filter(|passage| passage.source == source) {
                tokens::push_indexed(&passage.text, &mut indexed);
            }
            indexed
        };
        let insert =
            "INSERT INTO words (rowid, prompt, answer, call, result) VALUES (?, ?, ?, ?, ?)";
        self.connection.prepare_cached(insert)?.execute(params![
            id,
            column(Source::Prompt),
            column(Source::Answer),
            column(Source::ToolCall),
            column(Source::ToolResult),
        ])?;
        Ok(id)
    }

    pub fn passages(&self, text: TextId) -> Result<Vec<Passage>> {
        let compressed: Vec<u8> = self
            .connection
            .prepare_cached("SELECT passages FROM texts WHERE id = ?")?
            .query_row([text], |row| row.get(0))?;
        Ok(serde_json::from_slice(&zlib::decompress(&compressed)?)?)
    }

    /// Whether `passages` begin with all of `text`, as when a turn has gone on since it was indexed.
    pub(super) fn is_start_of(&self, text: TextId, passages: &[Passage]) -> Result<bool> {
        let mut select = self
            .connection
            .prepare_cached("SELECT count, digest FROM texts WHERE id = ?")?;
        let is_start = select.query_row([text], |row| {
            let count: u32 = row.get("count")?;
            let digest: [u8; 16] = row.get("digest")?;
            Ok(passages.get(..count as usize).map(digest_of) == Some(digest))
        })?;
        Ok(is_start)
    }

    /// Removes a text unless a turn has it. Its words stay in FTS5's segments, hidden, until `scrub`.
    pub(super) fn release_text(&self, text: TextId) -> Result<()> {
        let mut users = self
            .connection
            .prepare_cached("SELECT 1 FROM turns WHERE text = ?")?;
        if !users.exists([text])? {
            self.connection
                .execute("DELETE FROM texts WHERE id = ?", [text])?;
            self.connection
                .execute("DELETE FROM words WHERE rowid = ?", [text])?;
        }
        Ok(())
    }

    /// Writes FTS5's segments again without the words of the texts that were removed.
    pub(super) fn scrub(&self) -> Result<()> {
        let optimize = "INSERT INTO words (words) VALUES ('optimize')";
        self.connection.execute(optimize, [])?;
        Ok(())
    }
}

fn digest_of(passages: &[Passage]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    for passage in passages {
        hasher.update(&[passage.source as u8]);
        hasher.update(&(passage.text.len() as u64).to_le_bytes());
        hasher.update(passage.text.as_bytes());
    }
    hasher.digest128().to_le_bytes()
}
