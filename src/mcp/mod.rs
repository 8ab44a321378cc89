//! The MCP server: it turns a tool call into a request, and a report into the call's result.

mod server;
mod tools;

pub use server::serve;
