//! Exchanging sessions with remotes.

pub mod clones;
pub mod delete;
pub mod divergence;
pub mod fetch;
pub mod refspecs;
pub mod remote;
pub mod send;
