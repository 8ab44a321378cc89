//! The tables of the index of edits. They hold paths, names and hashes, and no text of a file or a conversation.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use gix::ObjectId;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::edit::{Edit, NewEdit, Step};
use super::gap::Gap;
use crate::model::RepoPath;

/// Raise it when the tables or what an edit says change. The index is then built again.
const VERSION: i64 = 3;
/// How many of the latest edits that wrote one line are looked at.
const MAX_EDITS_OF_LINE: i64 = 40;

const TABLES: &str = "
    CREATE TABLE sessions (ref TEXT PRIMARY KEY, tip BLOB) WITHOUT ROWID;
    CREATE TABLE edits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, step BLOB, path BLOB, old_path BLOB,
        before BLOB, after BLOB, base BLOB, time INTEGER, is_distinctive INTEGER, details TEXT
    );
    CREATE INDEX edits_by_result ON edits (after, time);
    CREATE INDEX deletions ON edits (before) WHERE after IS NULL;
    CREATE INDEX edits_by_session ON edits (session);
    CREATE INDEX edits_by_time ON edits (time);
    CREATE TABLE gaps (session TEXT, since INTEGER, until INTEGER, author TEXT);
    CREATE TABLE lines (key INTEGER, edit INTEGER, PRIMARY KEY (key, edit)) WITHOUT ROWID;";

/// `secure_delete` overwrites what is deleted, since a short line could be guessed from its hash.
const SETTINGS: &str = "
    PRAGMA secure_delete = ON; PRAGMA cache_size = -32000; PRAGMA trusted_schema = OFF;";

pub type EditId = i64;

pub struct Database(Connection);

impl Database {
    /// All that is done with it is one transaction, up to the next `commit`.
    pub fn new(connection: Connection) -> Result<Self> {
        connection.execute_batch(SETTINGS)?;
        connection.execute_batch("BEGIN")?;
        let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        if version == 0 {
            connection.execute_batch(&format!("{TABLES} PRAGMA user_version = {VERSION};"))?;
        } else {
            ensure!(version == VERSION, "it is of another version");
        }
        Ok(Self(connection))
    }

    pub fn commit(&self) -> Result<()> {
        Ok(self.0.execute_batch("COMMIT; BEGIN")?)
    }

