//! Confirms that a thing is at a place, with either camera, and finds out what tells it from others.

use glamx::{Pose3, Vec3};
use phy_model::geometry::Point;
use phy_model::scene::Hidden;
use phy_model::shape::ShapeKind;

use super::reading::Print;
use super::shot::Detail;
use super::sighting::{Absence, Model, Sighting};
use super::{CLOSE_UP_PIXELS, Found, Looking};
use crate::association::Clue;
use crate::catalogue::Declared;
use crate::color::{is_same, levels, median_color};

/// With less of a thing in view, the next camera is tried too.
const WELL_IN_VIEW: f32 = 0.6;
/// A thing that is not expected must fit this well.
const NEW_QUALITY: f32 = 0.6;
/// A hollow thing that is believed this near is the same one.
const OWN_M: f64 = 0.05;
/// How deep in the furniture no thing can be.
const BURIED_M: f32 = 0.004;

impl Looking<'_> {
    /// The height of the highest surface that is believed to be under a place.
    fn support_z(&self, place: Vec3, shape: ShapeKind) -> f32 {
        let place = Point::from(place.as_dvec3());
        let under = |z: f64| self.tracker.surface_at(place, z);
        let highest = under(place.z);
        // A hollow thing's own floor is under its middle too.
        let own = highest.filter(|(node, _)| {
            node.is_hollow() && node.shape == Some(shape) && node.center.distance(place) < OWN_M
        });
        own.map_or(highest, |(_, floor)| under(floor.z)).map_or(0.0, |(_, surface)| surface.z as f32)
    }

    /// Whether it would reach into the floor or the furniture, where no picture could contradict it.
    fn is_buried(&self, model: &Model, pose: &Pose3) -> bool {
        let plumb = (0..(model.body.half.length() / BURIED_M) as u16)
            .map(|step| pose.translation - Vec3::Z * BURIED_M * f32::from(step));
        let mut inside =
            plumb.filter(|point| model.body.distance(pose.inverse_transform_point(*point)) < -BURIED_M);
        inside
            .any(|point| point.z < 0.0 || self.cameras.known.iter().any(|solid| solid.is_within(0.0, point)))
    }

    /// With one camera after another, from `first` on.
    pub(super) fn confirm(
        &mut self,
        like: usize,
        pose: Pose3,
        is_held: bool,
        first: usize,
    ) -> Result<Sighting, Absence> {
        let (models, count) = (self.models, self.cameras.mast.eyes.len());
        let (model, mut best) = (&models[like], Err(Absence::Hidden(Hidden::ByThing, 0.0)));
        let support_z = (!is_held).then(|| self.support_z(pose.translation, model.declared.shape()));
        let around = model.body.corners(&pose, 0.004 + 0.1 * model.body.half.min_element());
        for camera in (first..first + count).map(|camera| camera % count) {
            let Some(shot) = self.shoot(camera, &around, Detail::Pixels(CLOSE_UP_PIXELS)) else { continue };
            let sighted = model.sight(shot, camera, pose, support_z);
            let is_buried = |seen: &Sighting| !is_held && self.is_buried(model, &seen.pose);
            best = match (
                best,
                sighted.and_then(|seen| if is_buried(&seen) { Err(Absence::Vacant) } else { Ok(seen) }),
            ) {
                (Ok(old), Ok(new)) => Ok(if new.in_view > old.in_view { new } else { old }),
                (Ok(seen), _) | (_, Ok(seen)) => Ok(seen),
                (Err(Absence::Vacant), _) | (_, Err(Absence::Vacant)) => Err(Absence::Vacant),
                (Err(Absence::Hidden(old, a)), Err(Absence::Hidden(new, b))) => {
                    Err(Absence::Hidden(if old == Hidden::ByArm { old } else { new }, a.max(b)))
                }
            };
            if best.as_ref().is_ok_and(|seen| seen.in_view > WELL_IN_VIEW) {
                break;
            }
        }
        best
    }

    /// A guess that holds in a close-up of its own is kept.
    pub(super) fn confirm_new(&mut self, like: usize, guess: Pose3, camera: usize) -> Option<Pose3> {
        let seen = self.confirm(like, guess, false, camera).ok().filter(|seen| seen.quality > NEW_QUALITY)?;
        let is_inside = |it: &Found| {
            self.models[it.like].body.distance(it.seen.pose.inverse_transform_point(seen.pose.translation))
                < 0.0
        };
        if self.found.iter().any(is_inside) {
            return None;
        }
        let found = self.identify(like, seen);
        let (pose, model) = (found.seen.pose, &self.models[found.like]);
        let is_whole = found.clue == Clue::Tag || !found.seen.spills(model);
        is_whole.then(|| self.found.push(found)).map(|()| pose)
    }

    pub(super) fn identify(&mut self, like: usize, mut seen: Sighting) -> Found {
        let (model, count) = (&self.models[like], self.cameras.mast.eyes.len());
        let (turnings, mut is_bare) = (model.turnings(&seen), false);
        // Only its tag tells a vessel's top from its liquid.
        seen.pose = if model.declared.tag.is_some() { seen.pose } else { turnings[0] };
        let tries = turnings.iter().take(2).flat_map(|pose| (0..count).map(move |camera| (pose, camera)));
        for (pose, camera) in tries.filter(|_| model.declared.tag.is_some()) {
            let tag = match model.read_print(&mut self.cameras, (seen.camera + camera) % count, pose) {
                Print::Tag(tag) => tag,
                other => {
                    is_bare |= matches!(other, Print::Bare)
                        && *pose == seen.pose
                        && (pose.rotation * Vec3::Z).z > 0.9;
                    continue;
                }
            };
            let has_it =
                |other: &Declared| other.tag == Some(tag.number) && other.looks_like(&model.declared);
            if let Some(like) = self.catalogue.iter().position(has_it) {
                return Found {
                    like,
                    clue: Clue::Tag,
                    seen: Sighting { pose: *pose, ..seen },
                    tag: Some(tag),
                };
            }
        }
        let own = seen.pixels.iter().filter(|pixel| model.has_color(&seen.shot, **pixel));
        // Its top and its sides are lit unlike, so all are brought to one brightness first.
        let declared = levels(model.declared.color);
        let color = median_color(&Vec::from_iter(
            own.map(|pixel| seen.shot.color(*pixel).normalize_or_zero() * declared.length()),
        ));
        let differs = is_bare || color.is_none_or(|color| !is_same(color, declared));
        Found { like, clue: if differs { Clue::Differs } else { Clue::Looks }, seen, tag: None }
    }
}
