//! Tools from the MCP servers that the user has configured. Only this module knows the SDK.

use std::collections::HashSet;
use std::process::Stdio;
use std::time::Duration;

use phy_workspaces::expand_home;
use rmcp::model::{CallToolRequestParams, ContentBlock, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value};

use crate::models::{McpServer, Picture, ToolSpec};
use crate::web;

const START_PATIENCE: Duration = Duration::from_secs(30);
const MAX_TOOLS: usize = 100;
const MAX_PAGES: usize = 20;
const MAX_DESCRIPTION_CHARS: usize = 1000;
const MAX_PICTURE_CHARS: usize = 4 << 20;
/// A server gets these, and the variables that its settings name. So it gets no provider's key.
const HARMLESS_VARIABLES: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "TMPDIR", "SHELL"];

pub(crate) struct Server {
    pub name: String,
    pub tools: Vec<Tool>,
    _service: RunningService<RoleClient, ()>,
}

#[derive(Clone)]
pub(crate) struct Tool {
    /// Named `mcp_SERVER_TOOL`, so that it cannot pass for one of ours.
    pub spec: ToolSpec,
    own_name: String,
    peer: Peer<RoleClient>,
}

impl Server {
    /// `taken` are the names of the other servers' tools.
    pub async fn connect(
        name: &str,
        settings: &McpServer,
        taken: &mut HashSet<String>,
    ) -> Result<Self, String> {
        let connect = async {
            let service = start(settings).await?;
            let listed = service
                .peer()
                .list_all_tools_with_max_pages(MAX_PAGES)
                .await
                .map_err(|error| error.to_string())?
                .items;
            if listed.len() > MAX_TOOLS {
                return Err(format!("it has more than {MAX_TOOLS} tools"));
            }
            let tools = listed.into_iter().map(|tool| {
                let description =
                    tool.description.unwrap_or_default().chars().take(MAX_DESCRIPTION_CHARS).collect();
                let spec = ToolSpec::outside(
                    &format!("mcp_{name}_{}", tool.name),
                    description,
                    &tool.input_schema,
                    taken,
                );
                Tool { spec, own_name: tool.name.into_owned(), peer: service.peer().clone() }
            });
            Ok(Self { name: name.to_owned(), tools: tools.collect(), _service: service })
        };
        let connected = tokio::time::timeout(START_PATIENCE, connect)
            .await
            .unwrap_or(Err("it does not answer".to_owned()));
        // A URL may hold a password.
        let without_url =
            |cause: String| settings.url.iter().fold(cause, |cause, url| cause.replace(url, "its URL"));
        connected.map_err(|cause| format!("cannot use the MCP server `{name}`: {}", without_url(cause)))
    }
}

async fn start(settings: &McpServer) -> Result<RunningService<RoleClient, ()>, String> {
    let lifecycle =
        ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
    let started = if let Some((program, arguments)) = settings.command.split_first() {
        let mut command = tokio::process::Command::new(expand_home(program));
        let passed = HARMLESS_VARIABLES.into_iter().chain(settings.variables.iter().map(String::as_str));
        command
            .args(arguments.iter().map(expand_home))
            .env_clear()
            .envs(passed.filter_map(|name| Some((name, std::env::var_os(name)?))));
        // What it writes to stderr would land on the dashboard, and Ctrl-C is the e-stop, not its end.
        command.kill_on_drop(true).process_group(0);
        let spawned = TokioChildProcess::builder(command).stderr(Stdio::null()).spawn();
        ().serve_with_lifecycle(
            spawned.map_err(|error| format!("cannot run {program}: {error}"))?.0,
            lifecycle,
        )
        .await
    } else {
        let url = settings.url.as_deref().unwrap_or_default();
        let client = web::client(&url.parse().map_err(|_| "`url` is no URL")?)?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url);
        if let Some(variable) = &settings.key_variable {
            config =
                config.auth_header(std::env::var(variable).map_err(|_| format!("set {variable}"))?.trim());
        }
        ().serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), lifecycle).await
    };
    started.map_err(|error| error.to_string())
}

impl Tool {
    pub async fn call(
        self,
        arguments: Map<String, Value>,
        patience: Duration,
    ) -> Result<(String, Vec<Picture>), String> {
        let request = CallToolRequestParams::new(self.own_name).with_arguments(arguments);
        let answer = tokio::time::timeout(patience, self.peer.call_tool(request)).await;
        let result =
            answer.map_err(|_| "the server did not answer in time")?.map_err(|error| match error {
                rmcp::ServiceError::McpError(error) => error.message.into_owned(),
                _ => "the connection to the server has failed".to_owned(),
            })?;
        let (mut texts, mut pictures) = (Vec::new(), Vec::new());
        for block in result.content {
            match block {
                ContentBlock::Text(text) => texts.push(text.text),
                ContentBlock::Image(image) if image.data.len() <= MAX_PICTURE_CHARS => {
                    pictures.push(Picture {
                        name: self.spec.name.clone(),
                        media_type: image.mime_type,
                        base64: image.data,
                    });
                }
                _ => texts.push("(content of a kind or size that cannot be shown)".to_owned()),
            }
        }
        texts.extend(result.structured_content.filter(|_| texts.is_empty()).map(|value| value.to_string()));
        if result.is_error == Some(true) { Err(texts.join("\n")) } else { Ok((texts.join("\n"), pictures)) }
    }
}
