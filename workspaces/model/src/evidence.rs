//! What sensors saw before and after an action.

use serde::{Deserialize, Serialize};

use crate::chemistry::Rgb;
use crate::geometry::Point;
use crate::scene::Relation;
use crate::state::State;

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The object or robot that was measured.
    pub subject: String,
    pub value: Measurement,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Measurement {
    /// `accuracy` is the bound on the instrument's error that its data sheet gives.
    Ph {
        value: f64,
        accuracy: f64,
    },
    /// `noise` is the standard deviation of each channel.
    Color {
        rgb: Rgb,
        noise: f64,
    },
    /// `close` is true if the camera was near enough to read a label.
    Position {
        at: Point,
        accuracy_m: f64,
        close: bool,
    },
    /// The position before this came from that robot's camera. Without it, nothing has been seen.
    Camera {
        robot: String,
    },
    /// How far from upright that camera saw it. With none, it was upright.
    Tilt {
        radians: f64,
    },
    /// By the level of the liquid in it.
    Volume {
        ml: f64,
        accuracy_ml: f64,
    },
    Relation {
        relation: Relation,
        target: String,
    },
    State {
        state: State,
    },
    Grip {
        robot: String,
        force_n: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Before,
    After,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub tick: u64,
    pub readings: Vec<Reading>,
    /// A PNG file, relative to the workspace.
    pub picture: Option<String>,
}
