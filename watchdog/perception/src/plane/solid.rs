//! An upright thing, as simply as a fit needs it.

use glamx::{Vec2, Vec3};
use phy_model::scene::Node;
use phy_model::shape::{ShapeKind, WALL_M};

use super::outline::{Outline, circle};
use crate::corners::box_corners;
use crate::image::Pinhole;

const WALL: f32 = WALL_M as f32;
/// How far two things may seem to reach into each other, by the errors of their fits.
const OVERLAP_M: f32 = 0.004;
/// Heights that are nearer than this are the same.
pub(super) const LEVEL_M: f32 = 0.001;

#[derive(Clone, Copy, Debug)]
pub(super) struct Solid {
    pub shape: ShapeKind,
    pub center: Vec3,
    pub half: Vec3,
    pub yaw: f32,
    /// How far above its underside other things can stand.
    pub bears_m: Option<f32>,
}

impl Solid {
    pub fn of(node: &Node) -> Self {
        let vector = |point| phy_model::spatial::Vec3::from(point).as_vec3();
        let shape = node.shape.filter(|_| node.attitude.is_none()).unwrap_or(ShapeKind::Box);
        // One loose thing may be put on another.
        let is_flat = matches!(shape, ShapeKind::Box | ShapeKind::Cylinder) && node.vessel.is_none();
        let bears_m = node.surface.map(|it| it.z - node.bottom_z()).or(is_flat.then_some(node.size.z));
        let (center, half) = (vector(node.center), vector(node.size) / 2.0);
        Self { shape, center, half, yaw: node.yaw as f32, bears_m: bears_m.map(|it| it as f32) }
    }

    pub fn bottom(&self) -> f32 {
        self.center.z - self.half.z
    }

    pub fn top(&self) -> f32 {
        self.center.z + self.half.z
    }

    /// The height on which other things stand.
    pub fn level(&self) -> Option<f32> {
        self.bears_m.map(|up| self.bottom() + up)
    }

    pub fn floor(&self) -> Option<f32> {
        self.level().filter(|level| *level < self.top() - LEVEL_M)
    }

    pub fn width(&self) -> f32 {
        2.0 * self.half.truncate().min_element()
    }

    /// The turn after which it looks the same, or 0 if it is round.
    pub fn period(&self) -> f32 {
        let is_square = (self.half.x - self.half.y).abs() < 0.02 * self.half.x;
        match (self.shape.is_round(), is_square) {
            (true, _) => 0.0,
            (_, true) => std::f32::consts::FRAC_PI_2,
            _ => std::f32::consts::PI,
        }
    }

    /// From its own frame to the map's.
    pub fn placing(&self) -> impl Fn(Vec3) -> Vec3 + use<> {
        let (turn, center) = (Vec2::from_angle(self.yaw), self.center);
        move |own| center + turn.rotate(own.truncate()).extend(own.z)
    }

    pub fn outline(&self, camera: &Pinhole) -> Outline {
        let ring = |share: f32, z: f32| circle().map(move |at| (at * share * self.half.truncate()).extend(z));
        let (up, placed) = (self.half.z, self.placing());
        match self.shape {
            ShapeKind::Box | ShapeKind::Mesh => Outline::round(camera, box_corners(self.half).map(placed)),
            ShapeKind::Sphere => Outline::of_ball(camera, self.center, self.half.x),
            ShapeKind::Bowl => {
                let size = (2.0 * self.half).as_dvec3().into();
                let foot = self.shape.floor_radius(size) as f32 / self.half.x;
                let knee = self.shape.rim_foot(size) as f32;
                Outline::round(
                    camera,
                    ring(foot, -up).chain(ring(1.0, knee)).chain(ring(1.0, up)).map(placed),
                )
            }
            _ => Outline::round(camera, ring(1.0, -up).chain(ring(1.0, up)).map(placed)),
        }
    }

