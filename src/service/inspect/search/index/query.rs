//! Asking the index for turns.

use anyhow::Result;
use rusqlite::params;

use super::database::{Database, TextId};

/// A word counts for most in a prompt, then in an answer, a tool call and its result. Of equals, the text that was
/// indexed last comes first.
const RANKED: &str = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 1.0, 2.0, 4.0, 8.0), rowid DESC";
const NEWEST_FIRST: &str =
    "SELECT text FROM turns GROUP BY text ORDER BY max(time) DESC, text DESC";

/// The original of a turn comes before its copies.
const PLACES: &str = "
    SELECT label, id, conversation, number, checkpoint, time, created_at, is_inherited
    FROM turns JOIN sessions ON sessions.ref = turns.session
    WHERE text = ?1 AND (?2 IS NULL OR session = ?2)
    ORDER BY is_inherited, is_fetched, time DESC, label";

pub struct Query {
    /// In FTS5's syntax. Without one, every turn matches.
    pub expression: Option<String>,
    pub tool_results: bool,
    /// In seconds since 1970.
    pub since: Option<i64>,
    /// The ref of the only session to search.
    pub session: Option<String>,
}

/// Where a text occurs.
pub struct Place {
    pub session: String,
    session_id: String,
    pub conversation: String,
    pub turn: u64,
    pub checkpoint: String,
    time: i64,
    pub created_at: String,
}

impl Place {
    /// It is the same for a turn and for its fetched copies.
    pub fn identity(&self) -> String {
        format!("{} {} {}", self.session_id, self.turn, self.conversation)
    }
}

impl Query {
    pub fn best_first(&self, database: &Database) -> Result<Vec<TextId>> {
        let expression = match &self.expression {
            Some(words) if !self.tool_results => Some(format!("- result : ({words})")),
            other => other.clone(),
        };
        let sql = match expression {
            Some(_) => RANKED,
            None => NEWEST_FIRST,
        };
        let mut select = database.connection.prepare(sql)?;
        let texts = select.query_map(rusqlite::params_from_iter(expression), |row| row.get(0))?;
        Ok(texts.collect::<Result<_, _>>()?)
    }

    /// The turns that have this text, without those that a fork has from another of them.
    pub fn places_of(&self, database: &Database, text: TextId) -> Result<Vec<Place>> {
        let mut select = database.connection.prepare_cached(PLACES)?;
        let mut rows = select.query(params![text, self.session])?;
        let mut places: Vec<Place> = Vec::new();
        while let Some(row) = rows.next()? {
            let number: i64 = row.get("number")?;
            let place = Place {
                session: row.get("label")?,
                session_id: row.get("id")?,
                conversation: row.get("conversation")?,
                turn: number as u64,
                checkpoint: row.get("checkpoint")?,
                time: row.get("time")?,
                created_at: row.get("created_at")?,
            };
            let is_inherited: bool = row.get("is_inherited")?;
            if !is_inherited || !places.iter().any(|other| other.turn == place.turn) {
                places.push(place);
            }
        }
        places.retain(|place| self.since.is_none_or(|since| place.time >= since));
        Ok(places)
    }
}
