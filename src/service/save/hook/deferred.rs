//! Keeping an event whose hook could not get a lock, until a later hook or command can record it.
//!
//! Each event has a directory, whose name starts with its time. It holds the event and the files of that moment.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::agents::binding::Binding;
use crate::agents::event::{Event, Moment, Transcript, TranscriptSource};
use crate::engine::{DeferredFiles, Workspace};
use crate::git::{Repo, StatePaths};
use crate::model::Uid;
use crate::model::checkpoint::now;
use crate::platform::disk::{self, Durability};
use crate::secrets::Redactor;
use crate::service::save::author::Activity;

const EVENT_FILE: &str = StatePaths::DEFERRED_EVENT_FILE;
/// In bytes. It is more than a checkpoint keeps.
const MAX_PROMPT_SIZE: usize = 8000;
/// Past this many waiting events, no more files are copied.
const MAX_EVENTS_WITH_FILES: usize = 100;
/// A directory that still has no event after this long was left by a hook that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub struct Deferred {
    /// The id that its checkpoint gets, so that it is recorded only once.
    pub id: Uid,
    pub binding: Binding,
    name: String,
    moment: Moment,
    native_id: String,
    transcripts: Vec<TranscriptPart>,
    pub files: Option<DeferredFiles>,
    /// What the agent's tools were doing at the time, if that is known.
    #[serde(default)]
    pub activity: Option<Activity>,
    #[serde(skip)]
    pub directory: PathBuf,
}

/// How much of a transcript there was at the time.
#[derive(Serialize, Deserialize)]
struct TranscriptPart {
    name: String,
    path: PathBuf,
    size: u64,
}

/// Whether the moment is one that no later checkpoint could make up for.
pub fn is_worth_keeping(moment: &Moment) -> bool {
    matches!(
        moment,
        Moment::Prompt(_)
            | Moment::BeforeTool(_)
            | Moment::TurnEnded
            | Moment::SubagentEnded
            | Moment::BeforeCompaction { .. }
            | Moment::AfterCompaction
            | Moment::Ended
    )
}

pub fn keep(
    workspace: &Workspace,
    binding: &Binding,
    event: &Event,
    activity: Option<Activity>,
    id: Uid,
) -> Result<()> {
    let repo = workspace.repo();
    let mut moment = event.moment.clone();
    if let Moment::Prompt(prompt) = &mut moment {
        let redacted = Redactor::configured(repo)?.text(prompt);
        *prompt = redacted.clip(MAX_PROMPT_SIZE).into_inner();
    }
    if let Moment::BeforeTool(call) = &mut moment {
        // It is not redacted, and is not needed.
        call.target = None;
    }
    let name = format!("{:020}-{id}", now().unix_timestamp_nanos());
    let mut deferred = Deferred {
        id,
        binding: binding.clone(),
        name: event.name.clone(),
        moment,
        native_id: event.native_id.clone(),
        transcripts: event.transcripts.iter().filter_map(part_of).collect(),
        files: None,
        activity,
        directory: repo.paths().deferred_events().join(name),
    };
    disk::make_private_directory(&deferred.directory)?;
    if directories(repo).len() <= MAX_EVENTS_WITH_FILES {
        // Without its files, the event still marks the turn.
        deferred.files = DeferredFiles::capture(workspace, &deferred.directory).ok();
    }
    let path = deferred.directory.join(EVENT_FILE);
    let json = serde_json::to_vec(&deferred)?;
    disk::replace(&path, disk::PRIVATE, &json, Durability::Flushed)
}

/// A transcript that came in the payload is not kept: it is not redacted, and the next payload has all of it.
fn part_of(transcript: &Transcript) -> Option<TranscriptPart> {
    let TranscriptSource::File(path) = &transcript.source else {
        return None;
    };
    let size = path.metadata().ok()?.len();
    Some(TranscriptPart {
        name: transcript.name.clone(),
        path: std::path::absolute(path).ok()?,
        size: size.min(transcript.limit.unwrap_or(size)),
    })
}

/// The events that wait in this worktree, oldest first. What is damaged or abandoned is removed.
pub fn waiting(repo: &Repo) -> Vec<Deferred> {
    let mut events = Vec::new();
    for directory in directories(repo) {
        let Ok(json) = fs::read(directory.join(EVENT_FILE)) else {
            if is_abandoned(&directory) {
                let _ = disk::remove_ours(&directory);
            }
            continue;
        };
        match serde_json::from_slice(&json) {
            Ok(event) => events.push(Deferred { directory, ..event }),
            Err(_) => {
                repo.observer
                    .damage("an event that a hook had put off is damaged, and was dropped");
                let _ = disk::remove_ours(&directory);
            }
        }
    }
    events
}

fn directories(repo: &Repo) -> Vec<PathBuf> {
    let Ok(entries) = repo.paths().deferred_events().read_dir() else {
        return Vec::new();
    };
    let mut directories: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    directories.sort();
    directories
}

fn is_abandoned(directory: &Path) -> bool {
    let Ok(modified) = directory.metadata().and_then(|found| found.modified()) else {
        return false;
    };
    modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
}

impl Deferred {
    /// The event again, with its transcripts cut to what they were.
    pub fn event(&self) -> Result<Event> {
        let mut event = Event::new(&self.name, self.moment.clone(), &self.native_id)?;
        for part in &self.transcripts {
            event.transcripts.push(Transcript {
                name: part.name.clone(),
                source: TranscriptSource::File(part.path.clone()),
                limit: Some(part.size),
            });
        }
        Ok(event)
    }

    /// False once another process has recorded it.
    pub fn is_waiting(&self) -> bool {
        self.directory.join(EVENT_FILE).exists()
    }

    pub fn remove(&self) -> Result<()> {
        disk::remove(&self.directory.join(EVENT_FILE))?;
        disk::remove_ours(&self.directory)
    }
}
