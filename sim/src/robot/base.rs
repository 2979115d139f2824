//! A walking base: a velocity-controlled body on a planar joint. Its gait is drawn, and balance is not simulated.

use std::collections::VecDeque;

use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use rapier3d::prelude::{
    GenericJointBuilder, JointAxesMask, JointAxis, PhysicsWorld, RigidBodyBuilder, Vector,
};

use super::linkage::{Gains, Link, LinkPlan, mass};
use crate::TICK_S;
use crate::part::Part;

const GAINS: Gains = Gains { stiffness: 200_000.0, damping: 8000.0, max_force: 1500.0 };
const BRAKING_M_S2: f64 = 6.0;
const TURN_RAD_S: f64 = 1.4;
const TURN_RAD_S2: f64 = 3.0;
/// Within this distance of its goal, it turns to the goal's heading rather than along its path.
const ARRIVING_M: f64 = 0.7;

pub(crate) struct Base {
    pub(super) link: Link,
    /// What the motors aim for. Its yaw is not wrapped.
    reference: Pose,
    velocity: Point,
    turn_rate: f64,
    cruise_m_s: f64,
    acceleration_m_s2: f64,
    route: Option<Route>,
    /// In a jog: the velocity in the map frame, and the turn rate.
    drift: Option<(Point, f64)>,
    /// The floor that is free on the nearest side, as last measured.
    pub free_m: f64,
    /// Metres walked, which drive the drawn gait.
    pub stride_m: f64,
}

struct Route {
    /// The corner last passed, then those still to come.
    corners: VecDeque<Point>,
    yaw: f64,
    length_m: f64,
}

impl Base {
    pub(super) fn build(
        physics: &mut PhysicsWorld,
        trunk: Part,
        cruise_m_s: f64,
        acceleration_m_s2: f64,
    ) -> Self {
        // A kinematic root would not carry what the arms hold, so the root is fixed and the joint moves.
        let ground = physics.insert_body(RigidBodyBuilder::fixed());
        let plan = LinkPlan {
            joint: GenericJointBuilder::new(
                JointAxesMask::LIN_Z | JointAxesMask::ANG_X | JointAxesMask::ANG_Y,
            )
            .build(),
            axes: &[JointAxis::LinX, JointAxis::LinY, JointAxis::AngZ],
            gains: GAINS,
            mass: mass(40.0, Vector::ZERO, 8.0),
            parts: vec![trunk],
        };
        let link = Link::attach(physics, ground, plan);
        let (reference, velocity) = Default::default();
        Self {
            link,
            reference,
            velocity,
            turn_rate: 0.0,
            cruise_m_s,
            acceleration_m_s2,
            route: None,
            drift: None,
            free_m: 0.0,
            stride_m: 0.0,
        }
    }

    /// Only for building and restoring.
    pub fn set_pose(&mut self, physics: &mut PhysicsWorld, pose: Pose) {
        self.link.set(physics, &[pose.x, pose.y, pose.yaw]);
        (self.reference, self.velocity, self.turn_rate, self.route) = (pose, Point::default(), 0.0, None);
    }

    pub fn pose(&self, physics: &PhysicsWorld) -> Pose {
        let [x, y, yaw] = [0, 1, 2].map(|dof| self.link.measure_position(physics, dof));
        Pose::new(x, y, yaw)
    }

    /// Along x, along y, and the turn rate as z.
    pub fn measured_velocity(&self, physics: &PhysicsWorld) -> Point {
        let [x, y, turn] = [0, 1, 2].map(|dof| self.link.measure(physics, dof).1);
        Point::new(x, y, turn)
    }

    /// How far the body is from where its motors aim; something holds it back if that grows.
    pub fn lag_m(&self, physics: &PhysicsWorld) -> f64 {
        self.pose(physics).point().ground_distance(self.reference.point())
    }

    /// `corners` begins where the base stands.
    pub fn follow(&mut self, corners: Vec<Point>, yaw: f64) {
        let length_m = corners.windows(2).map(|leg| leg[0].ground_distance(leg[1])).sum();
        self.route = Some(Route { corners: corners.into(), yaw, length_m });
    }

    pub fn drift(&mut self, velocity: Point, turn_rate: f64) {
        self.drift = Some((velocity, turn_rate));
    }

