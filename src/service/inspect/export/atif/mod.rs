//! A session's conversation in the Agent Trajectory Interchange Format (ATIF).

mod read;
mod steps;
mod trajectory;

pub use read::trajectory;
pub use trajectory::Trajectory;
