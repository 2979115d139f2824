//! What a task must bring about. A goal names a state of the world, never a step.

use serde::{Deserialize, Serialize};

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
        match self {
            Self::Ph { object, target, tolerance } => write!(f, "{object} at pH {target} ± {tolerance}"),
            Self::On { object, support } => write!(f, "{object} on {support}"),
            Self::In { object, container } => write!(f, "{object} in {container}"),
            Self::Held { object, robot } => write!(f, "{object} held by {robot}"),
            Self::At { robot, x, y, .. } => write!(f, "{robot} at ({x}, {y})"),
            Self::Inspected { object } => write!(f, "{object} inspected"),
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
