//! Keeping removed text out of the search index, and the hashes of removed lines out of the index of changes.

use anyhow::Result;

use crate::git::Repo;
use crate::service::inspect::{authorship, search};

/// Call it with the outcome of any removal. One that has failed may have removed something too.
pub fn clean_after<T>(repo: &Repo, removal: Result<T>) -> Result<T> {
    let cleaned = search::remove_stale(repo).and(authorship::remove_stale(repo));
    let report = removal?;
    cleaned?;
    Ok(report)
}
