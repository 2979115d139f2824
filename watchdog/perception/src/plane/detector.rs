//! From a picture to a look.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use glamx::Vec3;
use phy_model::geometry::{Point, round};
use phy_model::scene::{Hidden, Node};

use super::blobs::{Blob, blobs};
use super::fit::{Fit, are_firm, edges, fits, size_tolerance_px};
use super::labels::{Label, Labels, Palette, is_whole, robot_spans};
use super::places::{Placed, Places};
use super::solid::{LEVEL_M, Solid};
use super::{Setting, tag};
use crate::association::{Candidate, Clue, Identity};
use crate::catalogue::{Declared, entry_of};
use crate::color::levels;
use crate::detection::{CameraFault, Detection, Exhibit, Look};
use crate::detector::Beliefs;
use crate::image::Image;
use crate::track::Track;

/// A thing whose colour is further than this from the declared one is another.
const OFF_COLOR_RAD: f32 = 0.19;
/// How far from a fingertip the side of a held thing may be.
const GRIP_M: f32 = 0.02;
/// How far out and down from a thing's foot its support is looked at.
const FOOT_M: f32 = 0.003;
/// For each declared thing. It bounds the time that a cluttered picture takes.
const MOST_BLOBS: usize = 8;
/// The share of a place that must be seen to be empty.
const LEAST_CLEAR: f32 = 0.4;
/// The levels between which the table must lie for colours to show.
const USABLE: [f32; 2] = [10.0, 253.0];

struct Sighting {
    entry: usize,
    fit: Fit,
    clue: Clue,
}

/// One picture, while it is read.
struct Reading<'a> {
    catalogue: &'a [Declared],
    paints: Vec<u8>,
    labels: Labels<'a>,
    places: Places,
    /// Where a thing may be in the air.
    hands: Vec<Vec3>,
    sightings: Vec<Sighting>,
}

/// Finds the things of the catalogue, fixed or loose. Whatever else is believed is taken to be where it is believed.
///
/// A thing that the picture would let be in two places, or in a hand, is not detected but hidden.
pub fn detect(image: Image, catalogue: &[Declared], beliefs: &Beliefs, setting: &Setting) -> Look {
    if !is_whole(&image) {
        return Look::spoiled(CameraFault::passing("the picture is not whole"));
    }
    let (tracker, mut look) = (&beliefs.tracker, Look::default());
    let carried = tracker.carried();
    let is_sought =
        |track: &&Track| track.stranger.is_some() || catalogue.iter().any(|it| it.id() == track.node.id);
    let (held, resting): (Vec<&Track>, Vec<&Track>) =
        tracker.tracks().iter().partition(|it| carried.contains(&it.node.id));
    let (sought, given): (Vec<&Track>, Vec<&Track>) = resting.into_iter().partition(is_sought);

    let places = Places::new(image.camera, setting.table_z as f32, given.iter().map(|it| &it.node));
    let mut palette = Palette::default();
    let paints = catalogue.iter().map(|it| palette.paint(it.color)).collect();
    let robots = robot_spans(&image.camera, beliefs, setting.error_m as f32);
    let labels = Labels::of(&image, &palette, &robots, |at| places.shows_table(at));
    if labels.table.max_element() < USABLE[0] || labels.table.min_element() > USABLE[1] {
        return Look::spoiled(CameraFault::passing(
            "the table is too dark, too bright or out of the picture",
        ));
    }
    let hands = setting
        .fingertips
        .iter()
        .map(|it| it.as_vec3())
        .chain(held.iter().map(|it| Solid::of(&it.node).center));
    let mut reading =
        Reading { catalogue, paints, labels, places, hands: hands.collect(), sightings: Vec::new() };
    reading.find_all();

    let mut unseen = Vec::new();
    for track in sought.iter().filter(|it| !it.node.missing) {
        let Some(entry) = entry_of(catalogue, track) else { continue };
        match reading.obstacle(&Solid::of(&track.node), entry) {
            None => look.vacant.push(track.node.id.clone()),
            Some(hidden) => unseen.push((&track.node, entry, hidden)),
        }
    }
    reading.drop_those_over(&unseen);
    let candidates: Vec<Candidate> = reading.sightings.iter().map(Sighting::candidate).collect();
    for (sighting, identity) in
        reading.sightings.iter().zip(tracker.associate(catalogue, &candidates, &look.vacant))
    {
        let seen = identity.name(sighting.track(catalogue, beliefs, setting), catalogue);
        look.eliminated.extend(matches!(identity, Identity::Remaining(_)).then(|| seen.node.id.clone()));
        look.detections.push(Detection::bare(seen, true));
    }
    let found: BTreeSet<&String> = look.detections.iter().map(|it| &it.seen.node.id).collect();
    look.vacant.retain(|id| !found.contains(id));
    let hidden = unseen.iter().filter(|(node, ..)| !found.contains(&node.id));
    look.hidden = hidden.map(|(node, _, hidden)| (node.id.clone(), *hidden)).collect();
    look.exhibit = Some(exhibit(image));
    look
}

