//! A ROS 2 robot's standby: a DDS participant of its own, which has discovered the robot and publishes nothing until it must.

use std::path::PathBuf;

use super::{Ros2, connect, listen, ticks};
use phy_watchdog::hardware::{RobotFile, Unusable};
use phy_watchdog::standby::Canceller;

/// A goal that was on its way may be accepted after the first cancel.
const STILL_S: f64 = 0.5;

pub(crate) struct Ros2Canceller {
    robot: Ros2,
    /// For how many attempts the robot has stood still; `None` before the first.
    still: Option<u64>,
}

impl Canceller for Ros2Canceller {
    const DRIVER: &str = "ros2";
    type Address = PathBuf;
    /// Every goal of the robot's action servers is cancelled.
    type Work = Motion;

    fn connect(file: PathBuf) -> Result<Self, String> {
        let file = RobotFile::load(&file).map_err(|problem| problem.to_string())?;
        let robot = connect(&file).map_err(|unusable| match unusable {
            Unusable::File(problem) => problem.to_string(),
            Unusable::Robot(problems) => problems.first().map(ToString::to_string).unwrap_or_default(),
            _ => "the robot cannot be used".to_owned(),
        })?;
        Ok(Self { robot, still: None })
    }

    fn idle(&mut self) {
        let _ = listen(&mut self.robot.base, &mut self.robot.joints);
    }

    fn cancel(&mut self, motion: &Motion) -> bool {
        let robot = &mut self.robot;
        if self.still.is_none() {
            robot.halt();
            robot.joints.iter_mut().filter(|_| motion.is_stream).for_each(|joints| joints.body_mut().hold());
        }
        let is_measured = listen(&mut robot.base, &mut robot.joints).is_ok();
        robot.measure();
        let still = if is_measured && !robot.state.is_moving { self.still.unwrap_or(0) + 1 } else { 0 };
        *self.still.insert(still) >= ticks(STILL_S)
    }
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Motion {
    /// It has no goal that a cancel would end.
    #[serde(default)]
    pub is_stream: bool,
}
