//! What a policy observes: two cameras, depth, and the first arm's own state, all in the frame of the base.

use phy_hal::target::{Array, Frame, Sensed};
use phy_workspaces::figure::View;
use phy_workspaces::geometry::{Point, Pose};

use crate::part::{point, vector};
use crate::render::Canvas;
use crate::world::World;

const PIXELS: usize = 224;

pub(crate) fn sense(world: &World, index: usize) -> Sensed {
    let (robot, physics) = (&world.robots[index], &world.physics);
    let (arm, base) = (&robot.arms[0], robot.pose(physics));
    let (tool, [left, right]) =
        (arm.model.chain.tool_pose(&arm.joints(physics)), arm.gripper.positions(physics));
    let (hand, turn) = (Point::from(tool.translation), tool.rotation.as_quat());
    let axis_angle = point(turn.to_scaled_axis());
    let joints: Vec<f64> = robot.arms.iter().flat_map(|arm| arm.joints(physics)).collect();
    let vectors = [
        ("state", &[hand.x, hand.y, hand.z, axis_angle.x, axis_angle.y, axis_angle.z, left, -right][..]),
        ("eef_position", &[hand.x, hand.y, hand.z]),
        ("joint_positions", &joints),
        ("base_pose", &[base.x, base.y, base.yaw]),
    ];
    let numbers: Frame = vectors.map(|(key, numbers)| (key.to_owned(), Array::vector(numbers))).into();

    let (eye, work) = (
        robot.eye(physics),
        base.to_map(arm.model.shoulder.along(0.0, 1.25 * arm.spec.link_m).with_z(arm.spec.height_m[0])),
    );
    let head = View { eye, target: work, width_m: 1.4 * eye.distance(work) };
    let on_hand =
        |ahead, above| base.to_map(point(vector(hand) + turn * vector(Point::new(ahead, 0.0, above))));
    let wrist = View { eye: on_hand(-0.09, 0.07), target: on_hand(0.06, -0.02), width_m: 0.3 };
    let own = arm
        .spec
        .fitted()
        .and_then(|fitted| fitted.camera)
        .map(|own| (arm.tool(physics) * own.pose, own.field_rad));
    let solids = world.solids(Some(index));
    let mut sensed = Sensed::new(world.tick, move || {
        let wrist = match own {
            Some((pose, field_rad)) => Canvas::through(PIXELS, PIXELS, pose.into(), field_rad),
            None => Canvas::new(PIXELS, PIXELS, wrist),
        };
        let [head, wrist] = [Canvas::new(PIXELS, PIXELS, head), wrist].map(|mut canvas| {
            solids.iter().for_each(|solid| canvas.draw(solid));
            canvas
        });
        let image =
            |canvas: Canvas| Array::of_bytes(&[PIXELS, PIXELS, 3], canvas.into_pixels().into_flattened());
        let arrays = [
            ("depth", Array::of_floats(&[PIXELS, PIXELS], &head.depths())),
            ("camera_intrinsics", Array::of_floats(&[3, 3], head.intrinsics().as_flattened())),
            ("camera_pose", Array::of_floats(&[4, 4], &in_base(&head, base))),
            ("image", image(head)),
            ("wrist_image", image(wrist)),
        ];
        arrays.into_iter().filter_map(|(key, array)| Some((key.to_owned(), array.ok()?))).collect()
    });
    sensed.numbers = numbers;
    sensed
}

/// The matrix from the camera's frame to the base's, row by row.
fn in_base(canvas: &Canvas, base: Pose) -> Vec<f32> {
    let (eye, axes) = canvas.pose();
    let [right, down, ahead] = axes.map(|axis| vector(Pose::new(0.0, 0.0, base.yaw).to_local(point(axis))));
    let eye = vector(base.to_local(point(eye)));
    (0..3).flat_map(|row| [right[row], down[row], ahead[row], eye[row]]).chain([0.0, 0.0, 0.0, 1.0]).collect()
}
