//! Following a policy: the first arm moves by a chunk's rows, and its fingers take whatever they close on.

use std::collections::VecDeque;

use phy_hal::target::{ActionSpace, Chunk, Feedback, Promise};
use phy_hal::{BodyState, Controller, DriverFault, GripperGoal, Setpoint};
use phy_model::action::Outcome;
use phy_model::geometry::Point;
use phy_model::robot::Joints;

use super::Context;
use crate::control::Glide;
use crate::robot::Robot;

const CONTROL_HZ: f64 = 25.0;
const ARM: usize = 0;

pub(crate) fn action_space(robot: &Robot) -> ActionSpace {
    let step_m = (robot.profile.limits.tool_speed_m_s.unwrap_or(1.0) / 2.0).min(0.5) / CONTROL_HZ;
    let space = ActionSpace::new("delta_eef_position_gripper", CONTROL_HZ);
    let mut space = ActionSpace::TRANSLATION
        .iter()
        .fold(space, |space, name| space.with(name, -step_m, step_m))
        .with("gripper", -1.0, 1.0);
    space.max_translation_m = Some(step_m);
    space
}

#[derive(Default)]
pub(crate) struct PolicyStream {
    /// Where the joints are to go, and whether the fingers close (above 0) or open (below) meanwhile.
    rows: VecDeque<(Joints, f64)>,
    glide: Option<Glide>,
    gripper: Option<GripperGoal>,
    elapsed: u64,
    done: Option<Promise<Feedback>>,
    /// What to report once the robot stands still, and the tick at which that was decided.
    ending: Option<(Outcome, u64)>,
    has_failed: bool,
}

impl PolicyStream {
    pub fn is_starved(&self) -> bool {
        self.done.is_none() && self.ending.is_none()
    }

    /// A chunk that leaves the arm's reach or its limits at any row is refused whole.
    pub fn feed(&mut self, robot: &Robot, state: &BodyState, chunk: &Chunk, done: Promise<Feedback>) {
        let (arm, mut joints) = (&robot.arms[ARM], state.arms[ARM].commanded.clone());
        let mut at = arm.point_of(arm.target_of(&joints));
        let rows = chunk.rows().iter().map(|row| {
            let &[dx, dy, dz, gripper] = &row[..] else { return Err("a row has four numbers".to_owned()) };
            at = Point::new(at.x + dx, at.y + dy, at.z + dz);
            let (target, place) = (arm.target_at(at), state.robot.pose.to_map(at));
            joints = (arm.follow(&joints, target).or_else(|| arm.solver().from_home(target)))
                .ok_or_else(|| format!("the chunk leads to {place}, out of reach"))?;
            robot
                .profile
                .limits
                .allows_tool(place, 0.0)
                .map_err(|why| format!("the chunk leads to {place}, {why}"))?;
            Ok((joints.clone(), gripper))
        });
        match rows.collect() {
            Ok(rows) if self.is_starved() => (self.rows, self.done) = (rows, Some(done)),
            Ok(_) => {}
            Err(why) => done.fail(DriverFault(why)),
        }
    }

    pub fn finish(&mut self) {
        self.ending.get_or_insert((Outcome::completed("Followed the policy"), self.elapsed));
    }

    /// Sets the motors for the coming tick.
    pub fn steer(&mut self, cx: &mut Context<'_>) {
        if let Err(why) = self.write(cx) {
            self.fail(cx, &why);
        }
    }

    fn write(&mut self, cx: &mut Context<'_>) -> Result<(), String> {
        let (model, from) = (&cx.robot.arms[ARM].model, cx.state().arms[ARM].commanded.clone());
        if let Some((to, gripper)) = self.rows.pop_front_if(|_| self.glide.is_none()) {
            // It takes longer if a joint is too slow, or if the hand must be set right first.
            let ticks_left = cx.ticks(model.chain.least_s(&from, &to).max(1.0 / CONTROL_HZ)).max(1);
            self.glide = Some(Glide { arm: ARM, to, ticks_left });
            self.gripper = match gripper {
                _ if gripper < 0.0 => Some(GripperGoal::Width(model.gripper.opening_m)),
                _ if gripper > 0.0 && self.gripper != Some(GripperGoal::Hold) => Some(GripperGoal::Close),
                _ => self.gripper,
            };
        }
        match self.glide.as_mut().map(|glide| glide.setpoint(cx.state())).transpose()?.flatten() {
            Some(setpoint) => cx.write_unplanned(setpoint, 0.0)?,
            // The last row ends where it says, and not a braking distance further.
            None if !self.has_failed => drop(cx.write(Setpoint::Joints { arm: ARM, positions: from })?),
            None => {}
        }
        match (self.gripper, cx.state().arms[ARM].gripper.is_gripping) {
            (Some(GripperGoal::Close), true) => {
                self.gripper = Some(GripperGoal::Hold);
                cx.keep_grip(ARM)
            }
            (Some(GripperGoal::Hold), false) => {
                self.gripper = Some(GripperGoal::Close);
                Ok(())
            }
            (Some(GripperGoal::Hold) | None, _) => Ok(()),
            (Some(goal), _) => cx.write(Setpoint::Gripper { arm: ARM, goal }).map(drop),
        }
    }

    fn fail(&mut self, cx: &mut Context<'_>, why: &str) {
        cx.body.stop(cx.index);
        let ending = Some((Outcome::failed(format!("Failed: {why}")), self.elapsed));
        *self = Self { ending, has_failed: true, elapsed: self.elapsed, ..Self::default() };
    }

    /// Takes in what the tick did, and returns the outcome once there is one.
    pub fn advance(&mut self, cx: &mut Context<'_>) -> Option<Outcome> {
        self.elapsed += 1;
        self.glide.take_if(|glide| glide.ticks_left == 0);
        if let Some((outcome, since)) = &self.ending {
            return cx.has_come_to_rest(self.elapsed - since).then(|| outcome.clone());
        }
        if let Err(why) = cx.guard(ARM, self.elapsed) {
            self.fail(cx, &why);
        }
        let kept = self.done.take_if(|_| self.rows.is_empty() && self.glide.is_none());
        kept.into_iter().for_each(|done| done.keep(Feedback::default()));
        None
    }
}
