//! The record of one verified task.

use std::collections::BTreeSet;

use phy_workspaces::action::Status;
use phy_workspaces::geometry::Point;
use phy_workspaces::goal::{Goal, Selector};
use phy_workspaces::task::Decision;
use serde::{Deserialize, Serialize};

pub(super) const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Episode {
    pub format: u64,
    /// From the task's id and its evidence, so that a run that is only repeated adds no support.
    pub id: String,
    pub task: String,
    /// The kinds of its goals. Tasks with the same kinds learn from each other.
    pub workflow: String,
    /// The instruction is not kept, since anything may have been typed into it.
    pub goals: Vec<String>,
    pub revisions: u32,
    pub trace: Vec<Call>,
    /// For each call, the start of the SHA-256 of what the sensors read after it.
    pub evidence: Vec<String>,
    pub verdict: Decision,
    pub setbacks: BTreeSet<Setback>,
    pub finds: BTreeSet<Find>,
    /// What it showed of the world's quirks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quirks: Vec<Quirk>,
    /// The names of the learned quirks that it took precautions against, and so could not show.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub heeded: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    pub name: String,
    /// Names, never values.
    pub arguments: Vec<String>,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Setback {
    pub cause: Cause,
    /// An action, or the kind of a goal.
    pub subject: String,
    /// Why it was refused, without numbers and names.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Cause {
    /// The critic or a rehearsal could tell beforehand that the action would not do.
    Refused,
    /// The goal was judged with nothing done about it.
    Neglected,
    /// The goal was judged with no look at the result.
    Unobserved,
    /// The action was sound, and the world or the operator did not go along.
    ActionFailed,
    /// The work was done, and fell short.
    Missed,
    /// Sensors disagreed, or nobody answered.
    Unsettled,
}

/// A search ended at this piece of furniture.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Find {
    pub wanted: Selector,
    pub place: String,
}

/// A lasting trait of the world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "quirk", rename_all = "snake_case")]
pub(super) enum Quirk {
    /// Out of a gripper.
    Slips { object: String },
    /// Something that is not on the map stood on the floor, `near` a thing that is.
    Blocks { at: Point, near: String },
    /// How strong a stock is, as a share of its label.
    Strength { stock: String, share: f64 },
}

impl Episode {
    pub fn is_success(&self) -> bool {
        self.verdict == Decision::Success
    }
}

pub(super) fn kind_of(goal: &Goal) -> String {
    goal.condition.predicate.kind().to_owned()
}

pub(super) fn workflow_of(goals: &[Goal]) -> String {
    goals.iter().map(kind_of).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join("-")
}
