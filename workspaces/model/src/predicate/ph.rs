use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Sort, Subgoal};
use crate::scene::Scene;

/// The liquid in a vessel has this pH.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ph {
    pub target: f64,
    pub tolerance: f64,
}

impl Ph {
    pub const SIGNATURE: Signature = Signature {
        kind: "ph",
        subject: Slot::object("object", ObjectSort::Vessel),
        parameters: &[
            Slot::new("target", Sort::Quantity { name: "a pH", min: 0.0, max: 14.0 }),
            Slot::new("tolerance", Sort::Tolerance { default: 0.15, min: 0.001, max: 7.0 }),
        ],
        phrases: &[
            "bring|adjust|set object to ph target",
            "bring|adjust|set object to ph target ±|+-|+/- tolerance",
        ],
        cues: &[],
    };
}

impl Definition for Ph {
    /// No one sighting decides it. The verifier weighs the readings of all vessels and references together.
    fn check(&self, _: &Sighting<'_>) -> Judgement {
        Judgement::no_evidence("no reading of a checked probe")
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Titrate
    }
}

impl fmt::Display for Ph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at pH {} ± {}", self.target, self.tolerance)
    }
}
