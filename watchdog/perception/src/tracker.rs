//! Keeps the tracks, and takes in what cameras report.

use phy_model::geometry::{Bounds, Point, round};
use phy_model::scene::{Node, Surface, Vessel};
use phy_model::state::State;
use serde::{Deserialize, Serialize};

use crate::detection::{Detection, Inspection, Look};
use crate::holding::Hold;
use crate::track::Track;

/// A thing counts as standing on a surface that is within this of its underside.
const RESTING_M: f64 = 0.012;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tracker {
    /// The room, if it is known.
    pub floor: Option<Bounds>,
    tracks: Vec<Track>,
    pub(crate) holds: Vec<Hold>,
}

impl Tracker {
    /// `map` is what is known beforehand.
    pub fn new(floor: Option<Bounds>, map: impl IntoIterator<Item = Track>) -> Self {
        let mut tracks: Vec<Track> = map.into_iter().collect();
        tracks.sort_by(|a, b| (a.number, &a.node.id).cmp(&(b.number, &b.node.id)));
        Self { floor, tracks, holds: Vec::new() }
    }

    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.tracks.iter().map(|track| &track.node)
    }

    pub fn get(&self, id: &str) -> Option<&Track> {
        self.tracks.iter().find(|track| track.node.id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Track> {
        self.tracks.iter_mut().find(|track| track.node.id == id)
    }

    pub fn vessel(&mut self, id: &str) -> Option<&mut Vessel> {
        self.get_mut(id)?.node.vessel.as_mut()
    }

    /// Adds a track, in place of any with its id.
    pub fn insert(&mut self, track: Track) {
        self.remove(&track.node.id);
        let at = self
            .tracks
            .partition_point(|known| (known.number, &known.node.id) < (track.number, &track.node.id));
        self.tracks.insert(at, track);
    }

    pub(crate) fn remove(&mut self, id: &str) {
        self.tracks.retain(|track| track.node.id != id);
    }

    pub(crate) fn tracks_mut(&mut self) -> &mut [Track] {
        &mut self.tracks
    }

    /// It is not where it was believed to be.
    pub fn lose(&mut self, id: &str) {
        if let Some(track) = self.get_mut(id) {
            (track.node.missing, track.node.confidence, track.support) = (true, 0.1, None);
        }
    }

    /// The loose things that a look should find.
    pub fn expected(&self) -> Vec<&Node> {
        self.nodes().filter(|node| !node.fixed && self.holders(&node.id).next().is_none()).collect()
    }

    pub fn take_in(&mut self, look: &Look, seconds: f64) {
        look.vacant.iter().for_each(|id| self.lose(id));
        look.detections.iter().for_each(|detection| self.update(detection, seconds));
        // Only now, since what one thing stands on may have moved with it.
        look.detections.iter().for_each(|detection| self.infer_support(&detection.seen.node.id));
    }

    fn update(&mut self, detection: &Detection, seconds: f64) {
        let (seen, id) = (&detection.seen, &detection.seen.node.id);
        if self.get(id).is_none() {
            self.insert(seen.clone());
        }
        let is_in_hand = self.correct_holds(seen);
        let Some(track) = self.get_mut(id) else { return };
        // A glimpse from afar does not replace a close look, unless the thing has clearly moved.
        let has_moved = track.node.center.distance(seen.node.center) > 5.0 * seen.deviation_m;
        if has_moved || seen.deviation_m <= 1.5 * track.deviation_m {
            track.deviation_m = seen.deviation_m;
            if has_moved || !is_in_hand {
                track.move_to(seen.node.center);
            }
        }
        track.has_fallen_over = seen.has_fallen_over;
        let node = &mut track.node;
        (node.missing, node.seen_s) = (false, Some(seconds));
        node.confidence = round((1.0 - 40.0 * track.deviation_m).max(0.5), 2);
        if let Some(front) = &detection.front {
            (node.yaw, node.class, track.front_doubt) =
                (round(front.yaw, 3), front.label.clone(), Some(front.doubt));
        }
        if let Some((color, noise)) = detection.color {
            let differs = |old: [u8; 3]| {
                old.iter().zip(color).any(|(old, new)| f64::from(old.abs_diff(new)) > 8.0 * noise)
            };
            track.is_surprising |= node.rgb.replace(color).is_some_and(differs);
        }
        if let Some((vessel, contents)) = node.vessel.as_mut().zip(detection.contents.as_ref()) {
            if vessel.label.is_none() {
                (vessel.label, vessel.volume_ml) = (Some(contents.label.clone()), contents.volume_ml);
            }
            // The level is too coarse to show a drop, but it does show a vessel that has been spilled.
            if contents.looks_empty && vessel.volume_ml > 0.5 {
                *vessel = Vessel {
                    capacity_ml: vessel.capacity_ml,
                    label: vessel.label.take(),
                    ..Vessel::default()
                };
            }
        }
    }

    /// Notes that something has been looked over from close by.
    pub fn take_in_inspection(&mut self, id: &str, inspection: Inspection, seconds: f64) {
        let Some(track) = self.get_mut(id) else { return };
        (track.node.surveyed, track.node.seen_s) = (true, Some(seconds));
        match inspection {
            Inspection::Surface { blind, spot } => (track.blind, track.node.blind_spot) = (Some(blind), spot),
            // A picture that does not tell takes nothing from one that did.
            Inspection::Item(found) => {
                track.grade = track.grade.filter(|_| found == State::Doubtful).or(Some(found));
            }
            Inspection::Nothing => {}
        }
    }

    /// Works out what each thing of an exact map stands on.
    pub fn infer_supports(&mut self) {
        let ids: Vec<String> = self.nodes().map(|node| node.id.clone()).collect();
        ids.iter().for_each(|id| self.infer_support(id));
    }

    fn infer_support(&mut self, id: &str) {
        let Some(Track { node, .. }) = self.get(id).filter(|_| self.holders(id).next().is_none()) else {
            return;
        };
        let area = |node: &Node| node.size.x * node.size.y;
        let bears = |other: &&Node| {
            other.surface.is_some_and(|surface| (surface.z - node.bottom_z()).abs() < RESTING_M)
                && other.id != id
                && !other.missing
                && other.footprint().distance(node.center) < 0.0
                && (!other.fixed || area(other) > area(node))
        };
        let support = self.nodes().filter(bears).min_by(|a, b| area(a).total_cmp(&area(b)));
        let support = support.map(|support| support.id.clone());
        self.get_mut(id).into_iter().for_each(|track| track.support.clone_from(&support));
    }

    /// Its centre, at the height that its support gives it. A camera errs in height, and a map does not.
    pub fn resting_center(&self, track: &Track) -> Point {
        let node = &track.node;
        let support = track.support.as_ref().and_then(|id| self.get(id));
        let below = support.filter(|support| !node.fixed && support.node.bottom_z() < node.bottom_z());
        match below.and_then(|support| self.surface(support)) {
            Some(surface) if (surface.z - node.bottom_z()).abs() < RESTING_M => {
                node.center.with_z(surface.z + node.size.z / 2.0)
            }
            _ => node.center,
        }
    }

    fn surface(&self, track: &Track) -> Option<Surface> {
        let surface = track.node.surface?;
        Some(Surface { z: surface.z + self.resting_center(track).z - track.node.center.z, ..surface })
    }

    /// The highest surface at a place on the ground that is below `under_z`, and what it belongs to.
    pub fn surface_at(&self, place: Point, under_z: f64) -> Option<(&Node, Surface)> {
        let bears = |track: &&Track| {
            !track.node.missing
                && track.node.footprint().distance(place) < 0.0
                && self.holders(&track.node.id).next().is_none()
        };
        let surfaces =
            self.tracks.iter().filter(bears).filter_map(|track| Some((&track.node, self.surface(track)?)));
        surfaces.filter(|(_, surface)| surface.z < under_z).max_by(|a, b| a.1.z.total_cmp(&b.1.z))
    }
}
