//! Keeps the tracks, and takes in what cameras report.

use std::f64::consts::PI;

use phy_model::geometry::{Bounds, round};
use phy_model::scene::{Node, Vessel};
use phy_model::shape::ShapeKind;
use phy_model::state::{State, is_door};
use phy_model::tending::Taught;
use serde::{Deserialize, Serialize};

use crate::detection::{Detection, Inspection, Level, Look};
use crate::hold::Hold;
use crate::track::{Showing, Track, is_at};

/// A level that is off by more than this many times its accuracy outranks what was counted.
const LEVEL_DOUBTS: f64 = 1.5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tracker {
    /// The room, if it is known.
    pub floor: Option<Bounds>,
    tracks: Vec<Track>,
    pub(crate) holds: Vec<Hold>,
}

pub(crate) fn is_shut_in(node: &Node, closed_furniture: &[Node]) -> bool {
    closed_furniture.iter().any(|it| it.covers(node.center) && it.top_z() > node.center.z)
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

    pub fn nodes(&self) -> impl Iterator<Item = &Node> + Clone {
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
        // Nobody searches for a stranger. One that may be mistaken for a known thing must be borne in mind, though.
        let is_harmless =
            |track: &Track| track.stranger.as_ref().is_some_and(|it| it.differs || it.may_be_it);
        if self.get(id).is_some_and(is_harmless) && self.holders(id).next().is_none() {
            self.remove(id);
        } else if let Some(Track { node, support, .. }) = self.get_mut(id) {
            (node.missing, node.hidden, node.confidence, *support) = (true, None, 0.1, None);
        }
    }

    /// Work has been done. What no look has shown since `looked_s` may have been disturbed meanwhile.
    pub fn note_work(&mut self, looked_s: f64) {
        let (carried, closed) = (self.carried(), self.closed_furniture());
        let is_exposed = |Track { node, color_seen_s, .. }: &Track| {
            let is_unwatched = color_seen_s.or(node.seen_s) < Some(looked_s) && !carried.contains(&node.id);
            is_unwatched && if node.fixed { is_door(node) } else { !is_shut_in(node, &closed) }
        };
        let exposed = Vec::from_iter(self.tracks.iter().map(is_exposed));
        for (track, is_exposed) in self.tracks.iter_mut().zip(exposed) {
            track.node.stale |= is_exposed;
        }
    }

    /// The loose things that a look should find.
    pub fn expected(&self) -> Vec<&Node> {
        self.nodes().filter(|node| !node.fixed && self.holders(&node.id).next().is_none()).collect()
    }

    pub fn take_in(&mut self, look: &Look, seconds: f64) {
        // What is in a drawer or a bowl that has moved is not looked for where it was.
        let taken_along: Vec<String> =
            look.detections.iter().flat_map(|detection| self.follow_container(&detection.seen)).collect();
        look.vacant.iter().filter(|id| !taken_along.contains(id)).for_each(|id| self.lose(id));
        for (id, hidden) in &look.hidden {
            let unseen =
                self.get_mut(id).filter(|track| track.node.seen_s < Some(seconds) && !track.node.missing);
            unseen.into_iter().for_each(|track| track.node.hidden = Some(*hidden));
        }
        // A stranger may turn out to be a declared thing.
        let named = || look.detections.iter().map(|it| &it.seen).filter(|seen| seen.stranger.is_none());
        self.tracks
            .retain(|it| it.stranger.is_none() || !named().any(|seen| is_at(&it.node, seen.node.center)));
        look.detections.iter().for_each(|detection| self.update(detection, seconds));
        // Only now, since what one thing stands on may have moved with it.
        look.detections.iter().for_each(|detection| self.infer_support(&detection.seen.node.id));
    }

    fn follow_container(&mut self, Track { node, deviation_m, .. }: &Track) -> Vec<String> {
        let known = self.get(&node.id).map(|track| &track.node);
        match known.filter(|known| known.center.distance(node.center) > 5.0 * deviation_m) {
            Some(known) if is_door(known) => self.move_handle(&node.id, node.center),
            Some(known)
                if known.is_hollow() && node.surface.is_some() && self.holders(&node.id).next().is_none() =>
            {
                self.take_along(&node.id, &known.frame(), &node.frame())
            }
            _ => Vec::new(),
        }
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
        // What was only declared or touched is less sure than it claims, and so is a container that may be pushed.
        let is_container = track.node.fixed && track.node.class == Taught::Container.as_str();
        let is_hearsay =
            is_container || (track.node.class == Taught::Object.as_str() && track.node.seen_s.is_none());
        if has_moved || is_hearsay || seen.deviation_m <= 1.5 * track.deviation_m {
            track.deviation_m = seen.deviation_m;
            if has_moved || !is_in_hand {
                track.node.move_to(seen.node.center);
            }
        }
        track.pieces.clone_from(&seen.pieces);
        track.width_doubt_m = seen.width_doubt_m;
        track.stranger.clone_from(&seen.stranger);
        // A look that shows where a vessel is, but not the colour that it had, leaves its liquid in doubt.
        let is_empty = detection.contents.as_ref().is_some_and(|contents| contents.looks_empty);
        track.color_seen_s = detection.color.map(|_| seconds).or(track.color_seen_s.filter(|_| !is_empty));
        let node = &mut track.node;
        node.stale &= track.color_seen_s.is_some_and(|then| then < seconds);
        node.looks_like = seen.stranger.as_ref().map(|stranger| stranger.like.clone());
        if let (Some(Showing::Awaited), Some(Showing::Learned(color))) = (track.showing, seen.showing) {
            (track.showing, node.rgb) = (seen.showing, Some(color));
        }
        (node.shape, node.hue) = (seen.node.shape, seen.node.hue);
        if !is_in_hand && (!node.fixed || is_container) {
            // Nothing but its label shows how a standing cylinder is turned.
            let keeps_yaw =
                node.shape == Some(ShapeKind::Cylinder) && node.is_round() && seen.node.is_round();
            let center = node.center;
            (node.center, node.size, node.attitude) = (seen.node.center, seen.node.size, seen.node.attitude);
            (node.yaw, node.surface) = (if keeps_yaw { node.yaw } else { seen.node.yaw }, seen.node.surface);
            node.move_to(center);
        }
        (node.missing, node.hidden, node.seen_s) = (false, None, Some(seconds));
        node.confidence = round((1.0 - 40.0 * track.deviation_m).max(0.5), 2);
        // It may have been turned since its front was read.
        track.front_doubt = track.front_doubt.map(|doubt| if detection.is_close { PI } else { doubt });
        if let Some(front) = &detection.front {
            node.note_label(&front.label);
            track.front_doubt = Some(front.doubt);
            let is_told = node.attitude.is_none() && front.doubt < PI;
            node.yaw = if is_told { round(front.yaw, 3) } else { node.yaw };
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
            if contents.looks_empty && vessel.volume_ml > 0.5 + contents.unseen_ml {
                *vessel = Vessel {
                    capacity_ml: vessel.capacity_ml,
                    label: vessel.label.take(),
                    ..Vessel::default()
                };
            }
            let is_off =
                |level: &Level| (level.ml - vessel.volume_ml).abs() > LEVEL_DOUBTS * level.accuracy_ml;
            vessel.volume_ml = contents.level.filter(is_off).map_or(vessel.volume_ml, |level| level.ml);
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
}
