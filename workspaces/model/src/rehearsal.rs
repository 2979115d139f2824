//! What trying a motion in a twin of the believed scene has shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::geometry::Point;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rehearsal {
    pub prospect: Prospect,
    /// The way of the base and of each hand that moves.
    #[serde(default)]
    pub paths: Vec<Vec<Point>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Prospect {
    /// It harms nothing that the robots know of.
    Clear,
    Harmful {
        harm: Harm,
        /// What is hit, toppled, spilled or dropped.
        object: String,
        at: Point,
    },
    /// It harms nothing, but does not get done.
    Futile { why: String },
    /// Nothing can be said of it.
    Unrehearsed { why: String },
}

/// From the least to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Harm {
    Collide,
    Topple,
    Drop,
    Spill,
}

impl Rehearsal {
    pub fn new(prospect: Prospect, paths: Vec<Vec<Point>>) -> Self {
        Self { prospect, paths }
    }

    pub fn impossible(why: impl Into<String>) -> Self {
        Self::new(Prospect::Unrehearsed { why: why.into() }, Vec::new())
    }

    /// Where it does harm, if it does.
    pub fn harm_at(&self) -> Option<Point> {
        if let Prospect::Harmful { at, .. } = self.prospect { Some(at) } else { None }
    }
}

impl fmt::Display for Prospect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clear => write!(f, "in rehearsal it harms nothing that the robots know of"),
            Self::Harmful { harm, object, at } => {
                let verb = match harm {
                    Harm::Collide => "collides with",
                    Harm::Topple => "topples",
                    Harm::Drop => "drops",
                    Harm::Spill => "spills",
                };
                write!(f, "in rehearsal it {verb} {object} at {at} m")
            }
            Self::Futile { why } => write!(f, "in rehearsal it fails: {why}"),
            Self::Unrehearsed { why } => write!(f, "not rehearsed: {why}"),
        }
    }
}
