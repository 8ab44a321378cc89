//! Except on Linux, events may arrive out of order. A cookie then proves nothing, so every command scans for itself.

use std::sync::Arc;

use anyhow::Result;

use super::watches::Watches;
use crate::git::Repo;

pub enum Server {}

impl Server {
    pub fn start(_repo: &Repo, _watches: Arc<Watches>) -> Result<Option<Self>> {
        Ok(None)
    }

    pub fn is_reachable(&self) -> bool {
        match *self {}
    }
}
