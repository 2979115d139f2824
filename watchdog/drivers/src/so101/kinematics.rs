//! The arm's geometry, in closed form. The lengths are those of its makers' URDF, in the frame of `base_link`:
//! x is ahead, z is up, and every joint is at zero in the middle of its range.

use std::f64::consts::{FRAC_PI_2, PI};

use phy_workspaces::geometry::{Point, Pose};

/// Pan (to the right), lift, elbow and wrist (all downward), and roll.
pub(super) type Joints = [f64; 5];

pub(super) const DESIGN_RANGES: [[f64; 2]; 5] =
    [[-1.91986, 1.91986], [-1.74533, 1.74533], [-1.69, 1.69], [-1.65806, 1.65806], [-2.74385, 2.84121]];
/// On the pan axis, at the height of the lift axis.
pub(super) const SHOULDER: Point = Point::new(0.038_835_3, 0.0, 0.1166);
pub(super) const REACH_M: f64 = 0.44;
const LIFT_OUT_M: f64 = 0.030_399_2;
/// Each link at zero: out and up.
const UPPER_ARM: [f64; 2] = [0.028, 0.11257];
const FOREARM: [f64; 2] = [0.1349, 0.0052];
/// To the fingertip, which is on the inner face of the fixed jaw.
const HAND: [f64; 2] = [0.159_227_4, -0.0079];
/// From the moving jaw's hinge to the fingertip.
const JAW: [f64; 2] = [0.074_727_4, -0.0281];
const PITCH_STEP: f64 = PI / 720.0;

/// Where a point between the jaws is, and how the hand is turned.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grip {
    pub point: Point,
    /// How far the point is from the fixed jaw, toward the moving one.
    pub across_m: f64,
    /// Below level.
    pub pitch: f64,
    pub roll: f64,
}

impl Grip {
    pub fn downward(point: Point, across_m: f64, roll: f64) -> Self {
        Self { point, across_m, pitch: FRAC_PI_2, roll }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub base: Pose,
    /// The angles that a motion may aim for.
    pub ranges: [[f64; 2]; 5],
}

fn pitched([out, up]: [f64; 2], pitch: f64) -> [f64; 2] {
    let (sin, cos) = pitch.sin_cos();
    [out * cos + up * sin, up * cos - out * sin]
}

pub(super) fn pitch(joints: Joints) -> f64 {
    joints[1] + joints[2] + joints[3]
}

/// The gap at the fingertips, for an angle of the jaw from closed.
pub(super) fn width_m(jaw: f64) -> f64 {
    pitched(JAW, -jaw)[1] - JAW[1]
}

pub(super) fn jaw_angle(width_m: f64) -> f64 {
    ((width_m + JAW[1]) / JAW[0].hypot(JAW[1])).min(1.0).asin() - JAW[1].atan2(JAW[0])
}

impl Chain {
    /// The elbow, the wrist, and a point between the jaws.
    pub fn points(&self, joints: Joints, across_m: f64) -> [Point; 3] {
        let [pan, lift, elbow, _, roll] = joints;
        let off_axis = HAND[1] + across_m;
        let links = [
            (pitched(UPPER_ARM, lift), 0.0),
            (pitched(FOREARM, lift + elbow), 0.0),
            (pitched([HAND[0], off_axis * roll.cos()], pitch(joints)), off_axis * roll.sin()),
        ];
        let (plane, mut end) = (Pose::new(SHOULDER.x, 0.0, -pan), Point::new(LIFT_OUT_M, 0.0, SHOULDER.z));
        links.map(|([out, up], left)| {
            end = Point::new(end.x + out, left, end.z + up);
            self.base.to_map(plane.to_map(end))
        })
    }

    pub fn grip(&self, joints: Joints, across_m: f64) -> Grip {
        Grip { point: self.points(joints, across_m)[2], across_m, pitch: pitch(joints), roll: joints[4] }
    }

    pub fn fingertip(&self, joints: Joints) -> Point {
        self.grip(joints, 0.0).point
    }

    /// The heading in the map from the pan axis to a point. Pointing down, the jaws open along it plus the roll.
    pub fn heading_to(&self, point: Point) -> f64 {
        self.base.to_map(SHOULDER).bearing_to(point)
    }

    pub fn within_ranges(&self, joints: Joints) -> Joints {
        std::array::from_fn(|joint| joints[joint].max(self.ranges[joint][0]).min(self.ranges[joint][1]))
    }

    /// With the elbow up, and the pitch as near to the one asked for as the joints allow.
    pub fn inverse(&self, grip: Grip) -> Option<Joints> {
        let pitches =
            (0..=720).flat_map(|step| [-1.0, 1.0].map(|way| grip.pitch + way * f64::from(step) * PITCH_STEP));
        pitches.filter(|pitch| pitch.abs() < 2.0).find_map(|pitch| self.exactly(Grip { pitch, ..grip }))
    }

    fn exactly(&self, Grip { point, across_m, pitch, roll }: Grip) -> Option<Joints> {
        let (local, off_axis) = (self.base.to_local(point), HAND[1] + across_m);
        let (radius, left) = (SHOULDER.ground_distance(local), off_axis * roll.sin());
        let pan = (left / radius).asin() - SHOULDER.bearing_to(local);
        let hand = pitched([HAND[0], off_axis * roll.cos()], pitch);
        let (out, up) =
            ((radius.powi(2) - left.powi(2)).sqrt() - LIFT_OUT_M - hand[0], local.z - SHOULDER.z - hand[1]);
        let (upper, fore, span) =
            (UPPER_ARM[0].hypot(UPPER_ARM[1]), FOREARM[0].hypot(FOREARM[1]), out.hypot(up));
        let rise =
            up.atan2(out) + ((upper.powi(2) + span.powi(2) - fore.powi(2)) / (2.0 * upper * span)).acos();
        let lift = UPPER_ARM[1].atan2(UPPER_ARM[0]) - rise;
        let forearm =
            FOREARM[1].atan2(FOREARM[0]) - (up - upper * rise.sin()).atan2(out - upper * rise.cos());
        let joints = [pan, lift, forearm - lift, pitch - forearm, roll];
        // What is out of reach is not a number, and so in no range.
        joints
            .iter()
            .zip(self.ranges)
            .all(|(angle, [min, max])| (min..=max).contains(angle))
            .then_some(joints)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CHAIN: Chain = Chain { base: Pose::new(0.3, -1.0, 0.7), ranges: DESIGN_RANGES };

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_solution_reaches_its_point(
            out in 0.15..0.35, side in -0.1..0.1, z in 0.0..0.2, across_m in 0.0..0.03, roll in -2.0..2.0,
        ) {
            let point = CHAIN.base.to_map(Point::new(out, side, z));
            let joints = CHAIN.inverse(Grip::downward(point, across_m, roll)).unwrap();
            prop_assert!(CHAIN.grip(joints, across_m).point.distance(point) < 1e-9);
            prop_assert!((width_m(jaw_angle(2.0 * across_m)) - 2.0 * across_m).abs() < 1e-9);
        }
    }

    #[test]
    fn what_is_out_of_reach_has_no_solution() {
        for local in
            [Point::new(0.5, 0.0, 0.1), Point::new(-0.2, 0.0, 0.1), SHOULDER, Point::new(f64::NAN, 0.0, 0.0)]
        {
            assert_eq!(CHAIN.inverse(Grip::downward(CHAIN.base.to_map(local), 0.0, 0.0)), None, "{local}");
        }
    }
}
