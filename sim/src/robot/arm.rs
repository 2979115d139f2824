//! An arm: links moved by motors, in minimum-jerk moves from one aim to the next.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::geometry::Point;
use rapier3d::prelude::*;

use super::drift::Drift;
use super::gripper::{Gripper, OPENING_M, THROAT_M};
use super::kinematics::{Aim, HAND_M, Joints};
use super::linkage::{Gains, Link, LinkPlan, mass};
use super::model::ArmModel;
use super::profile::HEADROOM;
use crate::TICK_S;
use crate::world::{Part, point, vector};

pub(super) const BRAKING_S: f64 = 0.1;
const SHORTEST_MOVE_S: f64 = 0.3;
/// The peak of a minimum-jerk move is this many times its mean speed.
const PEAK_TO_MEAN: f64 = 1.875;
/// Within this of its resting place, an arm counts as stowed.
pub(crate) const STOWED_M: f64 = 0.01;
/// How fast a hand that was jogged askew is set right, and how far out it must be for a restore to notice.
const RIGHTING_RAD_S: f64 = 0.5;
const ASKEW_RAD: f64 = 0.02;
const STILL_RAD_S: f64 = 0.02;
const STRONG: Gains = Gains { stiffness: 20_000.0, damping: 400.0, max_force: 120.0 };
const WRIST: Gains = Gains { stiffness: 4000.0, damping: 80.0, max_force: 30.0 };

pub(crate) struct Arm {
    pub model: ArmModel,
    pub gripper: Gripper,
    /// Where the motors are aiming now.
    pub aim: Aim,
    /// The filtered force against what it does not mean to touch.
    pub force_n: f64,
    /// The body that the fingers are meant to touch.
    pub touching: Option<RigidBodyHandle>,
    links: Vec<Link>,
    targets: Joints,
    speed_m_s: f64,
    motion: Option<Motion>,
    jog: Option<Jogging>,
    /// A joint was jogged, so the joints are not those that the aim stands for.
    is_askew: bool,
}

struct Jogging {
    drift: Drift,
    /// The share of its speed that it has reached.
    ramp: f64,
    is_braking: bool,
}

struct Motion {
    from: Aim,
    to: Aim,
    duration_s: f64,
    elapsed_s: f64,
    /// Braking slows time along the same line, so a stop never leaves the path.
    time_scale: f64,
    is_braking: bool,
    /// How far the joints start from those of `from`. It is taken out along the way.
    skew: Option<Joints>,
    /// At one speed from end to end, since the next motion takes over without a halt.
    is_even: bool,
}

impl Arm {
    pub(super) fn build(
        physics: &mut PhysicsWorld,
        trunk: RigidBodyHandle,
        model: &ArmModel,
        color: Rgb,
        speed_m_s: f64,
    ) -> Self {
        let palm_m = HAND_M - THROAT_M;
        let palm = vec![
            Part::cuboid([0.025, OPENING_M, 0.03], [palm_m - 0.0125, 0.0, 0.0], [52, 56, 62]),
            Part::rod(Vector::ZERO, Vector::X * palm_m as f32, 0.018, [52, 56, 62]),
        ];
        let plans = match model.chain() {
            Some(arm) => arm.link_plans(&palm),
            None => five_links(model, color, palm),
        };
        let mut parent = trunk;
        let attach = |plan| {
            let link = Link::attach(physics, parent, plan);
            parent = link.body;
            link
        };
        let links: Vec<Link> = plans.into_iter().map(attach).collect();
        let gripper = Gripper::build(physics, parent, model.approach);
        let (aim, targets) = (model.stowed, vec![0.0; links.len()]);
        Self {
            model: model.clone(),
            gripper,
            aim,
            force_n: 0.0,
            touching: None,
            links,
            targets,
            speed_m_s,
            motion: None,
            jog: None,
            is_askew: false,
        }
    }

    pub fn joints(&self, physics: &PhysicsWorld) -> Joints {
        self.links.iter().map(|link| link.measure_position(physics, 0)).collect()
    }

    /// Only for building and restoring.
    pub fn set_joints(&mut self, physics: &mut PhysicsWorld, joints: Joints) {
        self.links.iter().zip(&joints).for_each(|(link, angle)| link.set(physics, &[*angle]));
        (self.aim, self.targets, self.motion) = (self.model.forward(&joints), joints, None);
        self.is_askew = self.skew().is_some_and(|skew| widest(&skew) > ASKEW_RAD);
    }

    fn skew(&self) -> Option<Joints> {
        let usual = self.model.inverse(self.aim)?;
        Some(self.targets.iter().zip(usual).map(|(target, usual)| target - usual).collect())
    }

