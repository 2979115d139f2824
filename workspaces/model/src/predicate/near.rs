use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Sort, Subgoal};
use crate::geometry::{Footprint, round};
use crate::scene::Scene;

/// What a plan leaves unused of the distance, for the errors of the hand and of two sightings.
const SPARE_M: f64 = 0.02;

/// An object rests on the same thing as this other one, with their middles no further apart than this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Near {
    pub other: String,
    pub within_m: f64,
}

impl Near {
    pub const SIGNATURE: Signature = Signature {
        kind: "near",
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &[
            Slot::object("other", ObjectSort::Loose),
            Slot::new("within_m", Sort::Tolerance { default: 0.15, min: 0.04, max: 2.0 }),
        ],
        phrases: &["put|place object near|beside other", "put|place object next to other"],
        cues: &["near", "beside", "next to", "close to", "旁", "附近"],
    };
}

impl Definition for Near {
    fn objects(&self) -> Vec<&str> {
        vec![&self.other]
    }

    fn landmarks(&self) -> Vec<&str> {
        self.objects()
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        seen.beside(&self.other, |other| {
            let support = seen.scene.support(other.id).filter(|_| seen.id != other.id);
            let is_beside =
                support.is_some_and(|under| seen.rests_on(&under.id) && other.rests_on(&under.id));
            let apart_m = seen.at.ground_distance(other.at);
            Judgement::of(is_beside && apart_m + seen.accuracy_m + other.accuracy_m <= self.within_m)
                .measuring(round(apart_m, 3))
        })
    }

    fn subgoal(&self, subject: &str, scene: &Scene) -> Subgoal {
        let Some(other) = scene.node(&self.other).filter(|node| !node.missing) else {
            return Subgoal::Find { object: self.other.clone() };
        };
        match scene.support(&other.id) {
            _ if subject == other.id => Subgoal::Impossible(format!("{subject} cannot be put near itself")),
            None => {
                Subgoal::Impossible(format!("{} rests on nothing, so nothing can be put near it", other.id))
            }
            Some(under) => {
                let radius = self.within_m - SPARE_M;
                Subgoal::Put {
                    support: under.id.clone(),
                    region: Some(Footprint::circle(other.center, radius)),
                }
            }
        }
    }
}

impl fmt::Display for Near {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "within {} m of {}", self.within_m, self.other)
    }
}
