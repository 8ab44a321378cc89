//! From the state to the screen.

mod detail;
mod dialog;
mod frame;
mod layout;
mod timeline;

pub use layout::all;
