//! What the arm believes to be around it. It sees nothing: it knows what its file declares, what an operator has
//! taught or confirmed, and what its gripper has felt.

use std::collections::BTreeMap;

use phy_workspaces::control::{Taught, Teaching};
use phy_workspaces::geometry::Point;
use phy_workspaces::scene::{Edge, Node, Scene, Surface};
use phy_workspaces::text::{excerpt, is_plain_id, suggestion};
use serde::{Deserialize, Serialize};

use super::kinematics::{Chain, Joints};
use super::setup::Setup;
use phy_watchdog::hardware::Refs;

const CONTAINER_FLOOR_M: f64 = 0.004;
/// Let go from no higher than this, an object is taken to be where it was let go.
const HARMLESS_FALL_M: f64 = 0.015;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Thing {
    pub node: Node,
    /// Of a pose.
    pub joints: Option<Joints>,
    /// What evidence has shown it to be on or in.
    pub support: Option<String>,
}

/// `foot` is the middle of its underside.
pub(super) fn thing(id: &str, kind: Taught, foot: Point, size: Point) -> Thing {
    let surface = match kind {
        Taught::Container => Some((CONTAINER_FLOOR_M.min(size.z), true)),
        Taught::Surface => Some((size.z, false)),
        _ => None,
    };
    let node = Node {
        id: id.to_owned(),
        class: kind.as_str().to_owned(),
        center: foot.with_z(foot.z + size.z / 2.0).rounded(4),
        size: size.rounded(4),
        confidence: 1.0,
        fixed: kind != Taught::Object,
        surface: surface.map(|(up, contains)| Surface { z: foot.z + up, open_yaw: None, contains }),
        ..Node::default()
    };
    Thing { node, joints: None, support: None }
}

