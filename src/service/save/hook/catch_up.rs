//! Recording the events that hooks have had to put off.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::deferred::{self, Deferred};
use super::describe::describe;
use super::{steps, transcripts};
use crate::agents::event::{Moment, Transcript};
use crate::engine::{CheckpointBuilder, When, Workspace};
use crate::model::error::kind_of;
use crate::model::observer::{Awaited, Limited, Patience};
use crate::model::{ErrorKind, History, Kind, Name, Note};
use crate::settings;

/// How far back an event's checkpoint is looked for, in case a crash came before the event was removed.
const MAX_CHECKPOINTS_SEARCHED: usize = 100;

/// Records the waiting events of every session whose locks are free. A failure is only reported.
pub fn catch_up(workspace: &Workspace) {
    let events = deferred::waiting(workspace.repo());
    if !events.is_empty()
        && let Err(error) = record_without_waiting(workspace, &events)
    {
        report(workspace, &error);
    }
}

/// Records the waiting events of one session, so that its next checkpoint comes after them.
/// It fails only if it cannot get a lock.
pub(super) fn catch_up_with(workspace: &Workspace, session: &Name) -> Result<()> {
    for event in deferred::waiting(workspace.repo()) {
        if event.binding.session != *session {
            continue;
        }
        match record(workspace, &event) {
            Ok(()) => {}
            Err(error) if kind_of(&error) == ErrorKind::Busy => return Err(error),
            Err(error) => report(workspace, &error),
        }
    }
    Ok(())
}

fn record_without_waiting(workspace: &Workspace, events: &[Deferred]) -> Result<()> {
    let mut repo = workspace.repo().reopen()?;
    if !settings::ENABLED.get(&repo)? {
        return Ok(());
    }
    repo.observer = Arc::new(Limited {
        for_lock: Patience::at_most(Duration::ZERO),
        for_filter: repo.observer.patience(Awaited::Filter),
        inner: repo.observer.clone(),
        is_heard: true,
    });
    let workspace = workspace.at(repo).requesting(None);

    let mut blocked: Vec<&Name> = Vec::new();
    for event in events {
        let session = &event.binding.session;
        if !blocked.contains(&session)
            && let Err(error) = record(&workspace, event)
        {
            blocked.push(session);
            if kind_of(&error) != ErrorKind::Busy {
                report(&workspace, &error);
            }
        }
    }
    Ok(())
}

fn report(workspace: &Workspace, error: &anyhow::Error) {
    let text = format!("an event that a hook had put off was not recorded: {error:#}");
    workspace.repo.observer.damage(&text);
}

fn record(workspace: &Workspace, deferred: &Deferred) -> Result<()> {
    let workspace = workspace.in_session(&deferred.binding.session);
    let Some(mut builder) = begin(&workspace, deferred)? else {
        return Ok(());
    };

    let mut event = deferred.event()?;
    if let Some(activity) = &deferred.activity
        && steps::describe_step_before(&mut builder, &event.moment, activity)?
    {
        builder.finish(When::Always)?;
        let Some(next) = begin(&workspace, deferred)? else {
            return Ok(());
        };
        builder = next;
    }
    if matches!(event.moment, Moment::BeforeTool(_)) {
        return deferred.remove();
    }
    builder.set_id(deferred.id);
    if let Some(activity) = &deferred.activity {
        steps::set_author(&mut builder, &event.moment, activity)?;
    }
    event
        .transcripts
        .retain(|transcript| !is_stored_further(builder.note(), transcript));
    if let Some(error) = transcripts::store(&mut builder, &deferred.binding, &event).error {
        workspace.repo.observer.notice(&format!("{error:#}"));
    }
    if describe(&mut builder, &event.moment)? {
        builder.finish(When::Always)?;
    }
    deferred.remove()
}

/// A builder that has the event's files. `None` if another process has recorded the event.
fn begin(workspace: &Workspace, deferred: &Deferred) -> Result<Option<CheckpointBuilder>> {
    let mut builder = CheckpointBuilder::begin(workspace, Kind::TOOL)?;
    if !deferred.is_waiting() || is_recorded(&builder, deferred) {
        deferred.remove()?;
        return Ok(None);
    }
    builder.use_deferred_files(deferred.files.as_ref(), &deferred.directory)?;
    Ok(Some(builder))
}

fn is_recorded(builder: &CheckpointBuilder, deferred: &Deferred) -> bool {
    let Some(tip) = builder.tip() else {
        return false;
    };
    let recent = builder.repo().walk(tip).take(MAX_CHECKPOINTS_SEARCHED);
    recent.flatten().any(|other| other.uid == deferred.id)
}

/// To store less than the session has would count as a rewind.
fn is_stored_further(note: &Note, transcript: &Transcript) -> bool {
    let stored = note.conversations.get(&transcript.name);
    let source = stored.and_then(|conversation| conversation.source.as_ref());
    source.is_some_and(|source| Some(source.bytes) > transcript.limit)
}
