//! Getting an arm from one place to another: straight if that is clear, else over what is in the way, else round it.

use phy_model::geometry::Point;
use phy_model::profile::Approach;
use phy_model::robot::Joints;
use phy_model::scene::Node;
use phy_model::spatial::{Quat, Vec3};
use phy_model::state::is_door;
use phy_motion::ToolTarget;
use phy_perception::Track;

use super::builder::Builder;

/// How far a hand draws back to be clear of what it had between its fingers.
pub(super) const RETREAT_M: f64 = 0.11;
/// The air that a travelling hand keeps below and beside it.
const HEADWAY_M: f64 = 0.025;
const BERTH_M: f64 = 0.065;
/// How far a level hand reaches below its tool, and how far behind it the wrist is.
const LEVEL_HANG_M: f64 = 0.035;
const WRIST_M: f64 = 0.12;
/// A hand that is pitched less than this counts as level.
const LEVEL_RAD: f64 = 0.5;
/// With this much room all the way, the joints go straight to a posture.
const AMPLE_M: f64 = 0.025;
/// By how much a resting hand may be turned, or its load tilted.
const STOWED_RAD: f64 = 0.15;
const STOWING_RISES_M: [f64; 3] = [0.0, 0.06, 0.15];

/// How wide the jaws open for something of a width.
pub(super) fn opening_for(width_m: f64) -> f64 {
    width_m + 0.024
}

