//! Telling the user, in the agent and only once, that turns are going unsaved.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_128;

use crate::agents::event::{Event, Moment};
use crate::agents::{Agent, health};
use crate::git::Repo;
use crate::model::ErrorKind;
use crate::model::error::{hints, kind_of};
use crate::platform::{self, disk};

pub struct Alarm<'a> {
    event: &'a Event,
    /// It exists once this session's user has been told. It is outside the repository, which may be what is broken.
    marker: Option<PathBuf>,
}

impl<'a> Alarm<'a> {
    pub fn new(agent: &dyn Agent, event: &'a Event) -> Self {
        let digest = xxh3_128(event.native_id.as_bytes());
        let name = format!("git-checkpoint/told-{}-{digest:032x}", agent.name());
        Self {
            event,
            marker: platform::cache_home().map(|cache| cache.join(name)),
        }
    }

    /// The message for the user. `None` if they have had it, or this hook cannot show it.
    pub fn raise(&self, repo: Option<&Repo>, error: &anyhow::Error) -> Option<String> {
        let moment = &self.event.moment;
        // What a lock has held up is kept, and as a rule the next hook saves it.
        let may_pass = kind_of(error) == ErrorKind::Busy && *moment != Moment::TurnEnded;
        let is_told = self.marker.as_ref().is_some_and(|marker| marker.exists());
        if !self.event.reaches_user || may_pass || is_told {
            return None;
        }
        // With no marker it can only be said once in each turn.
        if self.mark().is_err() && !matches!(moment, Moment::Prompt(_)) {
            return None;
        }
        let cause = health::redacted(repo, &format!("{error:#}"));
        let mut message = format!("git checkpoint: turns are not being saved: {cause}.");
        if let Some(hint) = hints(error).first() {
            message.push_str(&format!(" To mend it: {}.", health::redacted(repo, hint)));
        }
        message.push_str(" 'git checkpoint doctor' says more.");
        Some(message)
    }

    /// Once a whole turn has been saved, the next failure is news again.
    pub fn clear(&self) {
        if matches!(self.event.moment, Moment::TurnEnded | Moment::Ended)
            && let Some(marker) = self.marker.as_ref().filter(|marker| marker.exists())
        {
            let _ = disk::remove(marker);
        }
    }

    fn mark(&self) -> Result<()> {
        let marker = self.marker.as_ref().context("there is no home directory")?;
        disk::make_directories(marker.parent().unwrap_or(marker))?;
        disk::append(marker, b"")
    }
}
