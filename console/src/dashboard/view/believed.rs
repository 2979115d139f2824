//! The scene as ENVIRONMENT.md has it, as solids.

use phy_workspaces::figure::{Form, Solid};
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::shape::ShapeKind;

use crate::dashboard::model::Model;

fn solid_of(node: &Node) -> Solid {
    if node.fixed {
        let size = node.size.with_z(node.clearing_z() - node.bottom_z());
        let center = node.center.with_z(node.bottom_z() + size.z / 2.0);
        return Solid::upright(Form::Cuboid, center, size, node.yaw, node.rgb.unwrap_or([176, 182, 190]));
    }
    let form = match node.shape {
        Some(ShapeKind::Box | ShapeKind::Mesh) => Form::Cuboid,
        Some(ShapeKind::Sphere) => Form::Sphere,
        _ => Form::Cylinder,
    };
    let (pose, color) = (node.pose(), node.rgb.unwrap_or([236, 132, 60]));
    let upright = Solid::upright(form, pose.translation.into(), node.own_size(), 0.0, color);
    Solid { rotation: pose.rotation.as_quat().to_array(), ..upright }
}

pub(super) fn solids(model: &Model) -> Vec<Solid> {
    let scene: &Scene = &model.files.scene.value;
    let floor = scene.floor.map(|floor| floor.footprint()).map(|area| {
        Solid::upright(
            Form::Cuboid,
            area.pose.point().with_z(-0.02),
            Point::new(2.0 * area.half[0], 2.0 * area.half[1], 0.02),
            0.0,
            [72, 80, 92],
        )
    });
    let nodes = scene.nodes.iter().filter(|node| !node.missing).map(solid_of);
    let robots = scene.robots.iter().flat_map(|(id, robot)| {
        if let Some([shoulder, tip]) = model.desk_arm(id) {
            // Only its ends are known here, so it is a string of beads.
            let bead = |at: Point| {
                Solid::upright(Form::Cylinder, at, Point::new(0.015, 0.015, 0.015), 0.0, [90, 160, 220])
            };
            let post = Solid::upright(
                Form::Cylinder,
                shoulder.with_z(shoulder.z / 2.0),
                Point::new(0.06, 0.06, shoulder.z),
                0.0,
                [90, 160, 220],
            );
            return (1..=12)
                .map(|step| bead(shoulder.toward(tip, f64::from(step) / 12.0)))
                .chain([post])
                .collect();
        }
        let pose = model.pose_of(id).unwrap_or(robot.pose);
        let (across, color) = (1.4 * robot.radius_m.max(0.15), [90, 160, 220]);
        let nose = pose.to_map(Point::new(across / 2.0, 0.0, 0.45));
        vec![
            Solid::upright(
                Form::Cylinder,
                pose.point().with_z(0.25),
                Point::new(across, across, 0.5),
                0.0,
                color,
            ),
            Solid::upright(
                Form::Cuboid,
                nose,
                Point::new(across / 2.0, 0.1, 0.12),
                pose.yaw,
                [240, 240, 240],
            ),
        ]
    });
    floor.into_iter().chain(nodes).chain(robots).collect()
}
