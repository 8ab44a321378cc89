//! Indexing the conversations of one session.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;

use super::database::{Database, TextId};
use super::extent::{Extent, Extents};
use crate::agents;
use crate::conversation::chunks;
use crate::conversation::turns::{self, Message};
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::text::{clip, size};
use crate::model::{Checkpoint, Note};
use crate::service::inspect::search::hit::Source;
use crate::service::inspect::search::passage::Passage;
use crate::store::{Address, Notes};
use crate::timeline::lineage::{Part, lineage};

/// A turn is indexed in one piece, so these bound the memory. Each has its own, so that no output crowds out an answer.
const MAX_SIZE_OF_RESULTS: usize = 16 << 20;
const MAX_SIZE_OF_THE_REST: usize = 16 << 20;

/// The texts of a conversation's turns, by their numbers.
type Turns = BTreeMap<u64, TextId>;

/// What a change to the index came to.
#[derive(Default)]
pub struct Outcome {
    /// Some text has gone from a session, so the index must be scrubbed.
    pub has_lost_text: bool,
    /// How many bytes of text were read.
    pub size: usize,
}

/// Replaces the rows of one session.
pub struct SessionIndexer<'a> {
    repo: &'a Repo,
    database: &'a Database,
    address: &'a Address,
    outcome: &'a mut Outcome,
    /// The turns that were in the index, by the names of their conversations.
    old: BTreeMap<String, Turns>,
    is_complete: bool,
}

impl<'a> SessionIndexer<'a> {
    /// Takes the session's rows out. Its texts stay until `index` or `remove` has decided on them.
    pub fn begin(
        repo: &'a Repo,
        database: &'a Database,
        address: &'a Address,
        outcome: &'a mut Outcome,
    ) -> Result<Self> {
        let connection = &database.connection;
        let ref_name = address.session_ref();
        let mut old: BTreeMap<String, Turns> = BTreeMap::new();
        let mut select = connection
            .prepare_cached("SELECT conversation, number, text FROM turns WHERE session = ?")?;
        let mut rows = select.query([&ref_name])?;
        while let Some(row) = rows.next()? {
            let number: i64 = row.get("number")?;
            let turns = old.entry(row.get("conversation")?).or_default();
            turns.insert(number as u64, row.get("text")?);
        }
        if !old.is_empty() {
            connection.execute("DELETE FROM turns WHERE session = ?", [&ref_name])?;
        }
        connection.execute("DELETE FROM sessions WHERE ref = ?", [&ref_name])?;
        Ok(Self {
            repo,
            database,
            address,
            outcome,
            old,
            is_complete: true,
        })
    }

    pub fn remove(self) -> Result<()> {
        self.outcome.has_lost_text |= !self.old.is_empty();
        self.release_old_texts()
    }

    /// `known` is what the index had. What cannot be read is reported, and is tried again by the next search.
    pub fn index(mut self, stamp: &str, known: &Extents) -> Result<()> {
        let tip = match self.address.tip(self.repo) {
            Ok(Some(tip)) => tip,
            Ok(None) => return self.remove(),
            Err(error) => return self.skip(&error),
        };
        let notes = match Notes::open(self.repo, self.address) {
            Ok(notes) => notes,
            Err(error) => return self.skip(&error),
        };
        let note = match notes.read(&tip) {
            Ok(note) => note,
            Err(error) => return self.skip(&error),
        };

        let mut extents = Extents::new();
        let mut new = BTreeMap::new();
        for (name, conversation) in &note.conversations {
            let extent = Extent::of(conversation);
            let turns = match self.old.get(name) {
                Some(old) if known.get(name) == Some(&extent) => old.clone(),
                _ => self.add_conversation(name, conversation)?,
            };
            new.insert(name.clone(), turns);
            extents.insert(name.clone(), extent);
        }
        for (name, old) in &self.old {
            let is_kept = |number| new.get(name).is_some_and(|new| new.contains_key(number));
            self.outcome.has_lost_text |= !old.keys().all(is_kept);
        }
        self.place_turns(&tip, &notes, &note, new)?;

        let insert = "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)";
        let row = params![
            self.address.session_ref(),
            tip.session_label(),
            tip.session_id.to_string(),
            tip.remote.is_some(),
            self.is_complete.then_some(stamp),
            serde_json::to_string(&extents)?,
        ];
        self.database.connection.execute(insert, row)?;
        self.release_old_texts()
    }

    fn skip(mut self, error: &anyhow::Error) -> Result<()> {
        self.report(error);
        self.remove()
    }

    fn report(&mut self, error: &anyhow::Error) {
        self.is_complete = false;
        let notice = format!("not all of {} could be searched: {error:#}", self.address);
        self.repo.observer.notice(&notice);
    }

