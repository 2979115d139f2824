//! Poses and solid shapes in three dimensions.

use std::sync::Arc;

pub use glamx::{DMat3 as Mat3, DMat4 as Mat4, DPose3 as Pose3, DQuat as Quat, DVec3 as Vec3};

use crate::chemistry::Rgb;
use crate::geometry::{Point, Pose};
use crate::mesh::Mesh;
pub use crate::mesh::bounds_of;

impl From<Point> for Vec3 {
    fn from(Point { x, y, z }: Point) -> Self {
        Self::new(x, y, z)
    }
}

impl From<Vec3> for Point {
    fn from(vector: Vec3) -> Self {
        Self::new(vector.x, vector.y, vector.z)
    }
}

impl From<Pose> for Pose3 {
    fn from(pose: Pose) -> Self {
        upright(pose.point(), pose.yaw)
    }
}

/// At a place, turned about the vertical by `yaw`.
pub fn upright(place: Point, yaw: f64) -> Pose3 {
    Pose3::from_parts(place.into(), Quat::from_rotation_z(yaw))
}

/// The frame whose X is `axis`, which has length one.
pub fn along(axis: Vec3) -> Pose3 {
    Pose3::from_rotation(Quat::from_rotation_arc(Vec3::X, axis))
}

/// The heading of a direction on the ground.
pub fn heading(direction: Vec3) -> f64 {
    direction.y.atan2(direction.x)
}

/// The outer product of a vector with itself.
pub fn outer(vector: Vec3) -> Mat3 {
    Mat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Cuboid {
        half: Vec3,
    },
    /// Along its own Z.
    Cylinder {
        radius: f64,
        half_height: f64,
    },
    Sphere {
        radius: f64,
    },
    /// It collides as the convex hull of its vertices, and is drawn as its triangles.
    Mesh(Arc<Mesh>),
}

/// A coloured shape at a pose.
#[derive(Clone, Debug, PartialEq)]
pub struct Geom {
    pub shape: Shape,
    pub pose: Pose3,
    pub color: Rgb,
}

impl Geom {
    pub fn cuboid(size: [f64; 3], center: [f64; 3], color: Rgb) -> Self {
        Self::at(Shape::Cuboid { half: Vec3::from(size) / 2.0 }, center, color)
    }

    pub fn cylinder(radius: f64, height: f64, center: [f64; 3], color: Rgb) -> Self {
        Self::at(Shape::Cylinder { radius, half_height: height / 2.0 }, center, color)
    }

    pub fn sphere(radius: f64, center: [f64; 3], color: Rgb) -> Self {
        Self::at(Shape::Sphere { radius }, center, color)
    }

    pub fn mesh(mesh: Arc<Mesh>, color: Rgb) -> Self {
        Self::at(Shape::Mesh(mesh), [0.0; 3], color)
    }

    /// A cylinder between two points.
    pub fn rod(from: Vec3, to: Vec3, radius: f64, color: Rgb) -> Self {
        let rotation = Quat::from_rotation_arc(Vec3::Z, (to - from).normalize_or(Vec3::Z));
        let shape = Shape::Cylinder { radius, half_height: from.distance(to) / 2.0 };
        Self { shape, pose: Pose3::from_parts((from + to) / 2.0, rotation), color }
    }

    fn at(shape: Shape, center: [f64; 3], color: Rgb) -> Self {
        Self { shape, pose: Pose3::from_translation(center.into()), color }
    }

    /// The same geom, on a body at `pose`.
    #[must_use]
    pub fn placed(&self, pose: &Pose3) -> Self {
        Self { shape: self.shape.clone(), pose: *pose * self.pose, color: self.color }
    }

    /// The least and the greatest corner of the tightest box along the axes.
    pub fn bounds(&self) -> [Vec3; 2] {
        let turn = self.pose.rotation;
        let half = match self.shape {
            Shape::Cuboid { half } => {
                (turn * Vec3::X).abs() * half.x
                    + (turn * Vec3::Y).abs() * half.y
                    + (turn * Vec3::Z).abs() * half.z
            }
            Shape::Cylinder { radius, half_height } => {
                let axis = turn * Vec3::Z;
                axis.abs() * half_height + axis.map(|cos| (1.0 - cos * cos).max(0.0).sqrt()) * radius
            }
            Shape::Sphere { radius } => Vec3::splat(radius),
            Shape::Mesh(ref mesh) => {
                let turn = Mat3::from_quat(turn);
                return bounds_of(mesh.points().map(|point| turn * point))
                    .map(|end| end + self.pose.translation);
            }
        };
        [self.pose.translation - half, self.pose.translation + half]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_tight_for_turned_shapes() {
        let rod = Geom::rod(Vec3::ZERO, Vec3::new(0.3, 0.0, 0.4), 0.1, [0; 3]).bounds();
        assert!(rod[0].abs_diff_eq(Vec3::new(-0.08, -0.1, -0.06), 1e-9), "{rod:?}");
        let turned = upright(Point::new(1.0, 0.0, 0.0), std::f64::consts::FRAC_PI_2);
        let cuboid = Geom::cuboid([0.2, 0.4, 0.6], [0.0; 3], [0; 3]).placed(&turned).bounds();
        assert!(cuboid[1].abs_diff_eq(Vec3::new(1.2, 0.1, 0.3), 1e-9), "{cuboid:?}");
    }
}
