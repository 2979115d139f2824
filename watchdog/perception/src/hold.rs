//! A thing in a hand.

use phy_model::scene::Grip;
use phy_model::spatial::{Pose3, Quat, Vec3};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hold {
    pub robot: String,
    pub arm: usize,
    pub object: String,
    /// As the jaws felt it.
    pub width_m: f64,
    /// It was asked to be gripped firmly, and so is moved with care.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_firm: bool,
    /// The box round it as it would lie, in the frame of the tool: its centre, and its rotation as a quaternion.
    offset: [f64; 3],
    rotation: [f64; 4],
    /// Where the tool last was.
    #[serde(skip)]
    pub(crate) tool: Pose3,
}

impl Hold {
    /// `in_hand` is the pose of the thing's centre in the frame of the tool.
    pub fn new(robot: &str, arm: usize, object: &str, width_m: f64, in_hand: Pose3) -> Self {
        let (offset, rotation) = (in_hand.translation.to_array(), in_hand.rotation.to_array());
        Self {
            robot: robot.to_owned(),
            arm,
            object: object.to_owned(),
            width_m,
            is_firm: false,
            offset,
            rotation,
            tool: Pose3::IDENTITY,
        }
    }

    pub(crate) fn set_in_hand(&mut self, pose: Pose3) {
        (self.offset, self.rotation) = (pose.translation.to_array(), pose.rotation.normalize().to_array());
    }

    /// By the angle between the fingers, which point along the tool's X, and the thing's own up.
    pub fn grip(&self) -> Grip {
        if (self.in_hand().rotation * Vec3::Z).x < -0.5 { Grip::Above } else { Grip::Side }
    }

    pub fn in_hand(&self) -> Pose3 {
        Pose3::from_parts(self.offset.into(), Quat::from_array(self.rotation))
    }
}
