//! Plain data with no I/O: names, checkpoints, notes, task state and usage.

pub mod age;
pub mod checkpoint;
pub mod commit;
pub mod context;
pub mod conversation;
pub mod encoding;
pub mod error;
pub mod extension;
pub mod history;
pub mod id;
pub mod identity;
pub mod json;
pub mod name;
pub mod note;
pub mod observer;
pub mod path;
pub mod provenance;
pub mod selector;
pub mod shell;
pub mod task;
#[cfg(test)]
mod tests;
pub mod text;
pub mod trailers;
pub mod turn_number;
pub mod usage;
mod version;

pub use checkpoint::{Author, Changes, Checkpoint, Head, Kind, Scope};
pub use encoding::Encoding;
pub use error::{Error, ErrorKind};
pub use extension::Unknown;
pub use history::History;
pub use id::{BlobId, Uid};
pub use name::Name;
pub use note::Note;
pub use observer::Observer;
pub use path::RepoPath;
pub use usage::Usage;
pub use version::{FORMAT_VERSION, check_version};
