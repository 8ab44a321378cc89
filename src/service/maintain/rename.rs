//! `rename`: giving a session a title. It lives in the note, so each change appends a checkpoint.

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{self, Access, SUMMARY_LENGTH};
use crate::model::provenance::Provenance;
use crate::model::text::one_line;
use crate::model::{Changes, Checkpoint, Error, ErrorKind, Name, Note, Uid};
use crate::secrets::Redactor;
use crate::service::Repository;
use crate::service::inspect::session::title::MAX_TITLE_LENGTH;
use crate::store::imported::IMPORTED;
use crate::store::{Notes, abbreviation, lists_all_omissions};
use crate::timeline::bookkeeping::{RENAME, RENAMED_TO};

pub struct RenameRequest {
    /// A local session: its name, its title, or a unique start of its name.
    pub session: String,
    pub title: String,
}

#[derive(Serialize, JsonSchema)]
pub struct RenameReport {
    /// The session's name, which has not changed.
    pub session: Name,
    /// The title as it is stored: redacted, on one line, and of at most 200 characters.
    pub title: String,
}

pub fn rename(repository: &Repository, request: RenameRequest) -> Result<RenameReport> {
    let repo = repository.repo();
    if one_line(&request.title, MAX_TITLE_LENGTH).is_empty() {
        let error = Error::new(ErrorKind::Usage, "the title is empty");
        bail!(error.hint("give a few words, as in 'Fix the login'"));
    }
    let name = local_session(repository, request.session)?;
    let transaction = engine::begin(&repository.workspace)?;
    let mut session = transaction.open_session(&name)?;
    // This comes after the locks, which may have been held by a command that has just forgotten a text.
    let redacted = Redactor::configured(repo)?.text(&request.title);
    let title = redacted.one_line(MAX_TITLE_LENGTH).into_inner();

    // If plain git has moved the session meanwhile, the checkpoint goes after what is there now.
    while session.note.title() != Some(&title) {
        let tip = session.tip.clone();
        let tip = tip.with_context(|| format!("the session {name} has just been deleted"))?;
        let checkpoint = checkpoint_after(&tip, &title)?;
        let mut note = note_after(&tip, &Notes::of(repo, &tip)?, &checkpoint)?;
        note.set_title(&title)?;
        session.append(transaction.objects(), checkpoint, &note, &[])?;
    }
    Ok(RenameReport {
        session: name,
        title,
    })
}

fn local_session(repository: &Repository, typed: String) -> Result<Name> {
    let name = abbreviation::full_name(repository.repo(), &typed)?.unwrap_or(typed);
    let workspace = &repository.workspace;
    // Unlike `local_tip`, this does not suggest making a session that is not there.
    workspace.tips_of(Some(&name))?;
    Ok(workspace.requesting(Some(name)).local_tip()?.session)
}

/// It repeats the files of `tip`, and its time too: with a later one, it would claim that the files were still so.
fn checkpoint_after(tip: &Checkpoint, title: &str) -> Result<Checkpoint> {
    let mut next = Checkpoint {
        summary: one_line(&format!("{RENAMED_TO}{title}"), SUMMARY_LENGTH),
        number: tip.highest + 1,
        highest: tip.highest + 1,
        uid: Uid::random(),
        label: None,
        previous: Some(tip.commit),
        changes: Changes {
            files: 0,
            insertions: Some(0),
            deletions: Some(0),
        },
        provenance: Provenance {
            merging: tip.provenance.merging,
            ..Provenance::default()
        },
        from: None,
        to: None,
        scope: None,
        by: None,
        git_changes: 0,
        unknown: Vec::new(),
        ..tip.clone()
    };
    if tip.has_files() {
        next.kind = serde_plain::from_str(RENAME)?;
    }
    if tip.kind.ends_turn() {
        next.turn = None;
        next.turn_number = None;
        next.turn_changes = None;
    }
    Ok(next)
}

/// The session's state, with all that `old`, the note of `tip`, says about the files.
fn note_after(tip: &Checkpoint, old: &Note, next: &Checkpoint) -> Result<Note> {
    if !lists_all_omissions(old) {
        let message = format!("the note of {} is incomplete", tip.id());
        bail!(Error::new(ErrorKind::Damaged, message).hint("make a checkpoint in it first"));
    }
    let mut note = Note {
        version: old.version,
        id: next.uid,
        exact: old.exact.clone(),
        omitted: old.omitted.clone(),
        held: old.held.clone(),
        nested: old.nested.clone(),
        ..old.carried_forward()
    };
    if next.turn.is_some() {
        note.prompt = old.prompt.clone();
    }
    // Without this, `import` would read the session's transcripts again.
    if let Some(extents) = old.unknown.own(IMPORTED) {
        note.unknown.set_own(next.uid, IMPORTED, extents);
    }
    Ok(note)
}
