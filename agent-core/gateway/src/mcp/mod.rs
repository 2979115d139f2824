//! The workspace as an MCP server on standard input and output.

mod arguments;
mod calls;
mod catalog;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phy_agent_core::request::{CancelReason, MCP_LEASE, Requester, TaskRequest};
use phy_workspaces::store::{Holder, Lease};
use phy_workspaces::text::fresh_id;
use phy_workspaces::{Problem, Workspace};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncWriteExt, duplex};

use crate::runtime::{self, off_thread};
use crate::workspace_api::WorkspaceApi;

const SUPERVISE_PERIOD: Duration = Duration::from_millis(50);
/// Clients give up on a silent call, commonly after a minute, and that would stop the robots.
const PROGRESS_PERIOD: Duration = Duration::from_secs(2);
const INSTRUCTIONS: &str = "These tools move robots. A critic checks every action and a watchdog enforces the limits. \
    Prefer `achieve`. An action that has completed is no success: only `achieve`, `ask` and `verify` judge by evidence. \
    Call `estop` if anything looks unsafe; only a person at the machine can undo it.";

#[derive(Clone)]
pub struct McpServer {
    api: Arc<WorkspaceApi>,
    /// Tells its requests from those of other servers.
    requester: Requester,
}

impl McpServer {
    pub fn open(workspace: &Workspace) -> Result<Self, Problem> {
        remove_old_leases(workspace);
        let requester = Requester::Mcp { server: fresh_id() };
        let lease =
            Lease::take(&requester.lease_file(workspace), "MCP server", None, Duration::from_secs(1))?;
        Ok(Self { api: WorkspaceApi::open(workspace, lease)?, requester })
    }

    /// Returns as soon as the input ends, whatever calls are under way.
    pub fn serve(&self) -> Result<(), Problem> {
        let (runtime, supervisor) = (runtime::start()?, self.clone());
        std::thread::spawn(move || supervisor.supervise_requests());
        let (input, mut feed) = duplex(64 << 10);
        let server = self.clone();
        let serving = runtime.spawn(async move {
            let running = ServiceExt::serve(server, (input, tokio::io::stdout()))
                .await
                .inspect_err(|error| tracing::warn!(%error));
            running.ok()?.waiting().await.ok()
        });
        runtime.block_on(async {
            let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut feed).await;
            let _ = feed.shutdown().await;
            // For the answers to a client that wrote its requests and hung up at once.
            let _ = tokio::time::timeout(Duration::from_millis(300), serving).await;
        });
        runtime.shutdown_background();
        Ok(())
    }

    fn requests(&self) -> Vec<TaskRequest> {
        let open = TaskRequest::open(&self.api.reader()).unwrap_or_default();
        open.into_iter().filter(|request| request.origin.requester == self.requester).collect()
    }

    fn supervise_requests(&self) {
        loop {
            std::thread::sleep(SUPERVISE_PERIOD);
            for mut request in self.requests() {
                if self
                    .api
                    .supervise(&mut request, &self.api.status(), true)
                    .is_ok_and(|standing| standing.phase.is_final())
                {
                    let _ = self.api.file_away(&request);
                }
            }
        }
    }

    /// Ends the client's tasks. Its single actions end with this process, as their leases do.
    pub fn close(&self) {
        for request in self.requests().iter().rev() {
            let _ = self.api.cancel(&request.id, CancelReason::Cancel);
            let _ = self.api.file_away(request);
        }
    }
}

/// Those of servers that have ended. One that names no holder is being taken just now.
fn remove_old_leases(workspace: &Workspace) {
    let files = std::fs::read_dir(workspace.shared()).into_iter().flatten().flatten();
    let leases = files.filter(|file| file.file_name().to_string_lossy().starts_with(MCP_LEASE));
    for path in leases.map(|file| file.path()) {
        if Holder::read(&path).is_some() && !Lease::is_held(&path) {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// The progress is the seconds so far, since nobody knows how long a task will take.
async fn report_progress(context: &RequestContext<RoleServer>) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let began = Instant::now();
    loop {
        tokio::time::sleep(PROGRESS_PERIOD).await;
        let progress = ProgressNotificationParam::new(token.clone(), began.elapsed().as_secs_f64().floor());
        let _ = context.peer.notify_progress(progress.with_message("still at work")).await;
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("phy-console", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let profiles = off_thread(&self.api, |api| Ok(api.profiles())).await.unwrap_or_default();
        Ok(ListToolsResult::with_all_items(catalog::tools(&profiles)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let called = tokio::select! {
            called = self.call(&request.name, request.arguments.unwrap_or_default(), context.ct.cancelled()) => called,
            never = report_progress(&context) => match never {},
        };
        Ok(called
            .unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error.to_string())]))
            .into())
    }
}
