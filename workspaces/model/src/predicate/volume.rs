use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Sort, Subgoal};
use crate::evidence::Measurement;
use crate::scene::Scene;

/// A vessel holds this much liquid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    pub target_ml: f64,
    pub tolerance_ml: f64,
}

impl Volume {
    pub const SIGNATURE: Signature = Signature {
        kind: "volume",
        subject: Slot::object("object", ObjectSort::Vessel),
        parameters: &[
            Slot::new("target_ml", Sort::Quantity { name: "a volume in mL", min: 0.0, max: 10_000.0 }),
            Slot::new("tolerance_ml", Sort::Tolerance { default: 10.0, min: 1.0, max: 1000.0 }),
        ],
        phrases: &["fill object to|with target_ml ml"],
        cues: &["pour", "fill", "empty", "倒", "毫升"],
    };
}

impl Definition for Volume {
    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        let mut all = seen.fresh.get(seen.id).into_iter().flatten().rev();
        let level = all.find_map(|it| match *it {
            Measurement::Volume { ml, accuracy_ml } => Some((ml, accuracy_ml)),
            _ => None,
        });
        let (Some((ml, accuracy_ml)), Some(node)) = (level, seen.scene.node(seen.id)) else {
            return Judgement::no_evidence("no camera has read its level");
        };
        // It may have been seen to spill since, by a look that left no evidence of its own.
        let has_changed =
            node.vessel.as_ref().is_none_or(|now| (now.volume_ml - ml).abs() > 3.0 * accuracy_ml);
        if has_changed || node.missing {
            return Judgement::no_evidence("it has changed since its level was read");
        }
        let is_met = (ml - self.target_ml).abs() + accuracy_ml <= self.tolerance_ml;
        let want = if is_met { String::new() } else { format!("want it {self}, but ") };
        Judgement::of(is_met).measuring(ml).noting(format!("{want}its level shows {ml} ± {accuracy_ml} mL"))
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Fill(*self)
    }
}

impl fmt::Display for Volume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "filled to {} ± {} mL", self.target_ml, self.tolerance_ml)
    }
}