    fn hand(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    /// The point between the fingers, in the map frame.
    pub fn tool_point(&self, physics: &PhysicsWorld) -> Point {
        point(self.hand().pose(physics) * (Vector::X * HAND_M as f32))
    }

    pub fn tool_speed(&self, physics: &PhysicsWorld) -> f64 {
        let measured = self.links.iter().map(|link| link.measure(physics, 0));
        let (now, soon): (Joints, Joints) = measured.map(|(at, rate)| (at, at + rate * TICK_S)).unzip();
        let (now, soon) = (self.model.forward(&now), self.model.forward(&soon));
        match self.model.chain() {
            // Its bearing is measured, and so jumps by a full turn behind the shoulder.
            Some(_) => self.model.point_of(now).distance(self.model.point_of(soon)) / TICK_S,
            None => now.distance(soon) / TICK_S,
        }
    }

    /// `share` scales the usual speed.
    pub fn move_to(&mut self, to: Aim, share: f64) {
        let skew = self.is_askew.then(|| self.skew()).flatten();
        let duration_s = (self.aim.distance(to) * PEAK_TO_MEAN / (self.speed_m_s * share))
            .max(self.model.least_s(self.aim, to) * PEAK_TO_MEAN / HEADROOM)
            .max(SHORTEST_MOVE_S)
            + skew.as_deref().map_or(0.0, |skew| widest(skew) * PEAK_TO_MEAN / RIGHTING_RAD_S);
        self.motion = Some(Motion {
            from: self.aim,
            to,
            duration_s,
            elapsed_s: 0.0,
            time_scale: 1.0,
            is_braking: false,
            skew,
            is_even: false,
        });
    }

    /// A short, even motion. Returns the ticks that it takes: more than asked if the hand must be set right first,
    /// or if a joint is too slow.
    pub fn glide_to(&mut self, to: Aim, ticks: u64) -> u64 {
        self.move_to(to, 1.0);
        let Some(motion) = &mut self.motion else { return ticks };
        if motion.skew.is_none() {
            let least_s = self.model.least_s(motion.from, to) / HEADROOM;
            (motion.duration_s, motion.is_even) = ((ticks as f64 * TICK_S - 1e-9).max(least_s), true);
        }
        (motion.duration_s / TICK_S).ceil() as u64
    }

    pub fn drift(&mut self, drift: Drift) {
        self.jog = Some(Jogging { drift, ramp: 0.0, is_braking: false });
    }

    /// Where a drift would have taken the fingers after some seconds, if it can go on that long.
    pub fn aim_ahead(&self, drift: Drift, seconds: f64) -> Option<Aim> {
        drift.applied(&self.model, &self.targets, seconds).map(|joints| self.model.forward(&joints))
    }

    pub fn brake(&mut self) {
        self.jog.iter_mut().for_each(|jog| jog.is_braking = true);
        self.motion.iter_mut().for_each(|motion| motion.is_braking = true);
        self.gripper.halt();
    }

    /// Stops pushing: where the joints are becomes their goal.
    pub fn yield_to_contact(&mut self, physics: &mut PhysicsWorld) {
        self.targets = self.joints(physics);
        (self.aim, self.motion, self.jog) = (self.model.forward(&self.targets), None, None);
        self.links.iter().zip(&self.targets).for_each(|(link, angle)| link.drive(physics, 0, *angle, 0.0));
    }

    pub fn is_stowed(&self) -> bool {
        self.aim.distance(self.model.stowed) < STOWED_M
    }

    pub fn is_busy(&self) -> bool {
        self.motion.is_some() || self.jog.is_some() || self.gripper.is_busy()
    }

    pub fn is_asleep(&self, physics: &PhysicsWorld) -> bool {
        self.hand().is_asleep(physics)
    }

    pub fn is_moving(&self, physics: &PhysicsWorld) -> bool {
        self.is_busy() || self.links.iter().any(|link| link.measure(physics, 0).1.abs() > STILL_RAD_S)
    }

    pub fn wake(&self, physics: &mut PhysicsWorld) {
        physics.wake_up(self.hand().body, true);
    }

    pub fn grasp(&mut self, physics: &mut PhysicsWorld, object: (usize, RigidBodyHandle), force_n: f64) {
        self.gripper.keep(physics, &self.links[self.links.len() - 1], object, force_n);
    }

    pub(super) fn actuate(&mut self, physics: &mut PhysicsWorld) {
        if self.gripper.actuate(physics) {
            self.wake(physics);
        }
        self.actuate_jog(physics);
        let Some(motion) = &mut self.motion else { return };
        if motion.is_braking {
            motion.time_scale = (motion.time_scale - TICK_S / BRAKING_S).max(0.0);
        }
        motion.elapsed_s += TICK_S * motion.time_scale;
        let share = (motion.elapsed_s / motion.duration_s).min(1.0);
        let is_stopped = motion.time_scale == 0.0;
        let eased =
            if motion.is_even { share } else { share.powi(3) * (10.0 - 15.0 * share + 6.0 * share * share) };
        self.aim = self.model.between(motion.from, motion.to, eased);
        let skewed = |usual: Joints| match &motion.skew {
            Some(skew) => usual.iter().zip(skew).map(|(usual, skew)| usual + skew * (1.0 - eased)).collect(),
            None => usual,
        };
        // Every line is checked for reach before it starts.
        let mut targets = self.model.inverse(self.aim).map_or_else(|| self.targets.clone(), skewed);
        self.is_askew &= share < 1.0;
        let lags = self.hold_back(&mut targets);
        if lags {
            (self.aim, self.is_askew) = (self.model.forward(&targets), true);
        }
        let is_over = is_stopped || share >= 1.0 && !lags;
        self.motion.take_if(|_| is_over);
        self.drive(physics, targets, is_over);
    }

    fn actuate_jog(&mut self, physics: &mut PhysicsWorld) {
        let Some(jog) = &mut self.jog else { return };
        jog.ramp = (jog.ramp + TICK_S / if jog.is_braking { -BRAKING_S } else { BRAKING_S }).clamp(0.0, 1.0);
        let targets = jog.drift.applied(&self.model, &self.targets, TICK_S * jog.ramp);
        let mut targets = targets.unwrap_or_else(|| self.targets.clone());
        self.is_askew |= matches!(jog.drift, Drift::Joint { .. });
        let is_over = self.jog.take_if(|jog| jog.ramp == 0.0).is_some();
        self.hold_back(&mut targets);
        self.aim = self.model.forward(&targets);
        self.drive(physics, targets, is_over);
    }

    /// Shortens a tick's step in which a joint would pass its speed. `true` if it had to.
    fn hold_back(&self, targets: &mut [f64]) -> bool {
        let ticks = self.model.chain().map_or(0.0, |arm| arm.least_s(&self.targets, targets) / TICK_S);
        if ticks > 1.0 {
            targets.iter_mut().zip(&self.targets).for_each(|(new, old)| *new = old + (*new - old) / ticks);
        }
        ticks > 1.0
    }

    fn drive(&mut self, physics: &mut PhysicsWorld, targets: Joints, is_last: bool) {
        for ((link, &new), old) in self.links.iter().zip(&targets).zip(&self.targets) {
            link.drive(physics, 0, new, if is_last { 0.0 } else { (new - old) / TICK_S });
        }
        self.targets = targets;
        self.wake(physics);
    }

    /// Takes in the forces of the last step. `true` if what it holds, of this friction, slips.
    pub fn feel(&mut self, physics: &mut PhysicsWorld, friction: Option<f64>) -> bool {
        if self.is_asleep(physics) {
            return false;
        }
        let is_unintended = |body| Some(body) != self.touching;
        let force: f64 = self.all_links().map(|link| link.contact_force(physics, is_unintended)).sum();
        self.force_n += (force.min(1000.0) - self.force_n) * 0.05;
        friction.is_some_and(|friction| self.gripper.weigh(physics, friction))
    }

    fn all_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().chain(self.gripper.links())
    }

