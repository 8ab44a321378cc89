//! The request of `search`, and the order in which checkpoints are searched.

use std::cell::Cell;
use std::collections::HashSet;

use anyhow::Result;

use super::code::CodeSearch;
use super::hit::{Hit, OnHit};
use super::notes::NoteSearch;
use super::pattern::{Case, Pattern};
use crate::git::{Repo, date};
use crate::model::error::kind_of;
use crate::model::{Checkpoint, ErrorKind, History, Note};
use crate::service::Repository;
use crate::service::share::fetch::decrypt_fetched;
use crate::store::turn_numbers;
use crate::store::{Address, Notes};

#[derive(Clone, Default)]
pub struct SearchRequest {
    /// It is matched literally.
    pub text: String,
    /// Find the checkpoints that added the text to a file or removed it. This is always case-sensitive.
    pub code: bool,
    pub case_sensitive: bool,
    /// Look in the results of tools too.
    pub tool_results: bool,
    /// Only the hits in checkpoints that were made since this date or age.
    pub since: Option<String>,
    /// Stop after this many hits.
    pub limit: Option<usize>,
    /// Only this session. By default all are searched, fetched ones too.
    pub session: Option<String>,
}

/// Hands each hit to `on_hit` once, a session at a time and oldest first.
/// If a checkpoint cannot be read, it fails only after it has searched the others.
pub fn search(repository: &Repository, request: SearchRequest, on_hit: &mut OnHit) -> Result<()> {
    decrypt_fetched(repository.repo());
    let since = request.since.as_deref().map(date::parse).transpose()?;
    let is_too_old = |checkpoint: &Checkpoint| since.is_some_and(|since| checkpoint.time < since);
    let room = Cell::new(request.limit.unwrap_or(usize::MAX));
    let on_hit = &mut |mut hit: Hit| {
        // Older conversations are read all the same, or their text would seem new in a later checkpoint.
        if room.get() == 0 || is_too_old(&hit.checkpoint) {
            return Ok(());
        }
        room.set(room.get() - 1);
        turn_numbers::fill_in(repository.repo(), &mut hit.checkpoint);
        on_hit(hit)
    };
    let repo = repository.repo();
    let case = if request.case_sensitive || request.code {
        Case::Sensitive
    } else {
        Case::Insensitive
    };
    let pattern = Pattern::new(&request.text, case)?;
    let tips = repository.workspace.tips_of(request.session.as_deref())?;

    let mut note_search = NoteSearch::new(repo, &pattern);
    note_search.tool_results = request.tool_results;
    let mut code_search = CodeSearch::new(repo, &pattern);
    // A checkpoint may be both here and fetched.
    let mut visited = HashSet::new();
    let mut last_failure = None;
    'sessions: for session in read_sessions(repo, &tips) {
        let Some(tip) = session.last() else {
            continue;
        };
        let notes = match Notes::open(repo, &Address::of(tip)) {
            Ok(notes) => notes,
            Err(error) => {
                repo.observer.notice(&format!("{error:#}"));
                continue;
            }
        };
        note_search.start_session();
        for checkpoint in &session {
            if room.get() == 0 {
                break 'sessions;
            }
            if !visited.insert(checkpoint.uid) || (request.code && is_too_old(checkpoint)) {
                continue;
            }
            let searched = if request.code {
                code_search.search(checkpoint, on_hit)
            } else {
                let note = note_or_empty(repo, &notes, checkpoint);
                note_search.search(checkpoint, &note, on_hit)
            };
            match searched {
                Err(error) if is_about_stored_data(&error) => {
                    let error = error.context(format!("{} could not be searched", checkpoint.id()));
                    if let Some(earlier) = last_failure.replace(error) {
                        repo.observer.notice(&format!("{earlier:#}"));
                    }
                }
                other => other?,
            }
        }
    }
    last_failure.map_or(Ok(()), Err)
}

/// Such an error spoils one checkpoint, and must not hide the hits in the others.
fn is_about_stored_data(error: &anyhow::Error) -> bool {
    matches!(
        kind_of(error),
        ErrorKind::Damaged | ErrorKind::TooLarge | ErrorKind::NewerFormat | ErrorKind::NotFound
    )
}

/// The checkpoints that can be read of each session. Both the sessions and their checkpoints are oldest first.
fn read_sessions(repo: &Repo, tips: &[Checkpoint]) -> Vec<Vec<Checkpoint>> {
    let mut sessions = Vec::new();
    for tip in tips {
        let mut session = Vec::new();
        for checkpoint in repo.walk(tip) {
            match checkpoint {
                Ok(checkpoint) => session.push(checkpoint),
                Err(error) => repo.observer.notice(&format!("{error:#}")),
            }
        }
        session.reverse();
        sessions.push(session);
    }
    // A fork comes after its parent, which has the first appearance of what they share.
    sessions.sort_by_key(|session| session.first().map(|first| first.time));
    sessions
}

/// A note that cannot be read is reported, and the search goes on.
fn note_or_empty(repo: &Repo, notes: &Notes, checkpoint: &Checkpoint) -> Note {
    notes.read(checkpoint).unwrap_or_else(|error| {
        repo.observer.notice(&format!("{error:#}"));
        Note::default()
    })
}
