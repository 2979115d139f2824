//! Taking a base that turns and drives straight to a pose, by its odometry alone.

use std::collections::VecDeque;

use phy_workspaces::geometry::{Point, Pose, wrap_angle};

use super::{TICK_S, ticks};

const ACCELERATION_M_S2: f64 = 0.4;
const ACCELERATION_RAD_S2: f64 = 1.5;
const NEAR_M: f64 = 0.01;
const NEAR_RAD: f64 = 0.02;
/// Under these, many bases do not move at all.
const LEAST: Velocity = Velocity { forward: 0.03, turn: 0.1 };
/// A base that gets no nearer for this long does not obey, or is stuck.
const STALL_S: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Velocity {
    pub forward: f64,
    pub turn: f64,
}

#[derive(Clone, Copy)]
pub(super) enum Leg {
    TurnBy(f64),
    TurnTo(f64),
    Face(Point),
    /// Backward if `way` is negative.
    Drive {
        to: Point,
        way: f64,
    },
}

pub(super) struct Steering {
    legs: VecDeque<Leg>,
    top: Velocity,
    last: Velocity,
    last_yaw: f64,
    /// The least that has been left of this leg, and the ticks since.
    best: (f64, u64),
}

/// The legs to a place, and then to a heading if there is one.
pub(super) fn legs_to(from: Pose, place: Point, yaw: Option<f64>) -> Vec<Leg> {
    let is_far = from.point().ground_distance(place) > 3.0 * NEAR_M;
    [Leg::Face(place), Leg::Drive { to: place, way: 1.0 }]
        .into_iter()
        .filter(|_| is_far)
        .chain(yaw.map(Leg::TurnTo))
        .collect()
}

impl Steering {
    pub fn new(legs: Vec<Leg>, top: Velocity, from: Pose) -> Self {
        Self {
            legs: legs.into(),
            top,
            last: Velocity::default(),
            last_yaw: from.yaw,
            best: (f64::INFINITY, 0),
        }
    }

    /// The velocity for this tick, or none once the last leg is over.
    pub fn steer(&mut self, pose: Pose) -> Result<Option<Velocity>, String> {
        let turned = wrap_angle(pose.yaw - std::mem::replace(&mut self.last_yaw, pose.yaw));
        let Some(leg) = self.legs.front_mut() else { return Ok(None) };
        let closing = |left: f64, least: f64, top: f64| (1.5 * left.abs()).max(least).min(top).copysign(left);
        let turning = |left: f64| {
            (left.abs() - NEAR_RAD, Velocity { forward: 0.0, turn: closing(left, LEAST.turn, self.top.turn) })
        };
        let (left, wanted) = match leg {
            Leg::TurnBy(left) => {
                *left -= turned;
                turning(*left)
            }
            Leg::TurnTo(yaw) => turning(wrap_angle(*yaw - pose.yaw)),
            Leg::Face(place) => turning(wrap_angle(pose.point().bearing_to(*place) - pose.yaw)),
            Leg::Drive { to, way } => {
                let ahead = pose.to_local(*to).scaled(*way);
                let turn = if ahead.x > 0.05 {
                    (1.5 * ahead.y.atan2(ahead.x)).clamp(-self.top.turn, self.top.turn)
                } else {
                    0.0
                };
                (
                    ahead.x - NEAR_M,
                    Velocity { forward: *way * closing(ahead.x, LEAST.forward, self.top.forward), turn },
                )
            }
        };
        if left <= 0.0 {
            self.legs.pop_front();
            (self.best, self.last) = ((f64::INFINITY, 0), Velocity::default());
            return Ok(Some(self.last));
        }
        self.best = if left < self.best.0 - 0.005 { (left, 0) } else { (self.best.0, self.best.1 + 1) };
        if self.best.1 > ticks(STALL_S) {
            return Err(format!(
                "by its odometry, the base has got no nearer for {STALL_S} s; it is stuck, or does not obey cmd_vel"
            ));
        }
        let ramp = |from: f64, to: f64, rate: f64| to.clamp(from - rate * TICK_S, from + rate * TICK_S);
        let (forward, turn) = (
            ramp(self.last.forward, wanted.forward, ACCELERATION_M_S2),
            ramp(self.last.turn, wanted.turn, ACCELERATION_RAD_S2),
        );
        self.last = Velocity { forward, turn };
        Ok(Some(self.last))
    }
}
