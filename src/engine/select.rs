//! From a selector to a checkpoint, including the selectors of turns: `@t7` and `ID^`.

use anyhow::{Result, bail};

use crate::git::{Repo, revision};
use crate::model::error::kind_of;
use crate::model::selector::{Place, Selector};
use crate::model::text::one_line;
use crate::model::{Checkpoint, Error, ErrorKind, History, Kind};
use crate::store::{Address, Notes, abbreviation, resolve, turn_numbers};
use crate::timeline::lineage::{Part, lineage};
use crate::timeline::turns::state_before;

/// How much of the user's text an error repeats.
const QUOTED_LENGTH: usize = 40;

/// The checkpoint that `selector` names. `current` is the session that a bare number or turn belongs to.
///
/// If the selector means nothing else, its session may be a title or a unique prefix.
pub fn checkpoint(repo: &Repo, current: Option<&str>, selector: &str) -> Result<Checkpoint> {
    let error = match exactly(repo, current, selector) {
        Err(error) if kind_of(&error) == ErrorKind::NotFound => error,
        result => return result,
    };
    // A session is often named after its branch, and `diff main` must still mean the branch.
    if is_for_git(repo, selector)? {
        return Err(error);
    }
    match spell_out(repo, current, selector)? {
        Some(whole) => exactly(repo, current, &whole),
        None => Err(error),
    }
}

/// Whether git could take the selector for a revision, as it would `main`, `main^` or `main@{1}`.
fn is_for_git(repo: &Repo, selector: &str) -> Result<bool> {
    let name = match Selector::parse(selector.trim_end_matches('^')) {
        Selector::Word(word) => word,
        Selector::In {
            session: Some(name),
            place: Place::Time(_),
        } => name,
        _ => return Ok(false),
    };
    Ok(revision::find(repo, name)?.is_some())
}

/// For a selector that `exactly` has not found: the same with the whole name of its session. `None` unless it has a
/// title or a prefix there.
pub fn spell_out(repo: &Repo, current: Option<&str>, selector: &str) -> Result<Option<String>> {
    let base = selector.trim_end_matches('^');
    // `label^` is not found if nothing comes before the label, which still has that name.
    if base != selector && exactly(repo, current, base).is_ok() {
        return Ok(None);
    }
    let typed = match Selector::parse(base) {
        Selector::Word(word) => word,
        Selector::In {
            session: Some(name),
            ..
        } => name,
        _ => return Ok(None),
    };
    // The form `cp_<session>_<number>` is written by programs, which give whole names.
    let Some(rest) = selector.strip_prefix(typed) else {
        return Ok(None);
    };
    let name = abbreviation::full_name(repo, typed)?;
    Ok(name.map(|name| format!("{name}{rest}")))
}

/// As `checkpoint`, but a session must have its whole name.
pub fn exactly(repo: &Repo, current: Option<&str>, selector: &str) -> Result<Checkpoint> {
    let mut base = selector;
    let mut steps_back = 0;
    while let Selector::Before(later) = Selector::parse(base) {
        base = later;
        steps_back += 1;
    }
    let mut found;
    if let Selector::In {
        session,
        place: Place::Turn(typed),
    } = Selector::parse(base)
    {
        let tip = match session {
            Some(name) => resolve::session(repo, name)?,
            None => resolve::current_tip(repo, current)?,
        };
        found = end_of_turn(repo, &tip, typed)?;
        found.selected_as_turn = true;
    } else {
        found = resolve::checkpoint(repo, current, base)?;
    }
    for _ in 0..steps_back {
        found = before(repo, &found)?;
    }
    turn_numbers::fill_in(repo, &mut found);
    Ok(found)
}

fn before(repo: &Repo, checkpoint: &Checkpoint) -> Result<Checkpoint> {
    let Some(earlier) = state_before(repo, checkpoint)? else {
        let message = format!("there is no checkpoint before {}", checkpoint.id());
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint("'git checkpoint list' shows the checkpoints")
        );
    };
    Ok(earlier)
}

