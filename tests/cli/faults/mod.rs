//! Failing, killing and cutting the power at each change to the disk in turn.
//!
//! The switches come with the feature `fault-injection`, which `cargo test` turns on. Without them these tests fail.

mod commands;
mod git_state;
mod log;
mod matrix;
mod power_cut;
