//! `import`: storing the past sessions that the agents have kept themselves.

mod command;
mod known;
mod plan;
mod report;
mod write;

pub use command::{ImportRequest, count_new, import};
pub use report::{ImportReport, ImportedSession};
