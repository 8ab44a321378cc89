//! Exchanging sessions with remotes.
//!
//! A push has four steps. `plan` decides which refs to move, asking `check` about each session. `inspect` reads every
//! object that would leave. `objections` says whether any of that must stay here. `send` moves the refs.
//! A remote with several push URLs has a plan and an inspection for each, and nothing is sent until all have passed.

mod changes;
pub mod check;
pub mod clones;
pub mod delete;
pub mod divergence;
pub mod encrypted;
pub mod fetch;
mod forgotten;
pub mod inspect;
mod known_lines;
mod merged;
pub mod objections;
pub mod outgoing;
pub mod partial;
pub mod plan;
mod published;
pub mod queue;
pub mod refspecs;
mod rejection;
pub mod remedies;
pub mod remote;
pub mod send;
pub mod shallow;
mod submodules;
mod unfiltered;
