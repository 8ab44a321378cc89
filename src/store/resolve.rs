//! From what the user typed to a checkpoint.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::address::{Address, TRACKING};
use super::tips::all_tips;
use crate::git::{Repo, commit, date, refs};
use crate::model::commit::decode;
use crate::model::selector::{Place, Selector};
use crate::model::text::{listing, one_line};
use crate::model::{Checkpoint, Error, ErrorKind, History, Name};

const LIST_HINT: &str = "'git checkpoint list' shows the checkpoints";
/// Fewer digits of a commit id would too often be a number or a name as well.
const MIN_COMMIT_DIGITS: usize = 7;
/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 80;

/// The checkpoint that `selector` names. `current` is the session that a bare number belongs to.
///
/// Turns and `^` need the rules of the timeline, so `engine::select` handles those and passes on the rest.
pub fn checkpoint(repo: &Repo, current: Option<&str>, selector: &str) -> Result<Checkpoint> {
    let found = match Selector::parse(selector) {
        Selector::Word(word) => return by_word(repo, current, word),
        Selector::Before(_) => bail!(not_a_checkpoint(selector)),
        Selector::In {
            session: Some(name),
            place,
        } => session(repo, name).and_then(|tip| at_place(repo, tip, place)),
        Selector::In {
            session: None,
            place,
        } => current_tip(repo, current).and_then(|tip| at_place(repo, tip, place)),
    };
    // What looked like a number may be a commit id that is all digits.
    found.or_else(|error| by_commit(repo, selector)?.pop().ok_or(error))
}

/// The newest checkpoint of a session. A bare name that is not local means the fetched session of that name.
pub fn session(repo: &Repo, name: &str) -> Result<Checkpoint> {
    let Some(tip) = only_one(name, sessions_named(repo, name)?)? else {
        let message = format!("there is no session '{}'", one_line(name, QUOTED_LENGTH));
        bail!(Error::new(ErrorKind::NotFound, message).hint(
            "'git checkpoint sessions' lists them, and 'git checkpoint fetch' gets a remote's"
        ));
    };
    Ok(tip)
}

/// The error for a command that needs a current session and has none.
pub fn no_current_session(repo: &Repo) -> Error {
    let tips = all_tips(repo).unwrap_or_default();
    let Some(newest) = tips.first() else {
        return Error::new(ErrorKind::NotFound, "there are no checkpoints yet").hint(
            "make one with 'git checkpoint create', or get some with 'git checkpoint fetch'",
        );
    };
    Error::new(ErrorKind::NotFound, "this worktree has no current session").hint(format!(
        "name one, as in '{}' or '--session {}'",
        newest.id(),
        newest.session_label()
    ))
}

/// The newest checkpoint of the session `current`.
pub fn current_tip(repo: &Repo, current: Option<&str>) -> Result<Checkpoint> {
    let Some(name) = current else {
        bail!(no_current_session(repo));
    };
    let Some(tip) = only_one(name, sessions_named(repo, name)?)? else {
        let name = one_line(name, QUOTED_LENGTH);
        let message = format!("the session '{name}' has no checkpoints");
        bail!(Error::new(ErrorKind::NotFound, message).hint(
            "make one with 'git checkpoint create'; 'git checkpoint sessions' lists the others"
        ));
    };
    Ok(tip)
}

/// The newest checkpoint of each session that `text` can mean.
fn sessions_named(repo: &Repo, text: &str) -> Result<Vec<Checkpoint>> {
    let Some(address) = parse_address(text) else {
        return Ok(Vec::new());
    };
    let tip = address.tip(repo)?;
    if tip.is_some() || address.remote.is_some() {
        return Ok(Vec::from_iter(tip));
    }
    let mut fetched = Vec::new();
    for ref_name in refs::below(repo, TRACKING)?.keys() {
        if let Some(copy) = Address::of_ref(ref_name)
            && copy.name == address.name
        {
            fetched.extend(copy.tip(repo)?);
        }
    }
    Ok(fetched)
}

/// `<session>` or `<remote>/<session>`.
fn parse_address(text: &str) -> Option<Address> {
    let address = match text.rsplit_once('/') {
        Some((remote, name)) => Address::at(remote, &Name::session(name).ok()?),
        None => Address::local(&Name::session(text).ok()?),
    };
    // The remote's name is the user's text, and becomes part of a path.
    gix::validate::reference::name(address.session_ref().as_str().into()).ok()?;
    Some(address)
}

fn at_place(repo: &Repo, tip: Checkpoint, place: Place) -> Result<Checkpoint> {
    match place {
        Place::Newest => Ok(tip),
        Place::Time(typed) => at_time(repo, &tip, typed),
        Place::Number(typed) => at_number(repo, &tip, typed),
        Place::Turn(typed) => bail!(not_a_checkpoint(typed)),
    }
}