    pub fn brake(&mut self) {
        (self.route, self.drift) = (None, None);
    }

    /// Unlike `brake`, it keeps within the usual acceleration. `true` while it still moves.
    pub fn slow_down(&mut self) -> bool {
        self.brake();
        let is_moving = self.is_busy();
        self.drift = is_moving.then(Default::default);
        is_moving
    }

    pub fn corners_ahead(&self) -> impl Iterator<Item = Point> {
        self.route.iter().flat_map(|route| route.corners.iter().skip(1).copied())
    }

    pub fn is_busy(&self) -> bool {
        self.route.is_some()
            || self.drift.is_some()
            || self.velocity != Point::default()
            || self.turn_rate != 0.0
    }

    pub fn progress(&self) -> Option<f64> {
        let route = self.route.as_ref()?;
        Some((1.0 - route.remaining_m(self.reference.point()) / route.length_m.max(1e-3)).clamp(0.0, 1.0))
    }

    pub(super) fn actuate(&mut self, physics: &mut PhysicsWorld) {
        if !self.is_busy() {
            return;
        }
        let (velocity, turn_rate) = self.steer();
        let scale = if self.route.is_some() || self.drift.is_some() {
            1.0
        } else {
            BRAKING_M_S2 / self.acceleration_m_s2
        };
        let change = self.velocity.ground_distance(velocity);
        let allowed = self.acceleration_m_s2 * scale * TICK_S;
        self.velocity =
            if change > allowed { self.velocity.toward(velocity, allowed / change) } else { velocity };
        let turn_step = TURN_RAD_S2 * scale * TICK_S;
        self.turn_rate = turn_rate.clamp(self.turn_rate - turn_step, self.turn_rate + turn_step);

        let rates = [self.velocity.x, self.velocity.y, self.turn_rate];
        let Pose { x, y, yaw } = &mut self.reference;
        for (dof, (position, rate)) in [x, y, yaw].into_iter().zip(rates).enumerate() {
            *position += rate * TICK_S;
            self.link.drive(physics, dof, *position, rate);
        }
        self.stride_m += (rates[0].hypot(rates[1]) + 0.2 * rates[2].abs()) * TICK_S;
        physics.wake_up(self.link.body, true);
    }

    /// The velocity and turn rate that it wants now: toward a point a little further along its route.
    fn steer(&mut self) -> (Point, f64) {
        let here = self.reference.point();
        let Some(route) = &mut self.route else { return self.drift.unwrap_or_default() };
        // In tight places it looks less far ahead and walks slower, so it cuts no corner.
        let ahead = route.point_ahead(here, self.free_m.clamp(0.08, 0.3));
        let remaining_m = route.remaining_m(here);
        let is_arriving = remaining_m < ARRIVING_M;
        let turn =
            wrap_angle(if is_arriving { route.yaw } else { here.bearing_to(ahead) } - self.reference.yaw);
        if remaining_m < 0.002 && turn.abs() < 0.003 {
            self.route = None;
            return Default::default();
        }
        let approach = |gap: f64, braking: f64| (1.4 * braking * gap).sqrt().min(5.0 * gap);
        let facing = if is_arriving { 1.0 } else { turn.cos().max(0.1) };
        let speed = (self.cruise_m_s * facing)
            .min(0.15 + 2.5 * self.free_m)
            .min(approach(remaining_m, self.acceleration_m_s2));
        (
            Point::default().along(here.bearing_to(ahead), speed),
            approach(turn.abs(), TURN_RAD_S2).min(TURN_RAD_S).copysign(turn),
        )
    }
}

impl Route {
    fn remaining_m(&self, here: Point) -> f64 {
        let legs = self
            .corners
            .iter()
            .skip(1)
            .scan(here, |from, &to| Some(std::mem::replace(from, to).ground_distance(to)));
        legs.sum()
    }

    fn point_ahead(&mut self, here: Point, distance: f64) -> Point {
        while self.corners.len() > 2 && here.ground_distance(self.corners[1]) < distance {
            self.corners.pop_front();
        }
        let (from, to) = (self.corners[0], self.corners[self.corners.len().min(2) - 1]);
        let done = Pose::facing(from, to).to_local(here).x;
        from.toward(to, ((done + distance) / from.ground_distance(to).max(1e-9)).clamp(0.0, 1.0))
    }
}
