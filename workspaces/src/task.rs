//! Tasks, their plans and their verdicts, as the journal keeps them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::action::Parameters;
use crate::goal::Goal;
pub use crate::predicate::Finding;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Also its `session_id` in SESSIONS.md.
    pub id: String,
    pub instruction: String,
    pub goals: Vec<Goal>,
    pub priority: Priority,
    pub state: TaskState,
    /// The plan revisions that a failed check or action has caused.
    pub revisions: u32,
    /// Why it ended as it did.
    pub reason: String,
}

impl Task {
    /// The reason of a task that failed only because its session was withdrawn.
    pub const CANCELLED: &str = "its session was cancelled";

    pub fn cancel(&mut self) {
        (self.state, self.reason) = (TaskState::Failed, Self::CANCELLED.to_owned());
    }

    pub fn is_cancelled(&self) -> bool {
        self.state == TaskState::Failed && self.reason == Self::CANCELLED
    }

    pub fn new(id: &str, instruction: &str, goals: Vec<Goal>, priority: Priority) -> Self {
        let (id, instruction) = (id.to_owned(), instruction.to_owned());
        Self {
            id,
            instruction,
            goals,
            priority,
            state: TaskState::Pending,
            revisions: 0,
            reason: String::new(),
        }
    }
}

/// Ordered so that what starts first sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    High,
    #[default]
    Normal,
    Low,
}

impl Priority {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Normal => "normal",
            Self::Low => "low",
        }
    }
}

impl std::str::FromStr for Priority {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        [Self::High, Self::Normal, Self::Low]
            .into_iter()
            .find(|priority| word.trim().eq_ignore_ascii_case(priority.as_str()))
            .ok_or_else(|| "the priority must be high, normal or low".to_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    Pending,
    Running,
    Succeeded,
    Failed,
    /// The instruction was not understood, so nothing was tried.
    Rejected,
}

impl TaskState {
    /// The session runtime's word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Rejected => "rejected",
        }
    }

    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub robot: String,
    pub action_type: String,
    pub parameters: Parameters,
    /// The earlier steps of the same plan that must have completed, by index.
    pub needs: Vec<usize>,
    /// What the step is for, in a few words.
    pub purpose: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Success,
    Failure,
    ReplanRequired,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::ReplanRequired => "replan_required",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    pub checks: Vec<Check>,
}

/// What the evidence says of one goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub goal: String,
    pub finding: Finding,
    pub measured: Option<f64>,
    pub note: String,
    /// What a vessel had been given when it was measured, so that a correction can be taken up after a stop.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub added_ml: BTreeMap<String, f64>,
}

/// One line of the agent's transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    /// The driver's clock.
    pub seconds: f64,
    /// `you`, `planner`, `critic`, `verify`, `watchdog`, or a robot's id.
    pub speaker: String,
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Good,
    Bad,
}
