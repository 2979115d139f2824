//! What stands on what, and goes along when that is moved.

use phy_model::geometry::{Point, round};
use phy_model::scene::{self, Node, RIM_M, Surface};
use phy_model::spatial::Pose3;
use phy_model::state;

use crate::track::Track;
use crate::tracker::Tracker;

/// A thing counts as standing on a surface that is within this of its underside.
const RESTING_M: f64 = 0.012;
/// The same for the top of a loose thing that is seen exactly, since such things may be thin.
const STACKED_M: f64 = 0.003;

impl Tracker {
    /// Works out what each thing of an exact map stands on.
    pub fn infer_supports(&mut self) {
        let ids: Vec<String> = self.nodes().map(|node| node.id.clone()).collect();
        ids.iter().for_each(|id| self.infer_support(id));
    }

    pub(crate) fn infer_support(&mut self, id: &str) {
        let Some(track) = self.get(id).filter(|_| self.holders(id).next().is_none()) else { return };
        let area = |track: &Track| track.node.size.x * track.node.size.y;
        let below = self.tracks().iter().filter(|other| other.node.id != id && bears(other, track));
        let support =
            below.filter(|other| !other.node.fixed || area(other) > area(track) || !track.node.fixed);
        let support =
            support.min_by(|a, b| area(a).total_cmp(&area(b))).map(|support| support.node.id.clone());
        self.get_mut(id).into_iter().for_each(|track| track.support.clone_from(&support));
    }

    /// All that is on or in a thing, however indirectly.
    pub fn riders(&self, id: &str) -> Vec<String> {
        if self.get(id).is_none_or(|track| track.node.surface.is_none()) {
            return Vec::new();
        }
        scene::riders(
            id,
            self.tracks().iter().filter_map(|track| Some((&*track.node.id, track.support.as_deref()?))),
        )
    }

    /// What the hands hold, with all that is on or in it.
    pub fn carried(&self) -> Vec<String> {
        self.holds
            .iter()
            .flat_map(|hold| self.riders(&hold.object).into_iter().chain([hold.object.clone()]))
            .collect()
    }

    /// A thing has gone from one upright frame to another. Returns what has gone with it.
    pub(crate) fn take_along(&mut self, id: &str, from: &Pose3, to: &Pose3) -> Vec<String> {
        let riders = self.riders(id);
        let tracks = self.tracks_mut().iter_mut().filter(|track| riders.contains(&track.node.id));
        tracks.for_each(|track| track.node.ride(from, to));
        riders
    }

    /// Moves a door's handle, and with a drawer all that is in it, which this returns.
    pub fn move_handle(&mut self, id: &str, center: Point) -> Vec<String> {
        let Some(handle) = self.get_mut(id) else { return Vec::new() };
        handle.node.center = center;
        self.follow_handle(id).unwrap_or_default()
    }

    fn follow_handle(&mut self, id: &str) -> Option<Vec<String>> {
        let handle = &self.get(id)?.node;
        let (door, furniture) =
            (self.door(handle)?, state::furniture_behind(handle, self.nodes())?.id.clone());
        let share = door.share_at(handle.center);
        let drawn_m = self.get_mut(&furniture)?.node.surface.as_mut()?.drawn_m.as_mut()?;
        let before = std::mem::replace(drawn_m, round(share * door.travel(), 4)) / door.travel();
        Some(self.take_along(&furniture, &door.handle_at(before), &door.handle_at(share)))
    }

    /// Its centre, at the height that its support gives it. A camera errs in height, and a map does not.
    pub fn resting_center(&self, track: &Track) -> Point {
        let node = &track.node;
        let support = track.support.as_ref().and_then(|id| self.get(id));
        let below = support.filter(|support| !node.fixed && support.node.bottom_z() < node.bottom_z());
        match below.and_then(|support| Some((self.surface(support)?, tolerance_m(support, track)))) {
            Some((surface, within_m)) if (surface.z - node.bottom_z()).abs() < within_m => {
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
        let carried = self.carried();
        let bears = |Track { node, .. }: &&Track| {
            !node.missing && node.surface_area().distance(place) < 0.0 && !carried.contains(&node.id)
        };
        let surfaces =
            self.tracks().iter().filter(bears).filter_map(|track| Some((&track.node, self.surface(track)?)));
        surfaces.filter(|(_, surface)| surface.z < under_z).max_by(|a, b| a.1.z.total_cmp(&b.1.z))
    }
}

fn tolerance_m(support: &Track, rider: &Track) -> f64 {
    let seen_m = STACKED_M + 4.0 * support.deviation_m.hypot(rider.deviation_m);
    if support.node.fixed { RESTING_M } else { seen_m.min(RESTING_M) }
}

/// In a container, a thing may also lean on the wall or lie on a heap.
fn bears(support: &Track, rider: &Track) -> bool {
    let (under, node, within_m) = (&support.node, &rider.node, tolerance_m(support, rider));
    under.surface.is_some_and(|surface| {
        let above_m = node.bottom_z() - surface.z;
        let is_under_rim = surface.contains && !node.fixed && node.bottom_z() < under.top_z() - RIM_M;
        above_m > -within_m && (above_m < within_m || is_under_rim)
    }) && !under.missing
        && under.surface_area().distance(node.center) < 0.0
        && (under.fixed || under.bottom_z() < node.bottom_z())
}
