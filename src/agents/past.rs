//! The sessions that an agent has had in a repository, each with the transcripts that belong to it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use time::OffsetDateTime;

use super::agent::Agent;
use super::event::{Transcript, TranscriptSource, subagent_name};
use super::transcript_files::{TranscriptFile, json_lines_in};
use crate::conversation::events_of;
use crate::conversation::readers::Event;
use crate::model::conversation::Memory;
use crate::model::note::MAIN;
use crate::store::imported::Extent;

/// How many subagents of subagents are followed.
const MAX_SUBAGENT_DEPTH: usize = 16;

/// Whose a transcript is.
#[derive(PartialEq)]
pub enum Role {
    Main,
    Subagent { parent: Option<String> },
}

pub fn role_of(agent: &dyn Agent, file: &TranscriptFile) -> Role {
    if let Some(row) = &file.row {
        return match row.parent.clone() {
            None => Role::Main,
            parent => Role::Subagent { parent },
        };
    }
    match file.records_from(0).next() {
        Some(first) if agent.is_subagents(&first) => Role::Subagent {
            parent: agent.parent_of_subagent(&first).map(str::to_owned),
        },
        _ => Role::Main,
    }
}

pub struct PastSession {
    pub agent: &'static dyn Agent,
    pub native_id: String,
    /// The root of the worktree that it was started in.
    pub root: PathBuf,
    pub main: TranscriptFile,
    subagents: Vec<TranscriptFile>,
}

impl PastSession {
    /// What the user has asked, not redacted.
    pub fn prompts(&self) -> impl Iterator<Item = String> + use<> {
        prompts_in(self.agent, &self.main)
    }

    pub fn last_written(&self) -> OffsetDateTime {
        let time = self.main.last_written();
        time.unwrap_or(OffsetDateTime::UNIX_EPOCH)
    }

    pub fn extent(&self) -> Extent {
        let files = self.subagents.iter().chain([&self.main]);
        Extent {
            bytes: files.map(TranscriptFile::size).sum(),
            updated: (self.last_written().unix_timestamp_nanos() / 1_000_000) as i64,
        }
    }

    /// Its transcripts, named as the hooks name them. The main one is first. Each is read when it is asked for.
    pub fn transcripts(&self) -> impl Iterator<Item = Result<Transcript>> {
        let main = transcript(MAIN.to_owned(), &self.main);
        let bases = self.agent.bases(&self.main.path, &self.native_id);
        let subagents = self.subagents.iter().map(|file| {
            let id = file.native_id.as_deref().unwrap_or_default();
            transcript(subagent_name(id.strip_prefix("agent-").unwrap_or(id)), file)
        });
        let others = bases.into_iter().map(Ok).chain(subagents);
        std::iter::once(main).chain(others)
    }
}

fn transcript(name: String, file: &TranscriptFile) -> Result<Transcript> {
    let source = match &file.row {
        Some(row) => TranscriptSource::Inline(serde_json::to_vec(&(row.export)()?)?),
        None => TranscriptSource::File(file.path.clone()),
    };
    Ok(Transcript::whole(name, source))
}

fn prompts_in(agent: &dyn Agent, file: &TranscriptFile) -> impl Iterator<Item = String> + use<> {
    let reader = agent.reader();
    let mut memory = Memory::default();
    let records = file.records_from(0);
    let events = records.flat_map(move |record| events_of(reader, &record, &mut memory));
    events.filter_map(|event| match event {
        Event::Prompt(text) => Some(text),
        _ => None,
    })
}

/// A file that could not be read.
pub struct Unreadable {
    pub path: PathBuf,
    pub error: anyhow::Error,
    /// False if nothing says which repository it belongs to.
    pub is_ours: bool,
}

#[derive(Default)]
pub struct Found {
    pub sessions: Vec<PastSession>,
    pub unreadable: Vec<Unreadable>,
}

