use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Subgoal};
use crate::evidence::Measurement;
use crate::scene::{Node, Scene};

/// An object stands free, with its own top up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upright {}

impl Upright {
    pub const SIGNATURE: Signature = Signature {
        kind: "upright",
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &[],
        phrases: &["stand|set object up|upright", "stand up object"],
        cues: &["upright", "stand ", "fallen", "立", "扶"],
    };
}

impl Definition for Upright {
    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        if !seen.shows(|it| matches!(it, Measurement::Camera { .. })) {
            return Judgement::no_evidence("no camera has seen how it lies");
        }
        let leans =
            seen.shows(|it| matches!(it, Measurement::Tilt { radians } if !Node::is_upright_at(*radians)));
        let still_stands = seen.scene.node(seen.id).is_some_and(|node| !node.missing && node.is_upright());
        Judgement::of(!leans && still_stands && seen.scene.holders(seen.id).is_empty())
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Stand
    }
}

impl fmt::Display for Upright {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("upright")
    }
}
