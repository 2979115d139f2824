//! Builds the phases of a command from the believed scene, and checks each arm motion for reach first.

use std::collections::VecDeque;

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::Approach;
use phy_workspaces::scene::Node;
use phy_workspaces::state::is_door;
use rapier3d::prelude::Vector;

use super::phase::Phase;
use crate::robot::{Aim, Arm, HAND_M, Robot, STOWED_M};
use crate::scenario::TIP_LENGTH_M;
use crate::sensors::Belief;
use crate::world::{World, point};

/// How far a hand draws back to be clear of what it had between its fingers.
pub(super) const RETREAT_M: f64 = 0.11;
/// The air that a travelling hand keeps below and beside it.
const HEADWAY_M: f64 = 0.025;
const BERTH_M: f64 = 0.065;

pub(super) struct Script<'a> {
    pub world: &'a World,
    pub belief: &'a Belief,
    pub index: usize,
    pub robot: &'a Robot,
    pub base: Pose,
    pub phases: VecDeque<Phase>,
    /// Where each arm will be after the phases so far.
    pub aims: Vec<Aim>,
    /// What each hand will hold by then, and how far that hangs below the fingers.
    pub loads: Vec<Option<(usize, f64)>>,
}

impl<'a> Script<'a> {
    pub fn new(world: &'a World, belief: &'a Belief, index: usize) -> Self {
        let robot = &world.robots[index];
        let load = |arm: &Arm| {
            let object = arm.gripper.held()?;
            let underside = f64::from(world.objects[object].pose(&world.physics).translation.z);
            Some((object, arm.tool_point(&world.physics).z - underside + overhang(world, object)))
        };
        let (aims, loads) =
            (robot.arms.iter().map(|arm| arm.aim).collect(), robot.arms.iter().map(load).collect());
        Self {
            world,
            belief,
            index,
            robot,
            base: robot.pose(&world.physics),
            phases: VecDeque::new(),
            aims,
            loads,
        }
    }

    pub fn then(&mut self, phase: Phase) {
        self.phases.push_back(phase);
    }

