//! Receiving the filesystem's events, on the thread that delivers them.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use notify::event::ModifyKind;
use notify::{Event, EventKind};

use super::changes::Changes;
use crate::git::Repo;
use crate::model::{RepoPath, Uid};
use crate::platform;

pub struct Events {
    /// The root of the working tree.
    pub root: PathBuf,
    /// The directory for cookies, which are files that are made only to cause an event.
    pub cookies: PathBuf,
    changes: Mutex<Changes>,
    cookie_arrived: Condvar,
}

impl Events {
    pub fn new(repo: &Repo) -> Result<Self> {
        Ok(Self {
            root: repo.workdir()?.to_owned(),
            cookies: repo.paths().watcher_cookies(),
            changes: Mutex::new(Changes::new()),
            cookie_arrived: Condvar::new(),
        })
    }

    /// No event is handled while this is held.
    pub fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn handle(&self, event: notify::Result<Event>) {
        let mut changes = self.changes();
        changes.now.sequence += 1;
        let event = match event {
            Ok(event) if !event.need_rescan() => event,
            _ => {
                changes.record_dropped_events();
                return;
            }
        };
        let may_replace_directory = matches!(
            event.kind,
            EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        for path in event.paths {
            if path.starts_with(&self.cookies) {
                changes.last_cookie = Some(path);
                self.cookie_arrived.notify_all();
            } else if let Ok(inside) = path.strip_prefix(&self.root) {
                let path = RepoPath::new(platform::to_bytes(inside));
                changes.record_edit(&path);
                if may_replace_directory {
                    changes.mark_lost(&path);
                }
            }
        }
    }

    /// Waits until every earlier event has been handled. Events arrive in order, so it waits for that of a new cookie.
    pub fn catch_up(&self, timeout: Duration) -> Result<()> {
        let cookie = self.cookies.join(Uid::random().to_string());
        File::create(&cookie)?;
        let is_pending = |changes: &mut Changes| changes.last_cookie.as_ref() != Some(&cookie);
        let has_arrived = self
            .cookie_arrived
            .wait_timeout_while(self.changes(), timeout, is_pending)
            .is_ok_and(|(_, wait)| !wait.timed_out());
        fs::remove_file(&cookie)?;
        ensure!(has_arrived, "the cookie's event did not arrive");
        Ok(())
    }
}
