//! The repository: opening it, reading and writing objects and refs, and the only place that runs `git`.

mod buffer;
mod command;
pub mod commit;
mod config;
mod config_file;
mod config_sources;
pub mod damage;
pub mod date;
pub mod diff;
mod durable;
mod entry;
mod environment;
pub mod filter;
pub mod head;
pub mod identity;
pub mod index;
pub mod lfs;
mod loose;
pub mod maintenance;
pub mod merge;
mod objects;
mod open;
mod packs;
pub mod patch;
pub mod pathspec;
mod permissions;
pub mod precompose;
mod read_cache;
pub mod refs;
mod repo;
pub mod rev_list;
mod scratch;
mod state_paths;
mod supervise;
#[cfg(test)]
pub mod testing;
pub mod transport;
pub mod tree;
pub mod wait;

pub use buffer::{ObjectBuffer, presence_test};
pub use command::REPOSITORY_VARIABLES;
pub use config::Config;
pub use config_file::{ConfigEntry, ConfigFile};
pub use durable::PlannedMove;
pub use objects::{LARGE_BLOB, Objects};
pub use repo::Repo;
