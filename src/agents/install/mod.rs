//! Installing our hooks, MCP server and skill in the agents' settings, removing them, and telling whether they are there.

mod edit;
mod exclusion;
pub mod inspect;
mod original;
mod ownership;
pub mod put_back;
mod text;
mod user_record;
pub mod wanted;

pub use edit::{AgentChanges, Job, Operation, Skip, apply};
pub use ownership::Owner;