fn at_time(repo: &Repo, tip: &Checkpoint, typed: &str) -> Result<Checkpoint> {
    let time = date::parse(typed)?;
    let Some(checkpoint) = repo.find(tip, |checkpoint| checkpoint.time <= time)? else {
        let session = tip.session_label();
        let typed = one_line(typed, 60);
        let message = format!("{session} has no checkpoint as old as '{typed}'");
        bail!(Error::new(ErrorKind::NotFound, message).hint(LIST_HINT));
    };
    Ok(checkpoint)
}

fn at_number(repo: &Repo, tip: &Checkpoint, typed: &str) -> Result<Checkpoint> {
    let mut remark = "";
    if let Ok(number) = typed.parse::<u64>()
        && (1..=tip.number).contains(&number)
    {
        match repo.find(tip, |checkpoint| checkpoint.number <= number)? {
            Some(checkpoint) if checkpoint.number == number => return Ok(checkpoint),
            _ => remark = ", and that one was dropped",
        }
    }
    let oldest = repo.walk(tip).flatten().last();
    let message = format!(
        "there is no checkpoint {} in {}: its numbers run from {} to {}{remark}",
        one_line(typed, 40),
        tip.session_label(),
        oldest.map_or(1, |oldest| oldest.number),
        tip.number
    );
    bail!(Error::new(ErrorKind::NotFound, message).hint(LIST_HINT))
}

/// A session, a label or a commit id.
fn by_word(repo: &Repo, current: Option<&str>, word: &str) -> Result<Checkpoint> {
    let mut candidates = sessions_named(repo, word)?;
    if let Ok(label) = Name::parse(word, "label") {
        // The current session's label comes first. The others are searched only if no session has that name.
        let current = current.and_then(|name| session(repo, name).ok());
        if let Some(labelled) = current.and_then(|tip| with_label(repo, &tip, &label)) {
            candidates.push(labelled);
        } else if candidates.is_empty() {
            for tip in all_tips(repo)? {
                candidates.extend(with_label(repo, &tip, &label));
            }
        }
    }
    candidates.extend(by_commit(repo, word)?);

    let Some(checkpoint) = only_one(word, candidates)? else {
        bail!(not_a_checkpoint(word).hint(hint_for_unknown(repo, word)));
    };
    Ok(checkpoint)
}

fn not_a_checkpoint(text: &str) -> Error {
    let quoted = one_line(text, QUOTED_LENGTH);
    let message = format!("'{quoted}' is not a checkpoint, a session or a label");
    Error::new(ErrorKind::NotFound, message)
}

fn hint_for_unknown(repo: &Repo, word: &str) -> &'static str {
    if word
        .strip_prefix('t')
        .is_some_and(|rest| rest.parse::<u64>().is_ok())
    {
        return "a turn is written with '@', as in '@t7'";
    }
    if Path::new(word).exists() {
        return "a path goes after '--', as in 'git checkpoint restore 3 -- PATH'";
    }
    if let Some((remote, _)) = word.split_once('/')
        && repo.remotes().iter().any(|known| known == remote)
    {
        return "'git checkpoint fetch' gets a remote's sessions";
    }
    LIST_HINT
}

fn with_label(repo: &Repo, tip: &Checkpoint, label: &Name) -> Option<Checkpoint> {
    let mut checkpoints = repo.walk(tip).flatten();
    checkpoints.find(|checkpoint| checkpoint.label.as_ref() == Some(label))
}

/// The checkpoints whose commits start with `hex`, or did before their session was rewritten.
fn by_commit(repo: &Repo, hex: &str) -> Result<Vec<Checkpoint>> {
    let mut checkpoints = Vec::new();
    if hex.len() < MIN_COMMIT_DIGITS {
        return Ok(checkpoints);
    }
    for id in commit::with_prefix(repo, hex) {
        if let Some(named) = decode(id, &commit::read(repo, id)?)? {
            checkpoints.extend(present_version(repo, &named)?);
        }
    }
    Ok(checkpoints)
}

/// `old` as its session has it now, here or at a remote.
fn present_version(repo: &Repo, old: &Checkpoint) -> Result<Option<Checkpoint>> {
    for tip in all_tips(repo)? {
        if tip.session_id == old.session_id
            && let Ok(Some(checkpoint)) = repo.find(&tip, |other| other.number <= old.number)
            && checkpoint.uid == old.uid
        {
            return Ok(Some(checkpoint));
        }
    }
    Ok(None)
}

/// Refuses if `text` has several meanings. The same checkpoint here and at a remote is one meaning.
fn only_one(text: &str, mut candidates: Vec<Checkpoint>) -> Result<Option<Checkpoint>> {
    let mut seen = HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.uid));
    if candidates.len() > 1 {
        let message = format!("'{}' is ambiguous", one_line(text, QUOTED_LENGTH));
        let ids = listing(candidates.iter().map(Checkpoint::id), 10);
        bail!(Error::new(ErrorKind::Ambiguous, message).hint(format!("write one of: {ids}")));
    }
    Ok(candidates.pop())
}
