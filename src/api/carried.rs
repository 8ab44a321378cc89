//! What the conversations of a push carry besides talk.

use crate::service::share::carried;

/// What is in the conversations' records that the remote lacks. Copies of one thing count once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Carried {
    /// How many images there are. They are not checked for credentials.
    pub images: usize,
    /// How many e-mail addresses there are.
    pub email_addresses: usize,
    /// How many paths in home directories there are.
    pub home_paths: usize,
    /// The home directories that those paths are in.
    pub home_directories: Vec<String>,
    /// How many outputs of `env` or the like there are.
    pub environment_dumps: usize,
    /// The files whose text an agent read or wrote, and that are ignored, or are untracked and `.env` or the like.
    pub ignored_files: Vec<CarriedFile>,
}

/// A file whose text is in a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CarriedFile {
    /// From the root of the working tree. If it is outside that, as the agent gave it.
    pub path: String,
    /// Whether all of its values are masked.
    pub masked: bool,
}

impl Carried {
    pub(super) fn of(carried: carried::Carried) -> Self {
        let files = carried.ignored_files.into_iter().map(|file| CarriedFile {
            path: file.path,
            masked: file.masked,
        });
        Self {
            images: carried.images,
            email_addresses: carried.email_addresses,
            home_paths: carried.home_paths,
            home_directories: carried.home_directories,
            environment_dumps: carried.environment_dumps,
            ignored_files: files.collect(),
        }
    }
}
