//! The MCP server. Its runtime starts only here.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::tools;

use crate::model::Observer;
use crate::model::error::hints;
use crate::service::Repository;
use crate::service::setup::caller;

/// Serves on standard input and output until the client closes them.
pub fn serve(requested: Option<String>, terminal: Arc<dyn Observer>) -> Result<()> {
    let server = Server {
        terminal,
        requested,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP client did not open the session properly"),
        }
    });
    // The thread that reads standard input may be waiting for more.
    runtime.shutdown_background();
    served
}

struct Server {
    terminal: Arc<dyn Observer>,
    requested: Option<String>,
}

impl Server {
    /// Opened for each call, since the repository and the current session change while the server runs.
    fn workspace(&self, meta: &Value) -> Result<Repository> {
        let directory = std::env::current_dir()?;
        let mut repository =
            Repository::discover(&directory, self.requested.clone(), self.terminal.clone())?;
        caller::use_session(&mut repository, meta)?;
        Ok(repository)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("git-checkpoint", env!("CARGO_PKG_VERSION")))
            .with_instructions("On a task of several steps, record it with the `checkpoint` tool and update it as you go: it is given back to you after your context is compacted.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let workspace = self.workspace(&Value::Object(context.meta.0.0));
        let result = workspace.and_then(|workspace| {
            tools::call(
                &workspace,
                &request.name,
                request.arguments.unwrap_or_default(),
            )
        });
        Ok(match result {
            Ok(mut fields) => {
                fields.shift_insert(0, "success".to_owned(), true.into());
                CallToolResult::structured(Value::Object(fields))
            }
            Err(error) => CallToolResult::structured_error(
                json!({"success": false, "error": format!("{error:#}"), "hints": hints(&error)}),
            ),
        }
        .into())
    }
}
