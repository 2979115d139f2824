//! The `ideal` detector: the truth with noise, range and occlusion. Recognition itself never errs.

use phy_perception::{Cells, Contents, Detection, Front, Gaze, Inspection, Jaws, Look, Track, Tracker};
use phy_workspaces::chemistry::indicator_color;
use phy_workspaces::figure::Form;
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::scene::{Node, Surface, Vessel};
use phy_workspaces::state::State;

use super::blind_spots;
use super::camera::Camera;
use crate::noise::{Noise, Stream};
use crate::scenario::TIP_LENGTH_M;
use crate::world::World;

pub(crate) const FRONT_DOUBT_RAD: f64 = 0.06;
/// The standard deviation of each colour channel: scatter and a fixed white balance error together.
const COLOR_NOISE: f64 = 1.6;
/// A place counts as empty if its thing is further from it than this.
const VACANT_M: f64 = 0.03;
/// Between these damage scores a picture does not tell.
const DOUBTFUL: std::ops::Range<f64> = 0.25..0.75;

/// A thing as a map would have it.
pub(crate) fn exact_track(world: &World, index: usize) -> Track {
    track_at(world, index, world.objects[index].center(&world.physics))
}

fn track_at(world: &World, index: usize, center: Point) -> Track {
    let (object, spec) = (&world.objects[index], &world.objects[index].spec);
    let fixed = !spec.kind.is_loose();
    let surface_z = |surface: Surface| if fixed { surface.z } else { center.z + spec.size.z / 2.0 };
    let node = Node {
        id: spec.id.clone(),
        class: spec.class.clone(),
        center: center.rounded(4),
        size: spec.outer_size().rounded(4),
        yaw: if fixed { spec.pose.yaw } else { 0.0 },
        confidence: 1.0,
        fixed,
        mass_kg: (!fixed).then(|| round(spec.mass_kg, 2)),
        surface: spec.surface().map(|surface| Surface { z: round(surface_z(surface), 4), ..surface }),
        vessel: spec.kind.capacity_ml().map(|capacity_ml| Vessel { capacity_ml, ..Vessel::default() }),
        instrument: spec.kind.instrument(),
        ..Node::default()
    };
    Track {
        tip_m: spec.kind.instrument().map_or(0.0, |_| TIP_LENGTH_M),
        has_fallen_over: object.uprightness(&world.physics) < 0.95,
        ..Track::new(index, node, if spec.kind.is_fixed() { Form::Cuboid } else { Form::Cylinder })
    }
}

/// What the robots are told beforehand.
pub(crate) fn map(world: &World) -> Tracker {
    let mapped = (0..world.objects.len()).filter(|&index| world.objects[index].spec.is_mapped);
    let mut tracker = Tracker::new(Some(world.room), mapped.map(|index| exact_track(world, index)));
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
            tracker.take_hold(robot.id(), index, &world.objects[object].spec.id, jaws);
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
        &Look { detections: detections.collect(), vacant: Vec::new() },
        round(world.tick as f64 * crate::TICK_S, 3),
    );
    tracker.infer_supports();
    tracker
}

pub(crate) fn look(world: &mut World, robot: usize, gaze: Gaze, expected: &[&Node]) -> Look {
    let camera = Camera::new(world, robot, gaze);
    let movable = (0..world.objects.len()).filter(|&index| !world.objects[index].spec.kind.is_fixed());
    let detections: Vec<Detection> =
        movable.filter_map(|index| detect(world, &camera, robot, index)).collect();
    let is_vacant = |node: &&&Node| {
        let Some(index) = world.index_of(&node.id) else { return false };
        let object = &world.objects[index];
        // A thing that the detector overlooks leaves its place looking empty.
        detections.iter().all(|detection| detection.seen.number != index)
            && (world.is_overlooked(index) || object.center(&world.physics).distance(node.center) > VACANT_M)
            && camera.would_see(object, node.center)
    };
    let vacant = expected.iter().filter(is_vacant).map(|node| node.id.clone()).collect();
    world
        .views
        .close
        .extend(detections.iter().filter(|seen| seen.is_close).map(|detection| detection.seen.number));
    Look { detections, vacant }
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
    let [x, y, z] = [center.x, center.y, center.z].map(|true_value| true_value + noise.normal(deviation_m));
    let seen = Track { deviation_m, ..track_at(world, index, Point::new(x, y, z)) };
    if !camera.is_close(center) {
        return Some(Detection { seen, is_close: false, color: None, front: None, contents: None });
    }
    let mut balance = Noise::new(world.seed, Stream::Calibration, robot, 1);
    let shown = |channel: f64| (channel + balance.within(0.8) + noise.normal(1.4)).round() as u8;
    let color = object.indicator_color().map(|color| color.map(shown));
    Some(close_up(world, seen, color, noise.within(FRONT_DOUBT_RAD / 2.0)))
}

/// With all that can be read from close by.
fn close_up(world: &World, seen: Track, color: Option<[u8; 3]>, yaw_error: f64) -> Detection {
    let (object, spec) = (&world.objects[seen.number], &world.objects[seen.number].spec);
    let yaw = object.yaw(&world.physics) + yaw_error;
    Detection {
        is_close: true,
        color: color.map(|color| (color, COLOR_NOISE)),
        front: spec.printed.clone().map(|label| Front { label, yaw, doubt: FRONT_DOUBT_RAD }),
        contents: spec.kind.capacity_ml().map(|_| Contents {
            label: spec.label.clone(),
            volume_ml: spec.volume_ml,
            looks_empty: object.liquid.ml() < 0.01,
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
        let (blind, spot) = blind_spots::after_look(world, robot, subject, known, blind);
        return Inspection::Surface { blind, spot };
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
