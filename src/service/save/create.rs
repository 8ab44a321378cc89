//! `create`: making a checkpoint on request.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;

use super::finish::finish;
use crate::conversation::Input;
use crate::engine::{CheckpointBuilder, When};
use crate::git::{Repo, pathspec};
use crate::model::note::MAIN;
use crate::model::{Error, ErrorKind, Kind, Name, RepoPath, Usage, text};
use crate::service::Repository;
use crate::service::inspect::show::ShowReport;
use crate::{agents, settings};

const MAX_TEXT_SIZE: usize = 64 << 10;

#[derive(Default)]
pub struct CreateRequest {
    /// By default the last prompt, or else a description of the change.
    pub message: Option<String>,
    pub label: Option<String>,
    pub conversation: Option<ConversationSource>,
    /// `conversation` has only the messages that come after the stored ones.
    pub append: bool,
    pub model: Option<String>,
    pub system_prompt: Option<Vec<u8>>,
    pub tools: Vec<String>,
    /// What this step spent. If it is given, it stands in for what the conversation says.
    pub usage: Usage,
    /// What to do next, for the briefing.
    pub note: Option<String>,
    /// Paths to capture even if they are ignored, too large or held.
    pub include: Vec<PathBuf>,
    pub allow_empty: bool,
}

/// Where a conversation can be read, as JSON or JSON Lines.
pub enum ConversationSource {
    File(PathBuf),
    StandardInput,
    Bytes(Vec<u8>),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum CreateReport {
    Saved(Box<Saved>),
    SwitchedOff(SwitchedOff),
}

#[derive(Serialize, JsonSchema)]
pub struct Saved {
    #[serde(flatten)]
    pub shown: ShowReport,
    /// If it is false, nothing had changed, and this is the newest checkpoint.
    pub created: bool,
    /// How many values were redacted.
    pub redacted: usize,
}

/// `checkpoint.enabled` is false, so nothing was saved. Both fields are false.
#[derive(Default, Serialize, JsonSchema)]
pub struct SwitchedOff {
    created: bool,
    enabled: bool,
}

pub fn create(repository: &Repository, request: CreateRequest) -> Result<CreateReport> {
    let repo = repository.repo();
    // Standard input is read before the lock is taken, since whoever writes it may be slow.
    let conversation = request.conversation.map(open).transpose()?;
    let label = match &request.label {
        Some(label) => Some(Name::parse(label, "label")?),
        None => None,
    };
    check_length("message", request.message.as_deref())?;
    check_length("note", request.note.as_deref())?;
    if !settings::ENABLED.get(repo)? {
        return Ok(CreateReport::SwitchedOff(SwitchedOff::default()));
    }

    let mut builder = CheckpointBuilder::begin(&repository.workspace, Kind::MANUAL)?;
    let included = request.include.iter().map(|path| existing_path(repo, path));
    builder.include(included.collect::<Result<_>>()?);
    if let Some(label) = label {
        builder.set_label(label)?;
    }
    if let Some(input) = &conversation {
        if request.append {
            builder.append_messages(input, &agents::readers())?;
        } else {
            builder.ingest(MAIN, input, &agents::readers())?;
        }
        summarise_by_last_prompt(&mut builder);
    }
    if let Some(message) = &request.message
        && !message.trim().is_empty()
    {
        builder.set_message(message);
    }
    if !request.usage.is_empty() {
        builder.replace_step_usage(&request.usage);
    }
    if let Some(model) = &request.model {
        builder.set_model(model);
    }
    if let Some(prompt) = &request.system_prompt {
        builder.set_system_prompt(prompt);
    }
    if let Some(note) = &request.note {
        builder.set_continuation(note);
    }
    for tool in &request.tools {
        builder.add_tool(tool);
    }

    let when = if request.allow_empty {
        When::Always
    } else {
        When::IfChanged
    };
    let finished = finish(&repository.workspace, builder, when)?;
    Ok(CreateReport::Saved(Box::new(Saved {
        shown: ShowReport::new(
            &repository.workspace.repo,
            finished.checkpoint,
            finished.note,
        )?,
        created: finished.created,
        redacted: finished.redacted,
    })))
}

fn open(source: ConversationSource) -> Result<Input> {
    let from_stream = |name, stream: &mut dyn Read| Input::from_stream(name, stream);
    match source {
        ConversationSource::File(path) => Input::open(&path),
        ConversationSource::StandardInput => {
            from_stream("on standard input", &mut std::io::stdin())
        }
        ConversationSource::Bytes(bytes) => from_stream("given", &mut bytes.as_slice()),
    }
}

fn summarise_by_last_prompt(builder: &mut CheckpointBuilder) {
    let conversation = builder.note().conversation();
    if let Some(prompt) = conversation.and_then(|main| main.stats.last_prompt.clone()) {
        builder.set_summary(&prompt);
    }
}

fn check_length(name: &str, given: Option<&str>) -> Result<()> {
    if given.is_some_and(|given| given.len() > MAX_TEXT_SIZE) {
        let message = format!(
            "the {name} is longer than {}",
            text::size(MAX_TEXT_SIZE as u64)
        );
        bail!(
            Error::new(ErrorKind::Usage, message).hint("shorten it, and keep long text in a file")
        );
    }
    Ok(())
}

fn existing_path(repo: &Repo, typed: &Path) -> Result<RepoPath> {
    let path = pathspec::locate_inside(repo, typed)?;
    if repo.on_disk(&path)?.symlink_metadata().is_err() {
        let message = format!(
            "cannot include '{}': there is no such path",
            typed.display()
        );
        bail!(Error::new(ErrorKind::NotFound, message).hint("check its spelling"));
    }
    Ok(path)
}
