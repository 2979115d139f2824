//! The `ideal` detector: the truth with noise, range and occlusion. Recognition itself never errs.

use std::collections::HashMap;

use phy_perception::{
    Cells, Contents, Detection, Front, Gaze, Inspection, Jaws, Level, Look, Track, Tracker, blind_spots,
    without_spin,
};
use phy_workspaces::chemistry::indicator_color;
use phy_workspaces::geometry::round;
use phy_workspaces::scene::Node;
use phy_workspaces::shape::ShapeKind;
use phy_workspaces::spatial::{Pose3, Quat, Vec3};
use phy_workspaces::state::State;
use rapier3d::prelude::RigidBodyHandle;

use super::camera::Camera;
use crate::noise::{Noise, Stream};
use crate::scenario::{Kind, ObjectSpec, TIP_LENGTH_M};
use crate::world::World;

/// The standard deviation of each colour channel: scatter and a fixed white balance error together.
const COLOR_NOISE: f64 = 1.6;
const YAW_NOISE_RAD: f64 = 0.005;
const LEVEL_NOISE_M: f64 = 0.00015;
/// A place counts as empty if its thing is further from it than this.
const VACANT_M: f64 = 0.03;
/// Between these damage scores a picture does not tell.
const DOUBTFUL: std::ops::Range<f64> = 0.25..0.75;

/// A thing as a map would have it.
pub(crate) fn exact_track(world: &World, index: usize) -> Track {
    track_of(index, &world.objects[index].spec, world.objects[index].middle(&world.physics))
}

pub(super) fn track_of(index: usize, spec: &ObjectSpec, pose: Pose3) -> Track {
    Track {
        tip_m: spec.kind.instrument().map_or(0.0, |_| TIP_LENGTH_M),
        pieces: spec.mesh.as_ref().map(|mesh| mesh.pieces.clone()),
        ..Track::new(index, spec.node_at(without_spin(spec.shape, pose)))
    }
}

/// What the robots are told beforehand.
pub(crate) fn map(world: &World) -> Tracker {
    let mapped = (0..world.objects.len()).filter(|&index| world.objects[index].spec.is_mapped);
    let mut tracker = Tracker::new(Some(world.room), mapped.map(|index| exact_track(world, index)));
    for handle in world.objects.iter().filter(|object| object.spec.kind == Kind::Door) {
        tracker.move_handle(&handle.spec.id, handle.center(&world.physics).rounded(4));
    }
    tracker.infer_supports();
    tracker
}

/// Tells a tracker what the hands hold, in a world that was built from what is believed.
pub(crate) fn take_holds(world: &World, tracker: &mut Tracker) {
    for robot in &world.robots {
        for (index, arm) in robot.arms.iter().enumerate() {
            let Some(object) = arm.gripper.held() else { continue };
            let gripper = arm.gripper.measure(&world.physics);
            let jaws =
                Jaws { tool: arm.tool(&world.physics), width_m: gripper.width_m, center_m: gripper.center_m };
            tracker.take_hold(robot.id(), index, &world.objects[object].spec.id, jaws, None);
        }
    }
}

/// What the robots would believe if they had looked everything over.
pub(crate) fn all_knowing(world: &World) -> Tracker {
    let present = (0..world.objects.len()).filter(|&index| !world.objects[index].spec.is_in_store());
    let surveyed = |index: usize| {
        let mut track = exact_track(world, index);
        track.node.surveyed = true;
        track
    };
    let mut tracker = Tracker::new(Some(world.room), present.clone().map(surveyed));
    let detections = present.filter(|&index| world.objects[index].spec.kind.is_loose()).map(|index| {
        let object = &world.objects[index];
        // A vessel that is still empty will show its indicator once it is filled.
        let color = object.indicator_color().or(object.liquid.has_indicator.then(|| indicator_color(7.0)));
        close_up(world, exact_track(world, index), color.map(|color| color.map(|channel| channel as u8)), 0.0)
    });
    tracker.take_in(
        &Look { detections: detections.collect(), ..Look::default() },
        round(world.tick as f64 * crate::TICK_S, 3),
    );
    tracker.infer_supports();
    tracker
}

pub(crate) fn look(world: &mut World, robot: usize, gaze: &Gaze, expected: &[&Node]) -> Look {
    let camera = Camera::new(world, robot, gaze);
    let movable = (0..world.objects.len()).filter(|&index| !world.objects[index].spec.kind.is_fixed());
    let detections: Vec<Detection> =
        movable.filter_map(|index| detect(world, &camera, robot, index)).collect();
    let indices: HashMap<&String, usize> = world.objects.iter().map(|it| &it.spec.id).zip(0..).collect();
    let is_vacant = |node: &&&Node| {
        let Some(&index) = indices.get(&node.id) else { return false };
        let object = &world.objects[index];
        // A thing that the detector overlooks leaves its place looking empty.
        detections.iter().all(|detection| detection.seen.number != index)
            && (world.is_overlooked(index)
                || object.center(&world.physics).distance(node.pose().translation.into()) > VACANT_M)
            && camera.would_see(object, node.pose().translation.into())
    };
    let vacant = expected.iter().filter(is_vacant).map(|node| node.id.clone()).collect();
    world
        .views
        .close
        .extend(detections.iter().filter(|seen| seen.is_close).map(|detection| detection.seen.number));
    Look { detections, vacant, ..Look::default() }
}

