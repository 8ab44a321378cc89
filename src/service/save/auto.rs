//! Checkpoints after each settled burst of edits, for programs that have no hooks.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::create;
use super::create::{CheckpointBuilder, Created};
use crate::engine::Workspace;
use crate::model::Kind;
use crate::worktree::watch::Watcher;

/// Edits have settled when none has come for this long.
const QUIET: Duration = Duration::from_millis(500);
/// Edits that never pause are saved this often; so is everything, when some directory cannot be watched.
const LONGEST: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(25);

/// A checkpoint, if the files have changed. `summary` is for its subject, if not a description of the change.
pub fn checkpoint(workspace: &Workspace, summary: Option<&str>) -> Result<Option<Created>> {
    if !create::is_enabled(workspace)? {
        return Ok(None);
    }
    let mut step = CheckpointBuilder::begin(workspace, Kind::AUTO)?;
    summary
        .into_iter()
        .for_each(|summary| step.summarise(summary));
    step.finish(false).map(Some)
}

pub struct Watch {
    watcher: Watcher,
    /// When the files were last scanned, if some directory is not watched.
    polled: Option<Instant>,
}

impl Watch {
    pub fn start(workspace: &Workspace) -> Result<Self> {
        let mut watch = Self {
            watcher: Watcher::start(&workspace.repo)?,
            polled: None,
        };
        watch.follow();
        if watch.polled.is_some() {
            let advice = "on Linux, raise fs.inotify.max_user_watches";
            workspace.repo.observer.notice(&format!(
                "not every directory can be watched, so all are scanned now and then; {advice}"
            ));
        }
        Ok(watch)
    }

    pub fn answers(&self) -> bool {
        self.watcher.answers()
    }

    /// Call after each checkpoint, which may have found new directories.
    pub fn follow(&mut self) {
        self.polled = (!self.watcher.follow_cache()).then(Instant::now);
    }

    /// Waits until a checkpoint is due, and returns true; or until `stop` says so.
    pub fn wait(&self, stop: &mut dyn FnMut() -> Result<bool>) -> Result<bool> {
        while !stop()? {
            let is_over = |first: Instant, last: Instant| {
                last.elapsed() >= QUIET || first.elapsed() >= LONGEST
            };
            if self.watcher.take_burst(is_over)
                || self
                    .polled
                    .is_some_and(|polled| polled.elapsed() >= LONGEST)
            {
                return Ok(true);
            }
            std::thread::sleep(TICK);
        }
        Ok(false)
    }
}
