//! Closed-form kinematics of the five-joint arm. Rapier's own solver ignores limits and reports no failure.

use std::f64::consts::FRAC_PI_2;

use phy_workspaces::geometry::{Point, round};
use phy_workspaces::profile::Approach;

use super::model::ArmModel;

/// From the wrist to the point between the fingers.
pub(crate) const HAND_M: f64 = 0.12;
pub(super) const MAX_BEARING: f64 = 2.0;
/// Each joint's name and how far it turns to either side. A positive pitch lowers what follows it.
pub(crate) const JOINTS: [(&str, f64); 5] = [
    ("shoulder_yaw", 2.2),
    ("shoulder_pitch", 3.0),
    ("elbow", 2.95),
    ("wrist_pitch", 3.0),
    ("wrist_roll", 3.0),
];

pub(crate) type Joints = [f64; JOINTS.len()];

/// Where the fingers are, in cylinder coordinates about the shoulder. The hand points along the radius, or down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Aim {
    pub bearing: f64,
    pub radius: f64,
    /// Above the floor.
    pub z: f64,
}

impl Aim {
    pub fn toward(self, other: Self, share: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Self {
            bearing: mix(self.bearing, other.bearing),
            radius: mix(self.radius, other.radius),
            z: mix(self.z, other.z),
        }
    }

    /// No less than the length of the way there.
    pub fn distance(self, other: Self) -> f64 {
        let arc = (self.bearing - other.bearing) * self.radius.max(other.radius);
        arc.hypot(self.radius - other.radius).hypot(self.z - other.z)
    }

    pub fn with_z(self, z: f64) -> Self {
        Self { z, ..self }
    }

    pub fn drawn_back(self, metres: f64) -> Self {
        Self { radius: self.radius - metres, ..self }
    }
}

impl ArmModel {
    /// The least and greatest distance from shoulder to wrist, clear of the folded and the straight elbow.
    pub fn reach_m(&self) -> [f64; 2] {
        [0.3, 1.96].map(|share| round(self.link_m * share, 3))
    }

    pub fn hand_pitch(&self) -> f64 {
        if self.approach == Approach::Down { FRAC_PI_2 } else { 0.0 }
    }

    /// `point` is in the frame of the base.
    pub fn aim_at(&self, point: Point) -> Aim {
        Aim {
            bearing: self.shoulder.bearing_to(point),
            radius: self.shoulder.ground_distance(point),
            z: point.z,
        }
    }

    pub fn point_of(&self, aim: Aim) -> Point {
        self.shoulder.along(aim.bearing, aim.radius).with_z(aim.z)
    }

    /// A hand that points down goes straight. A level one swings about the shoulder, keeping its elbow clear.
    pub fn between(&self, from: Aim, to: Aim, share: f64) -> Aim {
        match self.approach {
            Approach::Down => self.aim_at(self.point_of(from).toward(self.point_of(to), share)),
            Approach::Level => from.toward(to, share),
        }
    }

    pub fn inverse(&self, aim: Aim) -> Option<Joints> {
        let pitch = self.hand_pitch();
        let (out, up) = (aim.radius - HAND_M * pitch.cos(), aim.z - self.shoulder.z + HAND_M * pitch.sin());
        let span = out.hypot(up) / self.link_m;
        if out <= 0.0 || !(0.2..=1.99).contains(&span) {
            return None;
        }
        let bend = (span / 2.0).acos() * if self.is_elbow_up { 1.0 } else { -1.0 };
        let shoulder = -up.atan2(out) - bend;
        let joints = [aim.bearing, shoulder, 2.0 * bend, pitch - shoulder - 2.0 * bend, 0.0];
        joints.iter().zip(JOINTS).all(|(angle, (_, range))| angle.abs() < range - 0.01).then_some(joints)
    }

    pub fn forward(&self, [yaw, shoulder, elbow, wrist, _]: Joints) -> Aim {
        let links =
            [(self.link_m, shoulder), (self.link_m, shoulder + elbow), (HAND_M, shoulder + elbow + wrist)];
        let radius = links.iter().map(|(length, pitch)| length * pitch.cos()).sum();
        let drop: f64 = links.iter().map(|(length, pitch)| length * pitch.sin()).sum();
        Aim { bearing: yaw, radius, z: self.shoulder.z - drop }
    }
}

#[cfg(test)]
mod tests {
    use phy_workspaces::geometry::{Bounds, Pose};
    use proptest::prelude::*;

    use super::*;
    use crate::robot::{DESK_ARM, MODELS};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_a_profile_declares_reachable_has_a_solution(x in -1.0..1.7, y in -1.2..1.2, z in 0.0..1.7) {
            let point = Point::new(x, y, z);
            for model in MODELS.into_iter().chain([&DESK_ARM]) {
                let profile = model.profile("robot", model.limits(Bounds { min: point, max: point }));
                for (arm, declared) in model.arms.iter().zip(&profile.arms) {
                    if declared.reaches(Pose::default(), point, 0.0).is_ok() {
                        let joints = arm.inverse(arm.aim_at(point));
                        prop_assert!(joints.is_some(), "{} {}", model.name, arm.name);
                        prop_assert!(arm.point_of(arm.forward(joints.unwrap())).distance(point) < 1e-9);
                    }
                }
            }
        }
    }
}
