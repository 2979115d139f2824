//! A world as coloured solids, for drawing.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::chemistry::Rgb;
use crate::geometry::Point;
use crate::mesh::{Mesh, MeshKey};
use crate::spatial::{Geom, Shape, Vec3};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solid {
    pub form: Form,
    /// Half its extent along each of its own axes.
    pub half: [f32; 3],
    pub center: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    pub color: Rgb,
    /// That which its form names. It is sent and stored apart, and the solid is not drawn until it has come.
    #[serde(skip)]
    pub mesh: Option<Arc<Mesh>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Cuboid,
    /// Along its own Z.
    Cylinder,
    Sphere,
    Mesh(MeshKey),
}

impl Solid {
    pub fn upright(form: Form, center: Point, size: Point, yaw: f64, color: Rgb) -> Self {
        let single = |point: Point| [point.x as f32, point.y as f32, point.z as f32];
        let (sin, cos) = (yaw as f32 / 2.0).sin_cos();
        Self {
            form,
            half: single(size.scaled(0.5)),
            center: single(center),
            rotation: [0.0, 0.0, sin, cos],
            color,
            mesh: None,
        }
    }
}

impl From<&Geom> for Solid {
    fn from(Geom { shape, pose, color }: &Geom) -> Self {
        let (form, half, mesh) = match shape {
            Shape::Cuboid { half } => (Form::Cuboid, *half, None),
            Shape::Cylinder { radius, half_height } => {
                (Form::Cylinder, Vec3::new(*radius, *radius, *half_height), None)
            }
            Shape::Sphere { radius } => (Form::Sphere, Vec3::splat(*radius), None),
            Shape::Mesh(mesh) => {
                let [least, most] = mesh.bounds();
                (Form::Mesh(mesh.key()), most.max(-least), Some(Arc::clone(mesh)))
            }
        };
        let (center, rotation) = (pose.translation.as_vec3().to_array(), pose.rotation.as_quat().to_array());
        Self { form, half: half.as_vec3().to_array(), center, rotation, color: *color, mesh }
    }
}

/// Where a picture is taken from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub eye: Point,
    pub target: Point,
    /// How wide the picture is at its target.
    pub width_m: f64,
}

/// Where a calibrated camera is, and how it projects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lens {
    pub eye: [f64; 3],
    /// From right, down and ahead to the map frame, as a quaternion: x, y, z, w.
    pub rotation: [f64; 4],
    /// In pixels.
    pub focal: f64,
    pub size: [usize; 2],
}

/// How a world looks. It is for people; an attached agent is refused it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub solids: Vec<Solid>,
    /// Each robot's id and camera.
    pub cameras: Vec<(String, View)>,
    /// It is what real robots measure and believe, and not a simulator's truth.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_belief: bool,
}

/// The meshes that have passed from a writer of figures to their reader. Each of the two keeps one.
#[derive(Debug, Default)]
pub struct Meshes(HashMap<MeshKey, Arc<Mesh>>);

impl Meshes {
    /// The figure's meshes that have not passed yet, until they have `enough` triangles. They count as passed.
    pub fn take_new(&mut self, figure: &Figure, enough: usize) -> Vec<Mesh> {
        let (mut new, mut triangles) = (Vec::new(), 0);
        for mesh in figure.solids.iter().filter_map(|solid| solid.mesh.as_ref()) {
            if triangles < enough && self.0.insert(mesh.key(), Arc::clone(mesh)).is_none() {
                triangles += mesh.triangles.len();
                new.push(Mesh::clone(mesh));
            }
        }
        new
    }

    pub fn add(&mut self, meshes: Vec<Mesh>) {
        self.0.extend(meshes.into_iter().map(|mesh| (mesh.key(), Arc::new(mesh))));
    }

    /// Gives each solid the mesh that it names.
    pub fn fill(&self, mut figure: Figure) -> Figure {
        for solid in &mut figure.solids {
            if let Form::Mesh(key) = solid.form {
                solid.mesh = self.0.get(&key).cloned();
            }
        }
        figure
    }
}
