//! Exchanging sessions with remotes.

pub mod refspecs;
