//! Faults that an operator injects by hand.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::excerpt;

/// A change to a simulated world that no robot is told of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Injection {
    /// Shifts a loose object along what it stands on.
    Nudge { object: String },
    /// Makes the robot's next grasp too weak to lift anything.
    Weaken { robot: String },
    /// Drops a little strong acid into a vessel.
    Spoil { object: String },
    /// Draws all further sensor and dosing noise from another seed.
    Reseed { seed: u64 },
}

impl FromStr for Injection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || {
            format!("`{}` is no fault; use nudge OBJECT, weaken ROBOT or spoil VESSEL", excerpt(text.trim()))
        };
        let [verb, name] = text.split_whitespace().collect::<Vec<_>>()[..] else { return Err(unknown()) };
        match verb.to_lowercase().as_str() {
            "nudge" => Ok(Self::Nudge { object: name.to_owned() }),
            "weaken" => Ok(Self::Weaken { robot: name.to_owned() }),
            "spoil" => Ok(Self::Spoil { object: name.to_owned() }),
            _ => Err(unknown()),
        }
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nudge { object } => write!(f, "nudge {object}"),
            Self::Weaken { robot } => write!(f, "weaken {robot}"),
            Self::Spoil { object } => write!(f, "spoil {object}"),
            Self::Reseed { seed } => write!(f, "seed {seed}"),
        }
    }
}
