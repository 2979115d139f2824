//! Points, poses and footprints in the map frame: metres, radians, Z up.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl Point {
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    pub fn with_z(self, z: f64) -> Self {
        Self { z, ..self }
    }

    pub fn distance(self, other: Self) -> f64 {
        self.ground_distance(other).hypot(self.z - other.z)
    }

    pub fn ground_distance(self, other: Self) -> f64 {
        let (dx, dy) = (self.x - other.x, self.y - other.y);
        (dx * dx + dy * dy).sqrt()
    }

    /// The heading on the ground that leads to `other`.
    pub fn bearing_to(self, other: Self) -> f64 {
        (other.y - self.y).atan2(other.x - self.x)
    }

    /// The point `distance` further along a heading on the ground.
    pub fn along(self, heading: f64, distance: f64) -> Self {
        Self::new(self.x + distance * heading.cos(), self.y + distance * heading.sin(), self.z)
    }

    pub fn toward(self, other: Self, fraction: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * fraction;
        Self::new(mix(self.x, other.x), mix(self.y, other.y), mix(self.z, other.z))
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }

    pub fn rounded(self, decimals: i32) -> Self {
        Self::new(round(self.x, decimals), round(self.y, decimals), round(self.z, decimals))
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "({:.2}, {:.2}, {:.2})", self.x, self.y, self.z)
    }
}

/// A place and heading on the floor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    pub yaw: f64,
}

impl Pose {
    pub const fn new(x: f64, y: f64, yaw: f64) -> Self {
        Self { x, y, yaw }
    }

    pub fn facing(place: Point, target: Point) -> Self {
        Self::new(place.x, place.y, place.bearing_to(target))
    }

    pub fn point(self) -> Point {
        Point::new(self.x, self.y, 0.0)
    }

    pub fn to_map(self, local: Point) -> Point {
        let (sin, cos) = self.yaw.sin_cos();
        Point::new(self.x + cos * local.x - sin * local.y, self.y + sin * local.x + cos * local.y, local.z)
    }

    pub fn to_local(self, in_map: Point) -> Point {
        let (sin, cos) = self.yaw.sin_cos();
        let (dx, dy) = (in_map.x - self.x, in_map.y - self.y);
        Point::new(cos * dx + sin * dy, cos * dy - sin * dx, in_map.z)
    }

    pub fn rounded(self, decimals: i32) -> Self {
        Self::new(round(self.x, decimals), round(self.y, decimals), round(wrap_angle(self.yaw), decimals))
    }
}

/// A box along the map's axes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    pub fn contains(&self, point: Point) -> bool {
        self.covers(point) && (self.min.z..=self.max.z).contains(&point.z)
    }

    /// Whether the box lies over or under a point, at any height.
    pub fn covers(&self, point: Point) -> bool {
        (self.min.x..=self.max.x).contains(&point.x) && (self.min.y..=self.max.y).contains(&point.y)
    }

    pub fn grown(&self, margin: f64) -> Self {
        let shift = |point: Point, by: f64| Point::new(point.x + by, point.y + by, point.z + by);
        Self { min: shift(self.min, -margin), max: shift(self.max, margin) }
    }

    pub fn footprint(&self) -> Footprint {
        let center = self.min.toward(self.max, 0.5);
        let half = [(self.max.x - self.min.x) / 2.0, (self.max.y - self.min.y) / 2.0];
        Footprint { pose: Pose::new(center.x, center.y, 0.0), half, radius: 0.0 }
    }
}

/// What something covers of the floor: a rectangle, grown by a radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Footprint {
    pub pose: Pose,
    pub half: [f64; 2],
    pub radius: f64,
}

impl Footprint {
    /// All within `radius` of the line between two places.
    pub fn line(from: Point, to: Point, radius: f64) -> Self {
        Self {
            pose: Pose::facing(from.toward(to, 0.5), to),
            half: [from.ground_distance(to) / 2.0, 0.0],
            radius,
        }
    }

    pub fn circle(center: Point, radius: f64) -> Self {
        Self { pose: Pose::new(center.x, center.y, 0.0), half: [0.0; 2], radius }
    }

    /// The distance on the ground from the outline to a point; negative inside.
    pub fn distance(&self, point: Point) -> f64 {
        let local = self.pose.to_local(point);
        let (dx, dy) = (local.x.abs() - self.half[0], local.y.abs() - self.half[1]);
        let outside = (dx.max(0.0).powi(2) + dy.max(0.0).powi(2)).sqrt();
        outside + dx.max(dy).min(0.0) - self.radius
    }

    /// The corners of the rectangle, without the radius.
    fn corners(&self) -> [Point; 4] {
        let [x, y] = self.half;
        [(x, y), (-x, y), (-x, -y), (x, -y)].map(|(x, y)| self.pose.to_map(Point::new(x, y, 0.0)))
    }

    /// The radius of the circle round it.
    pub fn reach_m(&self) -> f64 {
        self.half[0].hypot(self.half[1]) + self.radius
    }

    /// The room between two outlines, or between two corners a little less; negative if they overlap.
    pub fn gap(&self, other: &Self) -> f64 {
        // Two rectangles are apart if the axes of one of them part them.
        let parted = |own: &Self, other: &Self| {
            let corners = other.corners().map(|corner| own.pose.to_local(corner));
            let beyond = |along: fn(&Point) -> f64| corners.iter().map(along).fold(f64::MAX, f64::min);
            let across_x = beyond(|it| it.x).max(beyond(|it| -it.x)) - own.half[0];
            across_x.max(beyond(|it| it.y).max(beyond(|it| -it.y)) - own.half[1])
        };
        match (self.half == [0.0; 2], other.half == [0.0; 2]) {
            (true, _) => other.distance(self.pose.point()) - self.radius,
            (_, true) => self.distance(other.pose.point()) - other.radius,
            _ => parted(self, other).max(parted(other, self)) - self.radius - other.radius,
        }
    }

    /// The room that an outline has inside this one; negative if it sticks out.
    pub fn room_for(&self, inner: &Self) -> f64 {
        -inner.corners().map(|corner| self.distance(corner)).into_iter().fold(f64::MIN, f64::max)
            - inner.radius
    }

    /// The point of the rectangle, without the radius, that is nearest to `point`.
    pub fn nearest(&self, point: Point) -> Point {
        let local = self.pose.to_local(point);
        let within = |value: f64, half: f64| value.max(-half).min(half);
        self.pose.to_map(Point::new(within(local.x, self.half[0]), within(local.y, self.half[1]), point.z))
    }
}

/// The same angle between −π and π.
pub fn wrap_angle(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

pub fn round(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    // Adding zero turns −0 into 0.
    (value * scale).round() / scale + 0.0
}
