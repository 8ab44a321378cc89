//! Which of our sessions an agent's own session writes to.
//!
//! A binding is a small file in the state directory. If it is lost, the session is found again by the id in its notes.
//! Every new session looks like that, so only a few sessions are searched.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::recent;
use crate::git::{Repo, worktrees};
use crate::model::{Checkpoint, Kind, Name, Uid, Usage};
use crate::platform::disk;
use crate::store::imported::{self, Mark};
use crate::store::{Address, Notes, State};

/// Stands in for the id of an agent's next new session, which is not known until that session starts.
pub const HANDOVER: &str = "handover";
/// How long a handover waits for the agent to start.
const HANDOVER_LIFETIME: Duration = Duration::from_secs(3600);
/// How many characters of the agent's id go into a session's name.
const ID_PART_LENGTH: usize = 8;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub session: Name,
    /// The next hook whose output reaches the model is to give it a briefing.
    pub briefing_due: bool,
    /// The tokens that the conversation had used when `resume` copied it.
    pub copied: Usage,
    /// The checkpoint that the conversation was copied from. The copy's first prompt clears it.
    pub source: Option<Uid>,
    /// The agent has ended this session of its own.
    pub ended: bool,
}

impl Binding {
    pub fn to(session: &Name) -> Self {
        Self {
            session: session.clone(),
            briefing_due: false,
            copied: Usage::default(),
            source: None,
            ended: false,
        }
    }

    /// As `find`, but only if its file is there.
    pub fn stored(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Option<Self> {
        Self::read(&repo.paths().binding(agent.name(), native_id))
    }

    /// As `stored`, from the first of the repository's worktrees that has one.
    pub fn in_any_worktree(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Option<Self> {
        let in_other = |git_dir: &PathBuf| {
            let paths = repo.paths().of_worktree(git_dir);
            Self::read(&paths.binding(agent.name(), native_id))
        };
        Self::stored(repo, agent, native_id)
            .or_else(|| worktrees::others(repo).iter().find_map(in_other))
    }

    /// The binding of a session that has been seen before.
    pub fn find(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<Option<Self>> {
        if let Some(binding) = Self::stored(repo, agent, native_id) {
            return Ok(Some(binding));
        }
        let session = session_with_conversation(repo, agent, native_id)?;
        Ok(session.as_ref().map(Self::to))
    }

    /// As `find`, but a new session takes the handover that is waiting, or else gets a new name.
    pub fn find_or_assign(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<Self> {
        if let Some(binding) = Self::find(repo, agent, native_id)? {
            return Ok(binding);
        }
        let handover_path = repo.paths().binding(agent.name(), HANDOVER);
        if age(&handover_path).is_some_and(|age| age < HANDOVER_LIFETIME)
            && let Some(handover) = Self::read(&handover_path)
        {
            disk::remove(&handover_path)?;
            return Ok(handover);
        }
        Ok(Self::to(&new_name(repo, agent, native_id)))
    }

    pub fn save(&self, repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<()> {
        let path = repo.paths().binding(agent.name(), native_id);
        if Self::read(&path).as_ref() == Some(self) {
            return Ok(());
        }
        disk::make_directories(&repo.paths().bindings())?;
        disk::append(&repo.paths().bound_session(&self.session), b"")?;
        if self.source.is_some() {
            Mark::CopyOf(self.session.clone()).save(repo, native_id)?;
        }
        let json = serde_json::to_vec(self)?;
        disk::replace(&path, disk::ORDINARY, &json, disk::Durability::Unflushed)
    }

    fn read(path: &Path) -> Option<Self> {
        let json = fs::read(path).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

fn age(path: &Path) -> Option<Duration> {
    let modified = path.metadata().ok()?.modified().ok()?;
    modified.elapsed().ok()
}

/// The newest session whose conversation has this id, among those named after it, the current one and the latest.
fn session_with_conversation(
    repo: &Repo,
    agent: &dyn Agent,
    native_id: &str,
) -> Result<Option<Name>> {
    let mut candidates = BTreeSet::from(names_for_import(agent, native_id));
    candidates.extend(State::load(repo)?.current);
    candidates.extend(recent::sessions(repo)?);
    let mut tips: Vec<Checkpoint> = candidates
        .iter()
        .filter_map(|name| Address::local(name).tip(repo).ok()?)
        .collect();
    // A new fork still holds the conversation of the session that it was forked from.
    tips.retain(|tip| tip.kind != Kind::FORK);
    // An agent that moves to another worktree gets another session there, so that no step compares the two trees.
    tips.retain(|tip| tip.worktree == repo.worktree_id() || !tip.has_files());
    tips.sort_by_key(|tip| Reverse(tip.time));
    for tip in tips {
        if let Ok(note) = Notes::of(repo, &tip)
            && let Some(conversation) = note.conversation()
            && (conversation.native_session_id.as_deref() == Some(native_id)
                || imported::extents(&note).contains_key(native_id))
        {
            return Ok(Some(tip.session));
        }
    }
    Ok(None)
}

/// The names that a new session may get.
struct Names {
    /// The agent's program and the start of the id.
    short: Name,
    /// With the id's end too, since some ids start with the time.
    long: Name,
}

impl Names {
    fn of(agent: &dyn Agent, native_id: &str) -> Self {
        let id: String = native_id
            .trim_start_matches(agent.session_id_prefix())
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect();
        let start = &id[..id.len().min(ID_PART_LENGTH)];
        let end = &id[id.len().saturating_sub(ID_PART_LENGTH)..];
        let short = Name::resembling(&format!("{}-{start}", agent.program()).to_lowercase());
        let long = Name::resembling(&format!("{short}-{end}").to_lowercase());
        Self { short, long }
    }
}

/// The names that an imported session may get, best first. A hook looks for its conversation under each.
pub fn names_for_import(agent: &dyn Agent, native_id: &str) -> [Name; 3] {
    let Names { short, long } = Names::of(agent, native_id);
    let digest = xxhash_rust::xxh3::xxh3_64(native_id.as_bytes());
    let unique = Name::resembling(&format!("{short}-{digest:016x}"));
    [short, long, unique]
}

fn new_name(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Name {
    let Names { short, long } = Names::of(agent, native_id);
    let mut candidates = vec![short.clone()];
    if owner_of(repo, &short) == Owner::OtherWorktree {
        let directory = repo.root().file_name().unwrap_or_default();
        let name = format!("{short}-{}", directory.to_string_lossy());
        candidates.push(Name::resembling(&name.to_lowercase()));
    }
    if let Some(free) = candidates
        .into_iter()
        .find(|name| owner_of(repo, name) == Owner::Nobody)
    {
        return free;
    }
    if owner_of(repo, &long) != Owner::OtherWorktree {
        return long;
    }
    Name::resembling(&format!("{short}-{:08x}", repo.worktree_id().0 as u32))
}

/// Who writes to the session that has a name.
#[derive(PartialEq)]
enum Owner {
    Nobody,
    OtherConversation,
    OtherWorktree,
}

fn owner_of(repo: &Repo, session: &Name) -> Owner {
    if repo.paths().bound_session(session).exists() {
        return Owner::OtherConversation;
    }
    let Ok(Some(tip)) = Address::local(session).tip(repo) else {
        return Owner::Nobody;
    };
    if tip.has_files() && tip.worktree != repo.worktree_id() {
        return Owner::OtherWorktree;
    }
    if Notes::of(repo, &tip).is_ok_and(|note| note.conversation().is_some()) {
        return Owner::OtherConversation;
    }
    // With no binding and no conversation, it is this agent session's own, from before its binding was lost.
    Owner::Nobody
}
