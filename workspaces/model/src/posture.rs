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
}
