//! The space that a believed thing takes.

use phy_model::door::Door;
use phy_model::geometry::Point;
use phy_model::scene::{Node, Surface};
use phy_model::shape::{ShapeKind, WALL_M};
use phy_model::spatial::{Geom, Pose3, upright};

use crate::track::Track;
use crate::tracker::Tracker;

const SHELF_WALL_M: f64 = 0.02;
const GREY: [u8; 3] = [128; 3];

fn placed(geoms: &[Geom], pose: &Pose3) -> Vec<Geom> {
    geoms.iter().map(|geom| geom.placed(pose)).collect()
}

impl Track {
    pub(crate) fn shape(&self) -> ShapeKind {
        self.node.shape.unwrap_or(ShapeKind::Box)
    }

    /// About its own middle. It may fill a hollow.
    pub(crate) fn own_outline(&self) -> Vec<Geom> {
        self.pieces
            .as_deref()
            .map_or_else(|| vec![self.shape().outline(self.node.own_size(), GREY)], <[Geom]>::to_vec)
    }

    /// The same, with the upright box round it at `frame`.
    pub fn outline(&self, frame: &Pose3) -> Vec<Geom> {
        placed(&self.own_outline(), &(*frame * self.node.local_pose()))
    }

    /// Its convex parts, with the upright box round it at `frame`.
    pub fn parts(&self, frame: &Pose3) -> Vec<Geom> {
        match self.node.is_hollow() {
            true => {
                placed(&self.shape().parts(self.node.own_size(), GREY), &(*frame * self.node.local_pose()))
            }
            false => self.outline(frame),
        }
    }
}

impl Tracker {
    /// In the map frame. A container is hollow, a shelf is open to one side, and a door's handle has its panel.
    pub fn geoms(&self, track: &Track) -> Vec<Geom> {
        let (node, frame) = (&track.node, upright(self.resting_center(track), track.node.yaw));
        let mut geoms = match node
            .surface
            .filter(|_| node.fixed && !node.is_hollow())
            .and_then(|surface| self.walls(node, surface))
        {
            Some(walls) => placed(&walls, &frame),
            None => track.parts(&frame),
        };
        if let Some(door) = self.door(node) {
            geoms.extend(placed(&door.leaf(GREY), &door.handle_at(door.share_at(node.center))));
        }
        geoms
    }

    pub fn door(&self, handle: &Node) -> Option<Door> {
        Door::of(handle, self.nodes())
    }

    /// About its middle. `None` for furniture that is as good as solid.
    fn walls(&self, node: &Node, surface: Surface) -> Option<Vec<Geom>> {
        let Point { x, y, z } = node.size;
        let slab = |size, center| Geom::cuboid(size, center, GREY);
        let height = surface.z - node.bottom_z();
        let floor = slab([x, y, height], [0.0, 0.0, (height - z) / 2.0]);
        let sides =
            |wall: f64| [-1.0, 1.0].map(|side| slab([x, wall, z], [0.0, side * (y - wall) / 2.0, 0.0]));
        let end = |wall: f64, side: f64| slab([wall, y, z], [side * (x - wall) / 2.0, 0.0, 0.0]);
        match surface {
            Surface { drawn_m: Some(_), .. } => None,
            Surface { contains: true, .. } => {
                Some([floor, end(WALL_M, -1.0), end(WALL_M, 1.0)].into_iter().chain(sides(WALL_M)).collect())
            }
            Surface { open_yaw: Some(_), .. } => {
                let roof = self
                    .door_of(node)
                    .map(|_| slab([x, y, SHELF_WALL_M], [0.0, 0.0, (z - SHELF_WALL_M) / 2.0]));
                Some(
                    [floor, end(SHELF_WALL_M, -1.0)]
                        .into_iter()
                        .chain(sides(SHELF_WALL_M))
                        .chain(roof)
                        .collect(),
                )
            }
            _ => None,
        }
    }
}
