//! Recording an event once when several of our hooks get it.
//!
//! An agent may run the project's hook and the user's, and some run Claude Code's too. Which of them it trusts is not
//! known, so whichever comes first does the work. The same hook twice is always two events.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::event::{Event, Moment};
use crate::git::{Repo, wait};
use crate::platform::disk;

const MAX_REMEMBERED: usize = 64;

#[derive(Serialize, Deserialize)]
struct Handled {
    /// Digests, since the payload's text is not redacted.
    session: u64,
    moment: u64,
    /// The hooks that have had it.
    hooks: Vec<String>,
}

/// Whether another hook than `hook` has had the event already. If not, this one is to handle it.
pub fn is_repeat(repo: &Repo, event: &Event, hook: &str) -> Result<bool> {
    let paths = repo.paths();
    let _lock = wait::for_lock(&*repo.observer, &paths.agents_lock(), "the agents' records")?;
    let json = fs::read(paths.recent_events()).unwrap_or_default();
    let mut recent: Vec<Handled> = serde_json::from_slice(&json).unwrap_or_default();
    let session = xxh3_64(event.native_id.as_bytes());
    let moment = digest_of(event);

    let by_another = recent.iter_mut().find(|handled| {
        let is_same = handled.session == session && handled.moment == moment;
        is_same && !handled.hooks.iter().any(|other| other == hook)
    });
    let is_repeat = by_another.is_some();
    if let Some(handled) = by_another {
        handled.hooks.push(hook.to_owned());
    } else {
        // All the hooks of one event have run before a turn begins or ends.
        if matches!(event.moment, Moment::Prompt(_) | Moment::TurnEnded) {
            recent.retain(|handled| handled.session != session);
        }
        recent.push(Handled {
            session,
            moment,
            hooks: vec![hook.to_owned()],
        });
        recent.drain(..recent.len().saturating_sub(MAX_REMEMBERED));
    }
    disk::replace_cache(&paths.recent_events(), &serde_json::to_vec(&recent)?);
    Ok(is_repeat)
}

/// An agent that calls another's hooks may give a tool another name there, so only its target counts.
fn digest_of(event: &Event) -> u64 {
    let text = match &event.moment {
        Moment::BeforeTool(call) => format!("before {:?}", call.target),
        Moment::Tool(call) => format!("after {:?}", call.target),
        other => format!("{other:?}"),
    };
    xxh3_64(format!("{text} {:?}", event.subagent).as_bytes())
}
