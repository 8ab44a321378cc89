//! The checkpoints of a clone, as plain git reads them, and the manual's rule for which of them may be dropped.

use std::collections::HashMap;

use time::format_description::well_known::Rfc3339;
use time::{Duration, OffsetDateTime};

use super::shell::{Checked, Shell};
use super::world::Place;

#[derive(Clone)]
pub struct Entry {
    /// The name that commands take.
    pub id: String,
    /// The id that stays the same when the session is rewritten.
    pub uid: String,
    pub session: String,
    pub number: u64,
    time: OffsetDateTime,
    has_label: bool,
}

/// In the order of sessions and numbers.
#[derive(Clone, Default)]
pub struct Catalog(pub Vec<Entry>);

impl Catalog {
    pub fn local(shell: &Shell, place: Place) -> Checked<Self> {
        Self::read(shell, place, "refs/checkpoints", "")
    }

    pub fn fetched(shell: &Shell, place: Place) -> Checked<Self> {
        let refs = "refs/remote-checkpoints";
        Self::read(shell, place, refs, "origin/")
    }

    fn read(shell: &Shell, place: Place, refs: &str, prefix: &str) -> Checked<Self> {
        let line = format!("git log --format=%B%x00 --glob={refs} --not --branches --remotes");
        let output = shell.look(&Place::main(place.clone).directory(), &line)?;
        if !output.succeeded() {
            return Err(output.fault(&line));
        }
        let messages = output.out.split('\0');
        let mut entries: Vec<Entry> = messages.filter_map(|text| parse(text, prefix)).collect();
        entries.sort_by_key(|entry| (entry.session.clone(), entry.number));
        Ok(Self(entries))
    }

    pub fn by_id(&self, id: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.id == id)
    }

    pub fn by_uid(&self, uid: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.uid == uid)
    }

    pub fn tip(&self, session: &str) -> Option<&Entry> {
        self.0.iter().rfind(|entry| entry.session == session)
    }
}

/// `None` for a commit that is no checkpoint.
fn parse(message: &str, prefix: &str) -> Option<Entry> {
    let trailers: HashMap<&str, &str> = message
        .lines()
        .filter_map(|line| line.strip_prefix("Checkpoint-")?.split_once(": "))
        .collect();
    let session = trailers.get("Session")?;
    let number = trailers.get("Number")?.parse().ok()?;
    Some(Entry {
        id: format!("{prefix}{session}@{number}"),
        uid: trailers.get("Id")?.to_string(),
        session: session.to_string(),
        number,
        time: OffsetDateTime::parse(trailers.get("Time")?, &Rfc3339).ok()?,
        has_label: trailers.contains_key("Label"),
    })
}

/// The settings `keep` and `maxAge`, or the same flags of `prune`.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub keep: Option<u64>,
    /// The clock jumps by whole days, so with an odd half day no age is near the limit.
    pub hours: Option<i64>,
}

impl Limits {
    pub fn age(self) -> Option<String> {
        self.hours.map(|hours| format!("{hours}h"))
    }

    /// Whether `entry` may have gone in the step between the two catalogs, which was taken `day` days from now.
    pub fn let_go(self, entry: &Entry, before: &Catalog, after: &Catalog, day: i64) -> bool {
        let is_set = self.keep.is_some() || self.hours.is_some();
        if !is_set || entry.has_label {
            return false;
        }
        let newest = |catalog: &Catalog| catalog.tip(&entry.session).map_or(0, |tip| tip.number);
        let is_later =
            |other: &&Entry| other.session == entry.session && other.number > entry.number;
        let added = newest(after).saturating_sub(newest(before));
        let later = before.0.iter().filter(is_later).count() as u64 + added;
        let age = OffsetDateTime::now_utc() + Duration::days(day) - entry.time;
        later > 0
            && self.keep.is_none_or(|keep| later >= keep)
            && self.hours.is_none_or(|hours| age > Duration::hours(hours))
    }
}
