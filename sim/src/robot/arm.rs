//! An arm as links with position motors. It follows one setpoint a tick, and brakes when they cease.

use phy_workspaces::geometry::Point;
use phy_workspaces::robot::{ArmModel, Joints};
use phy_workspaces::spatial::{Pose3, Vec3};
use rapier3d::prelude::*;

use super::gripper::Gripper;
use super::linkage::Link;
use super::mechanism::{HAND_M, build_links};
use super::model::ArmSpec;
use crate::TICK_S;
use crate::part::Part;

pub(super) const BRAKING_S: f64 = 0.1;
const STILL_RAD_S: f64 = 0.02;

pub(crate) struct Arm {
    pub spec: ArmSpec,
    pub model: ArmModel,
    pub gripper: Gripper,
    /// The filtered force against what it does not mean to touch.
    pub force_n: f64,
    /// The body that the fingers are meant to touch.
    pub touching: Option<RigidBodyHandle>,
    /// Where the motors aim, and how fast that moved in the last tick.
    pub targets: Joints,
    rates: Vec<f64>,
    /// How soon it would stand still if it went on slowing down as in the last tick.
    stopping_s: f64,
    setpoint: Option<Joints>,
    links: Vec<Link>,
}

impl Arm {
    pub(super) fn build(
        physics: &mut PhysicsWorld,
        trunk: RigidBodyHandle,
        spec: &ArmSpec,
        model: ArmModel,
    ) -> Self {
        let links = build_links(physics, trunk, spec, &model);
        Self {
            spec: spec.clone(),
            gripper: Gripper::build(physics, &links[links.len() - 1], &model),
            force_n: 0.0,
            touching: None,
            targets: vec![0.0; links.len()],
            rates: vec![0.0; links.len()],
            stopping_s: 0.0,
            setpoint: None,
            links,
            model,
        }
    }

    pub fn joints(&self, physics: &PhysicsWorld) -> Joints {
        self.links.iter().map(|link| link.measure_position(physics, 0)).collect()
    }

    /// Only for building and restoring.
    pub fn set_joints(&mut self, physics: &mut PhysicsWorld, joints: Joints) {
        self.links.iter().zip(&joints).for_each(|(link, angle)| link.set(physics, &[*angle]));
        (self.targets, self.setpoint) = (joints, None);
        self.rates.fill(0.0);
    }

    fn hand(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    /// Between the fingers, in the map frame.
    pub fn tool(&self, physics: &PhysicsWorld) -> Pose3 {
        Pose3::from(self.hand().pose(physics)).prepend_translation(Vec3::X * HAND_M)
    }

    pub fn tool_point(&self, physics: &PhysicsWorld) -> Point {
        self.tool(physics).translation.into()
    }

    /// Relative to the base.
    pub fn tool_speed(&self, physics: &PhysicsWorld) -> f64 {
        let measured = self.links.iter().map(|link| link.measure(physics, 0));
        let (now, soon): (Joints, Joints) = measured.map(|(at, rate)| (at, at + rate * TICK_S)).unzip();
        let [now, soon] = [now, soon].map(|joints| self.model.chain.tool_pose(&joints).translation);
        now.distance(soon) / TICK_S
    }

    pub fn aim_for(&mut self, joints: &[f64]) {
        self.setpoint = Some(joints.to_vec());
    }

    pub fn brake(&mut self) {
        self.setpoint = None;
        self.gripper.halt();
    }

    /// Stops pushing: where the joints are becomes their goal.
    pub fn yield_to_contact(&mut self, physics: &mut PhysicsWorld) {
        (self.targets, self.setpoint) = (self.joints(physics), None);
        self.rates.fill(0.0);
        self.drive(physics);
    }

    fn is_driven(&self) -> bool {
        self.rates.iter().any(|rate| *rate != 0.0)
    }

    pub fn is_asleep(&self, physics: &PhysicsWorld) -> bool {
        self.hand().is_asleep(physics)
    }

    pub fn is_moving(&self, physics: &PhysicsWorld) -> bool {
        self.is_driven()
            || self.gripper.is_busy()
            || self.links.iter().any(|link| link.measure(physics, 0).1.abs() > STILL_RAD_S)
    }

    pub fn grasp(&mut self, physics: &mut PhysicsWorld, object: (usize, RigidBodyHandle), force_n: f64) {
        self.gripper.keep(physics, &self.links[self.links.len() - 1], object, force_n);
        self.touching = Some(object.1);
    }

    pub(super) fn actuate(&mut self, physics: &mut PhysicsWorld) {
        if self.gripper.actuate(physics) {
            physics.wake_up(self.hand().body, true);
        }
        let speed = |rates: &[f64]| rates.iter().map(|rate| rate * rate).sum::<f64>().sqrt();
        let before = speed(&self.rates);
        match self.setpoint.take() {
            Some(joints) => {
                self.rates =
                    joints.iter().zip(&self.targets).map(|(new, old)| (new - old) / TICK_S).collect();
                let now = speed(&self.rates);
                // It never brakes more gently than it was slowing down, or it would pass the end of its path.
                self.stopping_s =
                    if now < before { (TICK_S * now / (before - now)).min(BRAKING_S) } else { BRAKING_S };
                self.targets = joints;
            }
            None if before == 0.0 => return,
            None => {
                let share = if self.stopping_s > TICK_S && before > STILL_RAD_S {
                    1.0 - TICK_S / self.stopping_s
                } else {
                    0.0
                };
                self.stopping_s -= TICK_S;
                for (target, rate) in self.targets.iter_mut().zip(&mut self.rates) {
                    *rate *= share;
                    *target += *rate * TICK_S;
                }
            }
        }
        if before > 0.0 || self.is_driven() {
            self.drive(physics);
        }
    }

    fn drive(&self, physics: &mut PhysicsWorld) {
        for (link, (target, rate)) in self.links.iter().zip(self.targets.iter().zip(&self.rates)) {
            link.drive(physics, 0, *target, *rate);
        }
        physics.wake_up(self.hand().body, true);
    }

    /// Takes in the forces of the last step. What it holds, of this friction, may slip.
    pub fn feel(&mut self, physics: &mut PhysicsWorld, friction: Option<f64>) {
        if self.is_asleep(physics) {
            return;
        }
        let is_unintended = |body| Some(body) != self.touching;
        let force: f64 = self.all_links().map(|link| link.contact_force(physics, is_unintended)).sum();
        self.force_n += (force.min(1000.0) - self.force_n) * 0.05;
        self.gripper.feel(physics, self.touching, friction);
    }

    fn all_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().chain(self.gripper.links())
    }

    pub fn owns(&self, body: RigidBodyHandle) -> bool {
        self.all_links().any(|link| link.body == body)
    }

    pub(super) fn draw(&self, physics: &PhysicsWorld, parts: &mut Vec<Part>) {
        self.all_links().for_each(|link| link.draw(physics, parts));
    }
}
