//! What a console shows of one robot.

use serde::{Deserialize, Serialize};

use crate::geometry::Point;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Posture {
    /// The corners of the path that the base has still to walk.
    pub route: Vec<Point>,
    /// In the order of the profile's joint ranges.
    pub joints: Vec<f64>,
    pub tools: Vec<Point>,
    /// Its motors hold it up.
    pub has_torque: bool,
    pub is_overheated: bool,
    /// When it was last measured, for clients inside the watchdog.
    #[serde(skip)]
    pub measured_tick: u64,
    /// What its driver waits to be told, with a yes or a no.
    pub question: Option<String>,
    /// In the order of the joints, and then the gripper's. Empty if they are not measured.
    pub motors: Vec<Motor>,
    /// Why its last look gave no evidence.
    pub camera_fault: Option<String>,
    /// A stream of setpoints moves it.
    pub is_streaming: bool,
    /// Its steps are being recorded.
    pub is_recording: bool,
    /// Of the policy that runs, or ran last.
    pub policy: Option<PolicyStatus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Motor {
    pub load_percent: Gauge,
    pub celsius: Gauge,
}

/// A measurement, and the value at which it stops the robot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    pub value: f64,
    pub limit: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PolicyStatus {
    /// Rows a second on the wall clock, over the last chunks.
    pub rate_hz: f64,
    /// From an observation to the chunk that answers it, over the last chunks.
    pub delay_ms: f64,
    pub refusals: u64,
    pub last_refusal: Option<String>,
}
