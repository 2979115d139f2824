use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Subgoal};
use crate::evidence::Measurement;
use crate::scene::Scene;

/// A camera has been near enough to an object to read its label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inspected {}

impl Inspected {
    pub const SIGNATURE: Signature = Signature {
        kind: "inspected",
        subject: Slot::object("object", ObjectSort::Any),
        parameters: &[],
        phrases: &["inspect|find object"],
        cues: &[],
    };
}

impl Definition for Inspected {
    /// A later glance from afar does not undo a close look.
    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        let mut all = seen.fresh.get(seen.id).into_iter().flatten();
        Judgement::of(all.any(|it| matches!(it, Measurement::Position { close: true, .. })))
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Look
    }
}

impl fmt::Display for Inspected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("inspected")
    }
}
