//! Which checkpoint session an agent's own session writes to.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Agent;
use crate::git::Repo;
use crate::model::{Name, Uid, Usage};
use crate::platform::disk;
use crate::store::{self, Address, Notes};

/// Stands for the id of an agent's next new session.
pub const HANDOVER: &str = "handover";
const HANDOVER_LIFE: Duration = Duration::from_secs(3600);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub session: Name,
    pub briefing_due: bool,
    /// What the transcript had spent when `resume` wrote it.
    pub copied: Usage,
    /// The checkpoint that it was copied from, until its first prompt.
    pub source: Option<Uid>,
    pub ended: bool,
}

fn path(repo: &Repo, agent: &dyn Agent, native_id: &str) -> PathBuf {
    repo.state_dir().join("agents").join(format!(
        "{}-{:032x}",
        agent.name(),
        xxhash_rust::xxh3::xxh3_128(native_id.as_bytes())
    ))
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

    pub fn stored(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(repo, agent, native_id)).ok()?).ok()
    }

    pub fn save(&self, repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<()> {
        if Self::stored(repo, agent, native_id).as_ref() == Some(self) {
            return Ok(());
        }
        let path = path(repo, agent, native_id);
        disk::make_directories(path.parent().unwrap_or(&path))?;
        disk::replace_via(
            &disk::sibling(&path),
            &path,
            disk::ORDINARY,
            &serde_json::to_vec(self)?,
            disk::Durability::Unflushed,
        )
    }

    /// The stored binding, else the session whose conversation has that id, else `None`.
    pub fn known(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<Option<Self>> {
        if let Some(stored) = Self::stored(repo, agent, native_id) {
            return Ok(Some(stored));
        }
        let mut tips: Vec<_> = store::read_tips(repo, store::SESSIONS)?
            .into_iter()
            .filter_map(|(_, tip)| tip.ok())
            .collect();
        tips.sort_by_key(|tip| std::cmp::Reverse(tip.time));
        let id_of = |tip: &_| {
            Notes::of(repo, tip)
                .ok()?
                .conversation()?
                .native_session_id
                .clone()
        };
        let mut ours = tips
            .iter()
            .filter(|tip| tip.kind != crate::model::Kind::FORK)
            .take(200);
        Ok(ours
            .find(|tip| id_of(tip).as_deref() == Some(native_id))
            .map(|tip| Self::to(&tip.session)))
    }

    pub fn find(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<Self> {
        if let Some(known) = Self::known(repo, agent, native_id)? {
            return Ok(known);
        }
        let handover = path(repo, agent, HANDOVER);
        let age = handover
            .metadata()
            .and_then(|found| found.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if let Some(waiting) = Self::stored(repo, agent, HANDOVER)
            .filter(|_| age.is_some_and(|age| age < HANDOVER_LIFE))
        {
            return disk::remove(&handover).map(|()| waiting);
        }
        Ok(Self::to(&new_name(repo, agent, native_id)?))
    }
}

/// `claude-1a2b3c4d`. Some agents' ids start with the time, so a name that is taken gets the id's end too.
fn new_name(repo: &Repo, agent: &dyn Agent, native_id: &str) -> Result<Name> {
    let digits: String = native_id
        .trim_start_matches("ses_")
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .collect();
    let (start, end) = (
        &digits[..digits.len().min(8)],
        &digits[digits.len().saturating_sub(8)..],
    );
    let short = Name::resembling(&format!("{}-{start}", agent.program()).to_lowercase());
    let names_it = |entry: std::fs::DirEntry| {
        std::fs::read(entry.path()).is_ok_and(|json| {
            serde_json::from_slice::<Binding>(&json).is_ok_and(|other| other.session == short)
        })
    };
    let is_bound = repo
        .state_dir()
        .join("agents")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .any(names_it);
    // A session with no conversation yet is this one's, from before its binding was deleted.
    let tip = Address::local(&short).tip(repo).ok().flatten();
    let is_taken = is_bound
        || tip.is_some_and(|tip| {
            Notes::of(repo, &tip).is_ok_and(|note| note.conversation().is_some())
        });
    Ok(if is_taken {
        Name::resembling(&format!("{short}-{end}").to_lowercase())
    } else {
        short
    })
}

/// The session of the agent that is calling the MCP server, unless the agent has since gone on to another.
pub fn session_of_caller(repo: &Repo, agent: &str, native_id: &str) -> Result<Option<Name>> {
    let Some(agent) = super::named(agent) else {
        return Ok(None);
    };
    let binding = Binding::find(repo, agent, native_id)?;
    binding.save(repo, agent, native_id)?;
    Ok((!binding.ended).then_some(binding.session))
}
