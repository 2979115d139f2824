//! What a running skill works with in one tick, and the checks that each of its setpoints passes.

use phy_hal::{BodyState, GripperGoal, Setpoint, Tracking, Workcell};
use phy_model::geometry::{Point, Pose};
use phy_model::robot::between;
use phy_model::scene::Navigation;
use phy_motion::{Checker, Floor, Objection, Obstacle};
use phy_perception::{Release, Tracker};

use super::Sight;
use crate::Platform;
use crate::robot::{Robot, jaws};
use crate::surroundings::{self, Surroundings};

/// A hand that presses this hard gives up its move, well before the limit that would stop all robots. At its start
/// it bears twice as much, so that it can leave a contact.
const GUARD_N: f64 = 25.0;
/// A plan keeps to the joints' speeds, so only a setpoint that is this much faster is held back.
const SPEED_SLACK: f64 = 1.25;
/// As jaws snap shut on nothing they still seem to press, so their width is watched as well.
const SLIP_M: f64 = 0.006;
/// Opening fingers are checked this much wider than they are, which is enough to stop them in.
const OPENING_AHEAD_M: f64 = 0.005;
/// Enough for a jogged base to brake in, and the floor that it keeps on top of its clearance limit.
const BASE_LOOKAHEAD_S: f64 = 0.15;
const SPARE_FLOOR_M: f64 = 0.02;

/// What a taught robot has felt, or is asking a person about.
#[derive(Default)]
pub(crate) struct Witness {
    /// The object that the gripper has just set down, and on what.
    pub set_down: Option<(String, String)>,
    /// The object whose place has just been vouched for.
    pub vouched_for: Option<String>,
    pub question: Option<String>,
    /// `Some(None)` says that nobody is there to answer.
    pub answer: Option<Option<bool>>,
    /// It is enough that the gripper felt an object until it let go of it.
    pub trusts_gripper: bool,
}

pub(crate) struct Context<'a> {
    pub body: &'a mut dyn Platform,
    pub tracker: &'a mut Tracker,
    pub cell: &'a Workcell,
    pub robots: &'a [Robot],
    pub index: usize,
    pub robot: &'a Robot,
    pub navigation: &'a mut Navigation,
    pub witness: &'a mut Witness,
    pub sight: &'a mut Sight,
}

