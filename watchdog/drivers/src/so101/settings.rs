//! The servo registers that the driver changes, other than goals and torque, and what they held before.

use std::path::PathBuf;

use phy_workspaces::store;
use phy_workspaces::text::{self, json};
use serde::{Deserialize, Serialize};

use super::GRIPPER;
use super::calibration::Calibration;

/// In thousandths. It is under the 25% at which LeRobot's settings trip the gripper's overload protection.
pub(super) const GRIP_LIMIT: u16 = 230;

/// How a servo goes to its goal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Approach {
    pub acceleration: u8,
    pub time: u16,
    pub speed: u16,
}

impl Approach {
    /// The acceleration is LeRobot's. The speed's unit is 1 or 50 counts a second, by a setting, and zero may mean
    /// full speed or none. This follows the steps either way.
    pub const OURS: Self = Self { acceleration: 254, time: 0, speed: 1500 };

    /// The two registers after the goal.
    pub fn time_and_speed(self) -> [u8; 4] {
        let ([a, b], [c, d]) = (self.time.to_le_bytes(), self.speed.to_le_bytes());
        [a, b, c, d]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
    pub approaches: [Approach; 6],
    pub grip_limit: u16,
}

impl Settings {
    /// Takes note of what a servo holds, unless that is our own doing.
    pub fn note(&mut self, joint: usize, approach: Approach, torque_limit: u16) {
        if approach != Approach::OURS {
            self.approaches[joint] = approach;
        }
        if joint == GRIPPER && torque_limit != GRIP_LIMIT {
            self.grip_limit = torque_limit;
        }
    }
}

/// The owner's settings on disk, since a run that is killed leaves ours in the servos. With no such file, they are
/// those of power-on.
pub(super) struct Backup {
    path: Option<PathBuf>,
    pub settings: Settings,
}

impl Backup {
    /// An arm is known by its calibration, whichever port, robot file or workspace it has.
    pub fn read(calibration: &Calibration, max_grip: u16) -> Self {
        let arm = calibration.0.map(|motor| [motor.homing_offset, motor.range_min, motor.range_max]);
        let name = format!("servos/{}.json", &text::digest(json::inline(&arm).as_bytes())[..16]);
        let path = store::data_folder().map(|folder| folder.join(name));
        let stored = path.as_ref().and_then(|path| serde_json::from_str(&text::read(path).ok()??).ok());
        Self { path, settings: stored.unwrap_or(Settings { grip_limit: max_grip, ..Settings::default() }) }
    }

    /// A full disk must not keep an arm from being released, so a failure is only logged.
    pub fn update(self, settings: &Settings) {
        let Some(path) = self.path.filter(|_| *settings != self.settings) else { return };
        let _ = path.parent().map(std::fs::create_dir_all);
        if let Err(problem) = store::write(&path, &json::pretty(settings)) {
            tracing::warn!(%problem, "after a kill, the servos would get their power-on settings");
        }
    }
}
