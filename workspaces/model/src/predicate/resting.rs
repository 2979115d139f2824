use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Definition, Judgement, ObjectSort, Sighting, Signature, Slot, Subgoal};
use crate::evidence::Measurement;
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
        usage: "`put OBJECT on SUPPORT`, `send ROBOT to POSE`",
        cues: &[],
    };
}

impl In {
    pub const SIGNATURE: Signature = Signature {
        kind: "in",
        subject: Slot::object("object", ObjectSort::Loose),
        parameters: &[Slot::object("container", ObjectSort::Container)],
        phrases: &["put|place object in|into container"],
        usage: "`put OBJECT in CONTAINER`",
        cues: &[],
    };
}

/// It was seen there, and nothing since has shown it elsewhere.
fn rests(seen: &Sighting<'_>, support: &str) -> Judgement {
    let is_seen_there =
        seen.shows(|it| matches!(it, Measurement::Relation { target, .. } if target == support));
    // A robot is at a named pose, and rests on nothing in the scene.
    let is_still_there = seen.scene.robots.contains_key(seen.id)
        || seen.scene.support(seen.id).is_some_and(|node| node.id == support);
    Judgement::of(is_seen_there && is_still_there)
}

impl Definition for On {
    fn objects(&self) -> Vec<&str> {
        vec![&self.support]
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        rests(seen, &self.support)
    }

    fn subgoal(&self, _: &Scene) -> Subgoal {
        Subgoal::Put { support: self.support.clone() }
    }
}

impl Definition for In {
    fn objects(&self) -> Vec<&str> {
        vec![&self.container]
    }

    fn check(&self, seen: &Sighting<'_>) -> Judgement {
        rests(seen, &self.container)
    }

    fn subgoal(&self, _: &Scene) -> Subgoal {
        Subgoal::Put { support: self.container.clone() }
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
