//! `brief`: what an agent needs to go on with its task, checked against the repository as it is now.

mod briefing;
mod drift;
mod masks;
mod page;
mod prompts;
mod wording;

pub(in crate::service) use briefing::briefing;
pub use briefing::{BriefRequest, brief};
// Only the generator of the JSON schemas names the report's type.
#[cfg(test)]
pub use briefing::BriefReport;
