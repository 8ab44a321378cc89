//! The protocol, on standard input and output. The async runtime starts only here.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::runtime;

use super::catalogue;
use super::tool::Failed;
use crate::model::Observer;
use crate::model::observer::{Limited, Patience};
use crate::service::Failure;
use crate::service::setup::caller;

const INSTRUCTIONS: &str = "On a task of several steps, record it with the `checkpoint` tool and update it as you go: \
it is given back to you after your context is compacted.";

/// Clients commonly give up on a call after a minute, and the model should hear the reason before that.
const FOR_LOCK: Patience = Patience {
    stalled: Duration::from_secs(4),
    total: Duration::from_secs(30),
};
const FOR_FILTER: Patience = Patience {
    stalled: Duration::from_secs(10),
    ..Patience::UNLIMITED
};

/// Serves until the client closes standard input. With no `session`, each call goes to its caller's session.
pub fn serve(session: Option<String>, observer: Arc<dyn Observer>) -> Result<()> {
    let observer = Arc::new(Limited {
        inner: observer,
        for_lock: FOR_LOCK,
        for_filter: FOR_FILTER,
        // A server's standard error goes to a log.
        is_heard: false,
    });
    let runtime = runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let result = runtime.block_on(Server { session, observer }.run());
    // The thread that reads standard input may be waiting for more.
    runtime.shutdown_background();
    result
}

struct Server {
    session: Option<String>,
    observer: Arc<dyn Observer>,
}

impl Server {
    async fn run(self) -> Result<()> {
        match self.serve(rmcp::transport::stdio()).await {
            Ok(running) => {
                running.waiting().await?;
                Ok(())
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP client did not open the session properly"),
        }
    }

    fn call(&self, request: CallToolRequestParams, meta: &Value) -> Result<Value> {
        // It is opened for each call, since the repository and the current session change while the server runs.
        let directory = env::current_dir()?;
        let mut repository = caller::open(
            &directory,
            self.session.clone(),
            meta,
            self.observer.clone(),
        )?;
        repository.take_paths_from_root();
        catalogue::call(
            &repository,
            &request.name,
            request.arguments.unwrap_or_default(),
        )
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let program = Implementation::new("git-checkpoint", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(program)
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalogue::definitions()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let meta = Value::Object(context.meta.0.0);
        // A failure is a result and not a protocol error, so that the model reads it.
        let result = match self.call(request, &meta) {
            Ok(content) => CallToolResult::structured(content),
            Err(error) => {
                let failed = Failed::from(Failure::from(&error));
                CallToolResult::structured_error(json!(failed))
            }
        };
        Ok(result.into())
    }
}
