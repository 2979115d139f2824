//! A camera on a pan-and-tilt head, and what its range and other things let it see.

use phy_perception::{Gaze, box_corners};
use phy_workspaces::geometry::Point;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::spatial::Vec3;
use rapier3d::prelude::{Collider, ColliderHandle, QueryFilter, Ray, RigidBodyHandle, Vector};

use crate::part::vector;
use crate::world::{Object, World};

const HALF_FIELD_RAD: f64 = 0.75;

pub(super) struct Camera<'a> {
    world: &'a World,
    robot: usize,
    pub eye: Point,
    gaze: &'a Gaze,
    /// Ideal sensors see through the faults of sight.
    takes_pictures: bool,
}

/// Notes what a robot's cameras really had before them as they took pictures.
pub(crate) fn note_views(world: &mut World, robot: usize, gaze: &Gaze) {
    let (base, mut close, mut clear) = (world.robots[robot].pose(&world.physics), Vec::new(), Vec::new());
    for eye in world.robots[robot].eyes.iter().filter(|_| !gaze.is_glance()) {
        let camera =
            Camera { eye: base.to_map(*eye), takes_pictures: true, ..Camera::new(world, robot, gaze) };
        for (index, object) in world.objects.iter().enumerate() {
            let (center, is_over) =
                (object.center(&world.physics), matches!(gaze, Gaze::Over(id) if *id == object.spec.id));
            let is_new = !object.spec.kind.is_fixed() && !world.views.close.contains(&index);
            let is_shown =
                || camera.is_close(center) && !world.is_overlooked(index) && camera.would_see(object, center);
            if is_over && object.spec.kind.is_fixed() || (is_over || is_new) && is_shown() {
                close.push(index);
                clear.extend(
                    (is_over && !world.glares(index, world.robots[robot].eye(&world.physics)))
                        .then_some(index),
                );
            }
        }
    }
    world.views.close.extend(close);
    world.views.clear.extend(clear);
}

impl<'a> Camera<'a> {
    pub fn new(world: &'a World, robot: usize, gaze: &'a Gaze) -> Self {
        Self { world, robot, eye: world.robots[robot].eye(&world.physics), gaze, takes_pictures: false }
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
                f64::from(line.angle_between(vector(*focus) - vector(self.eye))) < HALF_FIELD_RAD
            }
            _ => true,
        };
        let is_screened = self.takes_pictures && self.world.is_screened(self.eye, point);
        if distance > robot.model.camera.range_m || !is_in_field || is_screened {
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
        let (size, turn) =
            (Vec3::from(object.spec.outer_size()), object.middle(&self.world.physics).rotation);
        let on_axis = [0.0, 0.45, -0.3].map(|share| Vec3::Z * share);
        // Over the rim of a bowl, a thing's far edge may be all that shows.
        let corners = box_corners(Vector::ONE).into_iter().map(|signs| signs.as_dvec3() * 0.33);
        let is_slim = object.spec.shape == ShapeKind::Cylinder && (turn * Vec3::Z).z > 0.9;
        let mut shares = on_axis.into_iter().chain(corners.filter(|_| !is_slim));
        // In a stack, only its side shows.
        let side = center.along(center.bearing_to(self.eye), 0.48 * size.x.min(size.y));
        shares.any(|share| self.sees((Vec3::from(center) + turn * (share * size)).into(), object.body))
            || (turn * Vec3::Z).z > 0.9 && self.sees(side, object.body)
    }
}
