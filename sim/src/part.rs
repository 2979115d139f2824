//! The shapes and poses that the world and its robots are built of, as rapier has them.

use std::sync::Arc;

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::figure::{Form, Solid};
use phy_workspaces::geometry::Point;
use phy_workspaces::mesh::Mesh;
use phy_workspaces::spatial::{self, Geom};
use rapier3d::prelude::{CoefficientCombineRule, ColliderBuilder, Pose, Rotation, Vector};

pub(crate) const USUAL_FRICTION: f64 = 0.8;
/// The cost of a contact grows with them.
const HULL_POINTS: usize = 128;

/// A geom in rapier's single precision, for colliding and for drawing.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub shape: Shape,
    pub pose: Pose,
    pub color: Rgb,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Cuboid {
        half: Vector,
    },
    /// Along its own Z.
    Cylinder {
        radius: f32,
        half_height: f32,
    },
    Sphere {
        radius: f32,
    },
    /// With how far it reaches from its origin along each axis.
    Mesh(Arc<Mesh>, Vector),
}

pub(crate) fn vector(point: Point) -> Vector {
    Vector::new(point.x as f32, point.y as f32, point.z as f32)
}

pub(crate) fn point(vector: Vector) -> Point {
    Point::new(vector.x.into(), vector.y.into(), vector.z.into())
}

/// Upright at a place, turned by `yaw`.
pub(crate) fn upright(place: Point, yaw: f64) -> Pose {
    Pose::from_parts(vector(place), Rotation::from_rotation_z(yaw as f32))
}

impl From<Geom> for Part {
    fn from(Geom { shape, pose, color }: Geom) -> Self {
        let shape = match shape {
            spatial::Shape::Cuboid { half } => Shape::Cuboid { half: half.as_vec3() },
            spatial::Shape::Cylinder { radius, half_height } => {
                Shape::Cylinder { radius: radius as f32, half_height: half_height as f32 }
            }
            spatial::Shape::Sphere { radius } => Shape::Sphere { radius: radius as f32 },
            spatial::Shape::Mesh(mesh) => {
                let [least, most] = mesh.bounds();
                Shape::Mesh(mesh, most.max(-least).as_vec3())
            }
        };
        Self { shape, pose: pose.into(), color }
    }
}

impl Part {
    pub fn cuboid(size: [f64; 3], center: [f64; 3], color: Rgb) -> Self {
        Geom::cuboid(size, center, color).into()
    }

    pub fn cylinder(radius: f64, height: f64, center: [f64; 3], color: Rgb) -> Self {
        Geom::cylinder(radius, height, center, color).into()
    }

    pub fn rod(from: Vector, to: Vector, radius: f32, color: Rgb) -> Self {
        Geom::rod(from.as_dvec3(), to.as_dvec3(), radius.into(), color).into()
    }

    /// The same part, on a body at `pose`.
    pub fn placed(&self, pose: &Pose) -> Self {
        Self { shape: self.shape.clone(), pose: *pose * self.pose, color: self.color }
    }

    pub fn solid(&self) -> Solid {
        let (form, half) = match self.shape {
            Shape::Cuboid { half } => (Form::Cuboid, half.to_array()),
            Shape::Cylinder { radius, half_height } => (Form::Cylinder, [radius, radius, half_height]),
            Shape::Sphere { radius } => (Form::Sphere, [radius; 3]),
            Shape::Mesh(ref mesh, half) => (Form::Mesh(mesh.key()), half.to_array()),
        };
        Solid {
            form,
            half,
            center: self.pose.translation.to_array(),
            rotation: self.pose.rotation.to_array(),
            color: self.color,
            mesh: if let Shape::Mesh(mesh, _) = &self.shape { Some(Arc::clone(mesh)) } else { None },
        }
    }

    /// Massless. The more slippery of two surfaces decides their friction.
    pub fn collider(&self, friction: f64) -> ColliderBuilder {
        let builder = match self.shape {
            Shape::Cuboid { half } => ColliderBuilder::cuboid(half.x, half.y, half.z).position(self.pose),
            Shape::Cylinder { radius, half_height } => {
                // Rapier's cylinders lie along Y.
                let stood_up = Pose::from_rotation(Rotation::from_rotation_x(std::f32::consts::FRAC_PI_2));
                ColliderBuilder::cylinder(half_height, radius).position(self.pose * stood_up)
            }
            Shape::Sphere { radius } => ColliderBuilder::ball(radius).position(self.pose),
            Shape::Mesh(ref mesh, _) => {
                let hull = phy_motion::mesh::hull(mesh, HULL_POINTS);
                let points = hull.vertices.iter().copied().map(Vector::from).collect();
                let convex = ColliderBuilder::convex_mesh(points, &hull.triangles);
                // Single precision may leave too little of a sliver, whose box then does as well.
                convex.map(|convex| convex.position(self.pose)).unwrap_or_else(|| {
                    let [least, most] = hull.bounds().map(|corner| corner.as_vec3());
                    let half = (most - least) / 2.0;
                    ColliderBuilder::cuboid(half.x, half.y, half.z)
                        .position(self.pose.prepend_translation(least + half))
                })
            }
        };
        builder.density(0.0).friction(friction as f32).friction_combine_rule(CoefficientCombineRule::Min)
    }
}
