use phy_model::geometry::{Point, Pose};
use phy_model::spatial::Shape;

use phy_model::spatial::Vec3;
use std::f64::consts::FRAC_PI_2;

use super::*;
use crate::Arm;
use crate::examples::{HAND_M, LINKAGE, LINKAGE_HAND, SIX_AXIS, fit, mjcf, mounting, parse};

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

fn with_hand(hand: &str) -> Description {
    let mut description = parse(&SIX_AXIS.replace("</robot>", hand)).unwrap();
    let palm = include_str!("../../../../tests/fixtures/urdf/palm.obj");
    description.load_meshes(|name| Some(crate::mesh::read_copy(name.as_ref(), palm))).unwrap();
    description
}

/// Two fingers of 60 mm, from 20 mm past the link `tool`, that slide 30 mm each.
fn sliding_fingers() -> String {
    let finger = |name: &str, side: f64, mimic: &str| {
        let (inner, range) =
            (0.005 * side, if side > 0.0 { "lower='0' upper='0.03'" } else { "lower='-0.03' upper='0'" });
        format!(
            "<link name='{name}'><collision><origin xyz='{inner} 0 0.03'/><geometry><box size='0.01 0.02 0.06'/></geometry></collision></link>
            <joint name='{name}' type='prismatic'><parent link='tool'/><child link='{name}'/><origin xyz='0 0 0.02'/>
            <axis xyz='1 0 0'/><limit {range} effort='12'/>{mimic}</joint>"
        )
    };
    finger("a", 1.0, "") + &finger("b", -1.0, "<mimic joint='a' multiplier='-1'/>") + "</robot>"
}

fn assert_near(measured: &[f64], expected: &[f64], within: f64) {
    assert!(
        measured.iter().zip(expected).all(|(a, b)| (a - b).abs() < within),
        "{measured:?}, not {expected:?}"
    );
}

#[test]
fn sliding_fingers_are_measured_and_the_keys_still_override_them() {
    let description = with_hand(&sliding_fingers());
    let arm = |mounting: Mounting| super::fit(&description, &mounting).unwrap().remove(0);
    let FittedArm { model, payload_kg, .. } = arm(mounting(0.75));
    let Gripper { opening_m, finger_m: [_, thickness, width], has_fixed_jaw, .. } = model.gripper;
    // The flange is 20 mm past the last joint, and the tool 5 mm short of the fingertips.
    assert_near(
        &[opening_m, thickness, width, model.chain.tool.translation.z],
        &[0.06, 0.01, 0.02, 0.095],
        1e-5,
    );
    assert!(!has_fixed_jaw && (model.chain.tool.rotation * Vec3::Y).x.abs() > 0.999);
    assert_near(&[model.linkage.unwrap().force_n, payload_kg], &[12.0, 1.2], 0.011);

    let by_its_finger = arm(Mounting { tip: description.link_named("b"), ..mounting(0.75) });
    assert!(by_its_finger.model.linkage.is_some() && by_its_finger.model.chain.links.len() == 6);
    let replaced = arm(Mounting { keeps_own_gripper: false, ..mounting(0.75) }).model;
    assert!(replaced.linkage.is_none() && (replaced.chain.tool.translation.z - 0.02 - HAND_M).abs() < 1e-9);
}

#[test]
fn a_hinged_jaw_closes_on_the_face_of_a_concave_fixed_one() {
    let hand = include_str!("../../../../tests/fixtures/urdf/hinged_jaw.part");
    let model = super::fit(&with_hand(hand), &mounting(0.75)).unwrap().remove(0).model;
    assert!(model.gripper.has_fixed_jaw && model.chain.links.len() == 6);
    assert_near(&model.chain.tool.translation.to_array(), &[0.0, -0.015, 0.12], 0.001);
    // One hull of the whole palm would leave no throat at all.
    assert!(model.gripper.finger_m[0] > 0.06, "{:?}", model.gripper);
    let parallel = model.linkage.unwrap().stop_at(|stop| stop.positions[0], 0.0);
    assert_near(&parallel.faces_m, &[0.04, 0.0], 0.001);

    let without_its_mesh = fitted(&SIX_AXIS.replace("</robot>", hand)).model;
    assert!(without_its_mesh.linkage.is_none() && without_its_mesh.chain.links.len() == 6);
}

#[test]
fn the_pads_of_a_closed_linkage_stay_parallel_and_its_camera_is_on_the_hand() {
    let arm = super::fit(&mjcf(LINKAGE, LINKAGE_HAND).unwrap(), &mounting(0.75)).unwrap().remove(0);
    let linkage = arm.model.linkage.unwrap();
    assert_near(&[linkage.stops[0].width_m(), arm.model.gripper.opening_m], &[0.0, 0.08], 1e-4);
    let index = |name: &str| linkage.links.iter().position(|finger| finger.link.joint.name == name).unwrap();
    for stop in &linkage.stops {
        let [knuckle, others @ ..] =
            ["left", "left_pad", "left_strut", "right"].map(|name| stop.positions[index(name)]);
        assert_near(&others, &[-knuckle, knuckle, knuckle], 1e-3);
    }
    // The open knuckles end 50 mm out, where the pads' backs are at 48.
    let widest = |width_m| linkage.hulls(width_m).iter().map(|hull| hull.bounds()[1].y).fold(0.0, f64::max);
    assert_near(&[widest(0.08), widest(0.0)], &[0.054, 0.034], 0.001);
    let camera = arm.camera.unwrap();
    assert!((camera.pose.rotation * Vec3::X).x > 0.999 && (camera.field_rad - PI / 3.0).abs() < 1e-9);
}

#[test]
fn an_arm_that_faces_sideways_is_turned_on_its_mount() {
    let sideways = fitted(&SIX_AXIS.replace("lower=\"-2.9\" upper=\"2.9\"", "lower='0.3' upper='2.8'"));
    assert!(sideways.envelope.max_bearing > 1.0 && (sideways.model.home[0] - FRAC_PI_2).abs() < 1e-3);
}
