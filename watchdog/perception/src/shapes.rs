//! The space that a believed thing takes.

use phy_model::figure::Form;
use phy_model::geometry::Point;
use phy_model::spatial::{Geom, upright};
use phy_model::state::HANDLE_M;

use crate::track::Track;
use crate::tracker::Tracker;

const CONTAINER_WALL_M: f64 = 0.004;
const SHELF_WALL_M: f64 = 0.02;
/// A door's thickness, and how far before its furniture it hangs.
const DOOR_M: f64 = 0.01;
const DOOR_GAP_M: f64 = 0.01;
const GREY: [u8; 3] = [128; 3];

impl Track {
    /// Its outline, about its centre.
    pub fn outline(&self) -> Geom {
        let Point { x, y, z } = self.node.size;
        match self.form {
            Form::Cuboid | Form::Sphere | Form::Mesh(_) => Geom::cuboid([x, y, z], [0.0; 3], GREY),
            // Nobody knows which way it lies, so only its middle is sure to be there.
            Form::Cylinder if self.has_fallen_over => Geom::cylinder(x / 2.0, z.min(x), [0.0; 3], GREY),
            Form::Cylinder => Geom::cylinder(x / 2.0, z, [0.0; 3], GREY),
        }
    }
}

impl Tracker {
    /// In the map frame. A container is hollow, a shelf is open to one side, and a door's handle has its panel.
    pub fn geoms(&self, track: &Track) -> Vec<Geom> {
        let (node, pose) = (&track.node, upright(self.resting_center(track), track.node.yaw));
        let Point { x, y, z } = node.size;
        let slab = |size, center| Geom::cuboid(size, center, GREY);
        let floor = |top_z: f64| {
            let height = top_z - node.bottom_z();
            slab([x, y, height], [0.0, 0.0, (height - z) / 2.0])
        };
        let sides =
            |wall: f64| [-1.0, 1.0].map(|side| slab([x, wall, z], [0.0, side * (y - wall) / 2.0, 0.0]));
        let end = |wall: f64, side: f64| slab([wall, y, z], [side * (x - wall) / 2.0, 0.0, 0.0]);
        let own = match node.surface {
            Some(surface) if surface.contains => {
                let ends = [-1.0, 1.0].map(|side| end(CONTAINER_WALL_M, side));
                [floor(surface.z)].into_iter().chain(sides(CONTAINER_WALL_M)).chain(ends).collect()
            }
            Some(surface) if surface.open_yaw.is_some() => {
                let roof = self
                    .door_of(node)
                    .map(|_| slab([x, y, SHELF_WALL_M], [0.0, 0.0, (z - SHELF_WALL_M) / 2.0]));
                [floor(surface.z), end(SHELF_WALL_M, -1.0)]
                    .into_iter()
                    .chain(sides(SHELF_WALL_M))
                    .chain(roof)
                    .collect()
            }
            _ => vec![track.outline()],
        };
        own.into_iter().map(|geom| geom.placed(&pose)).chain(self.door_panel(track)).collect()
    }

    fn door_panel(&self, handle: &Track) -> Option<Geom> {
        let furniture = self.behind(&handle.node)?;
        let height = furniture.top_z() - furniture.surface?.z;
        let center = [
            furniture.size.x / 2.0 + DOOR_GAP_M + DOOR_M / 2.0,
            0.0,
            handle.node.center.z - HANDLE_M + height / 2.0,
        ];
        let panel = Geom::cuboid([DOOR_M, furniture.size.y, height], center, GREY);
        Some(panel.placed(&upright(furniture.center.with_z(0.0), furniture.yaw)))
    }
}
