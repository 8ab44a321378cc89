//! This build and the released one, side by side in the same repositories.
//!
//! `.ci/released` builds the release and runs this. `GIT_CHECKPOINT_RELEASED` is the path of that binary, which must be
//! a debug build, since only that has the release's fault switches.

#[path = "../support/mod.rs"]
mod support;

mod extension;
mod hooks;
mod journal;
mod json;
mod release;
mod sessions;
