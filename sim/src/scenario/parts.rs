//! What each kind of object is made of.

use phy_workspaces::door::DRAWER_DEPTH_M;
use phy_workspaces::geometry::Point;
use phy_workspaces::spatial::{Geom, Pose3, Vec3};

use super::spec::PLATE_M;
use super::{Kind, ObjectSpec};

const SIDES: [f64; 2] = [-1.0, 1.0];
/// From the middle of a handle to the panel behind it.
const STEM_M: f64 = 0.065;

impl ObjectSpec {
    /// Its convex parts, from the middle of its underside.
    pub fn parts(&self) -> Vec<Geom> {
        let Point { x: depth, y: width, z: height } = self.size;
        let slab = |size: [f64; 3], x: f64, y: f64, z: f64| {
            Geom::cuboid(size, [x, y, z + size[2] / 2.0], self.color)
        };
        let about_middle = |geoms: &[Geom]| -> Vec<Geom> {
            geoms.iter().map(|geom| geom.placed(&Pose3::from_translation(Vec3::Z * height / 2.0))).collect()
        };
        let tall = self.outer_size().z;
        let carcass = || {
            let sides = SIDES.map(|y| slab([depth, 0.02, tall], 0.0, y * (width - 0.02) / 2.0, 0.0));
            let roof = self.kind.has_door().then(|| slab([depth, width, 0.02], 0.0, 0.0, tall - 0.02));
            [slab([0.02, width, tall], -(depth - 0.02) / 2.0, 0.0, 0.0)].into_iter().chain(sides).chain(roof)
        };
        match self.kind {
            Kind::Table if height < 0.1 => vec![slab([depth, width, 0.04], 0.0, 0.0, height - 0.04)],
            Kind::Table => {
                let leg = |x: f64, y: f64| {
                    slab([0.05, 0.05, height - 0.04], x * (depth - 0.06) / 2.0, y * (width - 0.06) / 2.0, 0.0)
                };
                let legs = SIDES.iter().flat_map(|&x| SIDES.map(|y| leg(x, y)));
                legs.chain([slab([depth, width, 0.04], 0.0, 0.0, height - 0.04)]).collect()
            }
            Kind::Shelf | Kind::Cabinet | Kind::Fixture => {
                [slab([depth, width, 0.03], 0.0, 0.0, height - 0.03)].into_iter().chain(carcass()).collect()
            }
            Kind::Drawer => carcass()
                .chain([slab([depth, width, height - DRAWER_DEPTH_M - 0.015], 0.0, 0.0, 0.0)])
                .collect(),
            Kind::Door => {
                let stems = [0.0, height - 0.01].map(|z| slab([STEM_M, 0.01, 0.01], -STEM_M / 2.0, 0.0, z));
                let leaf = about_middle(&self.door.map(|door| door.leaf(self.color)).unwrap_or_default());
                let bar = Geom::cylinder(depth / 2.0, height, [0.0, 0.0, height / 2.0], [214, 218, 222]);
                [bar].into_iter().chain(leaf).chain(stems).collect()
            }
            Kind::Rack | Kind::Tray => {
                let rails = SIDES.map(|x| slab([0.004, width, height], x * (depth - 0.004) / 2.0, 0.0, 0.0));
                let ends = SIDES.map(|y| slab([depth, 0.004, height], 0.0, y * (width - 0.004) / 2.0, 0.0));
                [slab([depth, width, PLATE_M], 0.0, 0.0, 0.0)].into_iter().chain(rails).chain(ends).collect()
            }
            _ => match &self.mesh {
                Some(mesh) => about_middle(&mesh.pieces),
                None => about_middle(&self.shape.parts(self.size, self.color)),
            },
        }
    }

    /// The same as it is drawn.
    pub fn looks(&self) -> Vec<Geom> {
        let middle = Pose3::from_translation(Vec3::Z * self.size.z / 2.0);
        self.mesh
            .as_ref()
            .map_or_else(|| self.parts(), |it| vec![Geom::mesh(it.mesh.clone(), self.color).placed(&middle)])
    }
}
