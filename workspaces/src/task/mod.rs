//! Tasks, their plans and their verdicts, as the journal keeps them.

mod course;
mod scope;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::course::Course;
pub use self::scope::{MOTIONLESS, Scope, ToolPolicy};
use crate::action::Parameters;
use crate::goal::Goal;
pub use crate::predicate::Finding;

/// The one record of a request, from the moment that the agent takes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredTask")]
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
    /// With none, it may use every action of every robot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Kept only where its goals depend on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub course: Option<Course>,
    /// Only a task under a model has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Criteria>,
}

/// What a model's task is judged by beside its goals, and whether the model may still set those.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    /// What no rule can check, for a second opinion from the evidence.
    pub in_words: Option<String>,
    pub are_fixed: bool,
}

#[derive(Deserialize)]
struct StoredTask {
    id: String,
    instruction: String,
    goals: Vec<Goal>,
    priority: Priority,
    state: TaskState,
    revisions: u32,
    reason: String,
    scope: Option<Scope>,
    course: Option<Course>,
    criteria: Option<Criteria>,
}

/// Release 0.1.0 stored a cancelled task as one that failed for that reason.
impl From<StoredTask> for Task {
    fn from(stored: StoredTask) -> Self {
        let StoredTask {
            id,
            instruction,
            goals,
            priority,
            state,
            revisions,
            reason,
            scope,
            course,
            criteria,
        } = stored;
        let state = if state == TaskState::Failed && reason == Self::CANCELLED {
            TaskState::Cancelled
        } else {
            state
        };
        Self { id, instruction, goals, priority, state, revisions, reason, scope, course, criteria }
    }
}

impl Task {
    /// The reason of a task whose session was withdrawn.
    pub const CANCELLED: &str = "its session was cancelled";

    pub fn cancel(&mut self) {
        (self.state, self.reason) = (TaskState::Cancelled, Self::CANCELLED.to_owned());
    }

    /// The one that a step serves.
    pub fn goal_of(&self, step: &Step) -> Option<&Goal> {
        self.goals.iter().find(|goal| step.goal.as_ref() == Some(&goal.id))
    }

    pub fn is_cancelled(&self) -> bool {
        self.state == TaskState::Cancelled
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
            scope: None,
            course: None,
            criteria: None,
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
    /// Its session was withdrawn.
    Cancelled,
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
            Self::Cancelled => "cancelled",
        }
    }

    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredStep")]
pub struct Step {
    pub robot: String,
    pub action_type: String,
    pub parameters: Parameters,
    /// The earlier steps of the same plan that must have completed, by index.
    pub needs: Vec<usize>,
    /// What the step is for, in a few words.
    pub purpose: String,
    /// The id of the goal that it serves, if that is one alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// A model asked for it, and not the planner.
    pub is_from_model: bool,
}

#[derive(Deserialize)]
struct StoredStep {
    robot: String,
    action_type: String,
    parameters: Parameters,
    needs: Vec<usize>,
    purpose: String,
    goal: Option<String>,
    is_from_model: Option<bool>,
}

/// Release 0.1.0 marked a model's step only by its purpose.
impl From<StoredStep> for Step {
    fn from(
        StoredStep { robot, action_type, parameters, needs, purpose, goal, is_from_model }: StoredStep,
    ) -> Self {
        let is_from_model = is_from_model.unwrap_or_else(|| purpose.starts_with("do as "));
        Self { robot, action_type, parameters, needs, purpose, goal, is_from_model }
    }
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

impl Check {
    /// One with no measurement.
    pub fn noted(goal: &str, finding: Finding, note: String) -> Self {
        Self { goal: goal.to_owned(), finding, measured: None, note, added_ml: BTreeMap::new() }
    }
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
    /// Such as a model's calls and their cost. A chat is spared these.
    Detail,
    Plain,
    /// It waits for the operator's answer.
    Question,
    Good,
    Bad,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_the_first_release_told_by_wording_is_read_typed() {
        let state = |reason: &str| {
            let stored = json!({
                "id": "t", "instruction": "", "goals": [], "priority": "low", "state": "failed", "revisions": 0,
                "reason": reason,
            });
            serde_json::from_value::<Task>(stored).unwrap().state
        };
        assert_eq!(state("its session was cancelled"), TaskState::Cancelled);
        assert_eq!(state("0 of 1 goals met"), TaskState::Failed);
        let is_from_model = |purpose: &str| {
            let stored = json!({"robot": "r", "action_type": "wait", "parameters": {}, "needs": [], "purpose": purpose});
            serde_json::from_value::<Step>(stored).unwrap().is_from_model
        };
        assert!(is_from_model("do as the model asks") && !is_from_model("clear the way"));
    }
}
