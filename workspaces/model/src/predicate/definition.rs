//! What a predicate means: how evidence decides it, and what brings it about.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::Volume;
use crate::evidence::Measurement;
use crate::geometry::{Footprint, Point};
use crate::scene::{Node, Scene};
use crate::state::State;

const CARRIED_M: f64 = 0.03;

/// `Display` gives the words that follow the subject, such as `on table`.
pub trait Definition: Display {
    /// The objects that it names, other than its subject.
    fn objects(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Those of its objects that must have been sighted too, since it depends on where they are.
    fn landmarks(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The robot that it names, other than its subject.
    fn robot(&self) -> Option<&str> {
        None
    }

    /// What the evidence says. With no sighting of the subject, this is not asked.
    fn check(&self, seen: &Sighting<'_>) -> Judgement;

    /// What the planner must do to the subject, in a scene as the earlier steps should leave it.
    fn subgoal(&self, subject: &str, scene: &Scene) -> Subgoal;
}

/// What the planner knows how to do to an object or a robot.
#[derive(Clone, Debug, PartialEq)]
pub enum Subgoal {
    /// Put it on or in this, with its middle in the region if there is one. A robot goes to the named pose.
    Put {
        support: String,
        region: Option<Footprint>,
    },
    /// Put it down anywhere but on or in this, and outside the zone.
    Remove {
        from: Option<String>,
        zone: Option<Footprint>,
    },
    /// Get it into this robot's hand.
    Give {
        robot: String,
    },
    Navigate {
        to: Point,
    },
    /// Open or close it.
    Slide(State),
    /// Stand it upright.
    Stand,
    /// Pour into it, or out of it.
    Fill(Volume),
    /// Turn its label to the front.
    Face,
    /// Look closely, in the hope of finding it so.
    Grade(State),
    Look,
    /// Dose it. All such vessels are planned together, since they share stocks and tools.
    Titrate,
    /// What to do depends on this other object, whose place is not known.
    Find {
        object: String,
    },
    /// Why nothing would help.
    Impossible(String),
}

/// For each object or robot, what has been measured since the last action on it, oldest first.
pub type Measurements = BTreeMap<String, Vec<Measurement>>;

/// The last time that something was located since the last action on it.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub id: &'a str,
    pub at: Point,
    pub accuracy_m: f64,
    /// All that was measured with that position, or after it.
    pub noted: &'a [Measurement],
    pub scene: &'a Scene,
    pub fresh: &'a Measurements,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Met,
    /// Off target, or too near the limit for the instrument to tell.
    Missed,
    /// Nothing has been measured since the last action on the object.
    NoEvidence,
    /// The sensors contradict each other.
    Conflict,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub finding: Finding,
    pub measured: Option<f64>,
    /// With none, the verifier says what was wanted and where the subject was.
    pub note: Option<String>,
}

impl Judgement {
    pub fn of(is_met: bool) -> Self {
        Self { finding: if is_met { Finding::Met } else { Finding::Missed }, measured: None, note: None }
    }

    pub fn no_evidence(note: impl Into<String>) -> Self {
        Self { finding: Finding::NoEvidence, measured: None, note: Some(note.into()) }
    }

    #[must_use]
    pub fn measuring(self, value: f64) -> Self {
        Self { measured: Some(value), ..self }
    }

    #[must_use]
    pub fn noting(self, note: String) -> Self {
        Self { note: Some(note), ..self }
    }
}

impl<'a> Sighting<'a> {
    pub fn of(id: &'a str, scene: &'a Scene, fresh: &'a Measurements) -> Option<Self> {
        let all = fresh.get(id)?;
        all.iter().enumerate().rev().find_map(|(index, measurement)| match *measurement {
            Measurement::Position { at, accuracy_m, .. } => {
                Some(Self { id, at, accuracy_m, noted: &all[index..], scene, fresh })
            }
            _ => None,
        })
    }

    pub fn shows(&self, is_it: impl Fn(&Measurement) -> bool) -> bool {
        self.noted.iter().any(is_it)
    }

    /// It was seen on or in this, and nothing since has shown it elsewhere.
    pub fn rests_on(&self, support: &str) -> bool {
        let was_seen_on =
            |id: &str| self.shows(|it| matches!(it, Measurement::Relation { target, .. } if target == id));
        // A robot is at a named pose, and rests on nothing in the scene.
        if self.scene.robots.contains_key(self.id) {
            return was_seen_on(support);
        }
        let Some(under) = self.scene.support(self.id) else { return false };
        // What has been carried along since may have fallen off on the way.
        let has_been_carried = !under.fixed && self.has_moved();
        was_seen_on(&under.id) && self.scene.rests_on(self.id, support) && !has_been_carried
    }

    /// It was seen on or in something, and is still there.
    pub fn rests(&self) -> bool {
        self.scene.support(self.id).is_some_and(|under| self.rests_on(&under.id))
    }

    /// A later look, which has left no evidence of its own, has shown it elsewhere or gone.
    fn has_moved(&self) -> bool {
        let is_off =
            |node: &Node| node.missing || node.center.distance(self.at) > CARRIED_M + self.accuracy_m;
        self.scene.node(self.id).is_some_and(is_off)
    }

    /// Judges it against another thing, which must have been sighted too.
    pub fn beside(&self, other: &str, judge: impl FnOnce(&Sighting<'_>) -> Judgement) -> Judgement {
        match Sighting::of(other, self.scene, self.fresh) {
            Some(other) => match [self, &other].into_iter().find(|it| it.has_moved()) {
                Some(moved) => {
                    Judgement::no_evidence(format!("{} has moved since it was measured", moved.id))
                }
                None => judge(&other),
            },
            None => Judgement::no_evidence(format!("no evidence of {other} since the last action on it")),
        }
    }

    /// Where it is and how that is known, such as `seen at (1, 0, 0.8)`.
    pub fn whereabouts(&self) -> String {
        let known = match () {
            () if self.shows(|it| matches!(it, Measurement::Camera { .. })) => "seen",
            () if self.scene.robots.contains_key(self.id) => "measured",
            () if self.shows(|it| matches!(it, Measurement::Grip { .. })) => "felt in the gripper",
            () => "reported by its driver",
        };
        format!("{known} at {}", self.at)
    }
}
