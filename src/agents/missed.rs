//! Finding turns that an agent has had in this worktree, and that no hook has seen.
//!
//! An agent writes to a transcript for many reasons after its last hook. So a newer file is only the cause to look, and
//! what counts is a prompt more than the session has.

use std::cmp::Reverse;
use std::time::SystemTime;

use time::OffsetDateTime;

use super::agent::Agent;
use super::binding::Binding;
use super::past::{Role, role_of};
use super::transcript_files::TranscriptFile;
use super::whereabouts::Whereabouts;
use crate::conversation::events_of;
use crate::conversation::readers::Event;
use crate::git::Repo;
use crate::model::History;
use crate::model::conversation::Memory;
use crate::store::imported::Mark;
use crate::store::{Address, Notes};

/// How far back the session's latest turn is looked for.
const MAX_CHECKPOINTS_SEARCHED: usize = 200;

/// When the newest transcript with such a turn was written, if one was after `since`.
pub fn latest(repo: &Repo, agent: &dyn Agent, since: OffsetDateTime) -> Option<OffsetDateTime> {
    let root = repo.workdir().ok()?;
    let home = agent.home()?;
    let since = SystemTime::from(since);
    if !agent.may_have_written_since(&home, since) {
        return None;
    }
    let mut files = agent.transcript_files(&home, root);
    files.retain(|file| file.modified() > Some(since));
    files.sort_by_cached_key(|file| Reverse(file.modified()));
    for mut file in files {
        file.read_opening(agent.reader());
        if file.is_of_worktree(root)
            && role_of(agent, &file) == Role::Main
            && has_unseen_turn(repo, agent, &file)
        {
            return file.modified().map(OffsetDateTime::from);
        }
    }
    None
}

fn has_unseen_turn(repo: &Repo, agent: &dyn Agent, file: &TranscriptFile) -> bool {
    let native_id = file.native_id.as_deref().unwrap_or_default();
    // Its hooks are at work in another worktree.
    if Whereabouts::load(repo, agent, native_id).is_some_and(|found| found.current != repo.root()) {
        return false;
    }
    let Ok(Some(binding)) = Binding::find(repo, agent, native_id) else {
        if matches!(Mark::load(repo, native_id), Some(Mark::Deleted)) {
            return false;
        }
        return prompts_in(agent, file, 0, Memory::default())
            .next()
            .is_some();
    };
    // The user has deleted the session.
    let Ok(Some(tip)) = Address::local(&binding.session).tip(repo) else {
        return false;
    };
    let note = Notes::of(repo, &tip).unwrap_or_default();
    let stored = note.conversation().cloned().unwrap_or_default();
    let mut recent = repo.walk(&tip).take(MAX_CHECKPOINTS_SEARCHED).flatten();
    let seen = recent
        .find_map(|checkpoint| checkpoint.turn_number)
        .unwrap_or(0);
    // A hook has seen these prompts, although the transcript did not have them yet.
    let mut known = seen.saturating_sub(stored.turns());
    let mut offset = 0;
    let mut memory = Memory::default();
    let is_same_file = stored
        .native_session_id
        .as_ref()
        .is_none_or(|id| id == native_id);
    match &stored.source {
        Some(source) if is_same_file && !file.is_document() => {
            offset = source.bytes;
            memory = stored.stats.memory.clone();
        }
        _ => known += stored.turns(),
    }
    prompts_in(agent, file, offset, memory)
        .nth(known as usize)
        .is_some()
}

/// The prompts that the model has answered. Others, such as an agent's own commands, call no hook and change no file.
fn prompts_in(
    agent: &dyn Agent,
    file: &TranscriptFile,
    offset: u64,
    mut memory: Memory,
) -> impl Iterator<Item = Event> + use<> {
    let reader = agent.reader();
    let records = file.records_from(offset);
    let events = records.flat_map(move |record| events_of(reader, &record, &mut memory));
    let mut waiting = None;
    events.filter_map(move |event| match event {
        Event::Prompt(_) => {
            waiting = Some(event);
            None
        }
        Event::Say(_) | Event::Call { .. } => waiting.take(),
        _ => None,
    })
}
