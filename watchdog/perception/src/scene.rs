//! What follows from the tracks: states, the scene graph, and evidence.

use std::collections::HashMap;

use phy_model::evidence::Measurement;
use phy_model::geometry::{Point, round, wrap_angle};
use phy_model::scene::{Edge, Node, Relation, Scene, Surface};
use phy_model::state::{self, State};

use crate::detection::{Detection, Level};
use crate::hold::Hold;
use crate::track::Track;
use crate::tracker::Tracker;

const FACING_RAD: f64 = 0.35;

impl Tracker {
    /// The things and how they relate. The robots and the time are left for the driver to add.
    pub fn scene(&self) -> Scene {
        let (mut edges, mut states) = (Vec::new(), Vec::new());
        // A search of all tracks for each would be slow in a hall.
        let surfaces: HashMap<&String, Surface> =
            self.nodes().filter_map(|node| Some((&node.id, node.surface?))).collect();
        for track in self.tracks() {
            let Node { id, confidence, .. } = &track.node;
            let support = track.support.as_ref().and_then(|on| Some((surfaces.get(on)?.relation(), on)));
            let held = self.holders(id).map(|hold| (Relation::HeldBy, &hold.robot));
            let relations = held.chain(support);
            edges.extend(relations.map(|(relation, target)| Edge {
                source: id.clone(),
                relation,
                target: target.clone(),
                confidence: *confidence,
            }));
            states.extend(self.states(track).map(|state| state.of(id, *confidence)));
        }
        let with_grip =
            |node: &Node| Node { grip: self.holders(&node.id).last().map(Hold::grip), ..node.clone() };
        Scene {
            floor: self.floor,
            nodes: self.nodes().map(with_grip).collect(),
            edges,
            states,
            ..Scene::default()
        }
    }

    pub fn support_of(&self, track: &Track) -> Option<(Relation, &Node)> {
        let support = &self.get(track.support.as_ref()?)?.node;
        Some((support.surface?.relation(), support))
    }

    pub fn states(&self, track: &Track) -> impl Iterator<Item = State> {
        [self.door_state(track), self.facing(track), track.grade].into_iter().flatten()
    }

    pub(crate) fn door_of(&self, furniture: &Node) -> Option<&Track> {
        self.get(&state::door_id(&furniture.id)).filter(|door| state::is_door(&door.node))
    }

    fn door_state(&self, track: &Track) -> Option<State> {
        self.door(&track.node)?.state(track.node.center, 3.0 * track.deviation_m)
    }

    /// The furniture whose door or drawer is closed.
    pub(crate) fn closed_furniture(&self) -> Vec<Node> {
        let is_closed = |it: &&Node| it.fixed && self.door_of(it).is_some_and(|door| self.is_closed(door));
        self.nodes().filter(is_closed).cloned().collect()
    }

    pub(crate) fn is_closed(&self, door: &Track) -> bool {
        self.door_state(door) == Some(State::Closed)
    }

    fn facing(&self, track: &Track) -> Option<State> {
        let (doubt, open_yaw) = (track.front_doubt?, self.support_of(track)?.1.surface?.open_yaw?);
        (track.node.attitude.is_none() && wrap_angle(track.node.yaw - open_yaw).abs() + doubt < FACING_RAD)
            .then_some(State::Facing)
    }

    /// Whether a camera at `eye`, which has just looked, has a close view of something.
    pub fn has_view(&self, track: &Track, eye: Point, reading_range_m: f64, seconds: f64) -> bool {
        let node = &track.node;
        let is_shut = self.door_of(node).is_some_and(|door| self.door_state(door) != Some(State::Open));
        let focus_z = node.board_z().map_or(node.center.z, |z| z + 0.08);
        let open_yaw = node.surface.and_then(Surface::viewing_yaw);
        let is_in_front = open_yaw.is_none_or(|open| (node.center.bearing_to(eye) - open).cos() > 0.5);
        let is_shown = node.fixed && !state::is_door(node) || node.seen_s >= Some(seconds);
        let is_close = eye.distance(node.footprint().nearest(eye).with_z(focus_z)) <= reading_range_m;
        !is_shut && is_shown && is_in_front && !node.missing && is_close
    }

    /// What a detection by a robot's camera shows, once it has been taken in.
    pub fn measurements(&self, detection: &Detection, robot: &str) -> Vec<Measurement> {
        let Track { node, deviation_m, .. } = &detection.seen;
        let accuracy_m = round(3.0 * deviation_m, 4);
        let mut values = vec![
            Measurement::Position { at: node.center.rounded(4), accuracy_m, close: detection.is_close },
            Measurement::Camera { robot: robot.to_owned() },
        ];
        values.extend(detection.color.map(|(rgb, noise)| Measurement::Color { rgb, noise }));
        values.extend(node.attitude.map(|_| Measurement::Tilt { radians: round(node.tilt(), 3) }));
        let level = detection.contents.as_ref().and_then(|contents| contents.level);
        values.extend(level.map(|Level { ml, accuracy_ml }| Measurement::Volume { ml, accuracy_ml }));
        let Some(track) = self.get(&node.id) else { return values };
        values.extend(
            self.support_of(track)
                .map(|(relation, on)| Measurement::Relation { relation, target: on.id.clone() }),
        );
        values.extend(self.states(track).map(|state| Measurement::State { state }));
        values
    }
}