    pub fn id(&self, object: usize) -> &'a str {
        &self.world.objects[object].spec.id
    }

    /// An object that a camera has just seen.
    pub fn seen(&self, object: usize) -> Result<&'a Node, String> {
        let now_s = self.world.tick as f64 * crate::TICK_S;
        let is_fresh = |node: &&Node| !node.missing && node.seen_s.is_some_and(|seen_s| now_s - seen_s < 0.1);
        self.belief
            .node(object)
            .filter(is_fresh)
            .ok_or_else(|| format!("{} is not in sight", self.id(object)))
    }

    pub fn holding(&self, object: usize) -> Result<usize, String> {
        self.robot
            .arm_holding(object)
            .ok_or_else(|| format!("{} does not hold {}", self.robot.id(), self.id(object)))
    }

    pub fn aim_at(&self, arm: usize, place: Point) -> Aim {
        self.robot.arms[arm].model.aim_at(self.base.to_local(place))
    }

    pub fn place_of(&self, arm: usize, aim: Aim) -> Point {
        self.base.to_map(self.robot.arms[arm].model.point_of(aim))
    }

    /// Among the arms that `is_fit` accepts and that reach a place, the one whose shoulder is nearest.
    pub fn nearest_arm(&self, place: Point, is_fit: impl Fn(usize) -> bool) -> Option<usize> {
        let reaches = |&arm: &usize| {
            is_fit(arm) && self.robot.arms[arm].model.inverse(self.aim_at(arm, place)).is_some()
        };
        // Whole centimetres, so that noise does not pick the arm for what lies straight ahead.
        (0..self.aims.len())
            .filter(reaches)
            .min_by_key(|&arm| (self.aim_at(arm, place).radius * 50.0).round() as i64)
    }

    /// The aim that puts a point of the held object, given in the object's own frame, at a place.
    pub fn aim_held(&self, arm: usize, in_object: Vector, place: Point) -> Aim {
        let Arm { gripper, model, .. } = &self.robot.arms[arm];
        let from_fingers = gripper
            .hold
            .as_ref()
            .map_or(Vector::ZERO, |hold| hold.in_hand * in_object - Vector::X * HAND_M as f32);
        (0..3).fold(self.aim_at(arm, place), |aim, _| {
            let offset = point(model.hand_turn(self.base.yaw, aim) * from_fingers);
            self.aim_at(arm, Point::new(place.x - offset.x, place.y - offset.y, place.z - offset.z))
        })
    }

    fn check_line(&self, arm: usize, from: Aim, to: Aim) -> Result<(), String> {
        (1..=16)
            .map(|step| self.robot.arms[arm].model.between(from, to, f64::from(step) / 16.0))
            .try_for_each(|aim| {
                let place = self.place_of(arm, aim);
                self.robot.arms[arm]
                    .model
                    .inverse(aim)
                    .ok_or_else(|| format!("the way leads through {place}, out of reach"))?;
                self.robot
                    .profile
                    .limits
                    .allows_tool(place, 0.002)
                    .map_err(|why| format!("the way leads through {place}, {why}"))
            })
    }

    /// `share` scales the usual speed.
    pub fn line(&mut self, arm: usize, to: Aim, share: f64) -> Result<(), String> {
        if self.aims[arm].distance(to) > 0.0005 {
            self.check_line(arm, self.aims[arm], to)?;
            self.then(Phase::Line { arm, to, share });
            self.aims[arm] = to;
        }
        Ok(())
    }

    /// Up, over everything on the way, and down.
    pub fn travel(&mut self, arm: usize, to: Aim) -> Result<(), String> {
        self.travel_above(arm, to)?;
        self.line(arm, to, 0.7)
    }

    /// The same without the last descent.
    pub fn travel_above(&mut self, arm: usize, to: Aim) -> Result<(), String> {
        self.back_away(arm)?;
        let from = self.aims[arm];
        if from.with_z(to.z).distance(to) < 0.004 {
            return Ok(());
        }
        let clear_z = self.clear_z(arm, from, to);
        let (rise, arrive) = (from.with_z(from.z.max(clear_z)), to.with_z(to.z.max(clear_z)));
        self.line(arm, rise, 1.0)?;
        if self.check_line(arm, rise, arrive).is_err() {
            // The straight way passes too near the shoulder, so go round it.
            for corner in self.way_round(arm, rise, arrive) {
                self.line(arm, corner, 1.0)?;
            }
        }
        self.line(arm, arrive, 1.0)
    }

    /// The fewest corners, since a straight leg cuts inside the arc. If no way is sound, it is the simplest.
    fn way_round(&self, arm: usize, from: Aim, to: Aim) -> Vec<Aim> {
        let corners = |legs: u32| -> Vec<Aim> {
            let radius = from.radius.max(to.radius);
            (1..legs).map(|leg| Aim { radius, ..from.toward(to, f64::from(leg) / f64::from(legs)) }).collect()
        };
        let is_sound = |corners: &Vec<Aim>| {
            let way = [&[from][..], corners, &[to]].concat();
            way.array_windows().all(|[start, end]| self.check_line(arm, *start, *end).is_ok())
        };
        [2, 4, 8].into_iter().map(corners).find(is_sound).unwrap_or_else(|| corners(2))
    }

    pub fn stow(&mut self, arm: usize) -> Result<(), String> {
        let stowed = self.robot.arms[arm].model.stowed;
        if self.aims[arm].distance(stowed) < STOWED_M {
            return Ok(());
        }
        self.require_own(arm)?;
        self.travel(arm, stowed)
    }

    /// Moves the other arms out of this one's way.
    pub fn make_room_for(&mut self, arm: usize) -> Result<(), String> {
        self.require_own(arm)?;
        (0..self.aims.len()).filter(|&other| other != arm).try_for_each(|other| self.stow(other))
    }

    /// Two robots that hold one object would tear it from each other.
    pub fn require_own(&self, arm: usize) -> Result<(), String> {
        let mut holders = self.loads[arm]
            .into_iter()
            .flat_map(|(object, _)| self.world.holders(object).map(move |(robot, _)| (object, robot)));
        match holders.find(|(_, robot)| *robot != self.index) {
            Some((object, robot)) => Err(format!(
                "{} holds {} too; one must release it",
                self.world.robots[robot].id(),
                self.id(object)
            )),
            None => Ok(()),
        }
    }

    /// An empty hand that was stopped around something opens, and leaves sideways if another hand is there.
    fn back_away(&mut self, arm: usize) -> Result<(), String> {
        let here = self.place_of(arm, self.aims[arm]);
        let near = self.belief.nodes().find(|(_, node)| {
            (!node.fixed || is_door(node)) && node.center.distance(here) < RETREAT_M - 0.01
        });
        let Some((object, node)) = near.filter(|_| self.loads[arm].is_none()) else { return Ok(()) };
        self.then(Phase::Open { arm, width_m: open_width(node.size) });
        if (is_door(node) || self.world.holders(object).next().is_some())
            && self.robot.arms[arm].model.approach == Approach::Level
        {
            self.line(arm, self.aim_at(arm, node.center.with_z(here.z)).drawn_back(RETREAT_M), 0.5)?;
        }
        Ok(())
    }

    /// The height at which the hand, with its load, clears all that is believed to lie along the way.
    fn clear_z(&self, arm: usize, from: Aim, to: Aim) -> f64 {
        let is_level = self.robot.arms[arm].model.approach == Approach::Level;
        let hang_m = self.loads[arm].map_or(0.0, |(_, hang)| hang).max(if is_level { 0.035 } else { 0.0 });
        let way = (0..=48).map(|step| self.robot.arms[arm].model.between(from, to, f64::from(step) / 48.0));
        let places = |aim: Aim| {
            [
                (self.place_of(arm, aim), hang_m),
                (self.place_of(arm, aim.drawn_back(if is_level { HAND_M } else { 0.0 })), 0.035),
            ]
        };
        let swept: Vec<(Point, f64)> = way.flat_map(places).collect();
        let is_free_standing = |(object, node): &(usize, &Node)| {
            !node.missing
                && !is_door(node)
                && self.world.holders(*object).next().is_none()
                && self.loads[arm].is_none_or(|(load, _)| load != *object)
        };
        let needed = self.belief.nodes().filter(is_free_standing).flat_map(|(_, node)| {
            let over = swept.iter().filter(move |(place, _)| node.footprint().distance(*place) < BERTH_M);
            over.map(move |(_, hang)| node.clearing_z() + hang + HEADWAY_M)
        });
        needed.fold(0.0, f64::max)
    }
}

/// How far an object reaches below its underside.
pub(super) fn overhang(world: &World, object: usize) -> f64 {
    if world.objects[object].spec.kind.instrument().is_some() { TIP_LENGTH_M } else { 0.0 }
}

pub(super) fn open_width(size: Point) -> f64 {
    size.x + 0.024
}
