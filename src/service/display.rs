//! How the user has asked git to show things.

use super::repository::Repository;
use crate::model::RepoPath;
use crate::platform;

pub struct Preferences {
    /// The directory that the user is in, from the root of the working tree.
    pub prefix: RepoPath,
    /// The value of `color.checkpoint`, or else of `color.ui`.
    pub colour: Option<String>,
    /// The value of `core.quotePath`.
    pub quote_non_ascii: bool,
}

/// The preferences outside a repository.
impl Default for Preferences {
    fn default() -> Self {
        Self {
            prefix: RepoPath::default(),
            colour: None,
            quote_non_ascii: true,
        }
    }
}

impl Preferences {
    /// `path` from the user's directory, and quoted as git would.
    pub fn path(&self, path: &RepoPath) -> String {
        if platform::to_path(path.as_bytes()).is_absolute() {
            return path.quoted(self.quote_non_ascii);
        }
        path.relative_to(&self.prefix).quoted(self.quote_non_ascii)
    }
}

pub fn preferences(repository: &Repository) -> Preferences {
    let repo = repository.repo();
    let config = repo.config();
    Preferences {
        prefix: repo.prefix.clone(),
        colour: config
            .text("color.checkpoint")
            .or_else(|| config.text("color.ui")),
        quote_non_ascii: config.flag("core.quotePath", true).unwrap_or(true),
    }
}

/// The shell command that pages output, unless the user wants none. This starts git, so ask only for a terminal.
pub fn pager(repository: &Repository) -> Option<String> {
    let repo = repository.repo();
    if !repo.config().flag("pager.checkpoint", true).unwrap_or(true) {
        return None;
    }
    let pager = repo.pager()?;
    // The default pager need not be installed.
    let is_program_name = pager.chars().all(char::is_alphanumeric);
    if is_program_name && !platform::is_installed(&pager) {
        return None;
    }
    Some(pager)
}