fn end_of_turn(repo: &Repo, tip: &Checkpoint, typed: &str) -> Result<Checkpoint> {
    let turns = turns_at(&Notes::open(repo, &Address::of(tip))?, tip).started;
    if let Ok(number @ 1..) = typed.parse::<u64>() {
        // A restore may have taken the turn out of the conversation, and `list` still shows it.
        if let Some(last) = last_in_turn(repo, repo.walk(tip).flatten(), number) {
            return end_among_steps(repo, tip, last, number);
        }
        if number <= turns {
            return first_with_turn(repo, tip, number);
        }
    }
    let listed = repo.walk(tip).flatten().filter_map(|each| each.turn_number);
    let range = match listed.fold(turns, u64::max) {
        0 => "it has no turns".to_owned(),
        last => format!("its turns run from 1 to {last}"),
    };
    let typed = one_line(typed, QUOTED_LENGTH);
    let message = format!(
        "there is no turn {typed} in {}: {range}",
        tip.session_label()
    );
    bail!(Error::new(ErrorKind::NotFound, message).hint("'git checkpoint history' lists them"))
}

/// The end of the turn `number`, whose newest checkpoint is `last`.
fn end_among_steps(
    repo: &Repo,
    tip: &Checkpoint,
    last: Checkpoint,
    number: u64,
) -> Result<Checkpoint> {
    let steps = repo.walk(&last).flatten();
    let work = steps
        .take_while(|step| last.turn.is_some_and(|start| step.number >= start))
        .find(|step| step.kind == Kind::TOOL || step.kind == Kind::TURN);
    if let Some(end) = work.filter(|step| step.kind == Kind::TURN) {
        return Ok(end);
    }
    // A prompt has the state before its turn, so it is the end only if the turn had nothing more.
    if last.kind == Kind::PROMPT && last.number < tip.highest {
        let next = repo.find(tip, |later| later.number == last.number + 1)?;
        if next.is_none() {
            bail!(dropped_turn(tip, number));
        }
    }
    Ok(last)
}

fn dropped_turn(tip: &Checkpoint, number: u64) -> Error {
    let session = tip.session_label();
    let message = format!("the end of turn {number} in {session} was pruned or deleted");
    Error::new(ErrorKind::NotFound, message)
        .hint("'git checkpoint list' shows the turns that are left")
}

/// The first of `newest_first` that a hook has made in the turn `number`.
pub fn last_in_turn(
    repo: &Repo,
    newest_first: impl Iterator<Item = Checkpoint>,
    number: u64,
) -> Option<Checkpoint> {
    for mut checkpoint in newest_first {
        turn_numbers::fill_in(repo, &mut checkpoint);
        if checkpoint.turn_number == Some(number) {
            return Some(checkpoint);
        }
    }
    None
}

/// For a turn that no hook has marked: the first checkpoint that has all of it, which is the one that `history` shows.
fn first_with_turn(repo: &Repo, tip: &Checkpoint, number: u64) -> Result<Checkpoint> {
    let notes = Notes::open(repo, &Address::of(tip))?;
    let having_it = lineage(repo, tip, Part::Conversation)
        .take_while(|earlier| turns_at(&notes, earlier).finished >= number);
    let first = having_it.last().unwrap_or_else(|| tip.clone());
    let previous = repo.previous(&first)?;
    if previous.map_or(0, |previous| previous.number) + 1 < first.number {
        bail!(dropped_turn(tip, number));
    }
    let is_of_other_turn = turn_numbers::of(repo, &first).is_some_and(|other| other != number);
    if is_of_other_turn || turns_at(&notes, &first).started > number {
        let message = format!("there is no checkpoint at the end of turn {number}");
        let hint = format!(
            "{} is the first after it, and is of a later turn",
            first.id()
        );
        bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
    }
    Ok(first)
}

#[derive(Default)]
struct TurnCount {
    started: u64,
    finished: u64,
}

/// A checkpoint whose note cannot be read has no turns.
fn turns_at(notes: &Notes, checkpoint: &Checkpoint) -> TurnCount {
    let note = notes.read(checkpoint).unwrap_or_default();
    let Some(conversation) = note.conversation() else {
        return TurnCount::default();
    };
    TurnCount {
        started: conversation.turns(),
        finished: conversation.finished_turns(),
    }
}