impl Thing {
    pub fn pose(id: &str, joints: Joints, chain: &Chain) -> Self {
        Self { joints: Some(joints), ..thing(id, Taught::Pose, chain.fingertip(joints), Point::default()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Held {
    pub id: String,
    /// Its middle is this far from the fixed jaw, and this far below the fingertip.
    pub across_m: f64,
    pub below_m: f64,
    /// Its yaw, less the heading along which the jaws open.
    pub twist: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Beliefs {
    pub things: BTreeMap<String, Thing>,
    pub held: Option<Held>,
    /// What the robot file said when these were formed.
    declared: BTreeMap<String, Thing>,
}

impl Beliefs {
    pub fn new(setup: &Setup) -> Self {
        Self { things: setup.things.clone(), held: None, declared: setup.things.clone() }
    }

    /// Takes up an earlier run's beliefs, except about what the robot file has been changed for since.
    pub fn remember(&mut self, earlier: Self) {
        self.things = self.declared.clone();
        let is_unchanged = |(id, _): &(String, Thing)| earlier.declared.get(id) == self.declared.get(id);
        self.things.extend(earlier.things.clone().into_iter().filter(is_unchanged));
        self.held = earlier.held.filter(|held| self.things.contains_key(&held.id));
    }

    pub fn without_things(&self) -> Self {
        let things = self
            .things
            .iter()
            .filter(|(id, _)| self.is_held(id))
            .map(|(id, thing)| (id.clone(), thing.clone()));
        Self { things: things.collect(), held: self.held.clone(), declared: BTreeMap::new() }
    }

    pub fn get(&self, id: &str) -> Result<&Thing, String> {
        let unknown = || {
            format!(
                "there is no `{}`; {}",
                excerpt(id),
                suggestion(id, self.things.keys().map(String::as_str))
            )
        };
        self.things.get(id).ok_or_else(unknown)
    }

    pub fn is_held(&self, id: &str) -> bool {
        self.held.as_ref().is_some_and(|held| held.id == id)
    }

    pub fn change(&mut self, id: &str, change: impl FnOnce(&mut Thing)) {
        self.things.get_mut(id).map(change);
    }

    pub fn scene(&self) -> Scene {
        let edge = |thing: &Thing| {
            let support = &self.things.get(thing.support.as_ref()?)?.node;
            Some(Edge {
                source: thing.node.id.clone(),
                relation: support.surface?.relation(),
                target: support.id.clone(),
                confidence: 1.0,
            })
        };
        let (nodes, edges) =
            (self.things.values().map(|thing| thing.node.clone()), self.things.values().filter_map(edge));
        Scene { nodes: nodes.collect(), edges: edges.collect(), ..Scene::default() }
    }

    /// The height of what is under a point, and its ref. A table that was not declared has none.
    pub fn ground(&self, point: Point, table_z: f64) -> (f64, Option<String>) {
        self.scene()
            .surface_under(point)
            .map_or((table_z, None), |(node, surface)| (surface.z, Some(node.id.clone())))
    }

    /// Keeps the held object with the hand.
    pub fn carry(&mut self, chain: &Chain, joints: Joints, seconds: f64) {
        let Some(held) = self.held.clone() else { return };
        let point = chain.grip(joints, held.across_m).point;
        self.change(&held.id, |Thing { node, support, .. }| {
            (node.center, node.missing, *support) =
                (point.with_z(point.z - held.below_m).rounded(4), false, None);
            (node.yaw, node.seen_s) = (
                phy_workspaces::geometry::round(chain.heading_to(point) + joints[4] + held.twist, 3),
                Some(seconds),
            );
        });
    }

    /// The gripper no longer feels its object. Returns its ref, and what it was set down on unless it fell.
    pub fn lose_hold(&mut self, table_z: f64) -> Option<(String, Option<String>)> {
        let id = self.held.take()?.id;
        let node = &self.things.get(&id)?.node;
        let (ground_z, support) = self.ground(node.center, table_z);
        let has_fallen = node.bottom_z() - ground_z > HARMLESS_FALL_M;
        self.change(&id, |Thing { node, .. }| {
            (node.center, node.missing) =
                (node.center.with_z(ground_z + node.size.z / 2.0).rounded(4), has_fallen);
        });
        Some((id, support.filter(|_| !has_fallen)))
    }

    /// The fingertip is at the middle of an object's top, of a surface, or of a container's floor.
    pub fn teach(&mut self, teaching: &Teaching, setup: &Setup, joints: Joints) -> Result<(), String> {
        let (id, tip) = (teaching.name.as_str(), setup.chain.fingertip(joints));
        if !is_plain_id(id) || id == setup.profile.id || self.is_held(id) {
            return Err(format!(
                "`{}` cannot be taught: it is no plain name, or is the arm or in its hand",
                excerpt(id)
            ));
        }
        if self.things.len() >= Refs::MOST
            || teaching.width_m.is_some_and(|width| !(0.004..=2.0).contains(&width))
        {
            return Err(format!("the arm keeps {} refs, each 0.004 to 2 m wide", Refs::MOST));
        }
        let known = self.things.get(id).map(|thing| thing.node.clone());
        let kind = teaching.kind.or_else(|| Taught::from_word(&known.as_ref()?.class)).unwrap_or_default();
        let known = known.filter(|node| node.class == kind.as_str());
        let (ground_z, support) = match kind {
            Taught::Object => self.ground(tip, setup.table_z),
            _ => (setup.table_z, None),
        };
        let height = tip.z - ground_z;
        if kind == Taught::Object
            && known
                .as_ref()
                .map_or(!(0.008..=0.15).contains(&height), |node| (height - node.size.z).abs() > 0.03)
        {
            return Err(format!(
                "the fingertip is {:.0} mm up, so not on the top of {id}; jog it there",
                height * 1000.0
            ));
        }
        let usual = match kind {
            Taught::Container => Point::new(0.1, 0.1, 0.05),
            Taught::Surface => Point::new(0.1, 0.1, height.max(0.001)),
            _ => Point::new(height.min(0.05), height.min(0.05), height),
        };
        let size = known.as_ref().map_or(usual, |node| node.size);
        let size = teaching.width_m.map_or(size, |width| Point::new(width, width, size.z));
        let foot_z = if kind == Taught::Surface { tip.z - size.z } else { ground_z };
        let mut taught = match kind {
            Taught::Pose => Thing::pose(id, joints, &setup.chain),
            _ => Thing { support, ..thing(id, kind, tip.with_z(foot_z), size) },
        };
        // It is taken to lie square to the jaws, as the operator has set them.
        taught.node.yaw = phy_workspaces::geometry::round(setup.chain.heading_to(tip) + joints[4], 3);
        if let Some(known) = known {
            (taught.node.mass_kg, taught.node.rgb) = (known.mass_kg, known.rgb);
            taught.node.yaw = if known.fixed { known.yaw } else { taught.node.yaw };
        }
        self.put(id, Some(taught));
        Ok(())
    }

    pub fn forget(&mut self, id: &str) -> Result<(), String> {
        if self.get(id).map(|_| self.is_held(id))? {
            return Err(format!("the arm holds {id}"));
        }
        self.put(id, self.declared.get(id).cloned());
        Ok(())
    }

    /// What was on or in a thing that has moved may not have moved with it.
    fn put(&mut self, id: &str, thing: Option<Thing>) {
        for rider in self.things.values_mut() {
            rider.support.take_if(|support| support == id);
        }
        self.things.remove(id);
        self.things.extend(thing.map(|thing| (id.to_owned(), thing)));
    }
}
