//! What a task must bring about. A goal names a state of the world, never a step.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::predicate::{In, On, Ph, Predicate, Signature, Sort};
use crate::selection::Selection;
use crate::state::State;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub id: String,
    #[serde(flatten)]
    pub condition: Condition,
    /// Stages are reached and verified in order.
    #[serde(
        default = "first_stage",
        skip_serializing_if = "is_first_stage",
        deserialize_with = "stored_stage"
    )]
    pub stage: u32,
}

pub const MAX_STAGE: u32 = 100;

fn first_stage() -> u32 {
    1
}

fn is_first_stage(stage: &u32) -> bool {
    *stage == 1
}

pub fn read_stage(written: &Value) -> Result<u32, String> {
    let stage =
        if written.is_null() { Some(1) } else { written.as_u64().and_then(|it| u32::try_from(it).ok()) };
    let stage = stage.filter(|stage| (1..=MAX_STAGE).contains(stage));
    stage.ok_or_else(|| format!("`stage` must be a whole number from 1 to {MAX_STAGE}"))
}

fn stored_stage<'de, D: Deserializer<'de>>(written: D) -> Result<u32, D::Error> {
    read_stage(&Value::deserialize(written)?).map_err(serde::de::Error::custom)
}

/// Those that have a goal, in order.
pub fn stages(goals: &[Goal]) -> Vec<u32> {
    BTreeSet::from_iter(goals.iter().map(|goal| goal.stage)).into_iter().collect()
}

impl Goal {
    pub fn new(id: impl Into<String>, condition: Condition) -> Self {
        Self { id: id.into(), condition, stage: first_stage() }
    }

    /// It need not hold at the end, since a later stage is about the same thing.
    pub fn is_superseded_among(&self, goals: &[Self]) -> bool {
        goals
            .iter()
            .any(|later| later.stage > self.stage && later.condition.subject == self.condition.subject)
    }
}

/// A predicate, and what it must hold of.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub subject: Selector,
    pub predicate: Predicate,
}

/// Which objects are meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selector {
    /// An object or a robot, by its ref. A search may also give words, such as `a pipette`.
    Named(String),
    /// Any one item with this label. It must be the same one in all goals about that label.
    Labelled(String),
    /// Every item in this state, found yet or not.
    Every(State),
    Matching(Box<Selection>),
}

impl Selector {
    pub fn named(id: &str) -> Self {
        Self::Named(id.to_owned())
    }

    pub fn id(&self) -> Option<&str> {
        if let Self::Named(id) = self { Some(id) } else { None }
    }

    pub fn at_least(&self) -> Option<usize> {
        if let Self::Matching(selection) = self { selection.at_least } else { None }
    }

    /// Whether it names exactly this ref.
    pub fn is(&self, id: &str) -> bool {
        self.id() == Some(id)
    }
}

impl Condition {
    pub fn new(id: &str, predicate: impl Into<Predicate>) -> Self {
        Self { subject: Selector::named(id), predicate: predicate.into() }
    }

    /// The same predicate of another object.
    #[must_use]
    pub fn about(&self, id: &str) -> Self {
        Self::new(id, self.predicate.clone())
    }

    /// The state that the subject must be in, if that is what the condition asks.
    pub fn state(&self) -> Option<State> {
        if let Predicate::Is(state) = self.predicate { Some(state) } else { None }
    }

    /// What the subject must stand on or in, if that is what the condition asks.
    pub fn support(&self) -> Option<&str> {
        match &self.predicate {
            Predicate::On(On { support }) | Predicate::In(In { container: support }) => Some(support),
            _ => None,
        }
    }

    /// The vessel and its pH, if that is what the condition asks.
    pub fn ph(&self) -> Option<(&str, Ph)> {
        if let Predicate::Ph(ph) = self.predicate { Some((self.subject.id()?, ph)) } else { None }
    }

    /// The container, if the condition is that it hold every defective item.
    pub fn rejects_into(&self) -> Option<&str> {
        self.support().filter(|_| self.subject == Selector::Every(State::Defective))
    }

    /// The refs of all objects that it names, the subject first.
    pub fn objects(&self) -> Vec<&str> {
        let subject = self.subject.id().filter(|_| !self.is_about_robot());
        let place =
            if let Selector::Matching(it) = &self.subject { it.traits.place.as_deref() } else { None };
        subject.into_iter().chain(place).chain(self.predicate.definition().objects()).collect()
    }

    /// The robot that it names.
    pub fn robot(&self) -> Option<&str> {
        if self.is_about_robot() { self.subject.id() } else { self.predicate.definition().robot() }
    }

    fn is_about_robot(&self) -> bool {
        Signature::of(self.predicate.kind()).is_some_and(|it| matches!(it.subject.sort, Sort::Robot(_)))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(id) => f.write_str(id),
            Self::Labelled(label) => write!(f, "an item labelled \"{label}\""),
            Self::Every(state) => write!(f, "every {state} item"),
            Self::Matching(selection) => selection.fmt(f),
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.condition.fmt(f)?;
        if is_first_stage(&self.stage) { Ok(()) } else { write!(f, " (stage {})", self.stage) }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.subject, self.predicate.definition())
    }
}

/// How a goal really stands. No agent may ask for this, and only a simulator can tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Truth {
    pub id: String,
    pub value: Option<f64>,
    pub is_met: bool,
}

/// The ground truth of a simulated run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub seconds: f64,
    pub state_hash: String,
    pub goals: Vec<Truth>,
}
