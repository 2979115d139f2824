//! From what a look has found to its detections.

use glamx::Vec3;
use phy_model::geometry::Point;
use phy_model::scene::Node;
use phy_model::state::State;

use super::shot::{Detail, Shot};
use super::{CLOSE_UP_PIXELS, Found, Looking, single};
use crate::association::{Candidate, Identity};
use crate::blind_spots;
use crate::detection::{Contents, Detection, Front, Inspection, Look};
use crate::detector::Gaze;
use crate::image::Image;
use crate::track::is_at;

/// Of where a camera is mounted and where it points, as standard deviations.
const MOUNT_M: f32 = 0.0002;
const MOUNT_RAD: f32 = 0.0003;

fn place(found: &Found) -> Point {
    found.seen.pose.translation.as_dvec3().into()
}

impl Looking<'_> {
    pub(super) fn report(mut self, gaze: &Gaze, shots: &[Shot]) -> (Look, Vec<(String, Image)>) {
        let mut found = std::mem::take(&mut self.found);
        // From afar, what is not known by its tag is left for a closer look.
        let is_known = |it: &Found| self.tracker.nodes().any(|node| is_at(node, place(it)));
        found.retain(|it| {
            it.tag.is_some()
                || self.catalogue[it.like].tag.is_none()
                || is_known(it)
                || !gaze.is_glance() && self.is_close(it.seen.pose.translation)
        });
        let candidate = |it: &Found| Candidate { like: it.like, clue: it.clue, center: place(it) };
        let candidates: Vec<Candidate> = found.iter().map(candidate).collect();
        // A place that another thing has taken is vacant too, though it is not empty.
        let is_taken = |node: &&Node| {
            let has_it = |it: &Found| {
                self.models[it.like].body.distance(it.seen.pose.inverse_transform_point(single(node.center)))
                    < 0.0
            };
            found.iter().any(has_it)
        };
        let taken =
            Vec::from_iter(self.tracker.expected().into_iter().filter(is_taken).map(|node| node.id.clone()));
        self.look.vacant.extend(taken);
        let identities = self.tracker.associate(self.catalogue, &candidates, &self.look.vacant);
        let mut close_ups = Vec::new();
        for (found, identity) in found.into_iter().zip(identities) {
            let detection = self.detection(&found, &identity);
            let id = detection.seen.node.id.clone();
            if matches!(gaze, Gaze::Over(over) if *over == id) {
                self.look.inspection = Inspection::Item(self.grade(&found));
            }
            self.look.vacant.retain(|vacant| *vacant != id);
            self.look.hidden.retain(|(hidden, _)| *hidden != id);
            self.look.detections.push(detection);
            close_ups.push((id, found.seen.shot.image));
        }
        if let Gaze::Over(id) = gaze {
            self.find_blind_spots(id, shots);
        }
        (self.look, close_ups)
    }

    fn detection(&self, Found { like, seen, tag, .. }: &Found, identity: &Identity) -> Detection {
        let entry = if let Identity::Declared(entry) | Identity::Remaining(entry) = identity {
            *entry
        } else {
            *like
        };
        let (model, middle) = (&self.models[entry], seen.pose.translation);
        let away_m = seen.shot.image.camera.eye.distance(middle);
        let deviation_m = (MOUNT_M + MOUNT_RAD * away_m + model.body.slack_m / 4.0) / seen.in_view.sqrt();
        let pose = phy_model::spatial::Pose3::from(seen.pose);
        let pose = phy_model::spatial::Pose3 { rotation: pose.rotation.normalize(), ..pose };
        let track = identity.name(model.declared.seen_at(pose, deviation_m.into()), self.catalogue);
        let mut detection = Detection::bare(track, self.is_close(middle));
        if !detection.is_close || detection.seen.stranger.is_some() {
            return detection;
        }
        let front = model.declared.printed.clone().zip(tag.as_ref());
        detection.front = front.map(|(label, tag)| Front {
            label,
            yaw: tag.yaw.map_or(detection.seen.node.yaw, f64::from),
            doubt: tag.yaw.map_or(std::f64::consts::PI, |_| Front::DOUBT_RAD),
        });
        if let Some((label, volume_ml)) =
            model.declared.contents.clone().filter(|_| tag.is_some() || model.declared.tag.is_none())
        {
            let liquid = model.read_liquid(seen, tag.as_ref());
            detection.color = liquid.color;
            detection.contents = Some(Contents {
                label,
                volume_ml,
                looks_empty: liquid.looks_empty,
                unseen_ml: liquid.unseen_ml,
                level: liquid.level,
            });
        }
        detection
    }

    /// If one camera cannot tell, another may.
    fn grade(&mut self, Found { like, seen, .. }: &Found) -> State {
        let model = &self.models[*like];
        let others =
            (0..self.cameras.mast.eyes.len()).filter(|camera| *camera != seen.camera).filter_map(|camera| {
                let shot = self.cameras.shoot(
                    camera,
                    &model.body.corners(&seen.pose, 0.004),
                    Detail::Pixels(CLOSE_UP_PIXELS),
                )?;
                Some(model.grade(&model.sight(shot, camera, seen.pose, None).ok()?))
            });
        [model.grade(seen)]
            .into_iter()
            .chain(others)
            .find(|grade| *grade != State::Doubtful)
            .unwrap_or(State::Doubtful)
    }

    fn find_blind_spots(&mut self, id: &str, shots: &[Shot]) {
        self.tracker.take_in(&self.look, 0.0);
        let Some(furniture) = self.tracker.get(id).filter(|track| track.node.is_furniture()) else { return };
        let is_item = |node: &&Node| !node.is_hollow() && node.vessel.is_none() && node.instrument.is_none();
        let items =
            self.catalogue.iter().map(|declared| &declared.track.node).filter(is_item).map(|node| node.size);
        let known: Vec<&Node> = self.tracker.nodes().filter(|node| node.id != id).collect();
        let (eye, range_m): (Vec3, f32) = (self.cameras.mast.eyes[0], self.cameras.mast.range_m);
        let sees = |point: Point| {
            eye.distance(single(point)) < range_m && shots.iter().any(|shot| shot.sees(single(point)))
        };
        self.look.inspection = blind_spots::after_look(
            &furniture.node,
            &known,
            furniture.blind.as_ref(),
            items,
            (eye.as_dvec3().into(), &sees),
        );
    }
}
