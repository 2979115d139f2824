//! The scene as the robots believe it: the map, what cameras have seen, and what fingers and pipettes have counted.

use phy_workspaces::chemistry::Rgb;
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::scene::{Connection, Edge, Node, Relation, RobotView, Scene, Surface, Vessel};
use serde::{Deserialize, Serialize};

use super::camera::{COLOR_NOISE, Camera, Gaze, Sighting};
use crate::TICK_S;
use crate::world::{Object, World};

/// An object counts as standing on a surface that is within this of its underside.
const RESTING_M: f64 = 0.012;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Belief {
    /// One for each object of the world, once it is known.
    tracks: Vec<Option<Track>>,
    pub robots: Vec<RobotView>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Track {
    node: Node,
    deviation_m: f64,
    support: Option<usize>,
    /// Its colour has changed, and no evidence says so yet.
    #[serde(default)]
    is_surprising: bool,
}

impl Belief {
    pub fn new(world: &World) -> Self {
        let mapped = |object: &Object| {
            object.spec.is_mapped.then(|| first_track(object, object.center(&world.physics), 0.0))
        };
        let view = |radius_m| RobotView {
            radius_m,
            connection: Connection { status: "connected".into() },
            ..RobotView::default()
        };
        let mut belief = Self {
            tracks: world.objects.iter().map(mapped).collect(),
            robots: world.robots.iter().map(|robot| view(robot.model.radius_m)).collect(),
        };
        (0..world.objects.len()).for_each(|object| belief.infer_support(object));
        belief
    }

    pub fn fits(&self, world: &World) -> bool {
        let is_sound = |track: &Track| track.support.is_none_or(|support| support < self.tracks.len());
        self.tracks.len() == world.objects.len()
            && self.robots.len() == world.robots.len()
            && self.tracks.iter().flatten().all(is_sound)
    }

    pub fn node(&self, object: usize) -> Option<&Node> {
        self.tracks[object].as_ref().map(|track| &track.node)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        (0..self.tracks.len()).filter_map(|object| Some((object, self.node(object)?)))
    }

    pub fn vessel(&mut self, object: usize) -> Option<&mut Vessel> {
        self.tracks[object].as_mut()?.node.vessel.as_mut()
    }

    /// Whether a camera has noticed a change in passing, which belongs in the next evidence.
    pub fn take_surprise(&mut self, object: usize) -> bool {
        self.tracks[object].as_mut().is_some_and(|track| std::mem::take(&mut track.is_surprising))
    }

    pub fn look(&mut self, world: &World, robot: usize, gaze: Gaze) -> Vec<Sighting> {
        self.follow_hands(world);
        let camera = Camera::new(world, robot, gaze);
        let mut sightings = Vec::new();
        for (index, object) in
            world.objects.iter().enumerate().filter(|(_, object)| !object.spec.kind.is_fixed())
        {
            if let Some(sighting) = camera.sight(index) {
                self.take_in(world, &sighting);
                sightings.push(sighting);
            } else if let Some(track) = &mut self.tracks[index]
                && world.holders(index).next().is_none()
                && camera.would_see(object, track.node.center)
                && object.center(&world.physics).distance(track.node.center) > 0.03
            {
                (track.node.missing, track.node.confidence, track.support) = (true, 0.1, None);
            }
        }
        sightings
    }

    /// Notes that something has been looked over, if the camera really has a close view of it.
    pub fn survey(&mut self, world: &World, robot: usize, object: usize) -> bool {
        let Some(Track { node, .. }) = &mut self.tracks[object] else { return false };
        let focus = node.surface.map_or(node.center, |surface| node.center.with_z(surface.z + 0.08));
        let camera = Camera::new(world, robot, Gaze::Toward(focus));
        let is_in_front = node.surface.and_then(|surface| surface.open_yaw).is_none_or(|open| {
            (node.center.bearing_to(world.robots[robot].eye(&world.physics)) - open).cos() > 0.5
        });
        let is_shown = node.fixed || node.seen_s == Some(now_s(world));
        let has_view = is_shown
            && is_in_front
            && !node.missing
            && camera
                .is_close(node.footprint().nearest(world.robots[robot].eye(&world.physics)).with_z(focus.z));
        if has_view {
            (node.surveyed, node.seen_s) = (true, Some(now_s(world)));
        }
        has_view
    }

    fn take_in(&mut self, world: &World, sighting: &Sighting) {
        let object = &world.objects[sighting.object];
        let track = self.tracks[sighting.object]
            .get_or_insert_with(|| first_track(object, sighting.center, f64::MAX));
        // A glimpse from afar does not replace a close look, unless the object has clearly moved.
        let has_moved = track.node.center.distance(sighting.center) > 5.0 * sighting.deviation_m;
        if has_moved || sighting.deviation_m <= 1.5 * track.deviation_m {
            (track.node.center, track.deviation_m) = (sighting.center.rounded(4), sighting.deviation_m);
        }
        let node = &mut track.node;
        (node.missing, node.seen_s) = (false, Some(now_s(world)));
        node.confidence = round((1.0 - 40.0 * track.deviation_m).max(0.5), 2);
        let is_changed = |(old, new): (Rgb, Rgb)| {
            (0..3).any(|channel| f64::from(old[channel].abs_diff(new[channel])) > 8.0 * COLOR_NOISE)
        };
        track.is_surprising |= node.rgb.zip(sighting.indicator).is_some_and(is_changed);
        node.rgb = sighting.indicator.or(node.rgb);
        if let Some(vessel) = node.vessel.as_mut().filter(|_| sighting.is_close) {
            if vessel.label.is_none() {
                (vessel.label, vessel.volume_ml) = (Some(object.spec.label.clone()), object.spec.volume_ml);
            }
            // The level is too coarse to show a drop, but it does show a vessel that has been spilled.
            if object.liquid.ml() < 0.01 && vessel.volume_ml > 0.5 {
                *vessel = Vessel {
                    capacity_ml: vessel.capacity_ml,
                    label: vessel.label.take(),
                    ..Vessel::default()
                };
            }
        }
        if world.holders(sighting.object).next().is_none() {
            self.infer_support(sighting.object);
        }
    }

    /// Joint angles tell where a held object is, with or without a camera.
    fn follow_hands(&mut self, world: &World) {
        for object in world.robots.iter().flat_map(|robot| &robot.arms).filter_map(|arm| arm.gripper.held()) {
            if let Some(track) = &mut self.tracks[object] {
                (track.node.center, track.support) =
                    (world.objects[object].center(&world.physics).rounded(4), None);
                (track.node.seen_s, track.node.missing) = (Some(now_s(world)), false);
            }
        }
    }

    fn infer_support(&mut self, object: usize) {
        let Some(node) = self.node(object) else { return };
        let bears = |(index, other): &(usize, &Node)| {
            *index != object
                && other.surface.is_some_and(|surface| (surface.z - node.bottom_z()).abs() < RESTING_M)
                && other.footprint().distance(node.center) < 0.0
                && other.size.x * other.size.y > node.size.x * node.size.y
        };
        let support = self
            .nodes()
            .filter(bears)
            .min_by(|a, b| (a.1.size.x * a.1.size.y).total_cmp(&(b.1.size.x * b.1.size.y)));
        let support = support.map(|(index, _)| index);
        self.tracks[object].iter_mut().for_each(|track| track.support = support);
    }

    fn support_of(&self, object: usize) -> Option<(Relation, &Node)> {
        let support = self.node(self.tracks[object].as_ref()?.support?)?;
        Some((if support.surface?.contains { Relation::In } else { Relation::On }, support))
    }

    pub fn scene(&self, world: &World) -> Scene {
        let mut current = self.clone();
        current.follow_hands(world);
        let mut scene = Scene { seconds: now_s(world), floor: Some(world.room), ..Scene::default() };
        for (object, node) in current.nodes() {
            let held = world.holders(object).map(|(robot, _)| (Relation::HeldBy, world.robots[robot].id()));
            for (relation, target) in
                held.chain(current.support_of(object).map(|(relation, on)| (relation, on.id.as_str())))
            {
                scene.edges.push(Edge {
                    source: node.id.clone(),
                    relation,
                    target: target.to_owned(),
                    confidence: node.confidence,
                });
            }
        }
        scene.nodes = current.tracks.into_iter().flatten().map(|track| track.node).collect();
        for (robot, mut view) in world.robots.iter().zip(current.robots) {
            view.pose = robot.pose(&world.physics).rounded(4);
            view.navigation.path_progress =
                robot.base.as_ref().and_then(|base| base.progress()).map(|share| round(share, 2));
            let holding = robot.arms.iter().filter_map(|arm| Some((arm.model.name, arm.gripper.held()?)));
            view.holding = holding
                .map(|(arm, object)| (arm.to_owned(), world.objects[object].spec.id.clone()))
                .collect();
            view.is_reaching = robot.arms.iter().any(|arm| arm.gripper.held().is_none() && !arm.is_stowed());
            scene.robots.insert(robot.id().to_owned(), view);
        }
        scene
    }

    /// What a sighting shows, as evidence.
    pub fn readings(&self, world: &World, sighting: &Sighting) -> Vec<Reading> {
        let accuracy_m = round(3.0 * sighting.deviation_m, 4);
        let mut values = vec![Measurement::Position {
            at: sighting.center.rounded(4),
            accuracy_m,
            close: sighting.is_close,
        }];
        values.extend(sighting.indicator.map(|rgb| Measurement::Color { rgb, noise: COLOR_NOISE }));
        values.extend(
            self.support_of(sighting.object)
                .map(|(relation, on)| Measurement::Relation { relation, target: on.id.clone() }),
        );
        for (robot, arm) in world.holders(sighting.object) {
            let (id, hold) = (world.robots[robot].id(), &world.robots[robot].arms[arm].gripper.hold);
            values.extend(
                hold.iter()
                    .map(|hold| Measurement::Grip { robot: id.to_owned(), force_n: round(hold.force_n, 1) }),
            );
        }
        let subject = &world.objects[sighting.object].spec.id;
        values.into_iter().map(|value| Reading { subject: subject.clone(), value }).collect()
    }
}

fn now_s(world: &World) -> f64 {
    round(world.tick as f64 * TICK_S, 3)
}

fn first_track(object: &Object, center: Point, deviation_m: f64) -> Track {
    let (spec, fixed) = (&object.spec, object.spec.kind.is_fixed());
    let node = Node {
        id: spec.id.clone(),
        class: spec.class.clone(),
        center: center.rounded(4),
        size: spec.outer_size().rounded(4),
        yaw: if fixed { spec.pose.yaw } else { 0.0 },
        confidence: 1.0,
        fixed,
        mass_kg: (!fixed).then(|| round(spec.mass_kg, 2)),
        surface: spec.surface().map(|surface| Surface { z: round(surface.z, 4), ..surface }),
        vessel: spec.kind.capacity_ml().map(|capacity_ml| Vessel { capacity_ml, ..Vessel::default() }),
        instrument: spec.kind.instrument(),
        ..Node::default()
    };
    Track { node, deviation_m, support: None, is_surprising: false }
}
