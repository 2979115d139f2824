use phy_workspaces::geometry::{Bounds, Point, Pose};

use super::*;
use crate::robot::Model;
use crate::urdf::Urdf;

const SIX_AXIS: &str = include_str!("../../../../scenarios/urdf/six_axis.urdf");
const OTHERS: [&str; 3] = [
    include_str!("../../../../tests/fixtures/urdf/five_axis.urdf"),
    include_str!("../../../../tests/fixtures/urdf/scara.urdf"),
    include_str!("../../../../tests/fixtures/urdf/gantry.urdf"),
];

fn model(text: &str) -> Model {
    let mounting = Mounting { height_m: 0.75, tip: None, tip_axis: DVec3::Z };
    Model::of_urdf(&Urdf::parse(text).unwrap(), &mounting).unwrap()
}

#[test]
fn the_fingers_are_where_the_files_lengths_put_them() {
    let (model, quarter) = (model(SIX_AXIS), std::f64::consts::FRAC_PI_2);
    let arm = &model.arms[0];
    for (joints, expected) in [
        ([0.0; 6], Point::new(0.03, 0.0, 0.75 + 0.97 + HAND_M)),
        ([quarter, 0.0, quarter, 0.0, quarter, 1.0], Point::new(0.0, 0.38, 0.75 + 0.56 - 0.06 - HAND_M)),
        ([0.0, quarter, 0.0, quarter, quarter, 0.0], Point::new(0.74, 0.06 + HAND_M, 0.95)),
    ] {
        assert!(arm.point_of(arm.forward(&joints)).distance(expected) < 1e-9, "{joints:?}");
    }
}

#[test]
fn what_a_profile_declares_reachable_has_a_solution_that_points_down_and_changes_smoothly() {
    for model in OTHERS.into_iter().chain([SIX_AXIS]).map(model) {
        let limits = model.limits(Bounds { min: Point::default(), max: Point::default() });
        let (arm, declared) = (&model.arms[0], model.profile("robot", limits).arms.remove(0));
        let spread = |n: u32, prime: f64| 2.0 * (f64::from(n) * prime.sqrt()).fract();
        let points =
            (0..10_000).map(|n| Point::new(spread(n, 2.0) - 1.0, spread(n, 3.0) - 1.0, spread(n, 5.0)));
        let points: Vec<Point> =
            points.filter(|point| declared.reaches(Pose::default(), *point, 0.0).is_ok()).collect();
        assert!(points.len() > 80, "{} {declared:?}", model.description);
        for point in points {
            let what = format!("{} at {point}: {declared:?}", model.description);
            let joints = arm.inverse(arm.aim_at(point)).expect(&what);
            let fingers = arm.chain().unwrap().chain.placed(&joints).fingers;
            assert!(
                arm.point_of(arm.forward(&joints)).distance(point) < 2e-4 && fingers.x_axis().z < -0.9999,
                "{what}"
            );
            let beside = arm.inverse(arm.aim_at(point.along(1.0, 0.001))).expect(&what);
            assert!(joints.iter().zip(beside).all(|(here, there)| (here - there).abs() < 0.05), "{what}");
        }
        assert_eq!(arm.inverse(arm.aim_at(Point::new(1.5, 0.0, 1.0))), None);
    }
}

#[test]
fn the_elbow_rests_above_the_wrist_even_if_it_could_bend_the_other_way() {
    let model = model(OTHERS[0]);
    let arm = model.arms[0].chain().unwrap();
    let frames = arm.chain.placed(&arm.solver.home).segments;
    assert!(frames[2].place.z > frames[3].place.z.max(frames[1].place.z));
}

#[test]
fn limits_and_efforts_narrow_the_profile() {
    let weak = SIX_AXIS.replace("effort=\"50\"", "effort=\"8\"").replace("lower=\"-2.9\"", "lower=\"-1\"");
    let (usual, weak) = (model(SIX_AXIS), model(&weak));
    let bearing = |model: &Model| model.arms[0].chain().unwrap().envelope.max_bearing;
    assert!(bearing(&usual) == 2.0 && (0.7..1.0).contains(&bearing(&weak)));
    // With the forearm level, the elbow bears 4.7 N m of the arm, and 3.4 for each kilogram.
    assert!(usual.payload_kg == 3.0 && (0.9..1.1).contains(&weak.payload_kg), "{}", weak.payload_kg);
}

#[test]
fn a_mesh_becomes_a_rod_to_the_next_joint() {
    let model = model(
        &SIX_AXIS
            .replace("<cylinder radius=\"0.028\" length=\"0.24\"/>", "<mesh filename='$(find a)/b.stl'/>"),
    );
    let [rod] = model.arms[0].chain().unwrap().chain.segments[3].parts[..] else { panic!() };
    assert!((rod.solid().half[2] - 0.12).abs() < 1e-6 && (rod.pose.translation.x - 0.12).abs() < 1e-6);
}