impl Builder<'_> {
    pub fn travel(&mut self, arm: usize, to: ToolTarget) -> Result<(), String> {
        let goal = self.reach(arm, to);
        let goal = goal.ok_or_else(|| format!("no angles of the joints reach {}", self.place_of(arm, to)))?;
        self.back_away(arm)?;
        self.with_checker(arm, |checker| checker.check_posture(&goal))
            .map_err(|objection| objection.to_string())?;
        self.attempt(|plan| plan.over(arm, to).and_then(|()| plan.line(arm, to, 0.7)))
            .or_else(|_| self.round(arm, &goal))
    }

    /// Ends straight above the target, clear of all around it.
    pub fn travel_above(&mut self, arm: usize, to: ToolTarget) -> Result<(), String> {
        self.back_away(arm)?;
        self.attempt(|plan| plan.over(arm, to)).or_else(|why| {
            let high_z = self.clear_z(arm, to, to).max(to.z);
            let is_free =
                |joints: &Joints| self.with_checker(arm, |checker| checker.check_posture(joints).is_ok());
            let heights = [1.0, 0.75, 0.5].into_iter().map(|share| to.z + share * (high_z - to.z));
            let goal = heights.filter_map(|z| self.reach(arm, to.with_z(z))).find(is_free).ok_or(why)?;
            self.round(arm, &goal)
        })
    }

    /// To a posture within the joints' ranges.
    pub fn travel_to_posture(&mut self, arm: usize, goal: &[f64]) -> Result<(), String> {
        self.with_checker(arm, |checker| checker.check_posture(goal))
            .map_err(|objection| objection.to_string())?;
        let (model, to) = (self.arm(arm), self.arm(arm).target_of(goal));
        let straight = model.through(&[self.arms[arm].joints.clone(), goal.to_vec()]);
        if self.with_checker(arm, |checker| checker.is_roomy(&straight, AMPLE_M)) {
            self.follow(arm, straight, 1.0, 1.0);
            return Ok(());
        }
        // The way down to it is the way up from it, backward.
        let up = model.line(goal, to.with_z(self.clear_z(arm, to, to).max(to.z))).unwrap_or_default();
        let down: Vec<Joints> = up.into_iter().rev().collect();
        self.attempt(|plan| {
            plan.round(arm, down.first().ok_or_else(String::new)?)?;
            plan.check(arm, &down).map(|()| plan.follow(arm, down, 1.0, 1.0))
        })
        .or_else(|_| self.round(arm, goal))
    }

    /// Up as far as need be, and across.
    fn over(&mut self, arm: usize, to: ToolTarget) -> Result<(), String> {
        let from = self.target(arm);
        if from.with_z(to.z).distance(to) < 0.004 && from.turn(to) < 0.1 {
            return Ok(());
        }
        let clear_z = self.clear_z(arm, from, to);
        self.line(arm, from.with_z(from.z.max(clear_z)), 1.0)?;
        self.line(arm, to.with_z(to.z.max(clear_z)), 1.0)
    }

    /// Clear of what is around the hand if it can rise, and then by the path search.
    fn round(&mut self, arm: usize, goal: &[f64]) -> Result<(), String> {
        self.rise(arm);
        let from = &self.arms[arm].joints;
        let legs = self.with_checker(arm, |checker| checker.search(from, goal, self.is_called_off));
        legs.map_err(|objection| objection.to_string())?
            .into_iter()
            .for_each(|leg| self.follow(arm, leg, 1.0, 1.0));
        Ok(())
    }

    /// It stays if it cannot.
    fn rise(&mut self, arm: usize) {
        let here = self.target(arm);
        let _ = self.line(arm, here.with_z(here.z.max(self.clear_z(arm, here, here))), 1.0);
    }

    /// After handling something: to its resting place, or only up if it has none.
    pub fn withdraw(&mut self, arm: usize) -> Result<(), String> {
        if self.arm(arm).stowed().is_none() {
            self.rise(arm);
        }
        self.stow(arm)
    }

    pub fn stow(&mut self, arm: usize) -> Result<(), String> {
        let Some(stowed) = self.arm(arm).stowed() else { return Ok(()) };
        let is_loaded = self.load(arm).is_some();
        let is_as_it_rests = is_loaded || self.target(arm).turn(stowed) < STOWED_RAD;
        if self.arm(arm).is_stowed(&self.arms[arm].joints) && is_as_it_rests {
            return Ok(());
        }
        self.require_own(arm)?;
        if is_loaded { self.stow_with_load(arm, stowed) } else { self.travel(arm, stowed) }
    }

    /// The load stays level, so the hand may rest turned otherwise than usual, and higher.
    fn stow_with_load(&mut self, arm: usize, stowed: ToolTarget) -> Result<(), String> {
        let (model, place) = (&self.arm(arm).model, self.place_of(arm, stowed));
        let resting = Quat::from_rotation_z(self.base.yaw) * model.chain.tool_pose(&model.home).rotation;
        let mut why = None;
        if self.load_tilt(arm, resting) < STOWED_RAD {
            let Err(failure) = self.attempt(|plan| plan.travel(arm, stowed)) else { return Ok(()) };
            why = Some(failure);
        }
        for rise_m in STOWING_RISES_M {
            let place = place.with_z(place.z + rise_m);
            let aim = self.aim(arm, self.level_rotations(arm, place)[0], Vec3::ZERO, place.into());
            let Some(aim) = aim.filter(|aim| self.load_tilt(arm, aim.tool.rotation) < STOWED_RAD) else {
                continue;
            };
            let Err(failure) = self.attempt(|plan| plan.travel(arm, aim.target)) else { return Ok(()) };
            why = why.or(Some(failure));
        }
        // Only a robot that walks has to draw its arms in.
        if self.robot.profile.cruise_m_s.is_some() {
            return Err(why.unwrap_or_else(|| "it cannot draw its load in and keep it level".to_owned()));
        }
        self.rise(arm);
        Ok(())
    }

    /// Moves the other arms out of this one's way.
    pub fn make_room_for(&mut self, arm: usize) -> Result<(), String> {
        self.require_own(arm)?;
        (0..self.arms.len()).filter(|&other| other != arm).try_for_each(|other| self.stow(other))
    }

    /// Two robots that hold one object would tear it from each other.
    pub fn require_own(&self, arm: usize) -> Result<(), String> {
        let mut holders = self.load(arm).into_iter().flat_map(|load| self.tracker.holders(&load.node.id));
        match holders.find(|hold| hold.robot != self.robot.id()) {
            Some(hold) => Err(format!("{} holds {} too; one must release it", hold.robot, hold.object)),
            None => Ok(()),
        }
    }

    /// An empty hand that is around something opens. It leaves sideways if that is a handle or in another's hand.
    fn back_away(&mut self, arm: usize) -> Result<(), String> {
        let here = Point::from(self.tool(arm).translation);
        let holders =
            |node: &Node| self.tracker.holders(&node.id).map(|hold| hold.robot.clone()).collect::<Vec<_>>();
        let is_shared = |node: &Node| is_door(node) || !holders(node).is_empty();
        let is_at_hand = |node: &&Node| match is_shared(node) {
            true => node.center.distance(here) < RETREAT_M - 0.01,
            false => {
                !node.fixed
                    && !node.missing
                    && node.footprint().distance(here) < 0.01
                    && here.z < node.top_z() - 0.005
            }
        };
        let near = self.tracker.nodes().filter(|node| node.size.x > 0.0).find(is_at_hand).cloned();
        let Some(node) = near.filter(|_| !self.arms[arm].is_gripping) else { return Ok(()) };
        let (touched, is_shared) = (holders(&node), is_shared(&node));
        let width_m = node.grip_width_m().map_or(self.arms[arm].width_m + 0.008, opening_for);
        if (self.arms[arm].width_m - width_m).abs() > 0.002 {
            self.open(arm, width_m);
        }
        if is_shared && self.arm(arm).model.approach == Approach::Level {
            let back = self.target_at(arm, node.center.with_z(here.z)).drawn_back(RETREAT_M);
            self.touching(touched.into_iter().chain([node.id]), |plan| plan.line(arm, back, 0.5))?;
        }
        Ok(())
    }

    /// The height at which the hand, with its load, clears all that is believed to lie along the way.
    fn clear_z(&self, arm: usize, from: ToolTarget, to: ToolTarget) -> f64 {
        let (model, tool_z) = (self.arm(arm), self.tool(arm).translation.z);
        let is_level = from.pitch.min(to.pitch) < LEVEL_RAD;
        let tool = Point::from(self.tool(arm).translation);
        let sticks_out_m =
            |load: &Track| load.node.center.ground_distance(tool) + load.node.footprint().reach_m();
        let berth_m = self.load(arm).map_or(BERTH_M, |load| BERTH_M.max(sticks_out_m(load) + HEADWAY_M));
        let load_m = self.load(arm).map_or(0.0, |load| tool_z - load.node.bottom_z() + load.tip_m);
        let hang_m = load_m.max(if is_level { LEVEL_HANG_M } else { 0.0 });
        let way = (0..=48).map(|step| model.between(from, to, f64::from(step) / 48.0));
        let places = |target: ToolTarget| {
            let wrist = target.drawn_back(if is_level { WRIST_M } else { 0.0 });
            [(self.place_of(arm, target), hang_m), (self.place_of(arm, wrist), LEVEL_HANG_M)]
        };
        let (swept, around) = (Vec::from_iter(way.flat_map(places)), self.surroundings(arm));
        let nodes = around.things(&self.tracker).map(|track| &track.node).filter(|node| !is_door(node));
        let needed = nodes.flat_map(|node| {
            let over = swept.iter().filter(move |(place, _)| {
                node.footprint().distance(*place).min(node.surface_area().distance(*place)) < berth_m
            });
            over.map(move |(_, hang)| node.clearing_z() + hang + HEADWAY_M)
        });
        needed.fold(self.robot.model.ground.z + hang_m.max(LEVEL_HANG_M) + HEADWAY_M, f64::max)
    }
}
