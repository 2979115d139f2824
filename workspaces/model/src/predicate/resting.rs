use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Subgoal};
use crate::scene::Scene;

/// An object rests on this, or a robot stands at this named pose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct On {
    pub support: String,
}

/// An object rests in this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct In {
    pub container: String,
}

impl On {
    pub const SIGNATURE: Signature = Signature {
        kind: "on",
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &[Slot::object("support", ObjectSort::Support)],
        phrases: &["put|place object on|onto support", "send|move object to support"],
        cues: &[],
    };
}

impl In {
    pub const SIGNATURE: Signature = Signature {
        kind: "in",
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &[Slot::object("container", ObjectSort::Container)],
        phrases: &["put|place object in|into container"],
        cues: &[],
    };
}

impl Definition for On {
    fn objects(&self) -> Vec<&str> {
        vec![&self.support]
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        Judgement::of(seen.rests_on(&self.support))
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Put { support: self.support.clone(), region: None }
    }
}

impl Definition for In {
    fn objects(&self) -> Vec<&str> {
        vec![&self.container]
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        Judgement::of(seen.rests_on(&self.container))
    }

    fn subgoal(&self, _: &str, _: &Scene) -> Subgoal {
        Subgoal::Put { support: self.container.clone(), region: None }
    }
}

impl fmt::Display for On {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on {}", self.support)
    }
}

impl fmt::Display for In {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {}", self.container)
    }
}
