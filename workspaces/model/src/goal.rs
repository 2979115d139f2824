//! What a task must bring about. A goal names a state of the world, never a step.

use serde::{Deserialize, Serialize};

use crate::state::{self, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: String,
    #[serde(flatten)]
    pub condition: Condition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    Ph { object: String, target: f64, tolerance: f64 },
    On { object: String, support: String },
    In { object: String, container: String },
    Held { object: String, robot: String },
    At { robot: String, x: f64, y: f64, tolerance: f64 },
    Inspected { object: String },
}

impl Condition {
    /// The state that the subject must be in, if that is what the condition asks.
    pub fn state(&self) -> Option<State> {
        match self {
            Self::In { container, .. } => State::parse(container),
            _ => None,
        }
    }

    /// What the subject must stand on or in, if that is what the condition asks.
    pub fn support(&self) -> Option<&str> {
        match self {
            Self::On { support, .. } | Self::In { container: support, .. } if self.state().is_none() => {
                Some(support)
            }
            _ => None,
        }
    }

    /// The container, if the condition is that it hold every defective item.
    pub fn rejects_into(&self) -> Option<&str> {
        self.support().filter(|_| State::parse(self.subject()) == Some(State::Defective))
    }

    /// The same condition on another subject.
    #[must_use]
    pub fn about(&self, id: &str) -> Self {
        let mut other = self.clone();
        let (Self::Ph { object: subject, .. }
        | Self::On { object: subject, .. }
        | Self::In { object: subject, .. }
        | Self::Held { object: subject, .. }
        | Self::Inspected { object: subject }
        | Self::At { robot: subject, .. }) = &mut other;
        id.clone_into(subject);
        other
    }

    /// The object or robot whose evidence decides the goal.
    pub fn subject(&self) -> &str {
        match self {
            Self::Ph { object, .. }
            | Self::On { object, .. }
            | Self::In { object, .. }
            | Self::Held { object, .. }
            | Self::Inspected { object } => object,
            Self::At { robot, .. } => robot,
        }
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ", state::spoken(self.subject()))?;
        match self {
            Self::Ph { target, tolerance, .. } => write!(f, "at pH {target} ± {tolerance}"),
            Self::On { support, .. } => write!(f, "on {support}"),
            Self::In { container, .. } => match State::parse(container) {
                Some(state) => f.write_str(state.word()),
                None => write!(f, "in {container}"),
            },
            Self::Held { robot, .. } => write!(f, "held by {robot}"),
            Self::At { x, y, .. } => write!(f, "at ({x}, {y})"),
            Self::Inspected { .. } => f.write_str("inspected"),
        }
    }
}

/// How a goal really stands. Only a final report may ask for this, and only a simulator can tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Truth {
    pub id: String,
    pub value: Option<f64>,
    pub is_met: bool,
}

/// The ground truth of a simulated run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub seconds: f64,
    pub state_hash: String,
    pub goals: Vec<Truth>,
}
