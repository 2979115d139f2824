use std::f64::consts::FRAC_PI_2;

use phy_model::geometry::Point;
use phy_model::profile::Approach;

/// Where a tool is, in cylinder coordinates about its arm's shoulder, and how it is turned.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ToolTarget {
    pub bearing: f64,
    pub radius: f64,
    /// Above the floor.
    pub z: f64,
    /// Below level, along the radius.
    pub pitch: f64,
    /// Out of the upright plane through the shoulder, to the left. It takes six joints.
    pub swing: f64,
    /// About the tool's own axis, from how it is at home.
    pub roll: f64,
}

impl ToolTarget {
    /// `point` and `shoulder` are in the frame of the base.
    pub fn new(shoulder: Point, point: Point, approach: Approach) -> Self {
        let pitch = if approach == Approach::Down { FRAC_PI_2 } else { 0.0 };
        Self { pitch, ..Self::default() }.moved_to(shoulder, point)
    }

    #[must_use]
    pub fn moved_to(self, shoulder: Point, point: Point) -> Self {
        Self {
            bearing: shoulder.bearing_to(point),
            radius: shoulder.ground_distance(point),
            z: point.z,
            ..self
        }
    }

    pub fn point(self, shoulder: Point) -> Point {
        shoulder.along(self.bearing, self.radius).with_z(self.z)
    }

    #[must_use]
    pub fn toward(self, other: Self, share: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Self {
            bearing: mix(self.bearing, other.bearing),
            radius: mix(self.radius, other.radius),
            z: mix(self.z, other.z),
            pitch: mix(self.pitch, other.pitch),
            swing: mix(self.swing, other.swing),
            roll: mix(self.roll, other.roll),
        }
    }

    /// No less than the length of the way there.
    pub fn distance(self, other: Self) -> f64 {
        let arc = (self.bearing - other.bearing) * self.radius.max(other.radius);
        arc.hypot(self.radius - other.radius).hypot(self.z - other.z)
    }

    /// By how much the tool pitches, swings or rolls on the way there.
    pub fn turn(self, other: Self) -> f64 {
        (self.pitch - other.pitch)
            .abs()
            .max((self.swing - other.swing).abs())
            .max((self.roll - other.roll).abs())
    }

    #[must_use]
    pub fn with_z(self, z: f64) -> Self {
        Self { z, ..self }
    }

    #[must_use]
    pub fn drawn_back(self, metres: f64) -> Self {
        Self { radius: self.radius - metres, ..self }
    }
}
