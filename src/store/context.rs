//! A session's latest context sample. It makes no checkpoint of its own, so it waits in a file for the next.

use anyhow::Result;

use crate::git::Repo;
use crate::model::Name;
use crate::model::context::Sample;
use crate::platform::disk::{self, Durability};
use crate::secrets::Redacted;

pub fn latest(repo: &Repo, session: &Name) -> Option<Sample> {
    let json = std::fs::read(repo.paths().context_sample(session)).ok()?;
    serde_json::from_slice(&json).ok()
}

pub fn save(repo: &Repo, session: &Name, sample: &Redacted<Sample>) -> Result<()> {
    let path = repo.paths().context_sample(session);
    disk::make_directories(path.parent().unwrap_or(&path))?;
    let temporary = path.with_extension("new");
    let json = serde_json::to_vec(&**sample)?;
    disk::replace_via(
        &temporary,
        &path,
        disk::ORDINARY,
        &json,
        Durability::Unflushed,
    )
}

pub fn forget(repo: &Repo, session: &Name) -> Result<()> {
    disk::remove(&repo.paths().context_sample(session))
}
