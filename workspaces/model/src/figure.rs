//! A world as coloured solids, for drawing.

use serde::{Deserialize, Serialize};

use crate::chemistry::Rgb;
use crate::geometry::Point;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solid {
    pub form: Form,
    /// Half its extent along each of its own axes.
    pub half: [f32; 3],
    pub center: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    pub color: Rgb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Cuboid,
    /// Along its own Z.
    Cylinder,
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
        }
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

/// How a simulated world really looks. It is for people; an attached agent is refused it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub solids: Vec<Solid>,
    /// Each robot's id and camera.
    pub cameras: Vec<(String, View)>,
}