fn detect(world: &World, camera: &Camera<'_>, robot: usize, index: usize) -> Option<Detection> {
    let object = &world.objects[index];
    let center = object.center(&world.physics);
    if world.is_overlooked(index) || !camera.would_see(object, center) {
        return None;
    }
    let mut noise =
        Noise::new(world.noise_seed, Stream::Camera, index * world.robots.len() + robot, world.tick);
    let deviation_m = 0.0003 + 0.0005 * camera.eye.distance(center).powi(2);
    let mut pose = object.middle(&world.physics);
    pose.translation += Vec3::from([(); 3].map(|()| noise.normal(deviation_m)));
    if object.spec.shape != ShapeKind::Cylinder {
        pose.rotation = Quat::from_rotation_z(noise.normal(YAW_NOISE_RAD)) * pose.rotation;
    }
    let seen = Track { deviation_m, ..track_of(index, &object.spec, pose) };
    if !camera.is_close(center) {
        return Some(Detection::bare(seen, false));
    }
    let mut balance = Noise::new(world.seed, Stream::Calibration, robot, 1);
    let shown = |channel: f64| (channel + balance.within(0.8) + noise.normal(1.4)).round() as u8;
    let color = object.indicator_color().map(|color| color.map(shown));
    let mut detection = close_up(world, seen, color, noise.within(Front::DOUBT_RAD / 2.0));
    detection.contents.iter_mut().for_each(|contents| contents.level = level(world, index, robot));
    Some(detection)
}

fn level(world: &World, index: usize, robot: usize) -> Option<Level> {
    let (object, cavity) = (&world.objects[index], world.objects[index].spec.cavity());
    let deviation_ml = LEVEL_NOISE_M * cavity.ml_per_m();
    (cavity.radius_m > Level::READABLE_RADIUS_M && object.uprightness(&world.physics) > 0.998).then(|| {
        let mut noise =
            Noise::new(world.noise_seed, Stream::Level, index * world.robots.len() + robot, world.tick);
        let ml = (object.liquid.ml() + noise.within(3.0 * deviation_ml)).max(0.0);
        Level { ml: round(ml, 1), accuracy_ml: round(3.0 * deviation_ml + 0.1, 1) }
    })
}

/// With all that can be read from close by.
fn close_up(world: &World, seen: Track, color: Option<[u8; 3]>, yaw_error: f64) -> Detection {
    let (object, spec) = (&world.objects[seen.number], &world.objects[seen.number].spec);
    let yaw = object.yaw(&world.physics) + yaw_error;
    Detection {
        is_close: true,
        color: color.map(|color| (color, COLOR_NOISE)),
        front: spec.printed.clone().map(|label| Front { label, yaw, doubt: Front::DOUBT_RAD }),
        contents: spec.capacity_ml().map(|_| Contents {
            label: spec.label.clone(),
            volume_ml: spec.volume_ml,
            looks_empty: object.liquid.ml() < 0.01,
            unseen_ml: 0.0,
            level: None,
        }),
        seen,
    }
}

pub(crate) fn inspect(
    world: &mut World,
    robot: usize,
    subject: &Node,
    known: &[&Node],
    blind: Option<&Cells>,
) -> Inspection {
    let Some(object) = world.index_of(&subject.id) else { return Inspection::Nothing };
    world.views.close.insert(object);
    let kind = world.objects[object].spec.kind;
    if kind.is_furniture() {
        let items = world.objects.iter().filter(|object| matches!(object.spec.kind, Kind::Item | Kind::Puck));
        let camera = Camera::new(world, robot, &Gaze::AllRound);
        let sees = |point| camera.sees(point, RigidBodyHandle::invalid());
        let sizes = items.map(|item| item.node(&world.physics).size);
        return blind_spots::after_look(subject, known, blind, sizes, (camera.eye, &sees));
    }
    if !kind.is_loose() {
        return Inspection::Nothing;
    }
    // The model of an inspection camera: a noisy damage score, which glare washes out.
    let glares = world.glares(object, world.robots[robot].eye(&world.physics));
    world.views.clear.extend((!glares).then_some(object));
    let seen = if glares { 0.5 } else { f64::from(u8::from(world.is_damaged(object))) };
    Inspection::Item(
        match seen + Noise::new(world.noise_seed, Stream::Inspection, object, world.tick).normal(0.07) {
            score if DOUBTFUL.contains(&score) => State::Doubtful,
            score if score < DOUBTFUL.start => State::Sound,
            _ => State::Defective,
        },
    )
}
