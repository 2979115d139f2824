//! Snapshots of format 1, in which the arm kept beliefs of its own kind.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;

use phy_perception::{Hold, Track, Tracker};
use phy_skills::{Memory, Snapshot};
use phy_workspaces::robot::Joints;
use phy_workspaces::scene::Node;
use phy_workspaces::spatial::{Pose3, Quat, Vec3};
use serde::Deserialize;

#[derive(Deserialize)]
struct Stored {
    format: u32,
    tick: u64,
    beliefs: Beliefs,
}

#[derive(Deserialize)]
struct Beliefs {
    things: BTreeMap<String, Thing>,
    held: Option<Held>,
    declared: BTreeMap<String, Thing>,
}

#[derive(Deserialize)]
struct Thing {
    node: Node,
    joints: Option<Joints>,
    support: Option<String>,
}

#[derive(Deserialize)]
struct Held {
    id: String,
    /// Its middle is this far from the fixed jaw, and this far below the fingertip.
    across_m: f64,
    below_m: f64,
    /// Its yaw, less the heading along which the jaws open.
    twist: f64,
}

pub(super) fn migrate(text: &str, robot: &str) -> Option<Snapshot> {
    let Stored { tick, beliefs, .. } =
        serde_json::from_str::<Stored>(text).ok().filter(|stored| stored.format == 1)?;
    let track = |Thing { node, joints, support }| Track { posture: joints, support, ..Track::new(0, node) };
    let mut tracker = Tracker::new(None, beliefs.things.into_values().map(track));
    if let Some(Held { id, across_m, below_m, twist }) = beliefs.held {
        // It stood upright under a hand that pointed down.
        let rotation = Quat::from_rotation_y(-FRAC_PI_2) * Quat::from_rotation_z(FRAC_PI_2 + twist);
        let in_hand = Pose3::from_parts(Vec3::new(below_m, across_m, 0.0), rotation);
        tracker.add_hold(Hold::new(robot, 0, &id, 2.0 * across_m, in_hand));
    }
    let declared = beliefs.declared.into_values().map(track).collect();
    Some(Snapshot::new(tick, Memory { tracker, robots: Vec::new() }, declared))
}
