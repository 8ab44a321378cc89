//! From what the user typed to a checkpoint.

use anyhow::{Result, bail};
use time::OffsetDateTime;

use super::{Address, TRACKING};
use crate::git::Objects;
use crate::git::Repo;
use crate::model::commit;
use crate::model::selector::{Place, Selector};
use crate::model::text::{listing, one_line};
use crate::model::{Checkpoint, Name, bad_usage, refuse};

const LIST_HINT: &str = "'git checkpoint list' shows the checkpoints";

pub fn checkpoint(repo: &Repo, current: Option<&str>, text: &str) -> Result<Checkpoint> {
    let (session_text, place) = match Selector::parse(text) {
        Selector::Word(word) => return by_word(repo, current, word),
        Selector::In { session, place } => (session, place),
    };
    let within = || {
        let tip = match session_text.or(current) {
            Some(name) if session_text.is_some() || !sessions_named(repo, name)?.is_empty() => session(repo, name)?,
            Some(name) => bail!(
                refuse(format!("the session '{}' has no checkpoints", one_line(name, 80)))
                    .hint("make one with 'git checkpoint create'; 'git checkpoint sessions' lists the others")
            ),
            None => bail!(no_current_session(repo)),
        };
        at_place(repo, tip, place)
    };
    // A commit id may be all digits.
    within().or_else(|error| by_commit(repo, text)?.pop().ok_or(error))
}

pub fn no_current_session(repo: &Repo) -> anyhow::Error {
    match super::all_tips(repo).unwrap_or_default().first() {
        Some(newest) => refuse("this worktree has no current session")
            .hint(format!(
                "name one, as in '{}' or '--session {}'",
                newest.id(),
                newest.session_label()
            ))
            .into(),
        None => refuse("there are no checkpoints yet")
            .hint("make one with 'git checkpoint create', or get some with 'git checkpoint fetch'")
            .into(),
    }
}

/// The newest checkpoint of a session. A bare name that is not local means the fetched session of that name.
pub fn session(repo: &Repo, text: &str) -> Result<Checkpoint> {
    let unknown = || {
        refuse(format!("there is no session '{}'", one_line(text, 80))).hint(
            "'git checkpoint sessions' lists them, and 'git checkpoint fetch' gets a remote's",
        )
    };
    only_one(text, sessions_named(repo, text)?)?.ok_or_else(|| unknown().into())
}

fn sessions_named(repo: &Repo, text: &str) -> Result<Vec<Checkpoint>> {
    let (remote, name) = text
        .rsplit_once('/')
        .map_or((None, text), |(remote, name)| (Some(remote), name));
    let Ok(name) = Name::session(name) else {
        return Ok(Vec::new());
    };
    let address = Address {
        remote: remote.map(str::to_owned),
        name,
    };
    if gix::validate::reference::name(address.session_ref().as_str().into()).is_err() {
        return Ok(Vec::new());
    }
    let found = address.tip(repo)?;
    if found.is_some() || remote.is_some() {
        return Ok(Vec::from_iter(found));
    }
    let fetched = repo
        .refs_below(TRACKING)?
        .into_keys()
        .filter_map(|name| Address::of_ref(&name));
    fetched
        .filter(|other| other.name == address.name)
        .filter_map(|other| other.tip(repo).transpose())
        .collect()
}