    /// From its footprint's edge, and negative inside.
    pub fn ground_distance(&self, place: Vec3) -> f32 {
        let own = Vec2::from_angle(-self.yaw).rotate((place - self.center).truncate());
        match self.shape.is_round() {
            true => own.length() - self.half.x,
            false => (own.abs() - self.half.truncate()).max_element(),
        }
    }

    /// Places round its underside, so far out from the edge.
    pub fn rim(&self, out_m: f32) -> impl Iterator<Item = Vec3> + use<> {
        let (placed, is_round, half) = (self.placing(), self.shape.is_round(), self.half);
        let on_edge = move |at: Vec2| if is_round { at } else { at / at.abs().max_element() };
        circle().map(move |at| placed((on_edge(at) * (half.truncate() + out_m)).extend(-half.z)))
    }

    /// The least and the greatest distance of its footprint's edge from that of another.
    fn reach_from(&self, other: &Self) -> [f32; 2] {
        self.rim(0.0)
            .map(|place| other.ground_distance(place))
            .fold([f32::MAX, f32::MIN], |[least, most], it| [least.min(it), most.max(it)])
    }

    /// Whether both can be where they are said to be.
    pub fn is_clear_of(&self, other: &Self) -> bool {
        let is_in = |inner: &Self, outer: &Self| {
            outer.floor().is_some_and(|floor| inner.bottom() > floor - LEVEL_M)
                && inner.reach_from(outer)[1] < OVERLAP_M - WALL
        };
        self.bottom() > other.top() - LEVEL_M
            || other.bottom() > self.top() - LEVEL_M
            || self.reach_from(other)[0].min(other.reach_from(self)[0]) > -OVERLAP_M
            || is_in(self, other)
            || is_in(other, self)
    }

    /// How many times `ray` it is from `eye` to where that meets it.
    pub fn hit(&self, eye: Vec3, ray: Vec3) -> Option<f32> {
        let back = Vec2::from_angle(-self.yaw);
        let [from, along] = [eye - self.center, ray].map(|it| back.rotate(it.truncate()).extend(it.z));
        let [enters, _] = self.passage(from, along, self.half)?;
        let Some(floor) = self.floor() else { return Some(enters) };
        // The hollow is as deep below the rim as it is high above it.
        let hollow = (self.half.truncate() - WALL).extend(self.top() - floor);
        let inside = self.passage(from - Vec3::Z * self.half.z, along, hollow);
        Some(inside.filter(|[first, _]| *first <= enters).map_or(enters, |[_, leaves]| leaves.max(enters)))
    }

    /// Where a ray enters and leaves its shape, at another size.
    fn passage(&self, from: Vec3, along: Vec3, half: Vec3) -> Option<[f32; 2]> {
        let (a, b) = ((-half - from) / along, (half - from) / along);
        let (mut enters, mut leaves) = (a.min(b).max_element(), a.max(b).min_element());
        if self.shape.is_round() {
            let scale = if self.shape == ShapeKind::Sphere { half } else { half.with_z(f32::INFINITY) };
            let (from, along) = (from / scale, along / scale);
            let squared = along.length_squared().max(1e-9);
            let nearest = -from.dot(along) / squared;
            let within = 1.0 - (from + along * nearest).length_squared();
            let reach = (within >= 0.0).then(|| (within / squared).sqrt())?;
            (enters, leaves) = (enters.max(nearest - reach), leaves.min(nearest + reach));
        }
        (0.0 < enters && enters <= leaves).then_some([enters, leaves])
    }
}

/// Where the line of sight through a place in the picture comes down to a height.
pub(super) fn on_level(camera: &Pinhole, at: Vec2, z: f32) -> Option<Vec3> {
    let ray = camera.ray(at);
    let depth = (z - camera.eye.z) / ray.z;
    (ray.z < 0.0 && depth > 0.0).then(|| camera.eye + ray * depth)
}