impl Context<'_> {
    pub fn state(&self) -> &BodyState {
        self.body.read(self.index)
    }

    pub fn ticks(&self, seconds: f64) -> u64 {
        self.body.clock().ticks(seconds)
    }

    pub fn seconds(&self) -> f64 {
        self.body.clock().seconds(self.body.now())
    }

    pub fn floor(&self) -> Floor {
        surroundings::floor(self.robots, self.index, |robot| self.body.read(robot), self.tracker)
    }

    /// For a setpoint of a plan, whose path has been checked for collisions.
    pub fn write(&mut self, setpoint: Setpoint) -> Result<Tracking, String> {
        self.write_at(setpoint, 1.0)
    }

    /// For one that has been checked, and may be `pace` times as fast as a plan.
    pub fn write_at(&mut self, mut setpoint: Setpoint, pace: f64) -> Result<Tracking, String> {
        if let Setpoint::Joints { arm, positions } = &mut setpoint {
            let (chain, from) = (&self.robot.arms[*arm].model.chain, &self.state().arms[*arm].commanded);
            if positions.len() != from.len() || !positions.iter().all(|position| position.is_finite()) {
                return Err("a setpoint is not a number".to_owned());
            }
            let share =
                pace * SPEED_SLACK * self.body.clock().tick.as_secs_f64() / chain.least_s(from, positions);
            if share < 1.0 {
                *positions = between(from, positions, share);
            }
        }
        self.body.write(self.index, &setpoint)
    }

    /// For a jog's, which must be good for `lookahead_s` more.
    pub fn write_unplanned(&mut self, setpoint: Setpoint, lookahead_s: f64) -> Result<(), String> {
        match &setpoint {
            Setpoint::Joints { arm, positions } => {
                self.check_arm(*arm, positions, lookahead_s).map_err(|objection| objection.to_string())?
            }
            Setpoint::BaseVelocity { velocity, turn_rate } => self.check_base(*velocity, *turn_rate)?,
            _ => {}
        }
        self.write(setpoint).map(drop)
    }

    /// What an unplanned motion must not touch. Loose things are left out: a policy grasps them, and a jog teaches them.
    pub fn obstacles(&self, arm: usize) -> Vec<Obstacle> {
        let (cell, _) = self.cell.view();
        let around = Surroundings { robot: self.robot, arm, base: self.state().robot.pose.point() };
        // What a robot was told of may have moved, and must be within reach of its teaching.
        let furniture =
            around.things(self.tracker).filter(|track| track.node.blocks_floor() && !self.robot.is_taught());
        around.obstacles(self.tracker, furniture, around.neighbours(&cell))
    }

    pub fn checker<'c>(&'c self, arm: usize, obstacles: &'c [Obstacle]) -> Checker<'c> {
        let hand = self.robot.hand(arm, self.state().arms[arm].gripper.width_m, self.tracker);
        self.robot.checker(arm, self.state().robot.pose.into(), hand, obstacles)
    }

    pub fn check_arm(&self, arm: usize, positions: &[f64], lookahead_s: f64) -> Result<(), Objection> {
        let from = &self.state().arms[arm].commanded;
        let ahead = between(from, positions, 1.0 + lookahead_s / self.body.clock().tick.as_secs_f64());
        self.checker(arm, &self.obstacles(arm)).check_step(from, &ahead)
    }

    /// For a step from one posture and width of the fingers to another, at which they are wider than now.
    pub fn check_opening(
        &self,
        arm: usize,
        obstacles: &[Obstacle],
        (from, from_m): (&[f64], f64),
        (to, to_m): (&[f64], f64),
    ) -> Result<(), String> {
        let mut checker = self.checker(arm, obstacles);
        checker.hand.width_m = from_m;
        checker.check_opening(from, to, to_m).map_err(|why| format!("with its fingers opened, {why}"))
    }

    /// For one tick of fingers that open toward `goal_m`, while the arm goes to `positions` or stays.
    pub fn check_fingers(&self, arm: usize, positions: Option<&[f64]>, goal_m: f64) -> Result<(), String> {
        let state = &self.state().arms[arm];
        let (from, from_m) = (state.commanded.as_slice(), state.gripper.width_m);
        let ahead = (positions.unwrap_or(from), goal_m.min(from_m + OPENING_AHEAD_M));
        self.check_opening(arm, &self.obstacles(arm), (from, from_m), ahead)
    }

    fn check_base(&self, velocity: Point, turn_rate: f64) -> Result<(), String> {
        let (floor, state, step) = (self.floor(), &self.state().robot, velocity.scaled(BASE_LOOKAHEAD_S));
        let (pose, limits) = (state.pose, &self.robot.profile.limits);
        let ahead = Pose::new(pose.x + step.x, pose.y + step.y, pose.yaw + turn_rate * BASE_LOOKAHEAD_S);
        if floor.spare_m(ahead.point()) < SPARE_FLOOR_M.min(floor.spare_m(pose.point()) - 1e-4) {
            return Err("there is no room that way".to_owned());
        }
        // A tool that is out of place already may move, so that it can be brought back in.
        let mut tools = state.tools.iter().filter(|tool| limits.allows_tool(tool.position, 0.0).is_ok());
        tools
            .try_for_each(|tool| limits.allows_tool(ahead.to_map(pose.to_local(tool.position)), 0.0))
            .map_err(|why| format!("the hand would be {why}"))
    }

    /// Gives up a move, `elapsed` ticks old, whose hand presses on something.
    pub fn guard(&mut self, arm: usize, elapsed: u64) -> Result<(), String> {
        let Some(tool) = self.state().robot.tools.get(arm).copied() else { return Ok(()) };
        if tool.force_n > GUARD_N && (tool.force_n > 2.0 * GUARD_N || elapsed > self.ticks(0.1)) {
            self.write(Setpoint::Yield { arm })?;
            return Err(format!("its hand ran into something at {}", tool.position));
        }
        Ok(())
    }

    /// For a robot that was stopped `elapsed` ticks ago. One that never comes to rest is the watchdog's to report.
    pub fn has_come_to_rest(&self, elapsed: u64) -> bool {
        !self.state().robot.is_moving || elapsed > self.ticks(super::SETTLING_S)
    }

    /// Keeps what is held with its hand, and returns the id of what has left one.
    pub fn feel(&mut self) -> Option<String> {
        let (id, mut lost) = (self.robot.id(), None);
        for (index, arm) in self.body.read(self.index).arms.iter().enumerate() {
            let Some(hold) = self.tracker.hold(id, index) else { continue };
            if arm.gripper.is_gripping && arm.gripper.width_m > hold.width_m - SLIP_M {
                self.tracker.carry(id, index, arm.tool, self.body.clock().seconds(self.body.now()));
            } else if let Some((object, release)) = self.tracker.let_go(id, index, self.robot.model.ground.z)
            {
                self.witness.set_down = match release {
                    Release::SetDown(Some(support)) => Some((object.clone(), support)),
                    _ => None,
                };
                lost = Some(object);
            }
        }
        lost
    }

    /// Keeps what the jaws press on, as the known thing that should be between them if there is one.
    pub fn keep_grip(&mut self, arm: usize) -> Result<(), String> {
        self.write(Setpoint::Gripper { arm, goal: GripperGoal::Hold })?;
        self.identify_load(arm);
        Ok(())
    }

    pub fn identify_load(&mut self, arm: usize) {
        let jaws = jaws(&self.state().arms[arm]);
        if let Some(id) = self.tracker.between(jaws).map(|track| track.node.id.clone()) {
            self.tracker.take_hold(self.robot.id(), arm, &id, jaws, Some(0.0));
        }
    }
}
