//! Checkpoints after each settled burst of edits, for programs that have no hooks.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::author::attribute_to_running_tools;
use super::finish::finish;
use crate::engine::{CheckpointBuilder, When, Workspace};
use crate::git::Repo;
use crate::model::{Author, Checkpoint, Kind};
use crate::settings;
use crate::worktree::watch::{Coverage, Watcher};

/// Edits have settled when none has come for this long.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// Edits that never pause are saved this often. A checkpoint that failed is tried again as often.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// When some directory cannot be watched, the files are scanned this often.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);
pub const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// What the user can do when the system will not watch every directory.
pub const WATCH_ADVICE: &str = if cfg!(target_os = "linux") {
    "raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl"
} else {
    "check that the working tree is on a local disk"
};

/// Saves into one session, whichever others are written meanwhile.
pub struct Saver {
    workspace: Workspace,
    /// Whose the changes are. A watch cannot tell.
    author: Option<Author>,
    /// Why the latest attempt failed, if it did.
    failure: Option<Failure>,
}

struct Failure {
    notice: String,
    time: Instant,
}

impl Saver {
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            workspace: workspace.clone(),
            author: None,
            failure: None,
        }
    }

    /// Says whose the changes are from now on.
    pub fn set_author(&mut self, author: Author) {
        self.author = Some(author);
    }

    /// Makes a checkpoint if the files have changed. With no `summary`, it describes the change.
    pub fn save(&mut self, summary: Option<&str>) -> Result<Option<Checkpoint>> {
        // The repository is opened again, since its configuration may have changed.
        let repo = self.workspace.repo.reopen()?;
        if !settings::ENABLED.get(&repo)? {
            return Ok(None);
        }
        let workspace = self.workspace.at(repo);
        let mut builder = CheckpointBuilder::begin(&workspace, Kind::AUTO)?;
        if let Some(summary) = summary {
            builder.set_summary(summary);
            // Only the start and the end of a `run` have a summary, and they are as a turn's.
            builder.scan_in_full();
        }
        let mut when = When::IfChanged;
        if let Some(author) = self.author {
            builder.set_author(author);
            if author == Author::User {
                // It may be an agent's tool that has started the command.
                attribute_to_running_tools(&mut builder)?;
            }
            if builder.has_step()? {
                when = When::Always;
            }
        }
        let finished = finish(&workspace, builder, when)?;
        self.workspace = self.workspace.in_session(&finished.checkpoint.session);
        Ok(finished.created.then_some(finished.checkpoint))
    }

    /// As `save`, but a failure is only reported, so that it does not end the watch.
    pub fn try_save(&mut self, summary: Option<&str>) -> Option<Checkpoint> {
        let earlier = self.failure.take();
        let notice = match self.save(summary) {
            Ok(created) => return created,
            Err(error) => format!("no checkpoint was made: {error:#}"),
        };
        if earlier.is_none_or(|earlier| earlier.notice != notice) {
            self.workspace.repo.observer.notice(&notice);
        }
        self.failure = Some(Failure {
            notice,
            time: Instant::now(),
        });
        None
    }

    /// Whether it is time to try again to save edits that could not be saved.
    pub fn is_retry_due(&self) -> bool {
        let failure = self.failure.as_ref();
        failure.is_some_and(|failure| failure.time.elapsed() >= LONGEST_WAIT)
    }
}

/// Tells when a checkpoint is due.
pub struct Edits<'a> {
    repo: &'a Repo,
    watcher: Watcher,
    coverage: Coverage,
    last_scan: Instant,
}

impl<'a> Edits<'a> {
    pub fn watch(repo: &'a Repo) -> Result<Self> {
        let watcher = Watcher::start(repo)?;
        Ok(Self {
            repo,
            coverage: watcher.follow_cache(repo),
            watcher,
            last_scan: Instant::now(),
        })
    }

    /// Whether the system has refused to watch some directory.
    pub fn is_refused(&self) -> bool {
        self.coverage == Coverage::Refused
    }

    /// Tells the user if edits are noticed only by scanning.
    pub fn warn_if_refused(&self) {
        if self.is_refused() {
            let seconds = SCAN_INTERVAL.as_secs();
            self.repo.observer.notice(&format!(
                "not every directory can be watched, so all are scanned every {seconds} seconds; {WATCH_ADVICE}"
            ));
        }
    }

    /// Whether other commands can ask this watcher what has changed.
    pub fn answers_other_commands(&self) -> bool {
        self.watcher.answers()
    }

    /// False once its socket has been deleted.
    pub fn is_reachable(&self) -> bool {
        self.watcher.is_reachable()
    }

    /// Call it after each checkpoint, whose scan may have found new directories.
    pub fn watch_new_directories(&mut self) {
        self.coverage = self.watcher.follow_cache(self.repo);
        self.last_scan = Instant::now();
    }

    /// Whether a checkpoint is due. The edits that call for it are not reported again.
    pub fn take_due(&self) -> bool {
        let has_settled = |first: Instant, last: Instant| {
            last.elapsed() >= QUIET_TIME || first.elapsed() >= LONGEST_WAIT
        };
        let is_scan_due =
            self.coverage != Coverage::Complete && self.last_scan.elapsed() >= SCAN_INTERVAL;
        self.watcher.take_burst(has_settled) || is_scan_due
    }
}
