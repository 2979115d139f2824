//! Reads states off what the camera has seen: how a door stands, where a label looks, whether an item is whole.

use phy_workspaces::geometry::wrap_angle;
use phy_workspaces::scene::Node;
use phy_workspaces::state::State;

use super::camera::FRONT_NOISE_RAD;
use crate::noise::{Noise, Stream};
use crate::scenario::{Kind, ObjectSpec};
use crate::world::World;

const FACING_RAD: f64 = 0.35;
const AJAR_M: f64 = 0.03;
/// Between these damage scores a picture does not tell.
const DOUBTFUL: std::ops::Range<f64> = 0.25..0.75;

/// `doubt_m` is how far the handle may be from where it was seen.
pub(crate) fn of_door(door: &ObjectSpec, handle_z: f64, doubt_m: f64) -> Option<State> {
    let raised_m = handle_z - door.z - door.size.z / 2.0;
    match door.kind {
        Kind::Door if raised_m.abs() + doubt_m < AJAR_M => Some(State::Closed),
        Kind::Door if raised_m - doubt_m > door.panel[1] - 2.0 * AJAR_M => Some(State::Open),
        _ => None,
    }
}

pub(crate) fn is_facing(front: f64, open_yaw: f64, doubt_rad: f64) -> bool {
    wrap_angle(front - open_yaw).abs() + doubt_rad < FACING_RAD
}

pub(super) fn of_label(spec: &ObjectSpec, node: &Node, support: &Node) -> Option<State> {
    let is_read = spec.printed.as_ref() == Some(&node.class);
    (is_read && is_facing(node.yaw, support.surface?.open_yaw?, 2.0 * FRONT_NOISE_RAD))
        .then_some(State::Facing)
}

/// The model of an inspection camera: a noisy damage score, which glare washes out.
pub(super) fn grade(world: &World, robot: usize, object: usize) -> State {
    let seen = match world.glares(object, world.robots[robot].eye(&world.physics)) {
        true => 0.5,
        false => f64::from(u8::from(world.is_damaged(object))),
    };
    match seen + Noise::new(world.noise_seed, Stream::Inspection, object, world.tick).normal(0.07) {
        score if DOUBTFUL.contains(&score) => State::Doubtful,
        score if score < DOUBTFUL.start => State::Sound,
        _ => State::Defective,
    }
}
