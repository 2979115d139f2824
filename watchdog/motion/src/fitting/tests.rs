use phy_model::geometry::{Point, Pose};
use phy_model::spatial::Shape;

use phy_model::spatial::Vec3;
use std::f64::consts::FRAC_PI_2;

use super::*;
use crate::Arm;
use crate::examples::{HAND_M, SIX_AXIS, fit};

const OTHERS: [&str; 3] = [
    include_str!("../../../../tests/fixtures/urdf/five_axis.urdf"),
    include_str!("../../../../tests/fixtures/urdf/scara.urdf"),
    include_str!("../../../../tests/fixtures/urdf/gantry.urdf"),
];
const SEVEN_AXIS: &str = include_str!("../../../../tests/fixtures/urdf/seven_axis.urdf");

fn fitted(text: &str) -> FittedArm {
    fit(text, 0.75).unwrap()
}

#[test]
fn the_fingers_are_where_the_files_lengths_put_them() {
    let (chain, quarter) = (fitted(SIX_AXIS).model.chain, FRAC_PI_2);
    for (joints, expected) in [
        ([0.0; 6], Vec3::new(0.03, 0.0, 0.75 + 0.97 + HAND_M)),
        ([quarter, 0.0, quarter, 0.0, quarter, 1.0], Vec3::new(0.0, 0.38, 0.75 + 0.56 - 0.06 - HAND_M)),
        ([0.0, quarter, 0.0, quarter, quarter, 0.0], Vec3::new(0.74, 0.06 + HAND_M, 0.95)),
    ] {
        assert!(chain.tool_pose(&joints).translation.distance(expected) < 1e-9, "{joints:?}");
    }
}

#[test]
fn what_a_profile_declares_reachable_has_a_solution_that_points_down_and_changes_smoothly() {
    for fitted in OTHERS.into_iter().chain([SIX_AXIS]).map(fitted) {
        let (declared, arm) = (fitted.envelope.declared(&fitted.model, 0.08), Arm::new(fitted.model));
        let spread = |n: u32, prime: f64| 2.0 * (f64::from(n) * prime.sqrt()).fract();
        let points =
            (0..10_000).map(|n| Point::new(spread(n, 2.0) - 1.0, spread(n, 3.0) - 1.0, spread(n, 5.0)));
        let points: Vec<Point> =
            points.filter(|point| declared.reaches(Pose::default(), *point, 0.0).is_ok()).collect();
        assert!(points.len() > 80, "{} {declared:?}", fitted.name);
        let solve = |point: Point| arm.solver().from_home(arm.target_at(point));
        for point in points {
            let what = format!("{} at {point}: {declared:?}", fitted.name);
            let joints = solve(point).expect(&what);
            let tool = arm.model.chain.tool_pose(&joints);
            assert!(
                tool.translation.distance(point.into()) < 2e-4 && (tool.rotation * Vec3::X).z < -0.9999,
                "{what}"
            );
            let beside = solve(point.along(1.0, 0.001)).expect(&what);
            assert!(phy_model::robot::widest_change(&joints, &beside) < 0.05, "{what}");
        }
        assert_eq!(solve(Point::new(1.5, 0.0, 1.0)), None);
    }
}

#[test]
fn the_elbow_rests_above_the_wrist_even_if_it_could_bend_the_other_way() {
    let model = fitted(OTHERS[0]).model;
    let heights: Vec<f64> = model.chain.frames(&model.home).map(|frame| frame.translation.z).collect();
    assert!(heights[2] > heights[3].max(heights[1]));
}

#[test]
fn an_arm_whose_wrist_has_little_range_rests_above_its_table_and_works_to_both_sides() {
    for text in [SEVEN_AXIS.to_owned(), SEVEN_AXIS.replace("lower=\"0.0\"", "lower=\"0.85\"")] {
        let FittedArm { model, envelope, .. } = fitted(&text);
        assert!(model.chain.tool_pose(&model.home).translation.z > 0.9, "{:?}", model.home);
        assert!(envelope.max_bearing > 1.5 && envelope.height_m[0] < 0.76, "{envelope:?}");
    }
}

#[test]
fn limits_and_efforts_narrow_the_profile() {
    let weak = SIX_AXIS.replace("effort=\"50\"", "effort=\"8\"").replace("lower=\"-2.9\"", "lower=\"-1\"");
    let (usual, weak) = (fitted(SIX_AXIS), fitted(&weak));
    assert!(usual.envelope.max_bearing == 2.0 && (0.7..1.0).contains(&weak.envelope.max_bearing));
    // With the forearm level, the elbow bears 4.7 N m of the arm, and 3.4 for each kilogram.
    assert!(usual.payload_kg == 3.0 && (0.9..1.1).contains(&weak.payload_kg), "{}", weak.payload_kg);
}

#[test]
fn a_missing_mesh_becomes_a_rod_to_the_next_joint() {
    let meshed = SIX_AXIS
        .replace("<cylinder radius=\"0.028\" length=\"0.24\"/>", "<mesh filename='$(find a)/b.stl'/>");
    let rod = fitted(&meshed).model.chain.links[3].geoms[0].clone();
    assert!(matches!(rod.shape, Shape::Cylinder { half_height, .. } if (half_height - 0.12).abs() < 1e-6));
    assert!((rod.pose.translation.length() - 0.12).abs() < 1e-6);
}
