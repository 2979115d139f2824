//! An object's mesh as convex pieces, which is how it collides.

use std::sync::Arc;

use phy_motion::mesh::hull;
use phy_workspaces::geometry::Point;
use phy_workspaces::mesh::Mesh;
use phy_workspaces::shape::bounds_in;
use phy_workspaces::spatial::{Geom, Pose3};
use rapier3d::parry::transformation::vhacd::{VHACD, VHACDParameters};
use rapier3d::prelude::Vector;

/// A mesh that fills this share of its hull is taken for convex.
const CONVEX: f64 = 0.9;
const MAX_PIECES: u32 = 16;
const VOXELS: u32 = 40;
/// The cost of a contact grows with these.
const WHOLE_POINTS: usize = 64;
const PIECE_POINTS: usize = 32;
/// A smaller share of the whole is a sliver, which would make a degenerate collider.
const SLIVER: f64 = 1e-3;

/// Both are in metres, about the middle of the box round the pieces.
#[derive(Debug)]
pub(crate) struct MeshShape {
    pub mesh: Arc<Mesh>,
    pub pieces: Arc<[Geom]>,
    pub size: Point,
}

fn volume(mesh: &Mesh) -> f64 {
    mesh.faces().map(|[a, b, c]| a.dot(b.cross(c))).sum::<f64>().abs() / 6.0
}

impl MeshShape {
    /// `None` for a mesh that is flat.
    pub fn new(mesh: &Mesh) -> Option<Self> {
        let whole = hull(mesh, WHOLE_POINTS);
        let ([least, most], whole_m3) = (mesh.bounds(), volume(&whole));
        if whole_m3 <= SLIVER * (most - least).element_product() {
            return None;
        }
        let mut hulls = if volume(mesh) > CONVEX * whole_m3 { Vec::new() } else { decomposed(mesh) };
        hulls.retain(|piece| volume(piece) > SLIVER * whole_m3);
        hulls.extend(hulls.is_empty().then_some(whole));
        let geoms = |hulls: Vec<Mesh>| hulls.into_iter().map(|hull| Geom::mesh(Arc::new(hull), [128; 3]));
        let [least, most] = bounds_in(&Pose3::IDENTITY, &Vec::from_iter(geoms(hulls.clone())));
        let centred = |mesh: &Mesh| mesh.mapped(|point| point - least.midpoint(most));
        let pieces = geoms(hulls.iter().map(centred).collect()).collect();
        Some(Self { mesh: Arc::new(centred(mesh)), pieces, size: (most - least).into() })
    }
}

fn decomposed(mesh: &Mesh) -> Vec<Mesh> {
    let points: Vec<Vector> = mesh.vertices.iter().copied().map(Vector::from).collect();
    let parameters =
        VHACDParameters { resolution: VOXELS, max_convex_hulls: MAX_PIECES, ..VHACDParameters::default() };
    // Cut from the triangles and not from the voxels, the pieces have the mesh's own outer faces.
    let cut = VHACD::decompose(&parameters, &points, &mesh.triangles, true)
        .compute_primitive_intersections(&points, &mesh.triangles);
    let solid = cut.into_iter().filter(|points| points.len() >= 4);
    solid
        .map(|points| {
            hull(&Mesh::new(points.iter().map(Vector::to_array).collect(), Vec::new()), PIECE_POINTS)
        })
        .collect()
}
