//! What a driver reports of one robot.

use phy_model::geometry::{Point, Pose};
use phy_model::posture::{Motor, Posture};
use phy_model::profile::Clearance;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DriverFault(pub String);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RobotState {
    /// When this was measured. An old measurement causes a protective stop.
    pub tick: u64,
    pub pose: Pose,
    /// Of the base, in the map frame.
    pub velocity: Point,
    /// In the order of the profile's joint ranges.
    pub joints: Vec<f64>,
    pub tools: Vec<ToolState>,
    pub clearance: Option<Clearance>,
    /// The corners of the path that the base has still to walk.
    pub route: Vec<Point>,
    pub is_moving: bool,
    /// How far the running command has got, from 0 to 1.
    pub progress: Option<f64>,
    /// Something is wrong, though the robot is still measured. It causes a protective stop, and bars a reset.
    pub alarm: Option<String>,
    /// Shown to the operator, and nothing more.
    pub warning: Option<String>,
    /// Its motors hold it up, so it is parked when a console quits.
    pub has_torque: bool,
    /// A motor is too hot to go on holding. If nobody switches its torque off, the watchdog does.
    #[serde(default)]
    pub is_overheated: bool,
    /// What the running command waits to be told by a `Tending::Answer`.
    pub question: Option<String>,
    /// For a console: in the order of the joints, and then the gripper's.
    #[serde(default)]
    pub motors: Vec<Motor>,
    /// For a console: why its last look gave no evidence.
    #[serde(default)]
    pub camera_fault: Option<String>,
}

impl RobotState {
    /// Fills in what a console shows of this, reusing the posture's buffers.
    pub fn show(&self, posture: &mut Posture) {
        posture.route.clone_from(&self.route);
        posture.joints.clone_from(&self.joints);
        posture.question.clone_from(&self.question);
        (posture.has_torque, posture.is_overheated) = (self.has_torque, self.is_overheated);
        posture.motors.clone_from(&self.motors);
        posture.camera_fault.clone_from(&self.camera_fault);
        posture.measured_tick = self.tick;
        posture.tools.clear();
        posture.tools.extend(self.tools.iter().map(|tool| tool.position));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolState {
    pub position: Point,
    /// Relative to the base.
    pub speed_m_s: f64,
    /// Against anything that it does not hold.
    pub force_n: f64,
    pub payload_kg: f64,
    /// Between the fingers, if that is measured.
    pub opening_m: Option<f64>,
}