fn exhibit(image: Image) -> Exhibit {
    let mut hasher = DefaultHasher::new();
    hasher.write(image.pixels.as_flattened());
    Exhibit { key: hasher.finish(), draw: Arc::new(move |_| (image.clone(), None)) }
}

impl Sighting {
    fn center(&self) -> Point {
        Point::from(self.fit.solid.center.as_dvec3()).rounded(4)
    }

    fn candidate(&self) -> Candidate {
        Candidate { like: self.entry, clue: self.clue, center: self.center() }
    }

    fn track(&self, catalogue: &[Declared], beliefs: &Beliefs, setting: &Setting) -> Track {
        let (declared, solid) = (&catalogue[self.entry], &self.fit.solid);
        let deviation_m = round(f64::from(self.fit.deviation_m).hypot(setting.error_m), 4);
        let mut track = Track { deviation_m, support: None, ..declared.track.clone() };
        track.node.move_to(self.center());
        // Of the headings that look the same, the nearest to the one that is believed.
        let before = beliefs.tracker.get(declared.id()).unwrap_or(&declared.track).node.yaw;
        let (turn, period) = (f64::from(solid.yaw) - before, f64::from(solid.period()));
        track.node.yaw =
            if period > 0.0 { round(before + turn - (turn / period).round() * period, 3) } else { before };
        track
    }
}

