//! The index of edits: a cache that is rebuilt from the sessions' refs, and that no hook adds to.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use gix::ObjectId;
use rusqlite::{Connection, OpenFlags};

use super::brought::OtherWork;
use super::database::Database;
use super::edit::{edits_before_first, edits_of_step};
use super::gap::Gap;
use crate::git::refs::{self, RefValue};
use crate::git::{Repo, wait};
use crate::model::error::kind_of;
use crate::model::{Checkpoint, ErrorKind, History};
use crate::platform::disk::{self, Lock};
use crate::store::{Address, SESSIONS, TRACKING};

/// What has been indexed is kept after so many sessions, in case the command is interrupted.
const SESSIONS_IN_TRANSACTION: usize = 50;

pub struct Index {
    pub database: Database,
    pub has_sessions: bool,
    _lock: Option<Lock>,
}

/// An index that is up to date. In a repository that cannot be written it is a temporary one.
pub fn open(repo: &Rc<Repo>) -> Result<Index> {
    let lock = match lock(repo) {
        Err(error) if kind_of(&error) == ErrorKind::Busy => return Err(error),
        other => other.ok(),
    };
    let tips = tips(repo)?;
    let updated = |database: Result<Database>| update(repo, database?, &tips);
    let database = if lock.is_some() {
        updated(open_file(repo)).or_else(|_| {
            delete(repo)?;
            updated(open_file(repo))
        })
    } else {
        updated(Database::new(Connection::open("")?))
    };
    Ok(Index {
        database: database.context("cannot index the sessions' changes")?,
        has_sessions: !tips.is_empty(),
        _lock: lock,
    })
}

/// Takes out the sessions that have been deleted or rewritten. It adds nothing, and makes no index.
pub fn remove_stale(repo: &Repo) -> Result<()> {
    if repo.paths().authorship_index().symlink_metadata().is_err() {
        return Ok(());
    }
    let remove = || {
        let _lock = lock(repo)?;
        let database = open_file(repo)?;
        remove_stale_sessions(repo, &database, &tips(repo)?)?;
        database.commit()
    };
    remove().or_else(|_| delete(repo))
}

fn lock(repo: &Repo) -> Result<Lock> {
    let path = repo.paths().authorship_index().with_file_name("lock");
    wait::for_lock(&*repo.observer, &path, "the index of changes")
}

fn open_file(repo: &Repo) -> Result<Database> {
    let path = repo.paths().authorship_index();
    // SQLite would let everyone read a file that it makes.
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        delete(repo)?;
        let permissions = if repo.is_shared() {
            disk::ORDINARY
        } else {
            disk::PRIVATE
        };
        disk::create(&path, permissions, &[])?;
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Database::new(Connection::open_with_flags(path, flags)?)
}

fn delete(repo: &Repo) -> Result<()> {
    let path = repo.paths().authorship_index();
    disk::remove(&path)?;
    disk::remove(&path.with_extension("sqlite-journal"))
}

/// The commit of each session, local or fetched, by the name of its ref.
fn tips(repo: &Repo) -> Result<BTreeMap<String, ObjectId>> {
    let mut tips = BTreeMap::new();
    for prefix in [SESSIONS, TRACKING] {
        for (name, value) in refs::below(repo, prefix)? {
            if let RefValue::At(commit) = value
                && Address::of_ref(&name).is_some()
            {
                tips.insert(name, commit);
            }
        }
    }
    Ok(tips)
}

fn load(repo: &Repo, session_ref: &str, commit: ObjectId) -> Result<Option<Checkpoint>> {
    match Address::of_ref(session_ref) {
        Some(address) => address.load(repo, commit),
        None => Ok(None),
    }
}

fn remove_stale_sessions(
    repo: &Repo,
    database: &Database,
    tips: &BTreeMap<String, ObjectId>,
) -> Result<()> {
    let mut stale = Vec::new();
    for (name, indexed) in database.tips()? {
        let is_kept = tips.get(&name).is_some_and(|tip| {
            let has_grown = || {
                let tip = load(repo, &name, *tip).ok()??;
                repo.find(&tip, |earlier| Some(earlier.commit) == indexed)
                    .ok()?
            };
            Some(*tip) == indexed || has_grown().is_some()
        });
        if !is_kept {
            stale.push(name);
        }
    }
    database.remove_sessions(&stale)
}

fn update(
    repo: &Rc<Repo>,
    database: Database,
    tips: &BTreeMap<String, ObjectId>,
) -> Result<Database> {
    remove_stale_sessions(repo, &database, tips)?;
    let indexed = database.tips()?;
    let indexed_tip = |name: &str| indexed.get(name).copied().flatten();
    let is_behind = |(name, tip): &(&String, &ObjectId)| indexed_tip(name) != Some(**tip);
    let behind: Vec<_> = tips.iter().filter(is_behind).collect();
    for (done, (name, tip)) in behind.iter().enumerate() {
        add_session(repo, &database, name, **tip, indexed_tip(name))?;
        repo.observer
            .progress("Indexing changes", done + 1, behind.len());
        if done % SESSIONS_IN_TRANSACTION == 0 {
            database.commit()?;
        }
    }
    database.commit()?;
    Ok(database)
}

/// Adds the steps after the checkpoint `indexed`. What cannot be read is reported each time, and tried again.
fn add_session(
    repo: &Rc<Repo>,
    database: &Database,
    session_ref: &str,
    tip: ObjectId,
    indexed: Option<ObjectId>,
) -> Result<()> {
    let mut checkpoints = Vec::new();
    let mut next = load(repo, session_ref, tip);
    let mut previous = loop {
        match next {
            Ok(Some(checkpoint)) if Some(checkpoint.commit) != indexed => {
                next = repo.previous_with_files(&checkpoint);
                checkpoints.push(checkpoint);
            }
            Ok(known) => break known,
            Err(error) => {
                mention_unreadable(repo, session_ref, &error);
                return Ok(());
            }
        }
    };
    let mut other_work = OtherWork::new(repo);
    for checkpoint in checkpoints.into_iter().rev() {
        if checkpoint.has_files() {
            let before = previous.as_ref().filter(|previous| previous.has_files());
            match add_step(repo, database, &mut other_work, before, &checkpoint) {
                Err(error) if error.is::<rusqlite::Error>() => return Err(error),
                Err(error) => {
                    mention_unreadable(repo, &checkpoint.id(), &error);
                    return Ok(());
                }
                Ok(()) => {}
            }
        }
        database.set_tip(session_ref, checkpoint.commit)?;
        previous = Some(checkpoint);
    }
    Ok(())
}

fn add_step(
    repo: &Rc<Repo>,
    database: &Database,
    other_work: &mut OtherWork,
    previous: Option<&Checkpoint>,
    checkpoint: &Checkpoint,
) -> Result<()> {
    let mut add = |edit| database.add(&edit);
    if let Some(gap) = Gap::before(repo, previous, checkpoint)? {
        database.add_gap(&Address::of(checkpoint).session_ref(), &gap)?;
        if previous.is_none() {
            edits_before_first(repo, &gap, checkpoint, &mut add)?;
        }
    }
    edits_of_step(repo, other_work, previous, checkpoint, &mut add)
}

fn mention_unreadable(repo: &Repo, name: &str, error: &anyhow::Error) {
    let notice = format!(
        "{name} cannot be read, so lines that it wrote may be given to a person: {error:#}"
    );
    repo.observer.notice(&notice);
}