    pub fn owns(&self, body: RigidBodyHandle) -> bool {
        self.all_links().any(|link| link.body == body)
    }

    pub(super) fn draw(&self, physics: &PhysicsWorld, parts: &mut Vec<Part>) {
        self.all_links().for_each(|link| link.draw(physics, parts));
        for link in self.links.iter().take(4).skip(1).filter(|_| self.model.chain().is_none()) {
            let joint = Part::rod(Vector::Y * -0.034, Vector::Y * 0.034, 0.034, [70, 74, 82]);
            parts.push(joint.placed(&link.pose(physics)));
        }
    }
}

fn five_links(model: &ArmModel, color: Rgb, palm: Vec<Part>) -> Vec<LinkPlan> {
    let along = Vector::X * model.link_m as f32;
    let limb = |radius| vec![Part::rod(Vector::ZERO, along, radius, color)];
    let chain = [
        (Vector::Z, vector(model.shoulder), STRONG, mass(1.0, Vector::ZERO, 0.05), Vec::new()),
        (Vector::Y, Vector::ZERO, STRONG, mass(1.5, along / 2.0, 0.05), limb(0.028)),
        (Vector::Y, along, STRONG, mass(1.0, along / 2.0, 0.03), limb(0.022)),
        (Vector::Y, along, WRIST, mass(0.2, Vector::ZERO, 0.02), Vec::new()),
        (Vector::X, Vector::ZERO, WRIST, mass(0.3, Vector::X * 0.05, 0.01), palm),
    ];
    let plans = chain.map(|(axis, anchor, gains, mass, parts)| {
        let joint = RevoluteJointBuilder::new(axis).local_anchor1(anchor).build().into();
        LinkPlan { joint, axes: &[JointAxis::AngX], gains, mass, parts }
    });
    plans.into()
}

fn widest(angles: &[f64]) -> f64 {
    angles.iter().copied().map(f64::abs).fold(0.0, f64::max)
}