    /// The newest checkpoint that has been indexed, by the name of each session's ref.
    pub fn tips(&self) -> Result<HashMap<String, Option<ObjectId>>> {
        let mut select = self.0.prepare("SELECT ref, tip FROM sessions")?;
        let rows = select.query_map([], |row| Ok((row.get("ref")?, id_in(row, "tip")?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_tip(&self, session_ref: &str, tip: ObjectId) -> Result<()> {
        let mut replace = self
            .0
            .prepare_cached("REPLACE INTO sessions VALUES (?, ?)")?;
        replace.execute(params![session_ref, tip.as_slice()])?;
        Ok(())
    }

    pub fn remove_sessions(&self, session_refs: &[String]) -> Result<()> {
        if session_refs.is_empty() {
            return Ok(());
        }
        for name in session_refs {
            self.0
                .execute("DELETE FROM sessions WHERE ref = ?", [name])?;
            self.0
                .execute("DELETE FROM edits WHERE session = ?", [name])?;
            self.0
                .execute("DELETE FROM gaps WHERE session = ?", [name])?;
        }
        self.0.execute(
            "DELETE FROM lines WHERE edit NOT IN (SELECT id FROM edits)",
            [],
        )?;
        Ok(())
    }

    pub fn add(&self, new: &NewEdit) -> Result<()> {
        let edit = &new.edit;
        let bytes = |id: Option<ObjectId>| id.map(|id| id.as_slice().to_vec());
        let insert = "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let id = self.0.prepare_cached(insert)?.insert(params![
            &*edit.step.session_ref,
            edit.step.commit.as_slice(),
            edit.path.as_bytes(),
            edit.old_path.as_bytes(),
            bytes(edit.before),
            bytes(edit.after),
            bytes(edit.base),
            edit.time,
            edit.is_distinctive,
            serde_json::to_string(&edit.details)?,
        ])?;
        let mut insert = self
            .0
            .prepare_cached("INSERT OR IGNORE INTO lines VALUES (?, ?)")?;
        for key in &new.keys {
            insert.execute([*key, id])?;
        }
        Ok(())
    }

    pub fn add_gap(&self, session_ref: &str, gap: &Gap) -> Result<()> {
        let mut insert = self
            .0
            .prepare_cached("INSERT INTO gaps VALUES (?, ?, ?, ?)")?;
        insert.execute(params![session_ref, gap.since, gap.until, gap.author])?;
        Ok(())
    }

    pub fn gaps(&self) -> Result<Vec<Gap>> {
        let mut select = self.0.prepare_cached("SELECT * FROM gaps")?;
        let rows = select.query_map([], |row| {
            Ok(Gap {
                since: row.get("since")?,
                until: row.get("until")?,
                author: row.get("author")?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn edit(&self, id: EditId) -> Result<Edit> {
        let mut select = self.0.prepare_cached("SELECT * FROM edits WHERE id = ?")?;
        let mut rows = select.query([id])?;
        let row = rows.next()?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
        let commit = id_in(row, "step")?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
        Ok(Edit {
            step: Step {
                session_ref: Rc::from(row.get::<_, String>("session")?),
                commit,
            },
            path: RepoPath::new(row.get::<_, Vec<u8>>("path")?),
            old_path: RepoPath::new(row.get::<_, Vec<u8>>("old_path")?),
            before: id_in(row, "before")?,
            after: id_in(row, "after")?,
            base: id_in(row, "base")?,
            time: row.get("time")?,
            is_distinctive: row.get("is_distinctive")?,
            details: serde_json::from_str(&row.get::<_, String>("details")?)?,
        })
    }

    /// The first edit that gave a file this content. A local session comes before its fetched copy.
    pub fn first_with_result(&self, blob: ObjectId, path: &RepoPath) -> Result<Option<EditId>> {
        let mut select = self.0.prepare_cached(
            "SELECT id FROM edits WHERE after = ? AND (path = ? OR is_distinctive)
             ORDER BY time, session NOT LIKE 'refs/checkpoints/%' LIMIT 1",
        )?;
        let id = select.query_row([blob.as_slice(), path.as_bytes()], |row| row.get(0));
        Ok(id.optional()?)
    }

    /// The first edit that deleted this version of a file.
    pub fn first_deletion(&self, blob: ObjectId, path: &RepoPath) -> Result<Option<EditId>> {
        let mut select = self.0.prepare_cached(
            "SELECT id FROM edits INDEXED BY deletions WHERE after IS NULL AND before = ? AND path = ?
             ORDER BY time, session NOT LIKE 'refs/checkpoints/%' LIMIT 1",
        )?;
        let id = select.query_row([blob.as_slice(), path.as_bytes()], |row| row.get(0));
        Ok(id.optional()?)
    }

    pub fn that_wrote(&self, key: i64) -> Result<Vec<EditId>> {
        let select = "SELECT edit FROM lines WHERE key = ? ORDER BY edit DESC LIMIT ?";
        let mut select = self.0.prepare_cached(select)?;
        let ids = select.query_map([key, MAX_EDITS_OF_LINE], |row| row.get(0))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// When the oldest edit was made, in microseconds since 1970.
    pub fn earliest_time(&self) -> Result<Option<i64>> {
        let select = "SELECT min(time) FROM edits";
        Ok(self.0.query_row(select, [], |row| row.get(0))?)
    }
}

fn id_in(row: &Row, column: &str) -> rusqlite::Result<Option<ObjectId>> {
    let bytes: Option<Vec<u8>> = row.get(column)?;
    Ok(bytes.and_then(|bytes| ObjectId::try_from(bytes.as_slice()).ok()))
}
