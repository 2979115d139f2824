//! How an action or a task stands, in the words of the Forge Tool API.

use jiff::Timestamp;
use phy_agent_core::request::CancelReason;
use phy_workspaces::control::Confirmation;
use serde::Serialize;
use serde_json::{Value, json};

/// The id of every stop, since there is only one latch.
pub(super) const ESTOP: &str = "estop";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Accepted,
    Running,
    Stopping,
    Completed,
    Failed,
    Cancelled,
    Stopped,
    Unknown,
}

impl Phase {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Accepted | Self::Running | Self::Stopping)
    }

    /// How something ends that was called off. A deadline makes a failure, since the caller wanted it done.
    pub(super) fn after(cancel_reason: Option<CancelReason>) -> Self {
        match cancel_reason {
            Some(CancelReason::Deadline) => Self::Failed,
            Some(CancelReason::Stop) => Self::Stopped,
            _ => Self::Cancelled,
        }
    }
}

pub(crate) struct Invocation {
    pub id: String,
    /// A robot, or the workspace.
    pub endpoint: String,
    pub operation: String,
    pub phase: Phase,
    pub has_begun: bool,
    pub created: Timestamp,
    pub deadline: Option<Timestamp>,
    pub cancel_reason: Option<CancelReason>,
    /// Why it ended as it did.
    pub reason: String,
    pub outputs: Value,
}

impl Invocation {
    pub fn of_confirmation(confirmation: &Confirmation) -> Self {
        Self::of_stop(confirmation.is_whole(), &confirmation.to_string())
    }

    pub fn of_stop(is_confirmed: bool, reason: &str) -> Self {
        Self {
            id: ESTOP.to_owned(),
            endpoint: super::WORKSPACE.to_owned(),
            operation: ESTOP.to_owned(),
            phase: if is_confirmed { Phase::Completed } else { Phase::Unknown },
            has_begun: true,
            created: Timestamp::now(),
            deadline: None,
            cancel_reason: None,
            reason: reason.to_owned(),
            outputs: json!({"confirmed": is_confirmed, "result": reason}),
        }
    }

    pub fn error(&self) -> Option<Value> {
        let code = match (self.phase, self.cancel_reason) {
            (Phase::Failed, Some(CancelReason::Deadline)) => "FORGE_TOOL_DEADLINE_EXCEEDED",
            (Phase::Failed, _) => "FORGE_TOOL_EXECUTION_FAILED",
            (Phase::Unknown, _) => "FORGE_TOOL_EXECUTION_OUTCOME_UNKNOWN",
            _ => return None,
        };
        Some(json!({"code": code, "message": self.reason, "retryable": false, "details": {}}))
    }

    pub fn result(&self) -> Option<Value> {
        let status = if self.phase == Phase::Completed { json!("succeeded") } else { json!(self.phase) };
        let mut result = json!({"status": status, "outputs": self.outputs});
        self.error().into_iter().for_each(|error| result["error"] = error);
        self.phase.is_final().then_some(result)
    }
}
