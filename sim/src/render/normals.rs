//! Normals for shading a mesh smoothly, with its creases kept sharp.

use std::collections::HashMap;

use phy_workspaces::mesh::Mesh;
use rapier3d::prelude::Vector;

/// Faces whose normals have a smaller cosine than this meet at a crease.
const CREASE: f32 = 0.8;
/// It bounds the work at the hub of a fan.
const MOST_NEIGHBOURS: usize = 64;

/// For each corner of each triangle. Corners are matched by place, since an STL file shares none.
pub(super) fn of(mesh: &Mesh) -> Vec<[Vector; 3]> {
    let faces =
        mesh.triangles.iter().map(|corners| corners.map(|at| Vector::from(mesh.vertices[at as usize])));
    let normal = |[a, b, c]: [Vector; 3]| (b - a).cross(c - a).normalize_or_zero();
    let key = |corner: Vector| corner.to_array().map(f32::to_bits);
    let mut around: HashMap<[u32; 3], Vec<Vector>> = HashMap::new();
    for face in faces.clone() {
        face.iter().for_each(|corner| around.entry(key(*corner)).or_default().push(normal(face)));
    }
    let smooth = |own: Vector, corner: Vector| {
        let neighbours = around.get(&key(corner)).into_iter().flatten().take(MOST_NEIGHBOURS);
        neighbours.filter(|other| other.dot(own) > CREASE).sum::<Vector>().normalize_or(own)
    };
    faces.map(|face| face.map(|corner| smooth(normal(face), corner))).collect()
}
