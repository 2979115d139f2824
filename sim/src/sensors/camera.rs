//! A camera on a pan-and-tilt head, with range, occlusion and noise. Recognition itself never errs.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::geometry::Point;
use rapier3d::prelude::{Collider, ColliderHandle, QueryFilter, Ray, RigidBodyHandle};

use crate::noise::{Noise, Stream};
use crate::world::{Object, World, vector};

const HALF_FIELD_RAD: f64 = 0.75;
pub(super) const FRONT_NOISE_RAD: f64 = 0.03;
/// The standard deviation of each colour channel: scatter and a fixed white balance error together.
pub(super) const COLOR_NOISE: f64 = 1.6;

#[derive(Clone, Copy)]
pub(crate) enum Gaze {
    Toward(Point),
    /// The head turns full circle.
    AllRound,
}

pub(crate) struct Sighting {
    pub object: usize,
    pub robot: usize,
    pub center: Point,
    /// The standard deviation of each coordinate.
    pub deviation_m: f64,
    /// Near enough to read a label.
    pub is_close: bool,
    pub indicator: Option<Rgb>,
    /// Where the label points, if one can be read.
    pub front: Option<f64>,
}

pub(super) struct Camera<'a> {
    world: &'a World,
    robot: usize,
    eye: Point,
    gaze: Gaze,
}

impl<'a> Camera<'a> {
    pub fn new(world: &'a World, robot: usize, gaze: Gaze) -> Self {
        Self { world, robot, eye: world.robots[robot].eye(&world.physics), gaze }
    }

    pub fn is_close(&self, point: Point) -> bool {
        self.eye.distance(point) <= self.world.robots[self.robot].model.camera.reading_range_m
    }

    /// Whether a point is in view with nothing but `wanted` before it. A robot looks past its own arms.
    pub fn sees(&self, point: Point, wanted: RigidBodyHandle) -> bool {
        let robot = &self.world.robots[self.robot];
        let (line, distance) = (vector(point) - vector(self.eye), self.eye.distance(point));
        let is_in_field = match self.gaze {
            Gaze::Toward(focus) => {
                f64::from(line.angle_between(vector(focus) - vector(self.eye))) < HALF_FIELD_RAD
            }
            Gaze::AllRound => true,
        };
        if distance > robot.model.camera.range_m || !is_in_field {
            return false;
        }
        let is_held = |body| {
            robot
                .arms
                .iter()
                .filter_map(|arm| arm.gripper.held())
                .any(|held| self.world.objects[held].body == body)
        };
        let blocks = |_: ColliderHandle, collider: &Collider| {
            collider.parent().is_some_and(|body| body != wanted && !robot.owns(body) && !is_held(body))
        };
        self.world
            .physics
            .cast_ray(&Ray::new(vector(self.eye), line), 1.0, true, QueryFilter::new().predicate(&blocks))
            .is_none()
    }

    /// Whether any of an object would show if its middle were at `center`.
    pub fn would_see(&self, object: &Object, center: Point) -> bool {
        let height = object.spec.outer_size().z;
        [0.0, 0.45, -0.3].iter().any(|share| self.sees(center.with_z(center.z + share * height), object.body))
    }

    pub fn sight(&self, index: usize) -> Option<Sighting> {
        let (world, object) = (self.world, &self.world.objects[index]);
        let center = object.center(&world.physics);
        if world.is_overlooked(index) || !self.would_see(object, center) {
            return None;
        }
        let mut noise =
            Noise::new(world.noise_seed, Stream::Camera, index * world.robots.len() + self.robot, world.tick);
        let mut balance = Noise::new(world.seed, Stream::Calibration, self.robot, 1);
        let deviation_m = 0.0003 + 0.0005 * self.eye.distance(center).powi(2);
        let [x, y, z] =
            [center.x, center.y, center.z].map(|true_value| true_value + noise.normal(deviation_m));
        let is_close = self.is_close(center);
        let seen = |channel: f64| (channel + balance.within(0.8) + noise.normal(1.4)).round() as u8;
        let indicator = is_close.then(|| object.indicator_color()).flatten().map(|color| color.map(seen));
        let is_read = is_close && object.spec.printed.is_some();
        let front = is_read.then(|| object.yaw(&world.physics) + noise.within(FRONT_NOISE_RAD));
        Some(Sighting {
            object: index,
            robot: self.robot,
            front,
            center: Point::new(x, y, z),
            deviation_m,
            is_close,
            indicator,
        })
    }
}
