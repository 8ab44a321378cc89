//! The watcher, as the commands that keep running see it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::server::Server;
use super::watches::{Coverage, Watches};
use crate::git::Repo;
use crate::platform::disk::Lock;
use crate::worktree::scan::layout::Layout;

pub struct Watcher {
    watches: Arc<Watches>,
    server: Option<Server>,
}

impl Watcher {
    pub fn start(repo: &Repo) -> Result<Self> {
        let watches = Arc::new(Watches::new(repo)?);
        // Without a server, other commands only take longer.
        let server = Server::start(repo, watches.clone()).unwrap_or(None);
        Ok(Self { watches, server })
    }

    /// Whether other commands can ask this watcher. Only one in a worktree can be asked, and only on Linux.
    pub fn answers(&self) -> bool {
        self.server.is_some()
    }

    /// Whether the socket that it answers on is still there.
    pub fn is_reachable(&self) -> bool {
        self.server.as_ref().is_some_and(Server::is_reachable)
    }

    /// Call after each scan.
    pub fn follow_cache(&self, repo: &Repo) -> Coverage {
        self.watches.follow_cache(Layout::of_nested(repo))
    }

    /// Whether there have been edits and `is_over` accepts the times of the first and the last. If so, it forgets them.
    pub fn take_burst(&self, is_over: impl Fn(Instant, Instant) -> bool) -> bool {
        let mut changes = self.watches.events.changes();
        let taken = changes
            .burst
            .take_if(|burst| is_over(burst.first, burst.last));
        taken.is_some()
    }
}

/// Whether some watcher holds the socket of this worktree.
pub fn is_answering(repo: &Repo) -> bool {
    let lock = repo.paths().watcher().join("lock");
    lock.exists() && !matches!(Lock::try_acquire(&lock), Ok(Some(_)))
}