fn at_place(repo: &Repo, tip: Checkpoint, place: Place) -> Result<Checkpoint> {
    let session = tip.session_label();
    match place {
        Place::Newest => Ok(tip),
        Place::Time(when) => {
            let time = crate::git::date::parse(when)?;
            let too_early = || {
                refuse(format!(
                    "{session} has no checkpoint as old as '{}'",
                    one_line(when, 60)
                ))
                .hint(LIST_HINT)
            };
            Ok(super::find(repo, &tip, |found| found.time <= time)?.ok_or_else(too_early)?)
        }
        Place::Number(typed) => {
            let number = typed
                .parse::<u64>()
                .ok()
                .filter(|number| (1..=tip.number).contains(number));
            let found = number
                .map(|number| super::find(repo, &tip, |found| found.number <= number))
                .transpose()?
                .flatten();
            if let Some(found) = found.filter(|found| Some(found.number) == number) {
                return Ok(found);
            }
            let first = super::walk(repo, &tip)
                .flatten()
                .last()
                .map_or(1, |first| first.number);
            let dropped = if number.is_some() {
                ", and that one was dropped"
            } else {
                ""
            };
            bail!(
                refuse(format!(
                    "there is no checkpoint {} in {session}: its numbers run from {first} to {}{dropped}",
                    one_line(typed, 40),
                    tip.number
                ))
                .hint(LIST_HINT)
            )
        }
    }
}

fn by_word(repo: &Repo, current: Option<&str>, word: &str) -> Result<Checkpoint> {
    let mut candidates = sessions_named(repo, word)?;
    if let Ok(label) = Name::parse(word, "label") {
        candidates.extend(by_label(repo, current, &label, candidates.is_empty())?);
    }
    candidates.extend(by_commit(repo, word)?);
    let hint = match word.split_once('/') {
        _ if std::path::Path::new(word).exists() => {
            "a path goes after '--', as in 'git checkpoint restore 3 -- PATH'"
        }
        Some((remote, _)) if repo.remotes().iter().any(|known| known == remote) => {
            "'git checkpoint fetch' gets a remote's sessions"
        }
        _ => LIST_HINT,
    };
    let unknown = || {
        refuse(format!(
            "'{}' is not a checkpoint, a session or a label",
            one_line(word, 80)
        ))
        .hint(hint)
    };
    only_one(word, candidates)?.ok_or_else(|| unknown().into())
}

/// The current session's label wins; the other sessions are searched only if `everywhere`.
fn by_label(
    repo: &Repo,
    current: Option<&str>,
    label: &Name,
    everywhere: bool,
) -> Result<Vec<Checkpoint>> {
    let labelled = |tip: &Checkpoint| {
        super::walk(repo, tip)
            .flatten()
            .find(|found| found.label.as_ref() == Some(label))
    };
    let near = current
        .and_then(|name| session(repo, name).ok())
        .as_ref()
        .and_then(labelled);
    if near.is_some() || !everywhere {
        return Ok(Vec::from_iter(near));
    }
    Ok(super::all_tips(repo)?.iter().filter_map(labelled).collect())
}

fn by_commit(repo: &Repo, hex: &str) -> Result<Vec<Checkpoint>> {
    let commits = if hex.len() >= 7 {
        crate::git::commit::with_prefix(repo, hex)
    } else {
        Vec::new()
    };
    let mut found = Vec::new();
    for commit in commits {
        let Some(wanted) = commit::decode(commit, &repo.read(commit, gix::object::Kind::Commit)?)?
        else {
            continue;
        };
        let tips = super::all_tips(repo)?
            .into_iter()
            .filter(|tip| tip.session_id == wanted.session_id);
        let mut versions = tips.filter_map(|tip| {
            super::find(repo, &tip, |other| other.number <= wanted.number).ok()?
        });
        found.extend(versions.find(|other| other.uid == wanted.uid));
    }
    Ok(found)
}

/// The same checkpoint here and at a remote is one candidate.
fn only_one(text: &str, candidates: Vec<Checkpoint>) -> Result<Option<Checkpoint>> {
    let mut seen = std::collections::HashSet::new();
    let mut distinct: Vec<Checkpoint> = candidates
        .into_iter()
        .filter(|candidate| seen.insert(candidate.uid))
        .collect();
    if distinct.len() > 1 {
        bail!(
            refuse(format!("'{}' is ambiguous", one_line(text, 80))).hint(format!(
                "write one of: {}",
                listing(distinct.iter().map(Checkpoint::id), 10)
            ))
        );
    }
    Ok(distinct.pop())
}
