//! What loose things are shaped like, and how they lie.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

use crate::chemistry::Rgb;
use crate::geometry::Point;
use crate::spatial::{Geom, Pose3, Quat, Vec3, upright};

/// Of bowls, cups, plates and trays.
pub const WALL_M: f64 = 0.004;
pub const FLOOR_M: f64 = 0.006;
/// A bowl's floor as a share of its width, and where its wall turns upright as a share of its height.
const BOWL_FLOOR: f64 = 0.72;
const BOWL_KNEE: f64 = 0.45;
const SIDES: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShapeKind {
    Cylinder,
    Box,
    Sphere,
    /// Its convex pieces are given beside it. Without them it counts as its box.
    Mesh,
    Bowl,
    Cup,
    Plate,
}

/// How a thing that is not upright lies in the upright box round it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attitude {
    /// Along its own axes.
    pub size: Point,
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f64; 4],
    /// Of its own middle.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub offset: Point,
}

impl Attitude {
    pub fn pose(&self) -> Pose3 {
        let rotation = Quat::from_array(self.rotation);
        let is_sound = rotation.is_finite() && rotation.length() > 0.5;
        Pose3::from_parts(self.offset.into(), if is_sound { rotation.normalize() } else { Quat::IDENTITY })
    }
}

impl ShapeKind {
    pub fn is_hollow(self) -> bool {
        matches!(self, Self::Bowl | Self::Cup | Self::Plate)
    }

    /// About its own Z.
    pub fn is_round(self) -> bool {
        !matches!(self, Self::Box | Self::Mesh)
    }

    /// One convex shape round it, about its middle.
    pub fn outline(self, size: Point, color: Rgb) -> Geom {
        match self {
            Self::Box | Self::Mesh => Geom::cuboid([size.x, size.y, size.z], [0.0; 3], color),
            Self::Sphere => Geom::sphere(size.x / 2.0, [0.0; 3], color),
            _ => Geom::cylinder(size.x / 2.0, size.z, [0.0; 3], color),
        }
    }

    /// Its convex parts, about its middle.
    pub fn parts(self, size: Point, color: Rgb) -> Vec<Geom> {
        if !self.is_hollow() {
            return vec![self.outline(size, color)];
        }
        let (radius, bottom) = (apothem(size), -size.z / 2.0);
        let floor_m = if self == Self::Bowl { BOWL_FLOOR * radius } else { radius };
        let mut parts = vec![Geom::cylinder(floor_m, FLOOR_M, [0.0, 0.0, bottom + FLOOR_M / 2.0], color)];
        if self == Self::Bowl {
            parts.extend(ring([floor_m, bottom + FLOOR_M / 2.0], [radius, self.rim_foot(size)], color));
        }
        parts.extend(self.rim(size, color));
        parts
    }

    /// The upright wall of a hollow thing, as flat pieces whose X points outward.
    pub fn rim(self, size: Point, color: Rgb) -> impl Iterator<Item = Geom> {
        let radius = apothem(size);
        ring([radius, self.rim_foot(size)], [radius, size.z / 2.0], color).filter(move |_| self.is_hollow())
    }

    /// Where its wall turns upright, above its middle.
    pub fn rim_foot(self, size: Point) -> f64 {
        -size.z / 2.0 + if self == Self::Bowl { BOWL_KNEE * size.z } else { FLOOR_M }
    }

    /// Of the opening of a hollow thing.
    pub fn mouth_radius(size: Point) -> f64 {
        apothem(size) - WALL_M
    }

    /// Of the flat floor inside a hollow thing.
    pub fn floor_radius(self, size: Point) -> f64 {
        if self == Self::Bowl { BOWL_FLOOR * apothem(size) } else { Self::mouth_radius(size) }
    }

    /// The direction nearest to `up`, in its own frame, that is up when it lies stably.
    pub fn stable_up(self, up: Vec3) -> Vec3 {
        match self {
            // Such a thing has lain so before it was lifted.
            Self::Sphere | Self::Mesh => up,
            Self::Box => {
                let axis = Vec3::AXES[up.abs().max_position()];
                axis * axis.dot(up).signum()
            }
            _ if up.z.abs() > 0.7 || matches!(self, Self::Bowl | Self::Plate) => Vec3::Z * up.z.signum(),
            _ => up.with_z(0.0).normalize(),
        }
    }
}

/// The corners of the wall lie on the circle of its size.
fn apothem(size: Point) -> f64 {
    size.x / 2.0 * (PI / f64::from(SIDES)).cos()
}

/// A wall whose outer face goes from one radius and height to another.
fn ring(from: [f64; 2], to: [f64; 2], color: Rgb) -> impl Iterator<Item = Geom> {
    let (out, up) = (to[0] - from[0], to[1] - from[1]);
    let size = [WALL_M, 2.0 * to[0] * (PI / f64::from(SIDES)).tan(), out.hypot(up)];
    let middle = Vec3::new((from[0] + to[0]) / 2.0, 0.0, (from[1] + to[1]) / 2.0);
    let leaning = Pose3::from_parts(middle, Quat::from_rotation_y(out.atan2(up)));
    let piece = Geom::cuboid(size, [-WALL_M / 2.0, 0.0, 0.0], color).placed(&leaning);
    (0..SIDES)
        .map(move |side| piece.placed(&upright(Point::default(), TAU * f64::from(side) / f64::from(SIDES))))
}

/// The least and the greatest corner of the box round some geoms, as they are in a frame.
pub fn bounds_in(frame: &Pose3, geoms: &[Geom]) -> [Vec3; 2] {
    let inverse = frame.inverse();
    let each = geoms.iter().map(|geom| geom.placed(&inverse).bounds());
    each.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_hollow_thing_fill_its_size_and_no_more() {
        let size = Point::new(0.14, 0.14, 0.05);
        for shape in [ShapeKind::Bowl, ShapeKind::Cup, ShapeKind::Plate] {
            let [least, most] = bounds_in(&Pose3::IDENTITY, &shape.parts(size, [0; 3]));
            let half = Vec3::from(size) / 2.0;
            assert!(
                most.abs_diff_eq(half, 0.002) && least.abs_diff_eq(-half, 0.002),
                "{shape:?}: {least} {most}"
            );
            assert!((least.z + half.z).abs() < 1e-9, "it stands on its floor");
        }
    }

    #[test]
    fn a_leaning_thing_settles_on_the_nearest_face_or_on_its_side() {
        let leaning = Vec3::new(-0.9, 0.1, 0.4).normalize();
        assert_eq!(ShapeKind::Box.stable_up(leaning), Vec3::NEG_X);
        assert_eq!(ShapeKind::Bowl.stable_up(leaning), Vec3::Z);
        assert!(ShapeKind::Cylinder.stable_up(leaning).abs_diff_eq(Vec3::new(-0.9939, 0.1104, 0.0), 1e-3));
    }
}
