//! The keys by which a predicate is stated, and what each may be.

use crate::profile::Profile;
use crate::scene::Node;
use crate::state;

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The name of its variant, in snake case.
    pub kind: &'static str,
    pub subject: Slot,
    /// One for each field of the predicate.
    pub parameters: &'static [Slot],
    /// Its plain commands. A key stands for its value, and `a|b` for either word.
    pub phrases: &'static [&'static str],
    /// A model's prompt has it only for an instruction with one of these words. With none, it always has.
    pub cues: &'static [&'static str],
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub key: &'static str,
    pub sort: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Object(ObjectSort),
    Robot(RobotSort),
    /// On the map, in metres.
    Coordinate,
    Quantity {
        name: &'static str,
        min: f64,
        max: f64,
    },
    /// How far off still counts. The range is for a scenario's author; a model is held to a narrower one.
    Tolerance {
        default: f64,
        min: f64,
        max: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectSort {
    Any,
    Loose,
    Vessel,
    /// Things go on it.
    Support,
    /// Things go in it.
    Container,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RobotSort {
    Mobile,
    Manipulator,
}

impl Signature {
    /// The subject, and then the parameters.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> + Clone {
        std::iter::once(&self.subject).chain(self.parameters)
    }

    /// Whether `select` may stand for its subject.
    pub fn takes_selection(&self) -> bool {
        matches!(self.subject.sort, Sort::Object(ObjectSort::Loose | ObjectSort::Any))
    }

    /// Whether a model should be told of it for this instruction.
    pub fn is_cued_by(&self, instruction: &str) -> bool {
        let instruction = instruction.to_lowercase();
        self.cues.is_empty() || self.cues.iter().any(|cue| instruction.contains(cue))
    }
}

/// Such as `at(robot,x,y,tolerance?)`.
impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let key = |slot: &Slot| format!("{}{}", slot.key, if slot.default().is_some() { "?" } else { "" });
        write!(f, "{}({})", self.kind, Vec::from_iter(self.slots().map(key)).join(","))
    }
}

impl Slot {
    pub const fn new(key: &'static str, sort: Sort) -> Self {
        Self { key, sort }
    }

    pub const fn object(key: &'static str, sort: ObjectSort) -> Self {
        Self::new(key, Sort::Object(sort))
    }

    /// Whether it names an object or a robot. Any other is a number.
    pub fn is_ref(&self) -> bool {
        matches!(self.sort, Sort::Object(_) | Sort::Robot(_))
    }

    pub fn default(&self) -> Option<f64> {
        if let Sort::Tolerance { default, .. } = self.sort { Some(default) } else { None }
    }
}

impl ObjectSort {
    pub fn fits(self, node: &Node) -> bool {
        match self {
            Self::Any => true,
            Self::Loose => !node.fixed || state::is_door(node),
            Self::Vessel => node.vessel.is_some(),
            Self::Support => node.surface.is_some_and(|surface| !surface.contains),
            Self::Container => node.surface.is_some_and(|surface| surface.contains),
        }
    }
}

impl RobotSort {
    pub fn fits(self, profile: &Profile) -> bool {
        match self {
            Self::Mobile => profile.cruise_m_s.is_some(),
            Self::Manipulator => !profile.arms.is_empty(),
        }
    }
}
