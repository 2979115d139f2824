//! What a Forge gateway is asked about one invocation, and what its answers mean.

use std::time::Duration;

use phy_workspaces::action::{Outcome, Parameters, Status};
use phy_workspaces::text::{excerpt, fresh_id};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Miss};

pub(super) const POLL_PATIENCE: Duration = Duration::from_secs(1);
const INVOKE_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tool {
    pub id: String,
    /// A Session is stopped, and an Action is cancelled.
    pub is_session: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    tool: Tool,
    arguments: Parameters,
    /// Empty until the gateway has accepted it.
    invocation_id: String,
}

impl Call {
    pub(super) fn new(tool: Tool, arguments: Parameters) -> Self {
        Self { tool, arguments, invocation_id: String::new() }
    }

    /// An outcome that is unknown holds only the reason.
    pub(super) fn send(self, client: &Client) -> Result<Self, Outcome> {
        let body = json!({"arguments": self.arguments, "caller_id": format!("phy-console:{}", fresh_id())});
        let path = ["tools", &format!("{}:invoke", self.tool.id)];
        match client.call(Method::POST, &path, Some(&body), INVOKE_PATIENCE) {
            Ok(accepted) => match accepted["invocation_id"].as_str() {
                Some(id) => Ok(Self { invocation_id: id.to_owned(), ..self }),
                None => Err(Outcome::new(Status::Unknown, "its gateway names no invocation")),
            },
            Err(miss @ (Miss::Unsent(_) | Miss::Refused(400..500 | 503, _))) => Err(Outcome::refused(miss)),
            Err(miss) => Err(Outcome::new(Status::Unknown, miss.to_string())),
        }
    }

    pub(super) fn cancel(&self, client: &Client) {
        let verb = if self.tool.is_session { "stop" } else { "cancel" };
        let _ = client.call(Method::POST, &["invocations", &self.invocation_id, verb], None, POLL_PATIENCE);
    }

    pub(super) fn state(&self, client: &Client) -> Result<Value, Miss> {
        client.call(Method::GET, &["invocations", &self.invocation_id], None, POLL_PATIENCE)
    }
}

pub(super) fn is_over(state: &Value) -> bool {
    ending(state)
        .is_some_and(|outcome| outcome.status != Status::Unknown || state["occupies_concurrency"] == false)
}

pub(super) fn ending(state: &Value) -> Option<Outcome> {
    let errors = [&state["result"]["error"], &state["error"]];
    let why = excerpt(
        errors.into_iter().find_map(|error| error["message"].as_str()).unwrap_or("no reason is given"),
    );
    Some(match state["phase"].as_str()? {
        "completed" => Outcome::completed(format!(
            "Its gateway reports success: {}",
            excerpt(&state["result"]["outputs"].to_string())
        )),
        "failed" => Outcome::failed(format!("Failed: {why}")),
        "cancelled" | "stopped" => Outcome::cancelled("Cancelled at its gateway"),
        "unknown" => Outcome::new(Status::Unknown, format!("Outcome unknown: {why}")),
        _ => return None,
    })
}
