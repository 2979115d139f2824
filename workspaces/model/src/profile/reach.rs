use std::fmt;

use serde::{Deserialize, Serialize};

use crate::geometry::{Point, Pose};

/// The space that one arm can reach, in the frame of its robot's base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    pub name: String,
    pub shoulder: Point,
    /// The least and greatest distance from the shoulder to the wrist.
    pub reach_m: [f64; 2],
    /// How near the wrist gets to the shoulder's vertical, if that is more than 5 cm.
    #[serde(default, skip_serializing_if = "crate::scene::is_default")]
    pub nearest_m: f64,
    /// From the wrist to the point between the fingers.
    pub hand_m: f64,
    pub approach: Approach,
    /// How far it turns to either side of straight ahead.
    pub max_bearing: f64,
    /// The lowest and highest that the fingers may go.
    pub height_m: [f64; 2],
    /// The widest object that the fingers close on.
    pub opening_m: f64,
}

/// Which way the fingers point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approach {
    Level,
    Down,
}

/// Why an arm does not reach a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutOfReach {
    Height { z: f64, range_m: [f64; 2] },
    TooFar { excess_m: f64 },
    TooClose,
    Bearing { needed: f64, limit: f64 },
}

impl fmt::Display for OutOfReach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Height { z, range_m: [lowest, highest] } => {
                write!(f, "it is {z:.2} m high, and the arm works from {lowest} to {highest} m")
            }
            Self::TooFar { excess_m } => write!(f, "it is {excess_m:.2} m beyond the arm's reach"),
            Self::TooClose => f.write_str("it is too close to the shoulder"),
            Self::Bearing { needed, limit } => {
                let (needed, limit) = (needed.to_degrees(), limit.to_degrees());
                write!(f, "it is {needed:.0}° to the side, and the arm turns {limit:.0}°")
            }
        }
    }
}

impl Arm {
    /// Whether the fingers can be at a point, with `margin` metres to spare.
    pub fn reaches(&self, base: Pose, point: Point, margin: f64) -> Result<(), OutOfReach> {
        if point.z < self.height_m[0] + margin || point.z > self.height_m[1] - margin {
            return Err(OutOfReach::Height { z: point.z, range_m: self.height_m });
        }
        let local = base.to_local(point);
        let (out, up) = (self.shoulder.ground_distance(local), local.z - self.shoulder.z);
        let (wrist_out, wrist_up) = match self.approach {
            Approach::Level => (out - self.hand_m, up),
            Approach::Down => (out, up + self.hand_m),
        };
        let excess = wrist_out.hypot(wrist_up) - (self.reach_m[1] - margin);
        if excess > 0.0 {
            return Err(OutOfReach::TooFar { excess_m: excess });
        }
        if wrist_out < self.nearest_m.max(0.05) + margin
            || wrist_out.hypot(wrist_up) < self.reach_m[0] + margin
        {
            return Err(OutOfReach::TooClose);
        }
        let bearing = self.shoulder.bearing_to(local).abs();
        if bearing > self.max_bearing - margin {
            return Err(OutOfReach::Bearing { needed: bearing, limit: self.max_bearing });
        }
        Ok(())
    }
}
