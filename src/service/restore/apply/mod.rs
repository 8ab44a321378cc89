//! `apply`: bringing the own change of some turns into the working tree, the index or a commit.

mod chosen;
mod command;
mod commit;
mod report;
mod request;

pub use command::apply;
pub use report::ApplyReport;
pub use request::{ApplyRequest, Destination};
