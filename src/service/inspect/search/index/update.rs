//! Comparing the index with the refs, and bringing it into line.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::database::Database;
use super::extent::Extents;
use super::session::{Outcome, SessionIndexer};
use crate::git::Repo;
use crate::git::refs::{self, RefValue};
use crate::store::{Address, NOTES, Notes, SESSIONS, TRACKING};

/// The work is committed after this many bytes of text, so that an interrupted search loses little.
const BATCH_SIZE: usize = 64 << 20;

/// What the two refs of each session hold, by the name of its session ref.
pub struct Stamps(BTreeMap<String, String>);

impl Stamps {
    pub fn read(repo: &Repo) -> Result<Self> {
        let mut values = refs::below(repo, SESSIONS)?;
        values.extend(refs::below(repo, NOTES)?);
        values.extend(refs::below(repo, TRACKING)?);
        let text_of = |value: Option<&RefValue>| match value {
            Some(RefValue::At(id)) => id.to_string(),
            _ => String::new(),
        };
        let mut stamps = BTreeMap::new();
        for (name, value) in &values {
            if let Some(address) = Address::of_ref(name) {
                let notes = values.get(&address.notes_ref());
                let stamp = format!("{} {}", text_of(Some(value)), text_of(notes));
                stamps.insert(name.clone(), stamp);
            }
        }
        Ok(Self(stamps))
    }
}

/// The sessions to index. From the others, text that has gone is only taken out.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    All,
    One(&'a Address),
    None,
}

/// A session whose refs are not what the index says.
struct Changed<'a> {
    address: Address,
    /// `None` if its ref has gone.
    stamp: Option<&'a str>,
    indexed: Option<Indexed>,
}

struct Indexed {
    /// `None` if not all of the session could be read.
    stamp: Option<String>,
    /// As JSON, since few are ever needed.
    extents: String,
}

/// It writes nothing if the index is up to date.
pub fn update(repo: &Repo, database: &Database, stamps: &Stamps, wanted: Wanted) -> Result<()> {
    let changed = changed_sessions(database, stamps)?;
    let mut outcome = Outcome::default();
    let mut transaction = database.connection.unchecked_transaction()?;
    for (done, session) in changed.iter().enumerate() {
        update_session(repo, database, session, wanted, &mut outcome)?;
        // Removed text is scrubbed in the transaction that removes it, so that an interrupt cannot leave its words.
        if outcome.size >= BATCH_SIZE && !outcome.has_lost_text {
            transaction.commit()?;
            transaction = database.connection.unchecked_transaction()?;
            outcome.size = 0;
        }
        if matches!(wanted, Wanted::All) {
            repo.observer
                .progress("Indexing sessions", done + 1, changed.len());
        }
    }
    if outcome.has_lost_text {
        database.scrub()?;
    }
    Ok(transaction.commit()?)
}

fn changed_sessions<'a>(database: &Database, stamps: &'a Stamps) -> Result<Vec<Changed<'a>>> {
    let mut indexed: BTreeMap<String, Indexed> = BTreeMap::new();
    let mut select = database
        .connection
        .prepare("SELECT ref, stamp, extents FROM sessions")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let session = Indexed {
            stamp: row.get("stamp")?,
            extents: row.get("extents")?,
        };
        indexed.insert(row.get("ref")?, session);
    }

    let address_of = |name: &str| Address::of_ref(name).context("it names no session");
    let mut changed = Vec::new();
    for (name, stamp) in &stamps.0 {
        let known = indexed.remove(name);
        if known.as_ref().and_then(|known| known.stamp.as_ref()) != Some(stamp) {
            changed.push(Changed {
                address: address_of(name)?,
                stamp: Some(stamp),
                indexed: known,
            });
        }
    }
    // These come last, so that the texts of a session that was renamed are used again.
    for (name, known) in indexed {
        changed.push(Changed {
            address: address_of(&name)?,
            stamp: None,
            indexed: Some(known),
        });
    }
    Ok(changed)
}

fn update_session(
    repo: &Repo,
    database: &Database,
    session: &Changed,
    wanted: Wanted,
    outcome: &mut Outcome,
) -> Result<()> {
    let address = &session.address;
    let is_wanted = match wanted {
        Wanted::All => true,
        Wanted::One(one) => one == address,
        Wanted::None => false,
    };
    let mut extents = Extents::new();
    let mut was_complete = false;
    if let Some(indexed) = &session.indexed {
        extents = serde_json::from_str(&indexed.extents)?;
        was_complete = indexed.stamp.is_some();
    }
    if is_wanted && let Some(stamp) = session.stamp {
        // A ref of another tool is never indexed, and must not make every search write.
        if session.indexed.is_none() && matches!(address.tip(repo), Ok(None)) {
            return Ok(());
        }
        if !was_complete {
            extents.clear();
        }
        return SessionIndexer::begin(repo, database, address, outcome)?.index(stamp, &extents);
    }
    // What cannot be read may have lost anything.
    if session.indexed.is_some() && !still_has(repo, address, &extents).unwrap_or(false) {
        SessionIndexer::begin(repo, database, address, outcome)?.remove()?;
    }
    Ok(())
}

/// Whether the session has all the text that was indexed. Pruning seldom takes any from its newest conversations.
fn still_has(repo: &Repo, address: &Address, extents: &Extents) -> Result<bool> {
    let Some(tip) = address.tip(repo)? else {
        return Ok(false);
    };
    let note = Notes::of(repo, &tip)?;
    for (name, extent) in extents {
        match note.conversations.get(name) {
            Some(conversation) if extent.is_part_of(repo, conversation)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}
