//! The little that a front end needs to know of the operating system and the settings.

use std::path::PathBuf;

use crate::model::RepoPath;
use crate::platform;
pub use crate::platform::STOP_SIGNALS;
pub use crate::settings::ALL as SETTINGS;

/// `path` as the operating system spells it.
pub fn native_path(path: &RepoPath) -> PathBuf {
    platform::to_path(path.as_bytes())
}
