//! From a jog's axis to its controller.

use phy_model::geometry::Pose;
use phy_model::profile::jog::Jog;
use phy_model::spatial::Vec3;

use super::builder::Builder;
use crate::control::{ArmJog, BaseJog, JogVelocity};
use crate::primitive::Primitive;

const BASE_M_S: f64 = 0.2;
const TURN_RAD_S: f64 = 0.35;
/// A wrist is jogged no faster than if the tool were this far from it.
const LEAST_LEVER_M: f64 = 0.3;

impl Builder<'_> {
    pub fn jog(&mut self, jog: &Jog) -> Result<String, String> {
        let (part, axis) = jog.axis.split_once('.').unwrap_or_default();
        let sign = if jog.is_positive { 1.0 } else { -1.0 };
        let unit = Vec3::from_array(["forward", "left", "up"].map(|name| f64::from(axis == name)));
        let primitive = match self.robot.arms.iter().position(|arm| arm.model.name == part) {
            Some(arm) if axis == "gripper" => Primitive::JogGripper { arm, is_opening: jog.is_positive },
            Some(index) => {
                self.require_own(index)?;
                let (arm, tool_m_s) = (self.robot.arms[index].clone(), sign * self.robot.model.jog_m_s);
                let joint = arm.model.chain.joints().position(|joint| joint.name == axis);
                // No joint may swing the fingers much faster than a jog of the tool moves them.
                let velocity = joint.map_or(JogVelocity::Tool(unit * tool_m_s), |index| JogVelocity::Joint {
                    index,
                    rate: 1.5 * tool_m_s / arm.model.chain.lever_m(index).max(LEAST_LEVER_M),
                });
                Primitive::Jog(Box::new(ArmJog {
                    index,
                    arm,
                    velocity,
                    tick_s: self.problem.tick_s,
                    ramp: 0.0,
                }))
            }
            None => {
                (0..self.arms.len()).try_for_each(|arm| self.require_own(arm))?;
                let speed = sign * BASE_M_S.min(self.robot.profile.cruise_m_s.unwrap_or_default());
                let velocity = Pose::new(0.0, 0.0, self.base.yaw).to_map((unit * speed).into());
                Primitive::Jog(Box::new(BaseJog {
                    velocity,
                    turn_rate: sign * TURN_RAD_S * f64::from(axis == "turn"),
                }))
            }
        };
        self.extend([primitive]);
        Ok("The fingers have closed on something".to_owned())
    }
}
