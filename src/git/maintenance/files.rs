//! The files that clean-up keeps in the state directory.

use std::path::{Path, PathBuf};

use crate::git::state_paths::StatePaths;
use crate::model::Name;
use crate::platform::disk;

pub trait CleanUpFiles {
    /// The sessions that were begun last, one name to a line.
    fn recent_sessions(self) -> PathBuf;

    /// It exists if an agent's session has been bound to `session`.
    fn bound_session(self, session: &Name) -> PathBuf;

    /// When `resume` replaced the files of the session's checkpoints.
    fn replaced_in(self, session: &Name) -> PathBuf;

    /// The ref of the last session that a new one has pruned.
    fn sweep_cursor(self) -> PathBuf;

    /// The cache of which nested checkpoints each session names.
    fn nested_links(self) -> PathBuf;

    /// The loose objects that pruning has dropped, one id to a line.
    fn dropped_objects(self) -> PathBuf;

    /// The last measurement of the disk that checkpoints take.
    fn measured_size(self) -> PathBuf;

    /// Its length tells how much has been written since that measurement.
    fn size_tally(self) -> PathBuf;
}

impl CleanUpFiles for StatePaths<'_> {
    fn recent_sessions(self) -> PathBuf {
        self.common_dir.join("checkpoint/recent-sessions")
    }

    fn bound_session(self, session: &Name) -> PathBuf {
        self.bindings().join(format!("s-{session}"))
    }

    fn replaced_in(self, session: &Name) -> PathBuf {
        self.session_lock(session).with_added_extension("replaced+")
    }

    fn sweep_cursor(self) -> PathBuf {
        self.common_dir.join("checkpoint/swept")
    }

    fn nested_links(self) -> PathBuf {
        self.common_dir.join("checkpoint/nested-links.json")
    }

    fn dropped_objects(self) -> PathBuf {
        self.common_dir.join("checkpoint/dropped-objects")
    }

    fn measured_size(self) -> PathBuf {
        self.common_dir.join("checkpoint/size.json")
    }

    fn size_tally(self) -> PathBuf {
        self.common_dir.join("checkpoint/size-tally")
    }
}

/// Replaces a file whose loss costs only time, so that a failure, or a race with another writer, is no error.
pub fn replace_cache(path: &Path, content: &[u8]) {
    // The name is fixed, so that what a crash leaves is replaced the next time.
    let temporary = path.with_added_extension("new");
    let _ = disk::replace_via(
        &temporary,
        path,
        disk::ORDINARY,
        content,
        disk::Durability::Unflushed,
    );
}
