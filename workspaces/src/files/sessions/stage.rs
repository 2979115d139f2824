//! The stages that a session passes, and how it ends.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Pending,
    Claimed,
    PreflightChecking,
    Running,
    Finalizing,
    AwaitingVerification,
    Verifying,
    Cancelling,
    Succeeded,
    Failed,
    TimedOut,
    Cancelled,
    Rejected,
    Replanned,
    /// Any other word. It is kept, and holds back the session and what depends on it.
    #[serde(other)]
    Held,
}

impl Stage {
    pub fn from_word(word: &str) -> Self {
        let word = word.trim().to_lowercase().replace([' ', '-'], "_");
        Self::deserialize(Value::from(
            word.replace("canceled", "cancelled").replace("canceling", "cancelling"),
        ))
        .unwrap_or(Self::Held)
    }

    pub fn is_final(self) -> bool {
        use Stage::*;
        matches!(self, Succeeded | Failed | TimedOut | Cancelled | Rejected | Replanned)
    }

    /// It has been claimed, and is not over.
    pub fn is_active(self) -> bool {
        !self.is_final() && !matches!(self, Self::Pending | Self::Held)
    }

    /// The original's table, with the way back to `pending` of a retry, and a retry after a failed check.
    pub(super) fn leads_to(self, next: Self) -> bool {
        use Stage::*;
        match self {
            Pending => matches!(next, Claimed | Rejected | Cancelled),
            Claimed => matches!(next, PreflightChecking | Failed | Rejected | Cancelling | Pending),
            PreflightChecking => {
                matches!(next, Running | Failed | Rejected | Cancelling | TimedOut | Pending)
            }
            Running => matches!(next, Finalizing | Succeeded | Failed | TimedOut | Cancelling | Pending),
            Finalizing => matches!(next, Succeeded | Failed | TimedOut | Cancelled | AwaitingVerification),
            AwaitingVerification => matches!(next, Verifying | Failed | Cancelling),
            Verifying => matches!(next, Succeeded | Failed | TimedOut | Running | Cancelling),
            Cancelling => matches!(next, Cancelled | Failed),
            _ => false,
        }
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(crate::text::json::to_value(self).as_str().unwrap_or_default())
    }
}

/// How a session ended: its `result`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub status: Stage,
    pub success: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub num_steps: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub return_value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_policy_latency_ms: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact_dir: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(default)]
    pub metadata: Map<String, Value>,
}

impl Conclusion {
    pub fn new(status: Stage) -> Self {
        Self {
            status,
            success: status == Stage::Succeeded,
            num_steps: None,
            return_value: None,
            mean_policy_latency_ms: None,
            artifact_dir: None,
            error_code: None,
            error_message: None,
            metadata: Map::new(),
        }
    }

    pub fn error(status: Stage, code: &str, message: impl Into<String>) -> Self {
        Self { error_code: Some(code.to_owned()), error_message: Some(message.into()), ..Self::new(status) }
    }
}

impl std::fmt::Display for Conclusion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.status.fmt(f)?;
        self.error_code.iter().chain(&self.error_message).try_for_each(|part| write!(f, ": {part}"))
    }
}
