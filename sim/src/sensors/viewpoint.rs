//! Where a robot's pictures for people are taken from.

use phy_workspaces::figure::View;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Node;

use crate::world::World;

#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    eye: Point,
    ahead: Point,
}

impl Viewpoint {
    pub fn of(world: &World, robot: usize) -> Self {
        let (robot, physics) = (&world.robots[robot], &world.physics);
        let ahead = robot.pose(physics).to_map(Point::new(1.0, 0.0, 0.6 * robot.model.arms[0].height_m[1]));
        Self { eye: robot.eye(physics), ahead }
    }

    pub fn view(self, focus: Option<&Node>) -> View {
        let Self { eye, ahead } = self;
        match focus {
            Some(node) => {
                let target =
                    node.center.with_z(node.center.z.max(node.surface.map_or(0.0, |surface| surface.z)));
                View { eye, target, width_m: 1.2 * node.size.x.max(node.size.y).max(0.3) }
            }
            None => View { eye, target: ahead, width_m: 2.0 * eye.distance(ahead) },
        }
    }
}
