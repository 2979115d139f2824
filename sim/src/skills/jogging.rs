//! Jogging: steady, slow motion until it is stopped. It gives up before it would break a limit.

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::jog::Jog;

use super::path::Floor;
use super::phase::{Phase, guard};
use super::script::Script;
use crate::TICK_S;
use crate::robot::{Drift, Robot};
use crate::world::World;

const BASE_M_S: f64 = 0.2;
const TURN_RAD_S: f64 = 0.35;
const TOOL_M_S: f64 = 0.1;
const FINGER_M_S: f64 = 0.03;
/// Enough to brake in.
const LOOKAHEAD_S: f64 = 0.15;
/// The floor that is kept on top of the robot's clearance limit.
const SPARE_M: f64 = 0.02;

pub(super) enum Jogging {
    /// The velocity is in the map frame.
    Base {
        velocity: Point,
        turn_rate: f64,
    },
    Arm {
        arm: usize,
        drift: Drift,
    },
    Fingers {
        arm: usize,
        m_s: f64,
    },
}

impl Script<'_> {
    pub fn jog(&mut self, jog: &Jog) -> Result<String, String> {
        let (part, axis) = jog.axis.split_once('.').unwrap_or_default();
        let (sign, profile) = (if jog.is_positive { 1.0 } else { -1.0 }, &self.robot.profile);
        let unit =
            Point::new(f64::from(axis == "forward"), f64::from(axis == "left"), f64::from(axis == "up"));
        let tool_m_s = sign * TOOL_M_S.min(profile.limits.tool_speed_m_s.unwrap_or(1.0) / 2.0);
        let jogging = match self.robot.arms.iter().position(|arm| arm.model.name == part) {
            Some(arm) if axis == "gripper" => Jogging::Fingers { arm, m_s: sign * FINGER_M_S },
            Some(arm) => {
                self.require_own(arm)?;
                let model = &self.robot.arms[arm].model;
                let drift = model.joints().iter().position(|joint| joint.name == axis).map(|index| {
                    // No joint may swing the fingers much faster than a jog of the tool moves them.
                    Drift::Joint { index, rate: 1.5 * tool_m_s / model.lever_m(index) }
                });
                Jogging::Arm { arm, drift: drift.unwrap_or(Drift::Tool(unit.scaled(tool_m_s))) }
            }
            None => {
                (0..self.aims.len()).try_for_each(|arm| self.require_own(arm))?;
                let speed = sign * BASE_M_S.min(profile.cruise_m_s.unwrap_or_default());
                let velocity = Pose::new(0.0, 0.0, self.base.yaw).to_map(unit.scaled(speed));
                Jogging::Base { velocity, turn_rate: sign * TURN_RAD_S * f64::from(axis == "turn") }
            }
        };
        self.then(Phase::Jog(jogging));
        Ok("The fingers have closed on something".to_owned())
    }
}

impl Jogging {
    /// Does one tick's work. Only closing fingers ever finish.
    pub fn advance(&self, index: usize, elapsed: u64, world: &mut World) -> Result<bool, String> {
        match *self {
            Self::Base { velocity, turn_rate } => {
                let (floor, robot) = (Floor::for_robot(world, index), &mut world.robots[index]);
                let (pose, step) = (robot.pose(&world.physics), velocity.scaled(LOOKAHEAD_S));
                let ahead = Pose::new(pose.x + step.x, pose.y + step.y, pose.yaw + turn_rate * LOOKAHEAD_S);
                if floor.spare_m(ahead.point()) < SPARE_M.min(floor.spare_m(pose.point()) - 1e-4) {
                    return Err("there is no room that way".to_owned());
                }
                for arm in 0..robot.arms.len() {
                    let local = robot.arms[arm].model.point_of(robot.arms[arm].aim);
                    require_allowed(robot, pose.to_map(local), ahead.to_map(local))?;
                    guard(&mut robot.arms[arm], &mut world.physics, elapsed)?;
                }
                robot.base.iter_mut().for_each(|base| base.drift(velocity, turn_rate));
                Ok(false)
            }
            Self::Arm { arm, drift } => {
                let robot = &mut world.robots[index];
                let (pose, model, now) =
                    (robot.pose(&world.physics), &robot.arms[arm].model, robot.arms[arm].aim);
                let ahead = robot.arms[arm]
                    .aim_ahead(drift, LOOKAHEAD_S)
                    .ok_or("the arm goes no further that way")?;
                require_allowed(robot, pose.to_map(model.point_of(now)), pose.to_map(model.point_of(ahead)))?;
                if elapsed == 0 {
                    robot.arms[arm].drift(drift);
                }
                guard(&mut robot.arms[arm], &mut world.physics, elapsed).map(|()| false)
            }
            Self::Fingers { arm, m_s } => move_fingers(world, index, arm, m_s),
        }
    }
}

/// A tool that is out of place already may move, so that it can be brought back in.
fn require_allowed(robot: &Robot, from: Point, to: Point) -> Result<(), String> {
    let limits = &robot.profile.limits;
    match limits.allows_tool(to, 0.0) {
        Err(why) if limits.allows_tool(from, 0.0).is_ok() => Err(format!("the hand would be {why}")),
        _ => Ok(()),
    }
}

fn move_fingers(world: &mut World, index: usize, arm: usize, m_s: f64) -> Result<bool, String> {
    let (arm, physics) = (&mut world.robots[index].arms[arm], &mut world.physics);
    if m_s > 0.0 {
        arm.gripper.let_go(physics);
        arm.touching = None;
    } else if arm.gripper.held().is_some() {
        return Err("the fingers hold something already".to_owned());
    }
    let loose =
        world.objects.iter().enumerate().filter(|(_, object)| m_s < 0.0 && !object.spec.kind.is_fixed());
    let gripped = loose
        .filter_map(|(index, object)| Some((index, object.body, arm.gripper.grip_on(physics, object.body)?)))
        .next();
    if let Some((object, body, force_n)) = gripped {
        arm.touching = Some(body);
        arm.grasp(physics, (object, body), force_n);
        return Ok(true);
    }
    if arm.gripper.inch(m_s * TICK_S) { Ok(false) } else { Err("the fingers go no further".to_owned()) }
}
