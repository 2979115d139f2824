//! A robot's profile: what it can be asked to do and the limits that it must keep, as data.

mod command;
mod counterpart;
mod effect;
pub mod jog;
mod limits;
mod precondition;
mod reach;
mod schema;
pub mod standard;

use serde::{Deserialize, Serialize};

pub use command::{Command, Refusal};
pub use effect::ActionEffect;
pub use limits::{Clearance, JointRange, Limits, Zone};
pub use precondition::{Attempt, Precondition, Tool};
pub use reach::{Approach, Arm, OutOfReach};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub id: String,
    /// What kind of robot it is, in a few words.
    pub kind: String,
    pub driver: String,
    /// The unit of the lengths in its actions. The profile itself is always in metres.
    pub length_unit: LengthUnit,
    /// The radius of the floor that it keeps for itself.
    pub radius_m: f64,
    /// How fast it usually travels. A robot that is bolted down has none.
    pub cruise_m_s: Option<f64>,
    pub arms: Vec<Arm>,
    pub camera: Option<Camera>,
    pub limits: Limits,
    pub actions: Vec<ActionSpec>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LengthUnit {
    #[default]
    #[serde(rename = "m")]
    Metres,
    #[serde(rename = "cm")]
    Centimetres,
}

impl LengthUnit {
    pub fn per_metre(self) -> f64 {
        match self {
            Self::Metres => 1.0,
            Self::Centimetres => 100.0,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Metres => "m",
            Self::Centimetres => "cm",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    pub height_m: f64,
    /// How far away it recognises an object.
    pub range_m: f64,
    /// How far away it reads a label.
    pub reading_range_m: f64,
}

/// An action's schema. The gate reads its parameters; the critic and the planner, its preconditions and effects too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionSpec {
    pub name: String,
    pub description: String,
    pub parameters: Vec<Parameter>,
    /// What `x`, `y` and `z` are a goal for, if it has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moves: Option<Moves>,
    /// Those that it declares. `all_preconditions` adds those that are implied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub preconditions: Vec<Precondition>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<ActionEffect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moves {
    Base,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    #[serde(flatten)]
    pub kind: ParameterKind,
    #[serde(default, skip_serializing_if = "crate::scene::is_default")]
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ParameterKind {
    /// A coordinate or distance in the profile's unit of length.
    Length,
    Number {
        min: f64,
        max: f64,
    },
    Choice {
        of: Vec<String>,
    },
    /// The ref of something in the scene.
    Ref {
        role: Role,
    },
    /// Something in the scene, by ref or by class, bare or as the original's `{id, label}`.
    Landmark,
    /// A goal for the base, as `{x, y, yaw}`.
    Pose,
    /// Taken for compatibility, and of no effect.
    Ignored,
}

/// What an action does with an object that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Only refers to it or looks at it.
    Named,
    /// Must reach it, and leaves it as it was.
    Reached,
    /// Must reach it, and may change it.
    Changed,
    /// Must reach it and bear its weight.
    Lifted,
    /// Holds it already, and may change where it is.
    Carried,
}

impl ActionSpec {
    pub fn new(name: &str, description: &str) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            parameters: Vec::new(),
            moves: None,
            preconditions: Vec::new(),
            effects: Vec::new(),
        }
    }

    pub fn with(self, name: &str, kind: ParameterKind) -> Self {
        self.with_parameter(name, kind, false)
    }

    pub fn with_optional(self, name: &str, kind: ParameterKind) -> Self {
        self.with_parameter(name, kind, true)
    }

    pub fn with_ref(self, name: &str, role: Role) -> Self {
        self.with(name, ParameterKind::Ref { role })
    }

    /// Adds `x` and `y`, and `z` for a tool.
    pub fn moving(mut self, moves: Moves) -> Self {
        self.moves = Some(moves);
        let axes = if moves == Moves::Tool { &["x", "y", "z"][..] } else { &["x", "y"] };
        axes.iter().fold(self, |spec, axis| spec.with(axis, ParameterKind::Length))
    }

    fn with_parameter(mut self, name: &str, kind: ParameterKind, optional: bool) -> Self {
        self.parameters.push(Parameter { name: name.to_owned(), kind, optional });
        self
    }

    pub fn takes(&self, parameter: &str) -> bool {
        self.parameters.iter().any(|own| own.name == parameter)
    }

    /// The actions that every robot takes.
    pub fn universal() -> Vec<Self> {
        vec![
            Self::new("wait", "Stay still").with("seconds", ParameterKind::Number { min: 0.0, max: 3600.0 }),
            Self::new("observe", "Look around and update the scene"),
            Self::new(STOP, "Stop this robot at once and cancel what is queued before this"),
        ]
    }
}

/// The action that jumps the queue. The watchdog serves it, not the driver.
pub const STOP: &str = "stop";
/// A small, slow motion for an operator to stop. A stop counts once the driver reports progress.
pub const STOP_TEST: &str = "stop_test";
/// Goes to rest and lets the motors go. A console runs it when it quits.
pub const PARK: &str = "park";
/// Gets evidence that `object` is on or in `support`, where no sensor can see that. It moves nothing.
pub const CONFIRM: &str = "confirm";
/// Takes the robot to the named pose `target`.
pub const GO_TO: &str = "go_to";

impl Profile {
    pub fn action(&self, name: &str) -> Option<&ActionSpec> {
        self.actions.iter().find(|spec| spec.name == name)
    }

    pub fn can(&self, name: &str) -> bool {
        self.action(name).is_some()
    }
}
