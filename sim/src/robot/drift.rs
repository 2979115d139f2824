//! An arm's steady motion in a jog, which has no goal.

use phy_workspaces::geometry::Point;

use super::kinematics::Joints;
use super::model::ArmModel;

#[derive(Clone, Copy)]
pub(crate) enum Drift {
    /// The velocity of the fingers, in the frame of the base.
    Tool(Point),
    Joint {
        index: usize,
        /// In rad/s, or in m/s if it slides.
        rate: f64,
    },
}

impl Drift {
    /// The joints some seconds on. `None` where a joint's range ends, or no later move could start from there.
    pub fn applied(self, model: &ArmModel, joints: &[f64], seconds: f64) -> Option<Joints> {
        let mut joints = joints.to_vec();
        match self {
            Self::Joint { index, rate } => joints[index] += rate * seconds,
            Self::Tool(velocity) => {
                let (from, step) = (model.forward(&joints), velocity.scaled(seconds));
                let here = model.point_of(from);
                let to = model.aim_at(Point::new(here.x + step.x, here.y + step.y, here.z + step.z));
                // As a difference, so that a wrist that was jogged askew stays so.
                let changes = model.inverse(to)?.into_iter().zip(model.inverse(from)?);
                joints.iter_mut().zip(changes).for_each(|(joint, (new, old))| *joint += new - old);
            }
        }
        let is_in_range =
            joints.iter().zip(model.joints()).all(|(position, joint)| joint.allows(*position, 2.0));
        model.inverse(model.forward(&joints)).filter(|_| is_in_range).map(|_| joints)
    }
}
