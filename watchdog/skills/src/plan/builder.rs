//! A motion plan as it grows, with the robot and the scene as they will be after its primitives so far.

use phy_hal::{GripperGoal, Occupancy, Setpoint};
use phy_model::geometry::{Point, Pose};
use phy_model::rehearsal::Prospect;
use phy_model::robot::Joints;
use phy_model::scene::Hidden;
use phy_model::spatial::{Geom, Pose3, Quat, Vec3};
use phy_motion::{Arm, Checker, Path, ToolTarget, Trajectory};
use phy_perception::{Jaws, Release, Track, Tracker};

use super::{PlanError, PlanningProblem};
use crate::control::{Follower, waypoints};
use crate::primitive::{Expected, MotionPlan, Primitive};
use crate::robot::Robot;
use crate::surroundings::Surroundings;

/// A sighting is fresh for this long.
const FRESH_S: f64 = 0.1;

/// The share of all speeds for a load that has something on it or in it, or that may slip.
const CAREFUL: f64 = 0.35;
const SUDDEN_RAD: f64 = 1.0;

pub(super) struct Builder<'a> {
    pub problem: &'a PlanningProblem,
    pub index: usize,
    pub robot: &'a Robot,
    pub base: Pose,
    pub tracker: Tracker,
    pub arms: Vec<PlannedArm>,
    pub concern: Option<Prospect>,
    pub grips_firmly: bool,
    pub is_called_off: &'a dyn Fn() -> bool,
    primitives: Vec<Primitive>,
    /// The things and robots that the hand is meant to be touching for now.
    passable: Vec<String>,
}

#[derive(Clone)]
pub(super) struct PlannedArm {
    pub joints: Joints,
    pub width_m: f64,
    /// Its jaws press on something, known or not.
    pub is_gripping: bool,
    sweep: Vec<Geom>,
    tool_path: Vec<Point>,
}

impl<'a> Builder<'a> {
    pub fn new(problem: &'a PlanningProblem, index: usize, is_called_off: &'a dyn Fn() -> bool) -> Self {
        let state = &problem.states[index];
        let arms = state.arms.iter().map(|arm| PlannedArm {
            joints: arm.commanded.clone(),
            width_m: arm.gripper.width_m,
            is_gripping: arm.gripper.is_gripping,
            sweep: Vec::new(),
            tool_path: Vec::new(),
        });
        Self {
            problem,
            index,
            robot: &problem.robots[index],
            base: state.robot.pose,
            tracker: problem.tracker.clone(),
            arms: arms.collect(),
            concern: None,
            grips_firmly: false,
            is_called_off,
            primitives: Vec::new(),
            passable: Vec::new(),
        }
    }

    pub fn finish(mut self, result: String) -> Result<MotionPlan, PlanError> {
        for (arm, planned) in self.arms.iter().enumerate().filter(|(_, planned)| !planned.sweep.is_empty()) {
            let around = self.surroundings(arm);
            let busy = around.neighbours(&self.problem.cell).filter(|other| self.is_busy(other));
            if let Some(other) = around.crossed(&self.tracker, &planned.sweep, busy) {
                return Err(PlanError::Occupied(other));
            }
        }
        let ends_moving = matches!(
            self.primitives.last(),
            Some(Primitive::Follow { .. } | Primitive::Walk(_) | Primitive::JogGripper { .. })
        );
        self.extend(ends_moving.then_some(Primitive::Settle));
        let moved = || self.arms.iter().enumerate().filter(|(_, planned)| !planned.sweep.is_empty());
        Ok(MotionPlan {
            start: self.problem.states[self.index].arms.iter().map(|arm| arm.commanded.clone()).collect(),
            sweeps: moved().map(|(arm, planned)| (arm, planned.sweep.as_slice().into())).collect(),
            tool_paths: moved().map(|(_, planned)| planned.tool_path.clone()).collect(),
            primitives: self.primitives.into(),
            result,
            concern: self.concern,
        })
    }

    pub fn extend(&mut self, primitives: impl IntoIterator<Item = Primitive>) {
        self.primitives.extend(primitives);
    }

