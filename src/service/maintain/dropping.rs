//! Dropping checkpoints from a session, and with them those in nested repositories that nothing else names.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::Result;
use gix::ObjectId;

use super::links::{self, Cache, NestedSession};
use super::removal::checkpoints_of;
use super::size;
use crate::engine::{Access, Transaction, Workspace, lfs};
use crate::git::garbage::{self, Garbage, Gc};
use crate::git::{Repo, commit, diff, maintenance, refs};
use crate::git_state::log;
use crate::model::note::Link;
use crate::model::{Checkpoint, History, Name, Uid};
use crate::store::rewrite::{Bases, Rewrite, rewrite};
use crate::store::{Address, LockedSession, Notes};
use crate::sync::shallow;
use crate::timeline::retention::{self, Trigger};

pub struct Dropping<'a> {
    /// The whole session, oldest first.
    pub all: &'a [Checkpoint],
    pub going: &'a HashSet<Uid>,
    pub bases: Bases,
    pub trigger: Trigger,
}

/// Returns the links that they had, for `release_nested`.
pub fn drop_checkpoints(
    transaction: &Transaction,
    session: &mut LockedSession,
    dropping: Dropping,
) -> Result<Vec<Link>> {
    let repo = transaction.repo();
    let (going, survivors): (Vec<_>, Vec<_>) = dropping
        .all
        .iter()
        .partition(|checkpoint| dropping.going.contains(&checkpoint.uid));
    let links = links::of(repo, going);
    let returning = returning_note(repo, session);
    let changes = Rewrite {
        all: dropping.all,
        survivors: &survivors,
        bases: dropping.bases,
        amend: None,
    };
    let old_notes = rewrite(transaction.objects(), session, changes)?;
    release_git_states(transaction, session.name(), &survivors)?;
    size::measure_again_later(repo);

    // After a command the user may think again, so git's two weeks stay.
    if dropping.trigger == Trigger::Setting
        && let Some(old_notes) = old_notes
    {
        let mut garbage = Garbage::default();
        add_checkpoints(repo, &dropping, &mut garbage)?;
        add_notes(repo, &session.address, old_notes, &mut garbage)?;
        if let Some(note) = returning {
            garbage.remove(note);
        }
        garbage.release(repo)?;
    }
    Ok(links)
}

/// Lets go of the states of git, and the copies of precious files, that none of the `survivors` has.
fn release_git_states(
    transaction: &Transaction,
    session: &Name,
    survivors: &[&Checkpoint],
) -> Result<()> {
    let needed: HashSet<Uid> = survivors
        .iter()
        .filter_map(|survivor| survivor.git_state)
        .collect();
    let surviving: HashSet<Uid> = survivors.iter().map(|survivor| survivor.uid).collect();
    let mut entries: Vec<_> = log::walk(transaction.repo(), session).flatten().collect();
    let count = entries.len();
    // A state may have come about several times, and one entry is enough for it.
    let mut seen = HashSet::new();
    entries.retain(|entry| {
        needed.contains(&entry.id)
            && (seen.insert(entry.id) || surviving.contains(&entry.checkpoint))
    });
    if entries.len() == count {
        return Ok(());
    }
    log::replace(transaction.objects(), session, entries)
}

/// Call it once after a setting has dropped checkpoints, from however many sessions.
pub fn give_back_disk(repo: &Repo) -> Result<()> {
    if garbage::pack_if_due(repo)? == Gc::Due {
        // Git's gc would delete the checkpoints behind a shallow boundary.
        shallow::reconnect(repo)?;
        maintenance::start_gc(repo)?;
    }
    Ok(())
}

/// Deletes a whole session, which may be damaged.
pub fn delete_session(transaction: &mut Transaction, name: &Name) -> Result<()> {
    let links = links_of_session(transaction.repo(), &Address::local(name));
    transaction.delete_session(name)?;
    size::measure_again_later(transaction.repo());
    release_nested(transaction, &links, Trigger::Command);
    Ok(())
}

