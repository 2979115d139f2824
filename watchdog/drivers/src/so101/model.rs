//! The arm's geometry. The lengths are those of its makers' URDF, in the frame of `base_link`: x is ahead, z is up,
//! and every joint is at zero in the middle of its range. The shapes are plain stand-ins for its parts.

use std::f64::consts::FRAC_PI_2;

use phy_workspaces::geometry::Point;
use phy_workspaces::profile::Approach;
use phy_workspaces::robot::{ArmModel, Chain, Gripper, Joint, Link, Rest};
use phy_workspaces::spatial::{Geom, Pose3, Quat, Vec3};

use super::{ARM, MOTORS};

pub(super) const DESIGN_RANGES: [[f64; 2]; 5] =
    [[-1.91986, 1.91986], [-1.74533, 1.74533], [-1.69, 1.69], [-1.65806, 1.65806], [-2.74385, 2.84121]];
/// On the pan axis, at the height of the lift axis.
pub(super) const SHOULDER: Point = Point::new(0.038_835_3, 0.0, 0.1166);
pub(super) const REACH_M: f64 = 0.44;
pub(super) const OPENING_M: f64 = 0.07;
/// Each joint's place on the link before, and its axis: pan (to the right), lift, elbow and wrist (all downward), roll.
const JOINTS: [(Vec3, Vec3); 5] = [
    (Vec3::new(SHOULDER.x, 0.0, 0.0624), Vec3::NEG_Z),
    (Vec3::new(0.030_399_2, 0.0, 0.0542), Vec3::Y),
    (Vec3::new(0.028, 0.0, 0.11257), Vec3::Y),
    (Vec3::new(0.1349, 0.0, 0.0052), Vec3::Y),
    (Vec3::new(0.0611, 0.0, 0.0), Vec3::NEG_X),
];
/// On the inner face of the fixed jaw.
const FINGERTIP: Vec3 = Vec3::new(0.098_127_4, 0.0, -0.0079);
/// From the moving jaw's hinge to the fingertip: along the hand, and across it.
const JAW: [f64; 2] = [0.074_727_4, -0.0281];
const LINK_RADIUS_M: f64 = 0.022;
/// So slow that a servo trails its goal by less than one step, which is then all that it goes on after a crash.
const JOINT_RAD_S: f64 = 0.38;
/// At the servo's stall.
const TORQUE_N_M: f64 = 1.9;
const HOME: [f64; 5] = [0.0, 0.0, 0.2, FRAC_PI_2 - 0.2, 0.0];
/// Folded, with the fingertip just above the table, where a limp arm stays.
const PARKED: [f64; 5] = [0.0, -1.68, 1.58, 1.0, 0.0];
const SHELL: [u8; 3] = [236, 196, 60];

/// `ranges` are the angles that a motion may aim for.
pub(super) fn arm(ranges: [[f64; 2]; 5]) -> ArmModel {
    let link = |index: usize| {
        let (origin, axis) = JOINTS[index];
        let geom = match JOINTS.get(index + 1) {
            Some((next, _)) => Geom::rod(Vec3::ZERO, *next, LINK_RADIUS_M, SHELL),
            None => Geom::cuboid([0.03, 0.04, 0.045], [0.015, 0.0, 0.003], SHELL),
        };
        let (name, limits) = (MOTORS[index].to_owned(), ranges[index]);
        let joint =
            Joint { name, slides: false, axis, limits, margin: 0.0, speed: JOINT_RAD_S, effort: TORQUE_N_M };
        Link::hinged(joint, origin, vec![geom])
    };
    let chain = Chain {
        root: vec![Geom::cuboid([0.09, 0.08, 0.06], [0.02, 0.0, 0.03], SHELL)],
        links: (0..JOINTS.len()).map(link).collect(),
        tool: Pose3::from_parts(FINGERTIP, Quat::from_rotation_x(FRAC_PI_2)),
    };
    ArmModel {
        name: ARM.to_owned(),
        chain,
        gripper: Gripper {
            has_fixed_jaw: true,
            opening_m: OPENING_M,
            finger_m: [0.068, 0.008, 0.018],
            overhang_m: 0.0,
            // The moving jaw swings a little below the fingertip.
            lowest_grip_m: 0.011,
        },
        shoulder: SHOULDER,
        approach: Approach::Down,
        max_tilt: std::f64::consts::PI,
        home: HOME.to_vec(),
        rest: Rest::Parked(PARKED.to_vec()),
    }
}

/// The gap at the fingertips, for an angle of the jaw from closed.
pub(super) fn width_m(jaw: f64) -> f64 {
    JAW[1] * jaw.cos() + JAW[0] * jaw.sin() - JAW[1]
}

pub(super) fn jaw_angle(width_m: f64) -> f64 {
    ((width_m + JAW[1]) / JAW[0].hypot(JAW[1])).min(1.0).asin() - JAW[1].atan2(JAW[0])
}

#[cfg(test)]
mod tests {
    use phy_motion::{Arm, ToolTarget};
    use proptest::prelude::*;

    use super::*;

    /// In the arm's own plane, link by link.
    fn closed_form(joints: &[f64]) -> Point {
        let &[pan, lift, elbow, wrist, roll] = joints else { unreachable!() };
        let links = [
            (0.028, 0.11257, lift),
            (0.1349, 0.0052, lift + elbow),
            (0.159_227_4, -0.0079 * roll.cos(), lift + elbow + wrist),
        ];
        let (out, up) = links.iter().fold((0.030_399_2, SHOULDER.z), |(x, z), (out, up, pitch)| {
            (x + out * pitch.cos() + up * pitch.sin(), z + up * pitch.cos() - out * pitch.sin())
        });
        phy_workspaces::geometry::Pose::new(SHOULDER.x, 0.0, -pan).to_map(Point::new(
            out,
            -0.0079 * roll.sin(),
            up,
        ))
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_solution_reaches_its_point_by_the_closed_form_too(
            out in 0.15..0.35, side in -0.1..0.1, z in 0.0..0.2, roll in -2.0..2.0, gap_m in 0.0..0.06,
        ) {
            let (arm, point) = (Arm::new(arm(DESIGN_RANGES)), Point::new(out, side, z));
            let joints = arm.reach(&HOME, ToolTarget { roll, ..arm.target_at(point) }).unwrap();
            prop_assert!(closed_form(&joints).distance(point) < 1e-6);
            prop_assert!((width_m(jaw_angle(gap_m)) - gap_m).abs() < 1e-9);
        }
    }

    #[test]
    fn what_is_out_of_reach_has_no_solution() {
        let arm = Arm::new(arm(DESIGN_RANGES));
        for point in [Point::new(0.5, 0.0, 0.1), Point::new(f64::NAN, 0.0, 0.0)] {
            assert_eq!(arm.reach(&HOME, arm.target_at(point)), None, "{point}");
        }
    }
}