impl Reading<'_> {
    fn solid(&self, entry: usize) -> Solid {
        Solid::of(&self.catalogue[entry].track.node)
    }

    /// The widest things first, since the others may be on them or in them.
    fn find_all(&mut self) {
        let area = |entry: &usize| self.solid(*entry).half.truncate().element_product();
        let is_first_of_kind = |entry: &usize| !(0..*entry).any(|other| self.are_twins(other, *entry));
        let mut kinds: Vec<usize> = (0..self.catalogue.len()).filter(is_first_of_kind).collect();
        kinds.sort_by(|a, b| area(b).total_cmp(&area(a)));
        let mut blobs = blobs(&self.labels);
        // A thing may rest on one that was found after it.
        for _ in 0..self.catalogue.len() {
            let before = self.sightings.len();
            for kind in &kinds {
                let likely = blobs.iter().filter(|blob| !self.starts(*kind, blob).is_empty());
                for blob in Vec::from_iter(likely.take(MOST_BLOBS).cloned()) {
                    if !blobs.iter().any(|it| it.bounds == blob.bounds) {
                        continue;
                    }
                    let whole = self.rejoined(*kind, &blob, &blobs);
                    let Some(sighting) = whole.iter().chain([&blob]).find_map(|it| self.sight(it, &kinds))
                    else {
                        continue;
                    };
                    blobs.retain(|it| {
                        it.paint != blob.paint || sighting.fit.outline.distance(it.middle) > 0.0
                    });
                    self.places.things.push(Placed { solid: sighting.fit.solid, paint: Some(blob.paint) });
                    self.sightings.push(sighting);
                }
            }
            if self.sightings.len() == before {
                break;
            }
        }
    }

    /// One of them is fitted for both.
    fn are_twins(&self, a: usize, b: usize) -> bool {
        let [first, second] = [a, b].map(|entry| self.solid(entry));
        self.paints[a] == self.paints[b]
            && first.shape == second.shape
            && first.half.abs_diff_eq(second.half, LEVEL_M / 2.0)
    }

    /// Where a blob may be of a thing, by its paint and its extent.
    fn starts(&self, entry: usize, blob: &Blob) -> Vec<Solid> {
        if self.paints[entry] != blob.paint {
            return Vec::new();
        }
        let mut starts = self.places.stands(self.solid(entry), blob.middle);
        starts.retain(|start| {
            let radius = start.outline(&self.places.camera).radius();
            let share = blob.area as f32 / (std::f32::consts::PI * radius * radius);
            (0.08..2.5).contains(&share) && blob.span().max_element() < 1.3 * self.extent_px(start)
        });
        starts
    }

    /// The most that it can measure in the picture.
    fn extent_px(&self, thing: &Solid) -> f32 {
        2.0 * thing.half.length() * self.places.camera.focal / self.places.camera.to_local(thing.center).z
    }

    /// With the blobs that may be parts of the same thing, if there are any.
    fn rejoined(&self, entry: usize, blob: &Blob, all: &[Blob]) -> Option<Blob> {
        let extent = self.extent_px(self.starts(entry, blob).first()?);
        let others = all.iter().filter(|it| it.paint == blob.paint && it.bounds != blob.bounds);
        let near = others.filter(|it| it.middle.distance(blob.middle) < extent && it.area * 30 > blob.area);
        let whole = near.take(MOST_BLOBS).fold(blob.clone(), |whole, other| {
            Some(whole.with(other)).filter(|it| it.span().max_element() < extent).unwrap_or(whole)
        });
        (whole.area > blob.area).then_some(whole)
    }

    /// Every way in which a blob can be one of these things, the best first.
    fn readings(&self, blob: &Blob, kinds: &[usize]) -> Vec<(usize, Fit)> {
        let (edges, mut readings) = (edges(blob, &self.labels, &self.places), Vec::new());
        for kind in kinds.iter().filter(|_| are_firm(&edges)) {
            let has_tag = self.tagged_like(*kind).next().is_some();
            let all =
                self.starts(*kind, blob).into_iter().flat_map(|it| fits(&self.places.camera, it, &edges));
            let possible = all.filter(|fit| fit.is_close() && self.places.admits(&fit.solid));
            let sound =
                possible.filter_map(|fit| fit.matched(blob.paint, has_tag, &self.labels, &self.places));
            readings.extend(sound.map(|fit| (*kind, fit)));
        }
        readings.sort_by(|a, b| a.1.doubt_px().total_cmp(&b.1.doubt_px()));
        readings
    }

    fn tagged_like(&self, entry: usize) -> impl Iterator<Item = (usize, u16)> {
        let alike =
            self.catalogue.iter().enumerate().filter(move |(_, it)| it.looks_like(&self.catalogue[entry]));
        alike.filter_map(|(entry, it)| Some((entry, it.tag?)))
    }

    /// What a blob is, if it can be only one thing in one place.
    fn sight(&self, blob: &Blob, kinds: &[usize]) -> Option<Sighting> {
        let mut readings = self.readings(blob, kinds).into_iter();
        let (entry, fit) = readings.next()?;
        let is_rival = |(other, rival): (usize, Fit)| {
            let is_like = self.catalogue[other].looks_like(&self.catalogue[entry]);
            let is_as_good = rival.doubt_px() < 1.3 * fit.doubt_px() + 0.1;
            let apart = (rival.solid.center - fit.solid.center).truncate().length();
            let is_higher = (rival.solid.bottom() - fit.solid.bottom()).abs() > LEVEL_M;
            (is_higher && is_like)
                || (is_as_good && (!is_like || apart > (0.2 * fit.solid.width()).min(0.008)))
        };
        let may_be_held = !self.catalogue[entry].track.node.fixed
            && self.hands.iter().any(|hand| self.may_hold(*hand, &fit));
        if readings.any(is_rival) || may_be_held || self.may_be_raised(&fit, blob.paint) {
            return None;
        }
        let turn =
            (blob.color(self.labels.image) + 8.0).angle_between(levels(self.catalogue[entry].color) + 8.0);
        let number = self.tagged_like(entry).next().and_then(|_| tag::read(self.labels.image, &fit.solid));
        let (entry, clue) = match self.tagged_like(entry).find(|(_, tag)| Some(*tag) == number) {
            Some((tagged, _)) => (tagged, Clue::Tag),
            None if number.is_some() || turn > OFF_COLOR_RAD => (entry, Clue::Differs),
            None => (entry, Clue::Looks),
        };
        Some(Sighting { entry, fit, clue })
    }

    /// Whether the thing may be nearer on the same line of sight, in a hand.
    fn may_hold(&self, hand: Vec3, Fit { solid, outline, shown, swell_px, .. }: &Fit) -> bool {
        let eye = self.places.camera.eye;
        let held = eye + (hand - eye).project_onto(solid.center - eye);
        let growth_px = outline.radius() * (solid.center.distance(eye) / held.distance(eye) - 1.0);
        let would_look_larger =
            *shown > 0.6 && growth_px - swell_px > 2.0 * size_tolerance_px(outline.radius());
        held.distance(hand) < solid.half.length() + GRIP_M && held.z > solid.center.z && !would_look_larger
    }

    /// Whether what shows round a thing's foot is something that has not been placed, and may be bearing it.
    fn may_be_raised(&self, Fit { solid, outline, .. }: &Fit, paint: u8) -> bool {
        let (mut all, mut unplaced, mut unknown) = (0.0, 0.0, 0.0);
        let ring = solid.rim(FOOT_M).filter_map(|place| self.places.camera.project(place - Vec3::Z * FOOT_M));
        for at in ring.filter(|at| outline.distance(*at) > 2.0) {
            all += 1.0;
            match self.labels.at(at) {
                _ if self.places.first(at).is_some() => {}
                Label::Paint(it) if it != paint => unplaced += 1.0,
                Label::Other => unknown += 1.0,
                _ => {}
            }
        }
        unplaced > 0.25 * all || unknown > 0.6 * all
    }

    /// What is over a support that was not seen would be believed to rest on that, which may have gone.
    fn drop_those_over(&mut self, unseen: &[(&Node, usize, Hidden)]) {
        for (node, entry, _) in unseen {
            let support = Solid::of(node);
            let is_over = |Sighting { fit, .. }: &Sighting| {
                support.level().is_some()
                    && support.width() > 0.8 * fit.solid.width()
                    && support.ground_distance(fit.solid.center) < 0.0
            };
            let is_it = |it: &Sighting| self.catalogue[it.entry].looks_like(&self.catalogue[*entry]);
            if !self.sightings.iter().any(|it| is_it(it) && is_over(it)) {
                self.sightings.retain(|it| !is_over(it));
            }
        }
    }

    /// What keeps the picture from showing that a thing has left its place.
    fn obstacle(&self, was: &Solid, entry: usize) -> Option<Hidden> {
        let paint = self.paints[entry];
        let alike = || self.sightings.iter().filter(|it| self.paints[it.entry] == paint).map(|it| &it.fit);
        if alike().any(|it| it.solid.center.distance(was.center) < 0.5 * was.width()) {
            return Some(Hidden::ByThing);
        }
        let (mut all, mut clear, mut by_arm, mut own) = (0.0, 0.0, 0.0, 0.0);
        for at in was.outline(&self.places.camera).samples(0.0) {
            all += 1.0;
            match self.labels.at(at) {
                Label::Masked(Hidden::ByArm) => by_arm += 1.0,
                // It is seen to be of a thing that stands elsewhere.
                Label::Paint(it) if it == paint && alike().any(|it| it.outline.distance(at) < 2.0) => {
                    clear += 1.0
                }
                Label::Paint(it) if it == paint => own += 1.0,
                _ if self.places.covers(was, at) => {}
                Label::Table => clear += 1.0,
                Label::Paint(it) if self.places.paint_at(at) == Some(it) => clear += 1.0,
                Label::Other if self.places.is_unpainted_at(at) => clear += 1.0,
                _ => {}
            }
        }
        let is_in_hand = self.hands.iter().any(|hand| hand.distance(was.center) < 0.15);
        let hidden = if by_arm > 0.0 || is_in_hand { Hidden::ByArm } else { Hidden::ByThing };
        (clear <= LEAST_CLEAR * all || own > 0.03 * all).then_some(hidden)
    }
}
