//! Triangle meshes.

use std::fmt;

use glamx::DVec3 as Vec3;
use serde::{Deserialize, Serialize};

/// The least and the greatest corner of the tightest box along the axes.
pub fn bounds_of(points: impl IntoIterator<Item = Vec3>) -> [Vec3; 2] {
    let none = [Vec3::INFINITY, Vec3::NEG_INFINITY];
    points.into_iter().fold(none, |[least, most], point| [least.min(point), most.max(point)])
}

/// Make a changed one with [`Mesh::new`], which gives it its own key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Mesh {
    #[serde(skip_serializing)]
    key: MeshKey,
    pub vertices: Vec<[f32; 3]>,
    /// Indices into `vertices`.
    pub triangles: Vec<[u32; 3]>,
}

/// A hash of a mesh, by which frames refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MeshKey(pub u64);

#[derive(Deserialize)]
struct Stored {
    vertices: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
}

impl From<Stored> for Mesh {
    fn from(stored: Stored) -> Self {
        Self::new(stored.vertices, stored.triangles)
    }
}

/// This lets two handles on one mesh compare equal without a look at its vertices.
impl Eq for Mesh {}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mesh({} triangles, {:016x})", self.triangles.len(), self.key.0)
    }
}

impl Mesh {
    /// A triangle that names a vertex past the last is left out.
    pub fn new(vertices: Vec<[f32; 3]>, mut triangles: Vec<[u32; 3]>) -> Self {
        triangles.retain(|corners| corners.iter().all(|corner| (*corner as usize) < vertices.len()));
        let coordinates = vertices.as_flattened().iter().map(|coordinate| coordinate.to_bits());
        let words = coordinates.chain(triangles.as_flattened().iter().copied());
        // FNV-1a, a word at a time.
        let key = words.fold(0xcbf2_9ce4_8422_2325, |key: u64, word| {
            (key.rotate_left(5) ^ u64::from(word)).wrapping_mul(0x100_0000_01b3)
        });
        Self { key: MeshKey(key), vertices, triangles }
    }

    pub fn merged<'a>(meshes: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
        for mesh in meshes {
            let first = vertices.len() as u32;
            triangles.extend(mesh.triangles.iter().map(|corners| corners.map(|corner| corner + first)));
            vertices.extend(&mesh.vertices);
        }
        Self::new(vertices, triangles)
    }

    pub fn key(&self) -> MeshKey {
        self.key
    }

    pub fn points(&self) -> impl Iterator<Item = Vec3> + Clone {
        self.vertices.iter().map(point)
    }

    /// The corners of each triangle.
    pub fn faces(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.triangles.iter().map(|corners| corners.map(|corner| point(&self.vertices[corner as usize])))
    }

    /// The least and the greatest corner of the tightest box along the axes.
    pub fn bounds(&self) -> [Vec3; 2] {
        bounds_of(self.points())
    }

    #[must_use]
    pub fn mapped(&self, map: impl Fn(Vec3) -> Vec3) -> Self {
        Self::new(
            self.points().map(|point| map(point).as_vec3().to_array()).collect(),
            self.triangles.clone(),
        )
    }
}

fn point(&[x, y, z]: &[f32; 3]) -> Vec3 {
    Vec3::new(x.into(), y.into(), z.into())
}
