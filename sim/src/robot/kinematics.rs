//! From aims to joints and back: in closed form for the five-joint arm, and by its solver for a chain.
//! Rapier's own solver ignores limits and reports no failure.

use std::borrow::Cow;
use std::f64::consts::FRAC_PI_2;

use phy_workspaces::geometry::{Point, round};
use phy_workspaces::profile::Approach;
use rapier3d::prelude::Rotation;

use super::chain::ChainArm;
use super::model::{ArmModel, Mechanism};

/// From the wrist to the point between the fingers.
pub(crate) const HAND_M: f64 = 0.12;
pub(super) const MAX_BEARING: f64 = 2.0;
/// A positive pitch lowers what follows it.
static FIVE_JOINTS: [JointSpec; 5] = [
    hinge("shoulder_yaw", 2.2),
    hinge("shoulder_pitch", 3.0),
    hinge("elbow", 2.95),
    hinge("wrist_pitch", 3.0),
    hinge("wrist_roll", 3.0),
];

/// A position for each joint of an arm, from the shoulder outward.
pub(crate) type Joints = Vec<f64>;

#[derive(Debug)]
pub(crate) struct JointSpec {
    pub name: Cow<'static, str>,
    /// In radians, or in metres if it slides.
    pub range: [f64; 2],
    pub slides: bool,
}

const fn hinge(name: &'static str, to_either_side: f64) -> JointSpec {
    JointSpec { name: Cow::Borrowed(name), range: [-to_either_side, to_either_side], slides: false }
}

impl JointSpec {
    pub fn middle(&self) -> f64 {
        (self.range[0] + self.range[1]) / 2.0
    }

    /// Whether a position is in range, with this many times the room that tracking error needs.
    pub fn allows(&self, position: f64, margins: f64) -> bool {
        let margin = margins * if self.slides { 0.002 } else { 0.01 };
        self.range[0] + margin < position && position < self.range[1] - margin
    }
}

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
        self.chain()
            .map_or([0.3, 1.96].map(|share| round(self.link_m * share, 3)), |arm| arm.envelope.reach_m)
    }

    fn hand_pitch(&self) -> f64 {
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

    pub fn chain(&self) -> Option<&ChainArm> {
        match &self.mechanism {
            Mechanism::FiveJoints { .. } => None,
            Mechanism::Chain(arm) => Some(arm),
        }
    }

    pub fn joints(&self) -> Vec<&JointSpec> {
        self.chain().map_or_else(|| FIVE_JOINTS.iter().collect(), |arm| arm.chain.joints().collect())
    }

    /// About how far the fingers go, at most, as a joint moves by one unit.
    pub fn lever_m(&self, joint: usize) -> f64 {
        self.chain().map_or_else(
            || [2.0, 2.0, 1.0, 0.4, 0.4][joint] * self.link_m + HAND_M,
            |arm| arm.chain.lever_m(joint),
        )
    }

    /// How the hand is turned at an aim, on a base that faces `yaw`.
    pub fn hand_turn(&self, yaw: f64, aim: Aim) -> Rotation {
        let solved = self.chain().and_then(|arm| Some(arm.chain.placed(&self.inverse(aim)?).fingers));
        match solved {
            Some(fingers) => Rotation::from_rotation_z(yaw as f32) * fingers.pose().rotation,
            None => {
                Rotation::from_rotation_z((yaw + aim.bearing) as f32)
                    * Rotation::from_rotation_y(self.hand_pitch() as f32)
            }
        }
    }

    pub fn inverse(&self, aim: Aim) -> Option<Joints> {
        let is_elbow_up = match &self.mechanism {
            Mechanism::FiveJoints { is_elbow_up } => *is_elbow_up,
            Mechanism::Chain(arm) => return arm.solver.inverse(&arm.chain, aim),
        };
        let pitch = self.hand_pitch();
        let (out, up) = (aim.radius - HAND_M * pitch.cos(), aim.z - self.shoulder.z + HAND_M * pitch.sin());
        let span = out.hypot(up) / self.link_m;
        if out <= 0.0 || !(0.2..=1.99).contains(&span) {
            return None;
        }
        let bend = (span / 2.0).acos() * if is_elbow_up { 1.0 } else { -1.0 };
        let shoulder = -up.atan2(out) - bend;
        let joints = [aim.bearing, shoulder, 2.0 * bend, pitch - shoulder - 2.0 * bend, 0.0];
        joints
            .iter()
            .zip(&FIVE_JOINTS)
            .all(|(angle, joint)| joint.allows(*angle, 1.0))
            .then(|| joints.to_vec())
    }

    pub fn forward(&self, joints: &[f64]) -> Aim {
        if let Some(arm) = self.chain() {
            let [x, y, z] = arm.chain.placed(joints).fingers.place.to_array();
            return self.aim_at(Point::new(x, y, z));
        }
        let [yaw, shoulder, elbow, wrist] = joints.first_chunk().copied().unwrap_or_default();
        let links =
            [(self.link_m, shoulder), (self.link_m, shoulder + elbow), (HAND_M, shoulder + elbow + wrist)];
        let radius = links.iter().map(|(length, pitch)| length * pitch.cos()).sum();
        let drop: f64 = links.iter().map(|(length, pitch)| length * pitch.sin()).sum();
        Aim { bearing: yaw, radius, z: self.shoulder.z - drop }
    }

    /// The least time for an even move in which no joint passes its speed. Only a chain's joints have one.
    pub fn least_s(&self, from: Aim, to: Aim) -> f64 {
        let Some(arm) = self.chain() else { return 0.0 };
        let pieces = (from.distance(to) / 0.02).ceil().clamp(1.0, 64.0) as u32;
        let shares = (0..=pieces).map(|piece| f64::from(piece) / f64::from(pieces));
        let way: Vec<Joints> =
            shares.filter_map(|share| self.inverse(self.between(from, to, share))).collect();
        way.windows(2).map(|piece| arm.least_s(&piece[0], &piece[1])).fold(0.0, f64::max) * f64::from(pieces)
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
                        prop_assert!(arm.point_of(arm.forward(&joints.unwrap())).distance(point) < 1e-9);
                    }
                }
            }
        }
    }
}
