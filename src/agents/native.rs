//! Giving an agent a stored conversation as a new session of its own.
//!
//! Anyone may have edited a stored transcript, so each agent's writer leaves out whatever has authority over the model:
//! system prompts, developer instructions, and approval or sandbox policy.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::agent::Agent;
use super::binding::{Binding, HANDOVER};
use super::carried::Carried;
use super::records::timestamp;
use super::registry;
use super::transcript_copy::{Replacements, TranscriptCopy, WrittenCopy};
use super::unused_copy::UnusedCopy;
use crate::conversation::{carry, chunks};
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
    /// What did not fit into another agent's context.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

/// Half of the window is left for the agent's own instructions and the work to come, at three bytes to a token.
const BYTES_FOR_EACH_TOKEN_OF_WINDOW: f64 = 1.5;

/// Prepares an agent to continue from `source`, with its checkpoints going to `session`.
///
/// The `requested` agent, or else the one that had the conversation, gets a copy of it. If there is no conversation,
/// or the agent cannot be given one, it gets a handover: a new conversation that starts with the briefing.
pub fn prepare(
    repo: &Repo,
    source: &Checkpoint,
    session: &Name,
    requested: Option<&'static dyn Agent>,
) -> Result<Option<Continuation>> {
    let note = Notes::of(repo, source)?;
    let conversation = note.conversation().filter(|main| main.turns() > 0);
    let author = conversation.and_then(|main| registry::named(main.agent.as_deref()?));
    let Some(agent) = requested.or(author) else {
        return Ok(None);
    };
    let Some(conversation) = conversation else {
        return Ok(Some(hand_over(repo, session, agent, "")?));
    };
    if !agent.resumes_copies() {
        return Ok(Some(hand_over(repo, session, agent, " --prompts")?));
    }
    let location = Location::of(repo, conversation)?;
    let mut copy = TranscriptCopy {
        repo,
        note: &note,
        conversation,
        id: uuid::Uuid::new_v4().to_string(),
        directory: location.directory,
        replacements: location.replacements,
        carried: None,
    };
    let content = content_key(&copy)?;
    let empty_note = Note::default();
    let empty_conversation = Conversation::default();
    let mut left_out = Vec::new();
    if conversation.agent.as_deref() != Some(agent.name()) {
        left_out = carry(agent, &mut copy)?;
        copy.note = &empty_note;
        copy.conversation = &empty_conversation;
    }
    Ok(Some(Continuation {
        left_out,
        ..resume(agent, copy, content, source, session)?
    }))
}

/// Where the directories of a stored conversation are in this working tree.
struct Location {
    directory: PathBuf,
    replacements: Replacements,
}

impl Location {
    fn of(repo: &Repo, conversation: &Conversation) -> Result<Self> {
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
        Ok(Self {
            directory,
            replacements,
        })
    }
}

/// Puts another agent's conversation into `agent`'s format. Returns what did not fit.
fn carry(agent: &dyn Agent, copy: &mut TranscriptCopy) -> Result<Vec<String>> {
    let repo = copy.repo;
    let segments = chunks::segments(repo, copy.conversation)?;
    // Each segment may be from another machine.
    let locations = segments.iter().map(|segment| Location::of(repo, segment));
    let locations = locations.collect::<Result<Vec<_>>>()?;
    let localise =
        |segment: usize, text: &mut String| locations[segment].replacements.apply_to_text(text);
    let mut entries = carry::collect(repo, &registry::readers(), &segments, &localise)?;
    let budget = agent.context_window() as f64 * BYTES_FOR_EACH_TOKEN_OF_WINDOW;
    let left_out = carry::fit(&mut entries, budget as usize);

    let author = copy.conversation.agent.as_deref().and_then(registry::named);
    let source = author.map_or("another program", |author| author.name());
    copy.carried = agent.carry(&Carried {
        exchanges: &carry::exchanges(entries, source, &left_out),
        id: &copy.id,
        directory: &copy.directory,
        time: timestamp(),
    });
    if let Some(notice) = copy
        .carried
        .as_ref()
        .and_then(|carried| carried.notice.as_ref())
    {
        repo.observer.notice(notice);
    }
    if !left_out.is_empty() {
        let left_out = left_out.join(", ");
        repo.observer.notice(&format!(
            "to fit the context of {}, this is left out: {left_out}",
            agent.name()
        ));
    }
    Ok(left_out)
}

/// Equal for two copies that would have the same content.
fn content_key(copy: &TranscriptCopy) -> Result<String> {
    let mut conversations = copy.note.conversations.clone();
    for conversation in conversations.values_mut() {
        conversation.source = None;
    }
    let described = format!(
        "{} {}",
        copy.directory.display(),
        serde_json::to_string(&conversations)?
    );
    Ok(format!("{:x}", xxh3_128(described.as_bytes())))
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
    content: String,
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
    let written = match UnusedCopy::find(repo, agent) {
        // An agent that imports a file leaves it unchanged, so there is no telling that its session is unused.
        Some(unused) if unused.content == content && agent.reader().only_appends() => {
            unused.written
        }
        unused => {
            let written = write_copy(agent, copy)
                .with_context(|| format!("cannot write the conversation for {}", agent.name()))?;
            unused.map(UnusedCopy::remove).transpose()?;
            written
        }
    };
    binding.save(repo, agent, &written.native_id)?;
    UnusedCopy::record(repo, agent, content, written.clone())?;
    Ok(Continuation {
        agent: agent.name(),
        native_session_id: Some(written.native_id),
        transcript: Some(written.path.to_string_lossy().into_owned()),
        command: run_in(repo, &directory, written.command)?,
        left_out: Vec::new(),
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

/// `options` are those of `brief`.
fn hand_over(
    repo: &Repo,
    session: &Name,
    agent: &dyn Agent,
    options: &str,
) -> Result<Continuation> {
    Binding::to(session).save(repo, agent, HANDOVER)?;
    let start = agent.start_command();
    Ok(Continuation {
        agent: agent.name(),
        native_session_id: None,
        transcript: None,
        command: format!("{start} \"$(git checkpoint brief {session}{options})\""),
        left_out: Vec::new(),
    })
}
