//! Keeping removed text out of the search index.

use anyhow::Result;

use crate::git::Repo;
use crate::service::inspect::search;

/// Call it with the outcome of any removal. One that has failed may have removed something too.
pub fn clean_after<T>(repo: &Repo, removal: Result<T>) -> Result<T> {
    let cleaned = search::remove_stale(repo);
    let report = removal?;
    cleaned?;
    Ok(report)
}
