//! Talking to remotes. The user's own git does it, so their credentials, SSH set-up and progress display apply.

mod clone;
mod endpoint;
mod fetch;
pub mod gathered;
pub mod lfs;
mod list;
pub mod push;
mod run;
pub mod shallow;
pub mod template;

pub use clone::clone;
pub use endpoint::Endpoint;
pub use fetch::{fetch, fetch_history, fetch_listed, fetch_promised};
pub use list::remote_refs;
