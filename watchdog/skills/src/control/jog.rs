//! Jogging: steady, slow motion with no goal.

use std::sync::Arc;

use phy_hal::{BodyState, Controller, Setpoint};
use phy_model::geometry::Point;
use phy_model::robot::{Joints, between};
use phy_model::spatial::Vec3;
use phy_motion::Arm;

const RAMP_S: f64 = 0.1;
/// A jog moves no joint faster than this share of its speed.
const JOINT_SHARE: f64 = 0.55;

#[derive(Clone, Copy)]
pub(crate) enum JogVelocity {
    /// In the frame of the base.
    Tool(Vec3),
    /// In rad/s, or in m/s if it slides.
    Joint { index: usize, rate: f64 },
}

pub(crate) struct ArmJog {
    pub index: usize,
    pub arm: Arc<Arm>,
    pub velocity: JogVelocity,
    pub tick_s: f64,
    /// The share of its speed that it has reached.
    pub ramp: f64,
}

impl ArmJog {
    fn moved(&self, from: &[f64], seconds: f64) -> Option<Joints> {
        let (arm, mut joints) = (&self.arm, from.to_vec());
        match self.velocity {
            JogVelocity::Joint { index, rate } => joints[index] += rate * seconds,
            JogVelocity::Tool(velocity) => {
                let (near, here) = (arm.model.chain.within_ranges(from), arm.target_of(from));
                let ahead = Vec3::from(arm.point_of(here)) + velocity * seconds;
                let old = arm.follow(&near, here)?;
                let new = arm.follow(&old, here.moved_to(arm.model.shoulder, ahead.into()))?;
                // As a difference, so that a wrist that was jogged askew stays so.
                joints
                    .iter_mut()
                    .zip(new.iter().zip(old))
                    .for_each(|(joint, (new, old))| *joint += new - old);
            }
        }
        Some(joints)
    }
}

impl Controller for ArmJog {
    fn setpoint(&mut self, state: &BodyState) -> Result<Option<Setpoint>, String> {
        self.ramp = (self.ramp + self.tick_s / RAMP_S).min(1.0);
        let from = &state.arms[self.index].commanded;
        let to = self
            .moved(from, self.tick_s * self.ramp)
            .ok_or("the arm goes no further that way; jog a joint")?;
        let share = (JOINT_SHARE * self.tick_s / self.arm.model.chain.least_s(from, &to)).min(1.0);
        Ok(Some(Setpoint::Joints { arm: self.index, positions: between(from, &to, share) }))
    }
}

pub(crate) struct BaseJog {
    /// In the map frame.
    pub velocity: Point,
    pub turn_rate: f64,
}

impl Controller for BaseJog {
    fn setpoint(&mut self, _: &BodyState) -> Result<Option<Setpoint>, String> {
        Ok(Some(Setpoint::BaseVelocity { velocity: self.velocity, turn_rate: self.turn_rate }))
    }
}