    fn release_old_texts(&self) -> Result<()> {
        for text in self.old.values().flat_map(Turns::values) {
            self.database.release_text(*text)?;
        }
        Ok(())
    }

    fn add_conversation(&mut self, name: &str, conversation: &Conversation) -> Result<Turns> {
        let repo = self.repo;
        let mut added = Turns::new();
        let mut open = OpenTurn::default();
        let walked = chunks::segments(repo, conversation).and_then(|segments| {
            turns::walk(repo, &agents::readers(), &segments, |position, event| {
                if position.turn != open.number {
                    self.add_turn(name, std::mem::take(&mut open), &mut added)?;
                    open.number = position.turn;
                }
                if let Some(passage) = Message::of(event).and_then(Passage::of_message) {
                    open.push(passage);
                }
                Ok(())
            })
        });
        match walked {
            Err(error) if error.is::<rusqlite::Error>() => return Err(error),
            Err(error) => self.report(&error),
            Ok(()) => {}
        }
        self.add_turn(name, open, &mut added)?;
        Ok(added)
    }

    fn add_turn(&mut self, name: &str, turn: OpenTurn, added: &mut Turns) -> Result<()> {
        if turn.passages.is_empty() {
            return Ok(());
        }
        let text = self.database.add_text(&turn.passages)?;
        added.insert(turn.number, text);
        self.outcome.size += turn.size_of_results + turn.size_of_the_rest;

        let old = self.old.get(name).and_then(|old| old.get(&turn.number));
        if old == Some(&text) {
            return Ok(());
        }
        if let Some(old) = old {
            self.outcome.has_lost_text |= !self.database.is_start_of(*old, &turn.passages)?;
        }
        if turn.is_cut {
            self.repo.observer.notice(&format!(
                "only the first {} of turn {} of {} are searched for words; a search for one text reads all of it",
                size(MAX_SIZE_OF_RESULTS as u64),
                turn.number,
                self.address
            ));
        }
        Ok(())
    }

    /// Gives each turn the first checkpoint that has all of it, as `history` does, in one pass for all conversations.
    fn place_turns(
        &self,
        tip: &Checkpoint,
        notes: &Notes,
        newest: &Note,
        mut unplaced: BTreeMap<String, Turns>,
    ) -> Result<()> {
        let mut later = tip.clone();
        for earlier in lineage(self.repo, tip, Part::Conversation) {
            unplaced.retain(|_, turns| !turns.is_empty());
            if unplaced.is_empty() {
                break;
            }
            let Ok(note) = notes.read(&earlier) else {
                continue;
            };
            for (name, turns) in &mut unplaced {
                let first_unfinished = match note.conversations.get(name) {
                    Some(conversation) => conversation.finished_turns().saturating_add(1),
                    None => 0,
                };
                self.insert_turns(
                    name,
                    &turns.split_off(&first_unfinished),
                    &later,
                    Origin::Own,
                )?;
            }
            later = earlier;
        }
        // The oldest checkpoint had these already.
        let origin = match newest.parent {
            Some(_) => Origin::Inherited,
            None => Origin::Own,
        };
        for (name, turns) in &unplaced {
            self.insert_turns(name, turns, &later, origin)?;
        }
        Ok(())
    }

    fn insert_turns(
        &self,
        name: &str,
        turns: &Turns,
        saved_in: &Checkpoint,
        origin: Origin,
    ) -> Result<()> {
        for (number, text) in turns {
            let insert = "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
            let row = params![
                self.address.session_ref(),
                name,
                *number as i64,
                text,
                saved_in.id(),
                saved_in.time.unix_timestamp(),
                saved_in.created_at(),
                origin == Origin::Inherited,
            ];
            let connection = &self.database.connection;
            connection.prepare_cached(insert)?.execute(row)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Own,
    /// From the session that this one was forked from.
    Inherited,
}

/// The turn that is being read.
#[derive(Default)]
struct OpenTurn {
    number: u64,
    passages: Vec<Passage>,
    size_of_results: usize,
    size_of_the_rest: usize,
    is_cut: bool,
}

impl OpenTurn {
    fn push(&mut self, mut passage: Passage) {
        let (used, limit) = match passage.source {
            Source::ToolResult => (&mut self.size_of_results, MAX_SIZE_OF_RESULTS),
            _ => (&mut self.size_of_the_rest, MAX_SIZE_OF_THE_REST),
        };
        let room = limit.saturating_sub(*used);
        if passage.text.len() > room {
            self.is_cut = true;
            passage.text = clip(&passage.text, room).into_owned();
        }
        if room > 0 {
            *used += size_of::<Passage>() + passage.text.len();
            self.passages.push(passage);
        }
    }
}
