use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Problem;

/// The state of a workspace at a glance; also the output of `status --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub watchdog: Presence,
    pub estop: bool,
    pub paused: bool,
    pub robots: Vec<RobotStatus>,
    pub stop: Option<Stop>,
    pub pause_reason: Option<String>,
    /// The operator who has taken the robots from the agent.
    pub control: Option<String>,
    /// How fast simulated time runs. On the wall clock there is none.
    pub speed: Option<Speed>,
    pub tick: u64,
    pub seconds: f64,
    /// Files that cannot be read or written at present.
    pub problems: Vec<Problem>,
}

impl Status {
    /// Of two watchdogs that share a fleet.
    #[must_use]
    pub fn merged(mut self, other: Self) -> Self {
        let is_confirmed =
            [&self.stop, &other.stop].iter().all(|stop| stop.as_ref().is_some_and(|stop| stop.confirmed));
        (self.estop, self.paused) = (self.estop || other.estop, self.paused || other.paused);
        (self.stop, self.pause_reason) = (self.stop.or(other.stop), self.pause_reason.or(other.pause_reason));
        self.stop.iter_mut().for_each(|stop| stop.confirmed = is_confirmed);
        self.robots.extend(other.robots);
        self.problems.extend(other.problems);
        self.control = self.control.or(other.control);
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Running,
    #[default]
    Absent,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RobotStatus {
    pub id: String,
    /// x, y and yaw.
    pub pose: [f64; 3],
    /// Measured from the joints and the base. False while simulated time is paused.
    #[serde(deserialize_with = "false_if_null")]
    pub moving: bool,
    /// Nobody measures it now, so `moving` says nothing. `status --json` then prints that as null.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unmeasured: bool,
    pub running: Option<String>,
    pub pending: usize,
    /// How far the running action has got, from 0 to 1.
    pub progress: Option<f64>,
}

impl RobotStatus {
    /// For people. It is "still" only if that is measured.
    pub fn motion(&self) -> &'static str {
        match (self.unmeasured, self.moving) {
            (true, _) => "motion unknown",
            (false, true) => "moving",
            (false, false) => "still",
        }
    }
}

fn false_if_null<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stop {
    pub source: String,
    pub at: String,
    /// Every robot has been measured at a standstill since.
    pub confirmed: bool,
}

/// Simulated seconds to one real second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Speed {
    Times(f64),
    Max,
}

impl FromStr for Speed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().trim_end_matches(['x', '×']).parse::<f64>() {
            Ok(factor) if (0.01..=1000.0).contains(&factor) => Ok(Self::Times(factor)),
            _ if text.trim().eq_ignore_ascii_case("max") => Ok(Self::Max),
            _ => Err("the speed must be a number from 0.01 to 1000, or max".to_owned()),
        }
    }
}

impl TryFrom<String> for Speed {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Speed> for String {
    fn from(speed: Speed) -> Self {
        speed.to_string()
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Times(factor) => write!(f, "{factor}"),
            Self::Max => f.write_str("max"),
        }
    }
}
