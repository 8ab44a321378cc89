//! Checkpoints after each settled burst of edits, for programs that have no hooks.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::finish::finish;
use crate::engine::{CheckpointBuilder, When, Workspace};
use crate::git::Repo;
use crate::model::{Checkpoint, Kind};
use crate::settings;
use crate::worktree::watch::Watcher;

/// Edits have settled when none has come for this long.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// Edits that never pause are saved this often. So is everything, when some directory cannot be watched.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Saves into one session, whichever others are written meanwhile.
pub struct Saver {
    workspace: Workspace,
}

impl Saver {
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            workspace: workspace.clone(),
        }
    }

    /// Makes a checkpoint if the files have changed. With no `summary`, it describes the change.
    pub fn save(&mut self, summary: Option<&str>) -> Result<Option<Checkpoint>> {
        // The repository is opened again, since its configuration may have changed.
        let repo = self.workspace.repo.reopen()?;
        if !settings::ENABLED.get(&repo)? {
            return Ok(None);
        }
        let workspace = Workspace::new(repo, self.workspace.requested.clone());
        let mut builder = CheckpointBuilder::begin(&workspace, Kind::AUTO)?;
        if let Some(summary) = summary {
            builder.set_summary(summary);
        }
        let finished = finish(&workspace, builder, When::IfChanged)?;
        self.workspace = self.workspace.in_session(&finished.checkpoint.session);
        Ok(finished.created.then_some(finished.checkpoint))
    }

    /// As `save`, but a failure is only reported, so that it does not end the watch.
    pub fn try_save(&mut self, summary: Option<&str>) -> Option<Checkpoint> {
        self.save(summary).unwrap_or_else(|error| {
            let notice = format!("no checkpoint was made: {error:#}");
            self.workspace.repo.observer.notice(&notice);
            None
        })
    }
}

/// Tells when a checkpoint is due.
pub struct Edits {
    watcher: Watcher,
    /// When the files were last scanned, if some directory is not watched.
    last_scan: Option<Instant>,
}

impl Edits {
    pub fn watch(repo: &Repo) -> Result<Self> {
        let mut edits = Self {
            watcher: Watcher::start(repo)?,
            last_scan: None,
        };
        edits.watch_new_directories();
        if edits.last_scan.is_some() {
            repo.observer.notice(
                "not every directory can be watched, so all are scanned now and then; on Linux, raise fs.inotify.max_user_watches",
            );
        }
        Ok(edits)
    }

    /// Whether other commands can ask this watcher what has changed.
    pub fn answers_other_commands(&self) -> bool {
        self.watcher.answers()
    }

    /// Call it after each checkpoint, whose scan may have found new directories.
    pub fn watch_new_directories(&mut self) {
        self.last_scan = if self.watcher.follow_cache() {
            None
        } else {
            Some(Instant::now())
        };
    }

    /// Whether a checkpoint is due. The edits that call for it are not reported again.
    pub fn take_due(&self) -> bool {
        let has_settled = |first: Instant, last: Instant| {
            last.elapsed() >= QUIET_TIME || first.elapsed() >= LONGEST_WAIT
        };
        self.watcher.take_burst(has_settled)
            || self
                .last_scan
                .is_some_and(|time| time.elapsed() >= LONGEST_WAIT)
    }
}
