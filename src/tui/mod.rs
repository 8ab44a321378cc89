//! `browse`: the timeline on a whole screen.
//!
//! Keys become commands in `keys`, which `controls` applies to the `App`. All that reads the repository runs in
//! `workers`, so no key waits for it. `draw` shows the state, and `screen` owns the terminal.

mod actions;
mod app;
mod controls;
mod detail;
mod dialog;
mod draw;
mod event_loop;
mod keys;
mod list;
mod loading;
mod menus;
mod plan;
mod screen;
mod text;
mod timeline;
mod updates;
mod workers;

pub use actions::Choice;
pub use event_loop::{Options, browse};
