//! A robot's cameras under `perception = "pixels"`. The detector is handed these, and never the world.

use std::sync::Arc;

use phy_perception::color::levels;
use phy_perception::depth::{DepthDetector, Head, Marking, Mast, cards};
use phy_perception::{Declared, Exhibit, Gaze, Image, Pinhole, Reader};
use phy_workspaces::figure::Solid;
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::Node;
use phy_workspaces::spatial::Pose3;
use rapier3d::glamx::Mat3;
use rapier3d::prelude::{Rotation, Vector};

use super::ideal::track_of;
use super::paint::{Paint, body_of};
use super::viewpoint::Viewpoint;
use crate::noise::{Noise, Stream};
use crate::part::{Part, vector};
use crate::render::{self, Canvas, sensor};
use crate::scenario::{ObjectSpec, Scenario};
use crate::world::{Optics, World};

/// The most by which a camera's bracket is off, along and about each axis.
const MOUNT_M: f64 = 0.0003;
const MOUNT_RAD: f64 = 0.0004;
/// From look to look.
const EXPOSURES: [f64; 2] = [0.85, 1.0];
/// An arm that gets this low works on the floor.
const FLOOR_REACH_M: f64 = 0.2;

fn declare(index: usize, spec: &ObjectSpec) -> Declared {
    Declared {
        track: track_of(index, spec, Pose3::IDENTITY),
        color: spec.color,
        tag: None,
        printed: spec.printed.clone(),
        contents: spec.capacity_ml().map(|_| (spec.label.clone(), spec.volume_ml)),
    }
}

/// It is told what the loose things look like, and not where they are.
pub(crate) fn detector(scenario: &Scenario) -> DepthDetector {
    let loose = scenario.objects.iter().enumerate().filter(|(_, spec)| spec.kind.is_loose());
    DepthDetector::new(loose.map(|(index, spec)| declare(index, spec)).collect())
}

/// The world at one moment, as one robot's cameras can picture it.
struct Cameras {
    solids: Vec<Solid>,
    /// For each solid, its place among the paints.
    painted: Vec<Option<usize>>,
    paints: Vec<Paint>,
    /// Where each camera really is, and how it is really turned from where it is told to look.
    mounts: Vec<(Vector, Rotation)>,
    light: Vector,
    dice: Noise,
    is_frozen: bool,
    last: Option<Image>,
}

impl Cameras {
    fn new(world: &World, detector: &DepthDetector, robot: usize, mast: &Mast, eyes: &[Point]) -> Self {
        let Optics { light, bump, is_frozen, occluders } = world.optics(robot);
        let (mut parts, mut paints) = (world.surroundings(Some(robot)), Vec::new());
        parts.extend(occluders.into_iter().map(Part::from));
        let (mut mounts, base) = (Vec::new(), Rotation::from_rotation_z(mast.yaw));
        for (camera, eye) in mast.eyes.iter().enumerate() {
            let mut errors = Noise::new(world.seed, Stream::Mount, robot, camera as u64);
            let [shift, turn] = [MOUNT_M, MOUNT_RAD]
                .map(|most| base * Vector::from([(); 3].map(|()| errors.within(most) as f32)));
            let turn = Rotation::from_scaled_axis(turn);
            // The cards are on the bracket, and so share its error.
            let bracket = rapier3d::prelude::Pose::from_parts(*eye + shift, turn);
            parts.extend(
                cards(Vector::ZERO, mast.yaw).into_iter().map(|card| Part::from(card).placed(&bracket)),
            );
            mounts.push((*eye + shift, turn * base * bump.as_quat() * base.conjugate()));
        }
        let mut painted = vec![None; parts.len()];
        for (index, object) in world.objects.iter().enumerate() {
            if object.spec.is_in_store() || world.is_overlooked(index) {
                continue;
            }
            if object.spec.kind.is_loose() {
                let marking =
                    detector.marking_of(index).unwrap_or_else(|| Marking::of(&declare(index, &object.spec)));
                parts.extend(body_of(world, index));
                painted.resize(parts.len(), Some(paints.len()));
                paints.push(Paint::of(world, index, marking, eyes[0]));
            } else {
                parts.extend(object.body_parts(&world.physics));
            }
            parts.extend(object.attachments(&world.physics));
            painted.resize(parts.len(), None);
        }
        let mut dice = Noise::new(world.noise_seed, Stream::Camera, robot, world.tick);
        let light = Vector::from(light) * dice.between(EXPOSURES[0], EXPOSURES[1]) as f32;
        Self {
            solids: parts.iter().map(Part::solid).collect(),
            painted,
            paints,
            mounts,
            light,
            dice,
            is_frozen,
            last: None,
        }
    }

