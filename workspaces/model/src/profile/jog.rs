//! Jogging: slow motion along one axis, which the watchdog ends unless it is renewed.
//!
//! A robot offers axes named `base.forward`, `base.left` and `base.turn`, and for each arm `ARM.forward`,
//! `ARM.left`, `ARM.up`, `ARM.gripper` and the names of its joint ranges. Forward, left and up are the base's.

use serde::{Deserialize, Serialize};

use super::{ActionSpec, Command, ParameterKind, Profile};
use crate::action::Parameters;

pub const ACTION: &str = "jog";
/// How long a jog lasts from its last renewal.
pub const LEASE_S: f64 = 0.2;
/// The speed that neither a base nor a tool may pass in a jog.
pub const SPEED_LIMIT_M_S: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Jog {
    pub axis: String,
    /// Forward, left, up, anticlockwise or open.
    pub is_positive: bool,
}

impl Jog {
    pub fn of(command: &Command) -> Option<Self> {
        let axis = command.word("axis").filter(|_| command.action_type() == ACTION)?;
        Some(Self { axis: axis.to_owned(), is_positive: command.word("direction")? == "+" })
    }

    pub fn direction(&self) -> &'static str {
        if self.is_positive { "+" } else { "-" }
    }

    pub fn parameters(&self) -> Parameters {
        Parameters::from_iter([
            ("axis".to_owned(), self.axis.as_str().into()),
            ("direction".to_owned(), self.direction().into()),
        ])
    }
}

pub fn spec(axes: Vec<String>) -> ActionSpec {
    ActionSpec::new(ACTION, "Move slowly along one axis for a moment; the console's override uses this")
        .with("axis", ParameterKind::Choice { of: axes })
        .with("direction", ParameterKind::Choice { of: vec!["+".to_owned(), "-".to_owned()] })
}

pub fn axes(profile: &Profile) -> &[String] {
    match profile.action(ACTION).and_then(|spec| spec.parameters.first()).map(|axis| &axis.kind) {
        Some(ParameterKind::Choice { of }) => of,
        _ => &[],
    }
}
