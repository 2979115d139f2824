//! What became of each attempt of an episode: `metadata.supervision` of its result.

use phy_hal::target::Limit;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::sessions) enum Failure {
    NeverReached,
    MissedGrasp,
    Dropped,
    NoProgress,
    OutOfSteps,
    Unseen,
    Refused,
    PolicyFault,
    Interrupted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::sessions) enum Actor {
    #[default]
    Policy,
    BackOff,
    Planner,
    Operator,
}

/// Its steps are rows of actions.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(in crate::sessions) struct Attempt {
    pub by: Actor,
    pub failure: Option<Failure>,
    pub limit: Option<Limit>,
    pub steps: usize,
    pub settling_steps: usize,
    pub back_off_steps: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(in crate::sessions) struct Report {
    pub enabled: bool,
    pub finished_by: Option<Actor>,
    pub takeovers: u32,
    pub steps: usize,
    pub attempts: Vec<Attempt>,
}

impl Failure {
    /// As a part of a sentence.
    pub fn reason(self, limit: Option<Limit>) -> String {
        let limit = phy_workspaces::text::json::to_value(&limit);
        let reason = match self {
            Self::NeverReached => "the hand never reached its target",
            Self::MissedGrasp => "the fingers closed, and missed the grasp",
            Self::Dropped => "the object was dropped short of its goal",
            Self::NoProgress => "it made no progress",
            Self::OutOfSteps => "it was still making progress when its steps ran out",
            Self::Unseen => "the object was let go, and nothing shows where it is",
            Self::Refused => {
                &format!("a chunk was refused by the {} limit", limit.as_str().unwrap_or("target's"))
            }
            Self::PolicyFault => "the policy gave no usable answer",
            Self::Interrupted => "it was interrupted",
        };
        reason.to_owned()
    }
}

impl Report {
    /// `by` acted last before a success. What an operator had a hand in is not the policy's own.
    pub fn finished(self, by: Option<Actor>, takeovers: u32) -> Self {
        let finished_by = by.map(|by| match by {
            Actor::Policy | Actor::BackOff if takeovers > 0 => Actor::Operator,
            by => by,
        });
        Self { finished_by, takeovers, ..self }
    }

    /// For a success that is not the policy's own.
    pub fn credit(&self) -> Option<&'static str> {
        match self.finished_by? {
            Actor::Policy => None,
            Actor::BackOff => Some("the goals were found met once the arm had backed off"),
            Actor::Planner => Some("the planner finished it, and not the policy"),
            Actor::Operator => Some("an operator took over, so this is no success of the policy"),
        }
    }
}
