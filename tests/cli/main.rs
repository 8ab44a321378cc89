//! The real binary against real git. These need only Rust and git.

#[path = "../support/mod.rs"]
mod support;

mod api;
mod capture;
mod conventions;
mod conversations;
mod damage;
mod destinations;
mod disk;
mod exact_undo;
mod extension;
mod faults;
mod forgetting;
mod format;
mod fuzzed;
mod hooks;
mod hostile;
mod known_lines;
mod layers;
mod like_git;
mod long_lists;
mod manual;
mod mcp;
mod model;
mod nested;
mod previews;
mod properties;
mod pushing;
mod races;
mod recovery;
mod remotes;
mod repositories;
mod restore;
mod restore_cases;
mod resuming;
mod retention;
mod secret_files;
mod settings;
mod sharing;
mod stale_caches;
mod tasks;
mod timeline;
mod upgrade;
mod waiting;
mod watching;
