//! An arm's steady motion in a jog, which has no goal.

use phy_workspaces::geometry::Point;

use super::kinematics::{JOINTS, Joints};
use super::model::ArmModel;

#[derive(Clone, Copy)]
pub(crate) enum Drift {
    /// The velocity of the fingers, in the frame of the base.
    Tool(Point),
    Joint {
        index: usize,
        rad_s: f64,
    },
}

impl Drift {
    /// The joints some seconds on. `None` where a joint's range ends, or no later move could start from there.
    pub fn applied(self, model: &ArmModel, mut joints: Joints, seconds: f64) -> Option<Joints> {
        match self {
            Self::Joint { index, rad_s } => joints[index] += rad_s * seconds,
            Self::Tool(velocity) => {
                let (from, step) = (model.forward(joints), velocity.scaled(seconds));
                let here = model.point_of(from);
                let to = model.aim_at(Point::new(here.x + step.x, here.y + step.y, here.z + step.z));
                // As a difference, so that a wrist that was jogged askew stays so.
                let changes = model.inverse(to)?.into_iter().zip(model.inverse(from)?);
                joints.iter_mut().zip(changes).for_each(|(joint, (new, old))| *joint += new - old);
            }
        }
        let is_in_range = joints.iter().zip(JOINTS).all(|(angle, (_, range))| angle.abs() < range - 0.02);
        model.inverse(model.forward(joints)).filter(|_| is_in_range).map(|_| joints)
    }
}
