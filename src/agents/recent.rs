//! The sessions that were begun last, for code whose cost must not grow with the number of sessions.

use std::cmp::Reverse;

use anyhow::Result;

use crate::git::Repo;
use crate::model::Name;
use crate::platform::disk;
use crate::store::{SESSIONS, read_tips};

const MAX_SESSIONS: usize = 64;

/// Their names, newest first. Some may have been deleted since.
pub fn sessions(repo: &Repo) -> Result<Vec<Name>> {
    let list = std::fs::read_to_string(repo.paths().recent_sessions()).unwrap_or_default();
    if list.is_empty() {
        return from_refs(repo);
    }
    let names = list.lines().filter_map(|line| Name::session(line).ok());
    Ok(names.collect())
}

/// Records that a session has begun, and returns the others.
pub fn add(repo: &Repo, new: &Name) -> Result<Vec<Name>> {
    let mut others = sessions(repo)?;
    others.retain(|name| name != new);
    others.truncate(MAX_SESSIONS - 1);
    let all = std::iter::once(new).chain(&others);
    let list: String = all.map(|name| format!("{name}\n")).collect();
    let path = repo.paths().recent_sessions();
    disk::replace_cache(&path, list.as_bytes());
    Ok(others)
}

fn from_refs(repo: &Repo) -> Result<Vec<Name>> {
    let tips = read_tips(repo, SESSIONS)?.into_iter();
    let mut tips: Vec<_> = tips.filter_map(|tip| tip.checkpoint.ok()).collect();
    tips.sort_by_key(|tip| Reverse(tip.time));
    tips.truncate(MAX_SESSIONS);
    Ok(tips.into_iter().map(|tip| tip.session).collect())
}
