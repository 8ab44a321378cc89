//! What several of these commands need.

use anyhow::{Result, bail};

use crate::agents::native::{self, Continuation};
use crate::agents::{self, Agent};
use crate::engine::Workspace;
use crate::engine::restore::{HookFiles, RestoreOptions, Switch};
use crate::git::{Objects, Repo, head};
use crate::model::{Checkpoint, Error, ErrorKind, Head, Note};
use crate::service::setup::hooks;

/// A restore of all the files, which leaves every agent's hooks in place.
pub fn default_options<'a>() -> RestoreOptions<'a> {
    RestoreOptions::new(HookFiles {
        paths: agents::settings_paths(),
        has_our_hooks: agents::mentions_us,
    })
}

/// The switch to a new branch at the base of `target`, if a `name` is given. An empty one asks for the usual name.
pub fn new_branch(repo: &Repo, target: &Checkpoint, name: Option<&str>) -> Result<Option<Switch>> {
    let name = match name {
        None => return Ok(None),
        Some("") => format!("checkpoint/{}-{}", target.session, target.number),
        Some(name) => name.to_owned(),
    };
    head::check_new_branch(repo, &name)?;
    if let Some(base) = target.head.commit
        && !repo.contains(base)
    {
        let message = format!("the base of {}, commit {base}, is not here", target.id());
        bail!(
            Error::new(ErrorKind::NotFound, message)
                .hint("fetch the branch that has it, or leave out --branch")
        );
    }
    Ok(Some(Switch::to(&Head {
        commit: target.head.commit,
        branch: Some(name),
    })))
}

/// Whether two notes have the same conversations, task and continuation note.
pub fn same_conversation(a: &Note, b: &Note) -> bool {
    let is_in_b = |(name, conversation)| {
        let other = b.conversations.get::<String>(name);
        other.is_some_and(|other| other.same_content(conversation))
    };
    a.conversations.len() == b.conversations.len()
        && a.conversations.iter().all(is_in_b)
        && a.task == b.task
        && a.continuation == b.continuation
}

/// Prepares `agent`, or else the one that had the conversation, to go on from `source` in the current session.
/// The files are in place by now, so a failure is only a warning.
pub fn prepare_agent(
    workspace: &Workspace,
    source: &Checkpoint,
    agent: Option<&'static dyn Agent>,
) -> Option<Continuation> {
    let prepared = workspace.current().and_then(|session| match session {
        Some(session) => native::prepare(workspace.repo(), source, &session, agent),
        None => Ok(None),
    });
    let continuation = prepared.unwrap_or_else(|error| {
        workspace.repo.observer.notice(&format!("{error:#}"));
        None
    })?;
    let agent = agents::named(continuation.agent)?;
    if let Some(warning) = hooks::warning_before_start(workspace.repo(), agent) {
        workspace.repo.observer.notice(&warning);
    }
    Some(continuation)
}
