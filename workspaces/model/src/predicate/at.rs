use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, RobotSort, Sighting, Signature, Slot, Sort, Subgoal};
use crate::geometry::{Point, round};
use crate::scene::Scene;

/// A robot's base stands at a place on the map.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct At {
    pub x: f64,
    pub y: f64,
    pub tolerance: f64,
}

impl At {
    pub const SIGNATURE: Signature = Signature {
        kind: "at",
        subject: Slot::new("robot", Sort::Robot(RobotSort::Mobile)),
        parameters: &[
            Slot::new("x", Sort::Coordinate),
            Slot::new("y", Sort::Coordinate),
            Slot::new("tolerance", Sort::Tolerance { default: 0.1, min: 0.02, max: 10.0 }),
        ],
        phrases: &["send|move robot to x y"],
        cues: &[],
    };

    pub fn place(&self) -> Point {
        Point::new(self.x, self.y, 0.0)
    }
}

impl Definition for At {
    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        let distance = seen.at.ground_distance(self.place());
        Judgement::of(distance + seen.accuracy_m <= self.tolerance).measuring(round(distance, 3))
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Navigate { to: self.place() }
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at ({}, {})", self.x, self.y)
    }
}
