//! Exchanging sessions with remotes.

pub mod divergence;
pub mod refspecs;
