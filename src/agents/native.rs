//! Giving an agent a stored conversation as a new session of its own.
//!
//! Anyone may have edited a stored transcript, so each agent's writer leaves out whatever has authority over the model:
//! system prompts, developer instructions, and approval or sandbox policy.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::agent::Agent;
use super::binding::{Binding, HANDOVER};
use super::registry;
use super::transcript_copy::{Replacements, TranscriptCopy, WrittenCopy};
use crate::git::{Repo, pathspec};
use crate::model::conversation::Conversation;
use crate::model::shell::Shell;
use crate::model::{Checkpoint, Error, ErrorKind, Name, Note, RepoPath};
use crate::platform;
use crate::store::Notes;

/// How an agent can continue from a checkpoint.
#[derive(Serialize, JsonSchema)]
pub struct Continuation {
    pub agent: &'static str,
    /// The agent's id for the new session. A handover has none, since the agent starts a new conversation.
    pub native_session_id: Option<String>,
    /// The file that the conversation was written to.
    pub transcript: Option<String>,
    /// The shell command that starts the agent.
    pub command: String,
}

/// Prepares an agent to continue from `source`, with its checkpoints going to `session`.
///
/// The agent that had the conversation gets a copy of it. If another is `requested`, or there is no conversation, the
/// requested agent gets a handover: a new conversation that starts with the briefing. Otherwise the result is `None`.
pub fn prepare(
    repo: &Repo,
    source: &Checkpoint,
    session: &Name,
    requested: Option<&'static dyn Agent>,
) -> Result<Option<Continuation>> {
    let note = Notes::of(repo, source)?;
    if let Some(conversation) = note.conversation()
        && conversation.stats.turns > 0
        && let Some(author) = conversation.agent.as_deref().and_then(registry::named)
        && requested.is_none_or(|agent| agent.name() == author.name())
    {
        if !author.resumes_copies() {
            return Ok(Some(hand_over(repo, session, author)?));
        }
        let copy = plan_copy(repo, &note, conversation)?;
        return Ok(Some(resume(author, copy, source, session)?));
    }
    match requested {
        Some(agent) => Ok(Some(hand_over(repo, session, agent)?)),
        None => Ok(None),
    }
}

/// Maps the directories of the stored conversation to this working tree.
fn plan_copy<'a>(
    repo: &'a Repo,
    note: &'a Note,
    conversation: &'a Conversation,
) -> Result<TranscriptCopy<'a>> {
    let root = repo.workdir()?;
    let mut old_root = conversation.root.as_deref().unwrap_or_default();
    let old_directory = conversation.directory.as_deref().unwrap_or(old_root);
    let mut directory = root.to_owned();
    if let Ok(subdirectory) = Path::new(old_directory).strip_prefix(old_root) {
        directory = directory_inside(root, subdirectory).unwrap_or(directory);
    } else {
        // A transcript that was stored by hand may come from outside the repository that it was stored in.
        old_root = old_directory;
    }
    let mut replacements = Replacements::default();
    replacements.add(old_root, &root.to_string_lossy());
    Ok(TranscriptCopy {
        repo,
        note,
        conversation,
        id: uuid::Uuid::new_v4().to_string(),
        directory,
        replacements,
    })
}

/// The real path of `subdirectory`, if that is a directory and is still inside `root`.
fn directory_inside(root: &Path, subdirectory: &Path) -> Option<PathBuf> {
    let path = platform::real_path(&root.join(subdirectory)).ok()?;
    if !path.starts_with(root) || !path.is_dir() {
        return None;
    }
    Some(path)
}

fn resume(
    agent: &dyn Agent,
    copy: TranscriptCopy,
    source: &Checkpoint,
    session: &Name,
) -> Result<Continuation> {
    let repo = copy.repo;
    let directory = copy.directory.clone();
    let binding = Binding {
        briefing_due: true,
        source: Some(source.uid),
        copied: copy.conversation.stats.usage.clone(),
        ..Binding::to(session)
    };
    let written = write_copy(agent, copy)
        .with_context(|| format!("cannot write the conversation for {}", agent.name()))?;
    binding.save(repo, agent, &written.native_id)?;
    Ok(Continuation {
        agent: agent.name(),
        native_session_id: Some(written.native_id),
        transcript: Some(written.path.to_string_lossy().into_owned()),
        command: run_in(repo, &directory, written.command)?,
    })
}

fn write_copy(agent: &dyn Agent, copy: TranscriptCopy) -> Result<WrittenCopy> {
    let Some(home) = agent.home() else {
        bail!(Error::new(
            ErrorKind::NotFound,
            "there is no home directory"
        ));
    };
    agent.write_copy(&home, copy)
}

/// `command`, after a `cd` if the user is not in `directory` already.
fn run_in(repo: &Repo, directory: &Path, command: String) -> Result<String> {
    if directory == repo.on_disk(&repo.prefix)? {
        return Ok(command);
    }
    let destination = pathspec::locate(repo, directory).unwrap_or_default();
    let relative = if destination.is_root() {
        let depth = repo.prefix.lineage().count();
        RepoPath::new(vec![".."; depth].join("/"))
    } else {
        destination.relative_to(&repo.prefix)
    };
    let relative = String::from_utf8_lossy(relative.as_bytes());
    Ok(Shell::of_user().in_directory(&relative, &command))
}

fn hand_over(repo: &Repo, session: &Name, agent: &dyn Agent) -> Result<Continuation> {
    Binding::to(session).save(repo, agent, HANDOVER)?;
    let start = agent.start_command();
    Ok(Continuation {
        agent: agent.name(),
        native_session_id: None,
        transcript: None,
        command: format!("{start} \"$(git checkpoint brief {session})\""),
    })
}
