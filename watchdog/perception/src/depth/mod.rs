//! Perception with depth, for cameras that pan, tilt and zoom.
//!
//! Each thing that is believed to be near gets a close-up, in which its declared shape is fitted to the depths. Wide
//! shots find the others. All that is known of the world comes through `Head::shoot`.

mod card;
mod confirming;
mod damage;
mod doors;
mod fit;
mod liquid;
mod marking;
mod reading;
mod report;
mod search;
mod shot;
mod sighting;
mod solid;

use glamx::{Pose3, Vec3};
use phy_model::geometry::Point;
use phy_model::spatial::Geom;
use phy_model::state::is_door;

pub use self::card::cards;
pub use self::marking::{MAX_TAGS, Marking};
use self::reading::Tag;
pub use self::shot::depth_noise_m;
use self::shot::{Cameras, Detail, Owner, Shot};
use self::sighting::{Absence, Model, Sighting};
use self::solid::Solid;
use crate::association::Clue;
use crate::catalogue::{Declared, entry_of};
use crate::detection::{Detection, Look};
use crate::detector::{Beliefs, Gaze};
use crate::image::{Image, Pinhole};
use crate::track::Track;
use crate::tracker::{Tracker, is_shut_in};

const CLOSE_UP_PIXELS: f32 = 4500.0;
/// With less of its place in view, a thing is not searched for.
const GLIMPSED: f32 = 0.2;

/// A robot's cameras.
pub trait Head {
    /// A picture with depths, from a camera that is told to aim so.
    fn shoot(&mut self, camera: usize, aim: &Pinhole) -> Image;
}

/// Where they are, by the robot's joints.
pub struct Mast {
    pub eyes: Vec<Vec3>,
    /// Of the base.
    pub yaw: f32,
    pub range_m: f32,
    pub reading_range_m: f32,
    /// The robot walks on the floor, or reaches it.
    pub minds_floor: bool,
}

/// A catalogue, sorted by looks.
pub struct DepthDetector {
    catalogue: Vec<Declared>,
    /// One for each entry.
    models: Vec<Model>,
    /// One entry of each look.
    kinds: Vec<usize>,
}

/// A thing that has been found, before it has a ref.
struct Found {
    like: usize,
    clue: Clue,
    seen: Sighting,
    tag: Option<Tag>,
}

/// One look, as it goes on.
struct Looking<'a> {
    cameras: Cameras<'a>,
    catalogue: &'a [Declared],
    models: &'a [Model],
    kinds: &'a [usize],
    tracker: Tracker,
    found: Vec<Found>,
    /// Things that are taken to be where they are believed, and whose they are.
    assumed: Vec<(usize, Pose3, Owner)>,
    /// The clusters that have been zoomed in on, and by which camera.
    tried: Vec<(Vec3, usize)>,
    look: Look,
    is_called_off: &'a dyn Fn() -> bool,
}

fn single(point: Point) -> Vec3 {
    glamx::DVec3::from(point).as_vec3()
}

impl DepthDetector {
    /// Gives a tag to each thing that needs one: it has a label, or another looks like it.
    pub fn new(mut catalogue: Vec<Declared>) -> Self {
        let mut numbers = 0..MAX_TAGS as u16;
        for index in 0..catalogue.len() {
            let thing = &catalogue[index];
            let is_glass = thing.contents.is_some() && !thing.shape().is_hollow();
            let has_label =
                is_glass || thing.printed.is_some() || thing.contents.as_ref().is_some_and(|it| it.1 > 0.0);
            if has_label || catalogue.iter().filter(|other| other.looks_like(thing)).count() > 1 {
                catalogue[index].tag = numbers.next();
            }
        }
        let is_copy = |a: &Declared, b: &Declared| {
            (a.color, a.track.node.size, a.shape(), &a.track.pieces)
                == (b.color, b.track.node.size, b.shape(), &b.track.pieces)
        };
        let is_first =
            |index: &usize| !catalogue[..*index].iter().any(|other| is_copy(other, &catalogue[*index]));
        let kinds = (0..catalogue.len()).filter(is_first).collect();
        Self { models: catalogue.iter().map(Model::of).collect(), kinds, catalogue }
    }

    /// What must be printed on the thing whose track has this number.
    pub fn marking_of(&self, number: usize) -> Option<Marking> {
        self.models.iter().find(|model| model.declared.track.number == number).map(|model| model.marking)
    }

    /// With it come the close-ups, by the refs of what they show.
    pub fn look(
        &self,
        (head, mast): (&mut dyn Head, &Mast),
        Beliefs { tracker, own, others }: Beliefs,
        gaze: &Gaze,
        is_called_off: &dyn Fn() -> bool,
    ) -> (Look, Vec<(String, Image)>) {
        let solids = |geoms: &[Geom]| geoms.iter().map(Solid::from).collect();
        let (balances, room) = (vec![None; mast.eyes.len()], tracker.floor);
        let mut looking = Looking {
            cameras: Cameras { head, mast, balances, room, known: solids(&others), own: solids(&own) },
            catalogue: &self.catalogue,
            models: &self.models,
            kinds: &self.kinds,
            tracker,
            found: Vec::new(),
            assumed: Vec::new(),
            tried: Vec::new(),
            look: Look::default(),
            is_called_off,
        };
        if let Err(fault) = looking.cameras.balance(0) {
            return (Look::spoiled(fault), Vec::new());
        }
        looking.take_map(!gaze.is_glance());
        let has_lost = looking.follow_things(gaze.is_glance());
        let shots = looking.search_for_more(gaze, has_lost);
        looking.report(gaze, &shots)
    }
}

