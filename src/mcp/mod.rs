//! The MCP server: it turns a tool call into a request, and a report into the call's result.

mod catalogue;
mod checkpoint_tools;
mod history_tools;
mod input_schema;
mod paths;
mod server;
mod task_tool;
mod tool;
mod undo_tools;

#[cfg(test)]
pub use catalogue::schemas;
pub use server::serve;
