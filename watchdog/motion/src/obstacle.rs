//! What an arm must keep clear of, and how far two sets of shapes are apart.

use parry3d::math::{Pose, Vector};
use parry3d::query::details::contact_support_map_support_map;
use parry3d::shape::{Cuboid, Cylinder, SupportMap};
use phy_model::spatial::{Geom, Pose3, Quat, Shape, Vec3};

/// A belief is this inexact, and what is put down meets what it is put on, so a shallower overlap is no collision.
pub(crate) const TOUCH_M: f64 = 0.002;
/// What is kept from another robot, whose place is only as good as both calibrations.
const BERTH_M: f64 = 0.015;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObstacleKind {
    Thing,
    KeepOutZone,
    /// Another arm of the same robot.
    OwnArm,
    OtherRobot,
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The id of the thing or the robot, or the name of the zone.
    pub name: String,
    pub kind: ObstacleKind,
    pub(crate) geoms: Vec<Bounded>,
    pub(crate) bounds: [Vec3; 2],
}

impl Obstacle {
    /// The geoms are in the map frame.
    pub fn new(name: &str, kind: ObstacleKind, geoms: impl IntoIterator<Item = Geom>) -> Self {
        let geoms: Vec<Bounded> = geoms.into_iter().map(Bounded::new).collect();
        Self { name: name.to_owned(), kind, bounds: bounds_of(&geoms), geoms }
    }

    /// The least distance that is no collision.
    pub(crate) fn margin_m(&self) -> f64 {
        if self.kind == ObstacleKind::OtherRobot { BERTH_M } else { -TOUCH_M }
    }

    /// Whether any of it may be within a distance of a point.
    pub fn is_within(&self, metres: f64, of: Vec3) -> bool {
        overlap(&self.bounds, &[of, of], metres)
    }

    pub fn collides_with(&self, other: &Self) -> bool {
        let margin_m = self.margin_m().max(other.margin_m());
        let near = self.geoms.iter().filter(|geom| overlap(&geom.bounds, &other.bounds, margin_m));
        near.flat_map(|geom| other.geoms.iter().map(move |other| (geom, other)))
            .any(|(geom, other)| gap(geom, other, margin_m).is_some())
    }
}

/// A geom with its box, which spares most exact queries.
#[derive(Clone, Debug)]
pub(crate) struct Bounded {
    geom: Geom,
    pub bounds: [Vec3; 2],
}

impl Bounded {
    pub fn new(geom: Geom) -> Self {
        Self { bounds: geom.bounds(), geom }
    }

    /// A sphere is its centre with this round it, since a search over a curved surface converges badly.
    fn skin_m(&self) -> f64 {
        if let Shape::Sphere { radius } = self.geom.shape { radius } else { 0.0 }
    }

    fn convex(&self) -> (Pose, Convex<'_>) {
        let pose = self.geom.pose;
        match self.geom.shape {
            Shape::Cuboid { half } => (pose.into(), Convex::Cuboid(Cuboid::new(half.as_vec3()))),
            Shape::Cylinder { radius, half_height } => {
                // Parry's cylinders lie along Y.
                let stood_up = Pose3::from_rotation(Quat::from_rotation_x(std::f64::consts::FRAC_PI_2));
                ((pose * stood_up).into(), Convex::Cylinder(Cylinder::new(half_height as f32, radius as f32)))
            }
            Shape::Sphere { .. } => (pose.into(), Convex::Hull(&[[0.0; 3]])),
            Shape::Mesh(ref mesh) => (pose.into(), Convex::Hull(&mesh.vertices)),
        }
    }
}

enum Convex<'a> {
    Cuboid(Cuboid),
    Cylinder(Cylinder),
    Hull(&'a [[f32; 3]]),
}

impl SupportMap for Convex<'_> {
    fn local_support_point(&self, way: Vector) -> Vector {
        match self {
            Self::Cuboid(cuboid) => cuboid.local_support_point(way),
            Self::Cylinder(cylinder) => cylinder.local_support_point(way),
            Self::Hull(points) => {
                let farther = |best: (f32, Vector), point: Vector| {
                    if point.dot(way) > best.0 { (point.dot(way), point) } else { best }
                };
                points.iter().copied().map(Vector::from).fold((f32::MIN, Vector::ZERO), farther).1
            }
        }
    }
}

pub(crate) fn bounds_of(geoms: &[Bounded]) -> [Vec3; 2] {
    let none = [Vec3::INFINITY, Vec3::NEG_INFINITY];
    geoms.iter().fold(none, |[least, most], geom| [least.min(geom.bounds[0]), most.max(geom.bounds[1])])
}

pub(crate) fn overlap(a: &[Vec3; 2], b: &[Vec3; 2], within_m: f64) -> bool {
    (a[0] - b[1]).max(b[0] - a[1]).max_element() < within_m
}

/// The least distance between two sets of geoms, negative if they overlap, if it is under `within_m`.
pub(crate) fn gap_between(a: &[Bounded], b: &[Bounded], within_m: f64) -> Option<f64> {
    a.iter().flat_map(|a| b.iter().filter_map(move |b| gap(a, b, within_m))).reduce(f64::min)
}

fn gap(a: &Bounded, b: &Bounded, within_m: f64) -> Option<f64> {
    if !overlap(&a.bounds, &b.bounds, within_m) {
        return None;
    }
    let (skin_m, (a_pose, a), (b_pose, b)) = (a.skin_m() + b.skin_m(), a.convex(), b.convex());
    let sight_m = (within_m.max(0.0) + skin_m) as f32;
    let contact = contact_support_map_support_map(&a_pose.inv_mul(&b_pose), &a, &b, sight_m);
    contact.map(|contact| f64::from(contact.dist) - skin_m).filter(|distance| *distance < within_m)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use phy_model::mesh::Mesh;

    use super::*;

    #[test]
    fn a_mesh_collides_as_its_hull_and_a_sphere_as_a_ball() {
        let corners = vec![[0.0; 3], [0.3, 0.0, 0.0], [0.0, 0.3, 0.0], [0.0, 0.0, 0.3]];
        let wedge = Bounded::new(Geom::mesh(Arc::new(Mesh::new(corners, Vec::new())), [0; 3]));
        for (at, expected) in [(0.15, 0.05 * 3.0_f64.sqrt() - 0.06), (0.11, 0.01 * 3.0_f64.sqrt() - 0.06)] {
            let ball = Bounded::new(Geom::sphere(0.06, [at; 3], [0; 3]));
            assert!(
                (gap(&wedge, &ball, 1.0).unwrap() - expected).abs() < 1e-3,
                "{:?}",
                gap(&wedge, &ball, 1.0)
            );
        }
    }
}