/// The links of all that can be read of a session.
pub fn links_of_session(repo: &Repo, address: &Address) -> Vec<Link> {
    let Ok(Some(tip)) = address.tip(repo) else {
        return Vec::new();
    };
    let readable: Vec<Checkpoint> = repo.walk(&tip).flatten().collect();
    links::of(repo, &readable)
}

/// Drops the checkpoints that `links` named, unless others still do. The outer ones are gone by now, so a failure is
/// only a warning.
pub fn release_nested(outer: &Transaction, links: &[Link], trigger: Trigger) {
    if links.is_empty() {
        return;
    }
    if let Err(error) = try_release_nested(outer, links, trigger) {
        let notice = format!("nested repositories keep their checkpoints: {error:#}");
        outer.repo().observer.notice(&notice);
    }
}

fn try_release_nested(outer: &Transaction, links: &[Link], trigger: Trigger) -> Result<()> {
    let repo = outer.repo();
    let still_named = links::named(repo, Cache::Update)?;
    let released: HashSet<Uid> = links.iter().map(|link| link.id).collect();
    if released.is_subset(&still_named) {
        return Ok(());
    }

    for NestedSession { path, name } in links::sessions(links) {
        let Some(inner) = links::open(repo, &path) else {
            continue;
        };
        let transaction = outer.open_other(&Workspace::new(inner, Some(name.to_string())))?;
        let mut session = transaction.open_session(&name)?;
        let all = checkpoints_of(transaction.repo(), &session)?;
        let going = retention::released(&all, &released, &still_named);
        if going.is_empty() {
            continue;
        }
        let dropping = Dropping {
            all: &all,
            going: &going,
            bases: Bases::Keep,
            trigger,
        };
        let deeper = drop_checkpoints(&transaction, &mut session, dropping)?;
        release_nested(&transaction, &deeper, trigger);
        match trigger {
            Trigger::Command => lfs::release(transaction.repo()),
            Trigger::Setting => give_back_disk(transaction.repo())?,
        }
    }
    Ok(())
}

/// The newest note gains the list of what is dropped, and loses it at the next rewrite. If it had none, it is then
/// the same blob again, and so is no garbage.
fn returning_note(repo: &Repo, session: &LockedSession) -> Option<ObjectId> {
    if session.note.dropped.is_some() {
        return None;
    }
    let notes = Notes::open(repo, &session.address).ok()?;
    notes.attached(session.tip.as_ref()?.commit).ok()?
}

/// Every commit has been replaced. Of the files, those go that the next checkpoint and the base lack.
fn add_checkpoints(repo: &Repo, dropping: &Dropping, garbage: &mut Garbage) -> Result<()> {
    for checkpoint in dropping.all {
        garbage.add(checkpoint.commit, SystemTime::now());
    }
    for [checkpoint, next] in dropping.all.array_windows() {
        if dropping.going.contains(&checkpoint.uid) {
            let base = commit::tree_or_empty(repo, checkpoint.head.commit);
            garbage.add_tree(repo, checkpoint.tree, &[next.tree, base], next.time.into())?;
        }
    }
    Ok(())
}

/// Adds the history that the notes ref had, from its last commit `old_notes` back.
fn add_notes(
    repo: &Repo,
    address: &Address,
    old_notes: ObjectId,
    garbage: &mut Garbage,
) -> Result<()> {
    let now = SystemTime::now();
    let present_tree = commit::tree_or_empty(repo, refs::read(repo, &address.notes_ref())?);
    let mut later_tree = present_tree;
    let mut next = Some(old_notes);
    while let Some(notes_commit) = next {
        let tree = commit::tree(repo, notes_commit)?;
        garbage.add(notes_commit, now);
        garbage.add_tree(repo, tree, &[later_tree, present_tree], now)?;
        later_tree = tree;
        next = commit::parents(repo, notes_commit)?.first().copied();
    }
    // The notes of the survivors have only moved. To use one again would make a whole pack of garbage look new.
    for attached in diff::all_files(repo, present_tree)? {
        if let Some(entry) = attached.new {
            garbage.remove(entry.id);
        }
    }
    Ok(())
}