    /// With no noise.
    fn draw(&self, camera: usize, aim: &Pinhole) -> Image {
        let (eye, turn) = self.mounts[camera];
        let real = Pinhole { eye, axes: Mat3::from_quat(turn) * aim.axes, ..*aim };
        let mut canvas = Canvas::of(&real).with_no_lamp();
        self.solids.iter().for_each(|solid| canvas.draw(solid));
        let depths = canvas.depths();
        let pixels = canvas.painted(|solid, pixel| {
            let plain = self.solids[solid].color;
            let paint = |paint: usize| {
                self.paints[paint].color_at(eye + real.ray(real.middle_of(pixel)) * depths[pixel], plain)
            };
            self.painted[solid].map_or_else(|| levels(plain), paint) * self.light
        });
        Image { camera: *aim, pixels, depths }
    }
}

impl Head for Cameras {
    fn shoot(&mut self, camera: usize, aim: &Pinhole) -> Image {
        if let Some(last) = &self.last {
            return Image { camera: *aim, ..last.clone() };
        }
        let (mut image, seed) = (self.draw(camera, aim), self.dice.bits());
        sensor::develop(&mut image.pixels, aim.width, seed);
        sensor::roughen(&mut image.depths, seed);
        self.last = self.is_frozen.then(|| image.clone());
        image
    }
}

pub(crate) fn photograph(world: &World, detector: &Arc<DepthDetector>, robot: usize, gaze: &Gaze) -> Reader {
    let (own, detector, gaze) = (&world.robots[robot], Arc::clone(detector), gaze.clone());
    let (base, camera) = (own.pose(&world.physics), own.model.camera);
    let eyes = Vec::from_iter(own.eyes.iter().map(|eye| base.to_map(*eye)));
    let mast = Mast {
        eyes: eyes.iter().copied().map(vector).collect(),
        yaw: base.yaw as f32,
        range_m: camera.range_m as f32,
        reading_range_m: camera.reading_range_m as f32,
        minds_floor: own.base.is_some() || own.model.arms.iter().any(|arm| arm.height_m[0] < FLOOR_REACH_M),
    };
    let (mut cameras, viewpoint, tick) =
        (Cameras::new(world, &detector, robot, &mast, &eyes), Viewpoint::of(world, robot), world.tick);
    Box::new(move |beliefs, is_called_off| {
        let (mut look, close_ups) = detector.look((&mut cameras, &mast), beliefs, &gaze, is_called_off);
        // Neither is ever evidence.
        if gaze.is_glance() || look.fault.is_some() {
            return look;
        }
        let key = render::key(&cameras.solids, viewpoint.view(None)) ^ tick;
        let draw = move |focus: Option<&Node>| {
            let close_up = close_ups
                .iter()
                .find(|(id, _)| focus.is_some_and(|node| node.id == *id))
                .map(|it| it.1.clone());
            let camera = close_up
                .as_ref()
                .and_then(|it| mast.eyes.iter().position(|eye| *eye == it.camera.eye))
                .unwrap_or(0);
            let view = phy_workspaces::figure::View { eye: eyes[camera], ..viewpoint.view(focus) };
            (cameras.draw(camera, &render::pinhole(view, render::PICTURE)), close_up)
        };
        look.exhibit = Some(Exhibit { key, draw: Arc::new(draw) });
        look
    })
}
