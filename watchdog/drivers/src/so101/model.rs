//! The arm's model, at the pace at which a real one is driven.

use std::sync::Arc;

use phy_workspaces::robot::ArmModel;
pub(super) use phy_workspaces::so101::{DESIGN_RANGES, OPENING_M, SHOULDER, jaw_angle, width_m};

pub(super) const REACH_M: f64 = 0.44;
/// So slow that a servo trails its goal by less than one step, which is then all that it goes on after a crash.
const JOINT_RAD_S: f64 = 0.38;
/// No hand on a leader arm is that slow. This stays under the one step that a goal may make in a tick.
pub(super) const STREAM_PACE: f64 = 3.0;

/// `ranges` are the angles that a motion may aim for. A gripper's share is one of `jaw_rad`, its calibrated travel.
pub(super) fn arm(ranges: [[f64; 2]; 5], jaw_rad: f64) -> ArmModel {
    let mut arm = phy_workspaces::so101::arm(ranges, JOINT_RAD_S);
    if let Some(jaw) = arm.linkage.as_mut().and_then(|linkage| Arc::make_mut(linkage).links.first_mut()) {
        jaw.link.joint.limits[1] = jaw_rad;
    }
    arm
}

#[cfg(test)]
mod tests {
    use phy_motion::{Arm, ToolTarget};
    use phy_workspaces::geometry::Point;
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
            let (arm, point) = (Arm::new(arm(DESIGN_RANGES, 1.92)), Point::new(out, side, z));
            let joints = arm.reach(&arm.model.home, ToolTarget { roll, ..arm.target_at(point) }).unwrap();
            prop_assert!(closed_form(&joints).distance(point) < 1e-6);
            prop_assert!((width_m(jaw_angle(gap_m)) - gap_m).abs() < 1e-9);
        }
    }

    #[test]
    fn a_share_of_the_travel_is_as_wide_as_the_calibration_makes_it() {
        for jaw_rad in [1.0, 1.92, 2.8] {
            let modelled_m = Arm::new(arm(DESIGN_RANGES, jaw_rad)).width_at(0.25);
            assert!((modelled_m - width_m(0.25 * jaw_rad)).abs() < 1e-4, "{jaw_rad}: {modelled_m}");
        }
    }

    #[test]
    fn what_is_out_of_reach_has_no_solution() {
        let arm = Arm::new(arm(DESIGN_RANGES, 1.92));
        for point in [Point::new(0.5, 0.0, 0.1), Point::new(f64::NAN, 0.0, 0.0)] {
            assert_eq!(arm.reach(&arm.model.home, arm.target_at(point)), None, "{point}");
        }
    }
}