impl Looking<'_> {
    fn is_in_range(&self, point: Vec3, radius_m: f32) -> bool {
        self.cameras.mast.eyes.iter().any(|eye| eye.distance(point) < self.cameras.mast.range_m + radius_m)
    }

    fn is_close(&self, point: Vec3) -> bool {
        self.cameras.mast.eyes.iter().any(|eye| eye.distance(point) <= self.cameras.mast.reading_range_m)
    }

    /// With all that has been found or assumed so far left out.
    fn shoot(&mut self, camera: usize, points: &[Vec3], detail: Detail) -> Option<Shot> {
        let mut shot = self.cameras.shoot(camera, points, detail)?;
        let found = self.found.iter().map(|it| (it.like, it.seen.pose, Owner::Known));
        for (like, pose, owner) in self.assumed.iter().copied().chain(found) {
            shot.claim_for(owner, &self.models[like].body, &pose);
        }
        Some(shot)
    }

    /// Doors come before things, since what is in a drawer goes with it.
    fn take_map(&mut self, reads_doors: bool) {
        let furniture = self
            .tracker
            .tracks()
            .iter()
            .filter(|it| it.node.fixed && !is_door(&it.node) && it.posture.is_none());
        // What is smaller is less likely to explain a pixel.
        let mut solids =
            Vec::from_iter(furniture.flat_map(|track| self.tracker.geoms(track)).map(|it| Solid::from(&it)));
        solids.sort_by(|a, b| b.radius.total_cmp(&a.radius));
        self.cameras.known.splice(0..0, solids);
        for mut handle in Vec::from_iter(self.tracker.tracks().iter().filter(|it| is_door(&it.node)).cloned())
        {
            let door = self
                .tracker
                .door(&handle.node)
                .filter(|_| reads_doors && self.is_in_range(single(handle.node.center), 0.0));
            if let Some((door, (share, deviation_m))) =
                door.and_then(|door| Some((door, doors::locate(&mut self.cameras, &door, &handle.node)?)))
            {
                handle.node.center = Point::from(door.handle_at(share).translation).rounded(4);
                self.tracker.move_handle(&handle.node.id, handle.node.center);
                let is_close = self.is_close(single(handle.node.center));
                self.look.detections.push(Detection::bare(
                    Track { deviation_m: deviation_m.into(), ..handle.clone() },
                    is_close,
                ));
            }
            let stems =
                Geom::sphere(0.1, [handle.node.center.x, handle.node.center.y, handle.node.center.z], [0; 3]);
            let stems = Some(stems).filter(|_| self.tracker.is_closed(&handle));
            self.cameras.known.extend(self.tracker.geoms(&handle).iter().chain(&stems).map(Solid::from));
        }
    }

    /// Looks for each thing where it is believed to be, and says whether any may have gone elsewhere.
    fn follow_things(&mut self, is_glance: bool) -> bool {
        let (carried, mut has_lost) = (self.tracker.carried(), false);
        let is_near = |track: &&Track| !track.node.fixed && self.is_in_range(single(track.node.center), 0.0);
        let mut things = Vec::from_iter(
            self.tracker
                .tracks()
                .iter()
                .filter(is_near)
                .filter_map(|it| Some((entry_of(self.catalogue, it)?, it.node.clone()))),
        );
        // What is held or on top hides the rest, and so is accounted for first.
        things.sort_by(|(_, a), (_, b)| {
            carried.contains(&b.id).cmp(&carried.contains(&a.id)).then(b.top_z().total_cmp(&a.top_z()))
        });
        let closed = self.tracker.closed_furniture();
        for (like, node) in things {
            let (pose, is_held) = (Pose3::from(node.pose()), self.tracker.holders(&node.id).next().is_some());
            let is_own = is_held
                && self
                    .cameras
                    .own
                    .iter()
                    .any(|solid| solid.is_within(self.models[like].body.half.length(), pose.translation));
            let owner = if is_own { Owner::Own } else { Owner::Known };
            if node.missing || is_shut_in(&node, &closed) || (self.is_called_off)() {
                has_lost |= node.missing;
                continue;
            }
            let sighted =
                if is_glance { Err(None) } else { self.confirm(like, pose, is_held, 0).map_err(Some) };
            match sighted {
                Ok(seen) => {
                    self.assumed.extend(is_own.then_some((like, seen.pose, owner)));
                    let found = self.identify(like, seen);
                    self.found.push(found);
                }
                Err(None) => self.assumed.push((like, pose, owner)),
                Err(_) if is_held => self.assumed.push((like, pose, owner)),
                Err(Some(absence)) => {
                    has_lost |= !matches!(absence, Absence::Hidden(_, in_view) if in_view < GLIMPSED);
                    match absence {
                        Absence::Vacant => self.look.vacant.push(node.id),
                        Absence::Hidden(hidden, _) => self.look.hidden.push((node.id, hidden)),
                    }
                }
            }
        }
        has_lost
    }
}