    /// Takes back all that a motion has added if it fails.
    pub fn attempt(&mut self, motion: impl FnOnce(&mut Self) -> Result<(), String>) -> Result<(), String> {
        let (count, arms) = (self.primitives.len(), self.arms.clone());
        motion(self).inspect_err(|_| {
            self.primitives.truncate(count);
            self.arms = arms;
            (0..self.arms.len()).for_each(|arm| self.carry(arm));
        })
    }

    /// The same for a motion that grasps or lets go.
    pub fn attempt_handling(
        &mut self,
        motion: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let tracker = self.tracker.clone();
        self.attempt(motion).inspect_err(|_| self.tracker = tracker)
    }

    /// For a motion in which the hand is meant to touch these things or robots.
    pub fn touching(
        &mut self,
        names: impl IntoIterator<Item = String>,
        motion: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let count = self.passable.len();
        self.passable.extend(names);
        let moved = motion(self);
        self.passable.truncate(count);
        moved
    }

    pub fn arm(&self, arm: usize) -> &'a Arm {
        &self.robot.arms[arm]
    }

    /// A thing whose place is known well enough to reach for it: with a camera, one that has just been seen,
    /// or that only the robot's own arm hides.
    pub fn located(&self, id: &str) -> Result<Track, String> {
        let track = self.tracker.require(id)?;
        let is_fresh = track.node.seen_s.is_some_and(|seen_s| self.problem.seconds - seen_s < FRESH_S)
            || track.node.hidden == Some(Hidden::ByArm);
        match self.robot.is_blind() {
            true if track.node.missing => Err(format!("the place of {id} is not known; teach it")),
            false if track.node.missing || !(is_fresh || self.robot.is_taught()) => {
                Err(format!("{id} is not in sight"))
            }
            _ => {
                let mut track = track.clone();
                track.node.move_to(self.tracker.resting_center(&track));
                Ok(track)
            }
        }
    }

    pub fn load(&self, arm: usize) -> Option<&Track> {
        self.tracker.get(&self.tracker.hold(self.robot.id(), arm)?.object)
    }

    /// The arm that holds a thing, and the thing.
    pub fn holding(&self, id: &str) -> Result<(usize, Track), String> {
        let hold = self.tracker.holders(id).find(|hold| hold.robot == self.robot.id());
        let held = hold.and_then(|hold| Some((hold.arm, self.tracker.get(id)?.clone())));
        held.ok_or_else(|| format!("{} does not hold {id}", self.robot.id()))
    }

    pub fn target(&self, arm: usize) -> ToolTarget {
        self.arm(arm).target_of(&self.arms[arm].joints)
    }

    /// The tool along its approach at a place on the map. An arm that is never stowed keeps its roll.
    pub fn target_at(&self, arm: usize, place: Point) -> ToolTarget {
        let roll = if self.arm(arm).stowed().is_some() { 0.0 } else { self.target(arm).roll };
        ToolTarget { roll, ..self.arm(arm).target_at(self.base.to_local(place)) }
    }

    pub fn place_of(&self, arm: usize, target: ToolTarget) -> Point {
        self.base.to_map(self.arm(arm).point_of(target))
    }

    pub fn tool(&self, arm: usize) -> Pose3 {
        Pose3::from(self.base) * self.arm(arm).model.chain.tool_pose(&self.arms[arm].joints)
    }

    pub fn reach(&self, arm: usize, target: ToolTarget) -> Option<Joints> {
        self.arm(arm).reach(&self.arms[arm].joints, target)
    }

    /// How the tool is turned on the map at a target: as solved, or else as at home but for bearing and roll.
    pub fn tool_rotation(&self, arm: usize, target: ToolTarget) -> Quat {
        let (model, about_z) = (&self.arm(arm).model, Quat::from_rotation_z);
        about_z(self.base.yaw)
            * match self.reach(arm, target) {
                Some(joints) => model.chain.tool_pose(&joints).rotation,
                None => {
                    about_z(target.bearing - self.arm(arm).target_of(&model.home).bearing)
                        * model.chain.tool_pose(&model.home).rotation
                        * Quat::from_rotation_x(target.roll)
                }
            }
    }

    /// The tool along its approach, with a point that is given in its frame at a place.
    pub fn target_for(&self, arm: usize, in_tool: Vec3, place: Point) -> ToolTarget {
        let rounds = if in_tool == Vec3::ZERO { 0 } else { 4 };
        (0..rounds).fold(self.target_at(arm, place), |target, _| {
            self.target_at(arm, (Vec3::from(place) - self.tool_rotation(arm, target) * in_tool).into())
        })
    }

    /// Among the arms that `is_fit` accepts and that reach a place, the one whose shoulder is nearest.
    pub fn nearest_arm(&self, place: Point, is_fit: impl Fn(usize) -> bool) -> Option<usize> {
        let reaches = |&arm: &usize| is_fit(arm) && self.reach(arm, self.target_at(arm, place)).is_some();
        // In steps of 2 cm, so that noise does not pick the arm for what lies straight ahead.
        (0..self.arms.len())
            .filter(reaches)
            .min_by_key(|&arm| (self.target_at(arm, place).radius * 50.0).round() as i64)
    }

    pub fn surroundings(&self, arm: usize) -> Surroundings<'a> {
        Surroundings { robot: self.robot, arm, base: self.base.point() }
    }

    fn is_busy(&self, other: &Occupancy) -> bool {
        other.robot != self.robot.id() && other.sweep.is_some()
    }

    pub fn geoms(&self, arm: usize, joints: &[f64]) -> Vec<Geom> {
        self.arm(arm).geoms(
            &self.base.into(),
            joints,
            &self.robot.hand(arm, self.arms[arm].width_m, &self.tracker),
        )
    }

    /// Another robot that is moving is no obstacle yet: the plan waits for it, if their ways cross.
    pub fn with_checker<T>(&self, arm: usize, work: impl FnOnce(Checker<'_>) -> T) -> T {
        let (around, id) = (self.surroundings(arm), self.robot.id());
        let own = (0..self.arms.len()).filter(|other| *other != arm).map(|other| Occupancy {
            robot: id.to_owned(),
            arm: other,
            base: self.base.point(),
            now: self.geoms(other, &self.arms[other].joints),
            sweep: None,
        });
        let own: Vec<Occupancy> = own.collect();
        let others = around.neighbours(&self.problem.cell);
        let others = others.filter(|other| {
            other.robot != id && !self.is_busy(other) && !self.passable.contains(&other.robot)
        });
        let things = around.things(&self.tracker).filter(|track| !self.passable.contains(&track.node.id));
        let obstacles = around.obstacles(&self.tracker, things, others.chain(&own));
        let hand = self.robot.hand(arm, self.arms[arm].width_m, &self.tracker);
        work(self.robot.checker(arm, self.base.into(), hand, &obstacles))
    }

    /// With the jaws at another width, and free to touch a thing.
    pub fn with_jaws<T>(
        &mut self,
        arm: usize,
        width_m: f64,
        id: &str,
        work: impl FnOnce(Checker<'_>) -> T,
    ) -> T {
        let before_m = std::mem::replace(&mut self.arms[arm].width_m, width_m);
        self.passable.push(id.to_owned());
        let found = self.with_checker(arm, work);
        self.passable.pop();
        self.arms[arm].width_m = before_m;
        found
    }

    /// The tool's direct way to a target. `pace` scales its speed.
    pub fn line(&mut self, arm: usize, to: ToolTarget, pace: f64) -> Result<(), String> {
        let from = self.target(arm);
        if from.distance(to) < 0.0005 && from.turn(to) < 0.02 {
            return Ok(());
        }
        self.curve(arm, &[to], pace, 1.0)
    }

    /// The same through targets that are close together, with no rest between them.
    pub fn curve(
        &mut self,
        arm: usize,
        targets: &[ToolTarget],
        pace: f64,
        joint_share: f64,
    ) -> Result<(), String> {
        if targets.array_windows().any(|[from, to]| from.turn(*to) > SUDDEN_RAD) {
            return Err("the wrist would have to turn right round on the way".to_owned());
        }
        let path = self.arm(arm).curve(&self.arms[arm].joints, targets);
        let path =
            path.map_err(|point| format!("the way leads through {}, out of reach", self.base.to_map(point)))?;
        self.check(arm, &path)?;
        self.follow(arm, path, pace, joint_share);
        Ok(())
    }

    pub fn check(&self, arm: usize, path: &[Joints]) -> Result<(), String> {
        self.with_checker(arm, |checker| checker.check_path(path)).map_err(|objection| objection.to_string())
    }

    /// Adds a path that has been checked, at shares of the tool's and of the joints' speeds.
    pub fn follow(&mut self, arm: usize, path: Path, pace: f64, joint_share: f64) {
        let (chain, tool_m_s) =
            (&self.arm(arm).model.chain, self.robot.tool_m_s(self.problem.is_speed_reduced));
        let joint_share = if self.problem.is_speed_reduced { joint_share / 2.0 } else { joint_share };
        let has_contents = self.load(arm).is_some_and(|Track { node, .. }| {
            node.is_hollow() && node.vessel.as_ref().is_some_and(|it| it.volume_ml > 0.0)
                || !self.tracker.riders(&node.id).is_empty()
        });
        let may_slip = self.tracker.hold(self.robot.id(), arm).is_some_and(|hold| hold.is_firm);
        let (pace, joint_share) = if has_contents || may_slip {
            (pace.min(CAREFUL), joint_share.min(CAREFUL))
        } else {
            (pace, joint_share)
        };
        let Some(last) = path.last().cloned().filter(|_| path.len() > 1) else { return };
        // Every other sample is enough, with the berth that robots keep from each other.
        for joints in path.iter().step_by(2).chain([&last]) {
            let (geoms, tool) =
                (self.geoms(arm, joints), self.base.to_map(chain.tool_pose(joints).translation.into()));
            self.arms[arm].sweep.extend(geoms);
            self.arms[arm].tool_path.push(tool);
        }
        self.arms[arm].joints = last;
        self.carry(arm);
        let trajectory = Trajectory::new(chain, path, pace * tool_m_s, joint_share);
        self.primitives.push(match self.robot.model.has_trajectory_controller {
            true => {
                Primitive::Delegate(Setpoint::Trajectory { arm, waypoints: waypoints(&trajectory).into() })
            }
            false => Primitive::Follow {
                arm,
                controller: Box::new(Follower::new(arm, trajectory, self.problem.tick_s)),
            },
        });
    }

    pub fn carry(&mut self, arm: usize) {
        self.tracker.carry(self.robot.id(), arm, self.tool(arm), self.problem.seconds);
    }

    /// Sets the jaws to a width, which lets go of what they hold.
    pub fn open(&mut self, arm: usize, width_m: f64) -> Option<(String, Release)> {
        let goal = GripperGoal::Width(width_m);
        self.extend([Primitive::Settle, Primitive::Gripper { arm, goal, expected: Expected::Nothing }]);
        (self.arms[arm].width_m, self.arms[arm].is_gripping) = (width_m, false);
        self.tracker.let_go(self.robot.id(), arm, self.robot.model.ground.z)
    }

    /// Closes on a thing. A handle stays where it is fixed, and anything else goes with the hand from now on.
    /// The thing's middle is `aside_m` from that of the jaws.
    pub fn grasp(&mut self, arm: usize, track: &Track, width_m: f64, aside_m: f64) {
        let (id, is_handle) = (track.node.id.clone(), track.node.fixed);
        let expected = Expected::Thing { id, width_m, aside_m, is_handle, is_firm: self.grips_firmly };
        self.extend([Primitive::Settle, Primitive::Gripper { arm, goal: GripperGoal::Close, expected }]);
        (self.arms[arm].width_m, self.arms[arm].is_gripping) = (width_m, true);
        if !is_handle {
            let jaws = Jaws {
                tool: self.tool(arm),
                width_m,
                center_m: self.arm(arm).model.gripper.center_m(width_m),
            };
            self.tracker.take_hold(self.robot.id(), arm, &track.node.id, jaws, Some(aside_m));
            self.tracker.set_firm(self.robot.id(), arm, self.grips_firmly);
        }
    }
}
