//! The scene as the robots believe it: the map, what cameras have seen, and what fingers and pipettes have counted.

use phy_workspaces::chemistry::{Rgb, indicator_color};
use phy_workspaces::evidence::{Measurement, Reading};
use phy_workspaces::geometry::{Point, round};
use phy_workspaces::scene::{Connection, Edge, Node, Relation, RobotView, Scene, Surface, Vessel};
use phy_workspaces::state::{self, State};
use serde::{Deserialize, Serialize};

use super::blind_spots::{self, Cells};
use super::camera::{COLOR_NOISE, Camera, Gaze, Sighting};
use super::states;
use crate::TICK_S;
use crate::scenario::Kind;
use crate::world::{Object, Views, World};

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
    /// What its last inspection found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    grade: Option<State>,
    /// What no camera has seen of its surface, once it has been looked over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blind: Option<Cells>,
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

    /// For a stored snapshot that has no record of them.
    pub fn past_views(&self) -> Views {
        let having = |holds: fn(&Track) -> bool| {
            (0..self.tracks.len()).filter(|&object| self.tracks[object].as_ref().is_some_and(holds)).collect()
        };
        Views {
            close: having(|track| track.node.seen_s.is_some()),
            clear: having(|track| track.grade.is_some_and(|grade| grade.satisfies(State::Judged))),
        }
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

    pub fn lose(&mut self, object: usize) {
        if let Some(track) = &mut self.tracks[object] {
            (track.node.missing, track.node.confidence, track.support) = (true, 0.1, None);
        }
    }

    /// Puts a thing on the map, where it truly is.
    pub fn map(&mut self, world: &World, index: usize) {
        let object = &world.objects[index];
        self.tracks[index] = Some(first_track(object, object.center(&world.physics), 0.0));
    }

    /// What the robots would believe if they had looked everything over.
    pub fn all_knowing(world: &World) -> Self {
        let mut belief = Self::new(world);
        for (index, object) in
            world.objects.iter().enumerate().filter(|(_, object)| !object.spec.is_in_store())
        {
            belief.map(world, index);
            if object.spec.kind.is_loose() {
                let (center, front) = (object.center(&world.physics), Some(object.yaw(&world.physics)));
                // A vessel that is still empty will show its indicator once it is filled.
                let color =
                    object.indicator_color().or(object.liquid.has_indicator.then(|| indicator_color(7.0)));
                belief.take_in(
                    world,
                    &Sighting {
                        object: index,
                        center,
                        deviation_m: 0.0,
                        robot: 0,
                        is_close: true,
                        indicator: color.map(|color| color.map(|channel| channel as u8)),
                        front,
                    },
                );
            }
        }
        (0..world.objects.len()).for_each(|object| belief.infer_support(object));
        belief.tracks.iter_mut().flatten().for_each(|track| track.node.surveyed = true);
        belief
    }

    pub fn states(&self, world: &World, object: usize) -> Vec<State> {
        let Some(Track { node, deviation_m, grade, .. }) = &self.tracks[object] else { return Vec::new() };
        let spec = &world.objects[object].spec;
        let facing = self.support_of(object).and_then(|(_, support)| states::of_label(spec, node, support));
        [states::of_door(spec, node.center.z, 3.0 * deviation_m), facing, *grade]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn look(&mut self, world: &mut World, robot: usize, gaze: Gaze) -> Vec<Sighting> {
        self.follow_hands(world);
        let camera = Camera::new(world, robot, gaze);
        let mut sightings = Vec::new();
        for (index, object) in
            world.objects.iter().enumerate().filter(|(_, object)| !object.spec.kind.is_fixed())
        {
            if let Some(sighting) = camera.sight(index) {
                self.take_in(world, &sighting);
                sightings.push(sighting);
            } else if let Some(track) = &self.tracks[index]
                && object.spec.kind.is_loose()
                && world.holders(index).next().is_none()
                && camera.would_see(object, track.node.center)
                && object.center(&world.physics).distance(track.node.center) > 0.03
            {
                self.lose(index);
            }
        }
        world.views.close.extend(sightings.iter().filter(|seen| seen.is_close).map(|seen| seen.object));
        sightings
    }

    /// Whether a robot's camera has a close view of something, as of its last look.
    pub fn has_view(&self, world: &World, robot: usize, object: usize) -> bool {
        let door = world.index_of(&state::door_id(&world.objects[object].spec.id));
        let is_shut = door.is_some_and(|door| {
            world.objects[door].spec.kind == Kind::Door && !self.states(world, door).contains(&State::Open)
        });
        let Some(node) = self.node(object).filter(|_| !is_shut) else { return false };
        let focus = node.surface.map_or(node.center, |surface| node.center.with_z(surface.z + 0.08));
        let eye = world.robots[robot].eye(&world.physics);
        let open_yaw = node.surface.and_then(|surface| surface.open_yaw);
        let is_in_front = open_yaw.is_none_or(|open| (node.center.bearing_to(eye) - open).cos() > 0.5);
        let is_shown = world.objects[object].spec.kind.is_fixed() || node.seen_s == Some(now_s(world));
        let camera = Camera::new(world, robot, Gaze::Toward(focus));
        is_shown
            && is_in_front
            && !node.missing
            && camera.is_close(node.footprint().nearest(eye).with_z(focus.z))
    }

    /// Notes that something has been looked over, if the camera really has a close view of it.
    pub fn survey(&mut self, world: &mut World, robot: usize, object: usize) -> bool {
        let has_view = self.has_view(world, robot, object);
        let Some(mut track) = self.tracks[object].take_if(|_| has_view) else { return false };
        (track.node.surveyed, track.node.seen_s) = (true, Some(now_s(world)));
        world.views.close.insert(object);
        let kind = world.objects[object].spec.kind;
        if kind.is_furniture() {
            let known: Vec<&Node> = self.nodes().map(|(_, node)| node).collect();
            let (blind, spot) =
                blind_spots::after_look(world, robot, &track.node, &known, track.blind.as_ref());
            (track.blind, track.node.blind_spot) = (Some(blind), spot);
        } else if kind.is_loose() {
            let found = states::grade(world, robot, object);
            // A picture that does not tell takes nothing from one that did.
            track.grade = track.grade.filter(|_| found == State::Doubtful).or(Some(found));
            if !world.glares(object, world.robots[robot].eye(&world.physics)) {
                world.views.clear.insert(object);
            }
        }
        self.tracks[object] = Some(track);
        true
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
        carry_surface(node);
        if let Some((front, label)) = sighting.front.zip(object.spec.printed.clone()) {
            (node.yaw, node.class) = (round(front, 3), label);
        }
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
                carry_surface(&mut track.node);
                if world.objects[object].spec.printed.is_some() {
                    track.node.yaw = round(world.objects[object].yaw(&world.physics), 3);
                }
            }
        }
    }

    fn infer_support(&mut self, object: usize) {
        let Some(node) = self.node(object) else { return };
        let bears = |(index, other): &(usize, &Node)| {
            *index != object
                && !other.missing
                && other.surface.is_some_and(|surface| (surface.z - node.bottom_z()).abs() < RESTING_M)
                && other.footprint().distance(node.center) < 0.0
                && (!other.fixed || other.size.x * other.size.y > node.size.x * node.size.y)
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
            scene.states.extend(
                current.states(world, object).into_iter().map(|state| state.of(&node.id, node.confidence)),
            );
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
        let mut values = vec![
            Measurement::Position { at: sighting.center.rounded(4), accuracy_m, close: sighting.is_close },
            Measurement::Camera { robot: world.robots[sighting.robot].id().to_owned() },
        ];
        values.extend(sighting.indicator.map(|rgb| Measurement::Color { rgb, noise: COLOR_NOISE }));
        values.extend(
            self.support_of(sighting.object)
                .map(|(relation, on)| Measurement::Relation { relation, target: on.id.clone() }),
        );
        let states = self.states(world, sighting.object).into_iter();
        values.extend(states.map(|state| Measurement::State { state }));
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

/// The top of a stackable thing goes where the thing goes.
fn carry_surface(node: &mut Node) {
    let top_z = round(node.top_z(), 4);
    node.surface.iter_mut().for_each(|surface| surface.z = top_z);
}

fn now_s(world: &World) -> f64 {
    round(world.tick as f64 * TICK_S, 3)
}

fn first_track(object: &Object, center: Point, deviation_m: f64) -> Track {
    let (spec, fixed) = (&object.spec, !object.spec.kind.is_loose());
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
    Track { node, deviation_m, support: None, is_surprising: false, grade: None, blind: None }
}
