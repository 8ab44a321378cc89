//! Elsewhere than on Linux, events may arrive out of order, so a cookie proves nothing and every command scans.

use std::sync::Arc;

use super::{Answer, Shared, Token};
use crate::git::Repo;
use crate::worktree::scan::cache::Cache;

pub fn ask(_repo: &Repo, _since: Option<Token>, _cache: &Cache) -> Option<Answer> {
    None
}

pub enum Service {}

impl Service {
    pub fn start(_repo: &Repo, _shared: Arc<Shared>) -> anyhow::Result<Option<Self>> {
        Ok(None)
    }
}