/// The sessions of `agent` in the worktrees at `roots`.
pub fn find(agent: &'static dyn Agent, roots: &[PathBuf]) -> Found {
    let mut found = Found::default();
    let mut sessions: BTreeMap<String, PastSession> = BTreeMap::new();
    let mut subagents = Vec::new();
    for mut file in candidates(agent, roots) {
        file.read_opening(agent.reader());
        let root = roots.iter().find(|root| file.is_of_worktree(root));
        let Some(root) = root else {
            // A file that names no directory may be ours all the same.
            if file.directory.is_none()
                && let Err(error) = file.check_readable()
            {
                found.unreadable.push(Unreadable {
                    path: file.path,
                    error,
                    is_ours: false,
                });
            }
            continue;
        };
        let Some(native_id) = file.native_id.clone() else {
            if let Err(error) = file.check_readable() {
                found.unreadable.push(Unreadable {
                    path: file.path,
                    error,
                    is_ours: true,
                });
            }
            continue;
        };
        if let Role::Subagent { parent } = role_of(agent, &file) {
            subagents.extend(parent.map(|parent| Subagent { parent, file }));
            continue;
        }
        let other = sessions.get(&native_id);
        if other.is_some_and(|other| !supersedes(agent, &file, &other.main)) {
            continue;
        }
        let session = PastSession {
            agent,
            subagents: subagents_kept_apart(agent, &file.path, &native_id),
            native_id: native_id.clone(),
            root: root.clone(),
            main: file,
        };
        sessions.insert(native_id, session);
    }
    attach(subagents, &mut sessions);
    found.sessions = sessions.into_values().collect();
    found
}

/// Each transcript once, although some agents list all that they have for every root.
fn candidates(agent: &dyn Agent, roots: &[PathBuf]) -> Vec<TranscriptFile> {
    let Some(home) = agent.home() else {
        return Vec::new();
    };
    let mut files: BTreeMap<_, TranscriptFile> = BTreeMap::new();
    for root in roots {
        for file in agent.transcript_files(&home, root) {
            let key = (file.path.clone(), file.native_id.clone());
            if files
                .get(&key)
                .is_none_or(|known| known.directory.is_none())
            {
                files.insert(key, file);
            }
        }
    }
    files.into_values().collect()
}

/// A session has two files if the agent has moved or converted it. One with no prompt is only a stub.
fn supersedes(agent: &dyn Agent, file: &TranscriptFile, other: &TranscriptFile) -> bool {
    let rank = |file: &TranscriptFile| {
        let has_prompt = prompts_in(agent, file).next().is_some();
        (has_prompt, file.last_written(), file.size())
    };
    rank(file) > rank(other)
}

fn subagents_kept_apart(agent: &dyn Agent, main: &Path, native_id: &str) -> Vec<TranscriptFile> {
    let Some(directory) = agent.subagent_directory(main, native_id) else {
        return Vec::new();
    };
    let paths = json_lines_in(&directory).into_iter();
    paths
        .map(|path| TranscriptFile::named_by_id(path, None))
        .collect()
}

/// A subagent's transcript that is kept among the main ones.
struct Subagent {
    parent: String,
    file: TranscriptFile,
}

/// Gives each to the session that the user started, which may be its parent's parent.
fn attach(subagents: Vec<Subagent>, sessions: &mut BTreeMap<String, PastSession>) {
    let mut parents = HashMap::new();
    for subagent in &subagents {
        if let Some(id) = &subagent.file.native_id {
            parents.insert(id.clone(), subagent.parent.clone());
        }
    }
    for Subagent { parent, file } in subagents {
        let ancestors = std::iter::successors(Some(&parent), |id| parents.get(*id));
        let mut ancestors = ancestors.take(MAX_SUBAGENT_DEPTH);
        if let Some(id) = ancestors.find(|id| sessions.contains_key(*id))
            && let Some(session) = sessions.get_mut(id)
        {
            session.subagents.push(file);
        }
    }
}
