//! An observation, whose numbers are there at once and whose pictures are made off the control thread.

use std::time::Instant;

use bytes::Bytes;

use super::{Array, Code, Fault, Frame};
use crate::state::RobotState;

/// Gives a camera's picture. It waits for one until this moment at most, or as long as the camera may take.
pub type Exposure = Box<dyn FnOnce(Option<Instant>) -> Result<Photo, String> + Send>;

pub struct Photo {
    pub image: Array,
    /// The same as the camera sent it, a JPEG or a PNG, which is cheaper to keep.
    pub encoded: Option<Bytes>,
}

#[non_exhaustive]
pub struct Sensed {
    pub tick: u64,
    pub numbers: Frame,
    /// The arrays that take time to make.
    pub frame: Box<dyn FnOnce() -> Frame + Send>,
    /// Real cameras, by their keys.
    pub cameras: Vec<(String, Exposure)>,
}

impl Sensed {
    /// `tick` is the driver's `now`.
    pub fn new(tick: u64, frame: impl FnOnce() -> Frame + Send + 'static) -> Self {
        Self { tick, numbers: Frame::new(), frame: Box::new(frame), cameras: Vec::new() }
    }

    /// What any driver knows.
    pub fn of_state(state: &RobotState) -> Self {
        let tools: Vec<f64> =
            state.tools.iter().flat_map(|tool| [tool.position.x, tool.position.y, tool.position.z]).collect();
        let arrays = [
            ("joint_positions", &state.joints[..]),
            ("base_pose", &[state.pose.x, state.pose.y, state.pose.yaw]),
            ("tool_positions", &tools),
        ];
        let numbers = arrays.map(|(key, numbers)| (key.to_owned(), Array::vector(numbers))).into();
        Self { numbers, ..Self::new(state.tick, Frame::new) }
    }

    /// All of it. A camera that is late or frozen is an error, since a policy must not steer by an old picture.
    pub fn into_frame(self) -> Result<Frame, Fault> {
        let mut frame = (self.frame)();
        for (key, expose) in self.cameras {
            frame.insert(key, expose(None).map_err(|why| Fault::new(Code::TargetStep, why))?.image);
        }
        frame.extend(self.numbers);
        Ok(frame)
    }

    /// With no pictures, if its driver keeps its numbers apart.
    pub fn into_numbers(self) -> Frame {
        if self.numbers.is_empty() { (self.frame)() } else { self.numbers }
    }
}
