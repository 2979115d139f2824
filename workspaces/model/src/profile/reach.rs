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

impl Arm {
    /// Whether the fingers can be at a point, with `margin` metres to spare; if not, why.
    pub fn reaches(&self, base: Pose, point: Point, margin: f64) -> Result<(), String> {
        let local = base.to_local(point);
        let [lowest, highest] = self.height_m;
        if local.z < lowest + margin || local.z > highest - margin {
            return Err(format!(
                "it is {:.2} m high, and the arm works from {lowest} to {highest} m",
                local.z
            ));
        }
        let (out, up) = (self.shoulder.ground_distance(local), local.z - self.shoulder.z);
        let (wrist_out, wrist_up) = match self.approach {
            Approach::Level => (out - self.hand_m, up),
            Approach::Down => (out, up + self.hand_m),
        };
        let excess = wrist_out.hypot(wrist_up) - (self.reach_m[1] - margin);
        if excess > 0.0 {
            return Err(format!("it is {excess:.2} m beyond the arm's reach"));
        }
        if wrist_out < self.nearest_m.max(0.05) + margin
            || wrist_out.hypot(wrist_up) < self.reach_m[0] + margin
        {
            return Err("it is too close to the shoulder".to_owned());
        }
        let bearing = self.shoulder.bearing_to(local).abs();
        if bearing > self.max_bearing - margin {
            let (needed, limit) = (bearing.to_degrees(), self.max_bearing.to_degrees());
            return Err(format!("it is {needed:.0}° to the side, and the arm turns {limit:.0}°"));
        }
        Ok(())
    }
}
