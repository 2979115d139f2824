use phy_model::geometry::Point;
use phy_model::shape::ShapeKind;

use super::*;
use crate::examples::six_axis;

fn grasps(shape: ShapeKind, size: [f64; 3], rotation: Quat, approach: Approach) -> Vec<Grasp> {
    let size = Point::from(Vec3::from(size));
    let mut node = Node { shape: Some(shape), size, ..Node::default() };
    node.set_pose(Pose3::from_parts(Vec3::X * 0.4, rotation), &[shape.outline(size, [0; 3])]);
    node.move_to(node.center.with_z(node.size.z / 2.0));
    let parts: Vec<Geom> = shape.parts(size, [0; 3]).iter().map(|part| part.placed(&node.pose())).collect();
    let sampler = GraspSampler {
        arm: six_axis(),
        shoulder: Vec3::ZERO,
        unrolled_jaws: Vec3::Y,
        approach,
        is_approach_fixed: false,
    };
    sampler.grasps(&node, &parts).take(3).collect()
}

fn axes(grasp: &Grasp) -> [Vec3; 3] {
    Vec3::AXES.map(|axis| grasp.pose.rotation * axis)
}

#[test]
fn the_hand_turns_to_the_narrow_side_of_a_long_box() {
    let turn = Quat::from_rotation_z(1.1);
    let best = grasps(ShapeKind::Box, [0.15, 0.03, 0.04], turn, Approach::Down)[0];
    let [approach, closing, _] = axes(&best);
    assert!(approach.z < -0.999 && closing.dot(turn * Vec3::Y).abs() > 0.999, "{best:?}");
    assert!(
        (best.width_m - 0.03).abs() < 0.001
            && best.pose.translation.distance(Vec3::new(0.4, 0.0, 0.02)) < 0.001
    );
}

#[test]
fn a_fallen_cylinder_is_taken_across_its_axis_and_a_standing_one_from_the_wanted_side() {
    let fallen = Quat::from_rotation_z(0.5) * Quat::from_rotation_y(FRAC_PI_2);
    for grasp in grasps(ShapeKind::Cylinder, [0.05, 0.05, 0.14], fallen, Approach::Down) {
        assert!(axes(&grasp)[1].dot(fallen * Vec3::Z).abs() < 0.01 && (grasp.width_m - 0.05).abs() < 0.001);
    }
    let level = grasps(ShapeKind::Cylinder, [0.05, 0.05, 0.14], Quat::IDENTITY, Approach::Level)[0];
    assert!(axes(&level)[0].x > 0.999 && (level.pose.translation.z - 0.105).abs() < 0.001, "{level:?}");
}

#[test]
fn a_bowl_and_a_plate_are_taken_by_their_rims_and_a_cup_whole() {
    for (shape, size) in [(ShapeKind::Bowl, [0.14, 0.14, 0.05]), (ShapeKind::Plate, [0.18, 0.18, 0.02])] {
        let best = grasps(shape, size, Quat::IDENTITY, Approach::Down)[0];
        let out_m = (best.pose.translation - Vec3::X * 0.4).truncate().length();
        assert!(best.width_m < 0.008 && (out_m - size[0] / 2.0).abs() < 0.006, "{shape:?}: {best:?}");
    }
    assert!(grasps(ShapeKind::Cup, [0.07, 0.07, 0.09], Quat::IDENTITY, Approach::Down)[0].width_m > 0.06);
}

#[test]
fn what_is_too_wide_on_every_side_has_no_grasp() {
    assert!(grasps(ShapeKind::Sphere, [0.12; 3], Quat::IDENTITY, Approach::Down).is_empty());
    assert!(grasps(ShapeKind::Box, [0.12, 0.12, 0.02], Quat::IDENTITY, Approach::Down).is_empty());
}
