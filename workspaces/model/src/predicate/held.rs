use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, RobotSort, Sighting, Signature, Slot, Sort, Subgoal};
use crate::evidence::Measurement;
use crate::scene::Scene;

/// An object is in the hand of this robot, and of no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub robot: String,
}

impl Held {
    pub const SIGNATURE: Signature = Signature {
        kind: "held",
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &[Slot::new("robot", Sort::Robot(RobotSort::Manipulator))],
        phrases: &["give|bring object to robot", "pick up object"],
        cues: &[],
    };
}

impl Definition for Held {
    fn robot(&self) -> Option<&str> {
        Some(&self.robot)
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        let is_gripped =
            seen.shows(|it| matches!(it, Measurement::Grip { robot, .. } if *robot == self.robot));
        Judgement::of(is_gripped && seen.scene.holders(seen.id) == [&self.robot])
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Give { robot: self.robot.clone() }
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "held by {}", self.robot)
    }
}
