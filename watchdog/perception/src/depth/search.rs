//! Finds things whose places are not known: wide shots show what the map does not explain, and shapes are tried on it.

use std::f32::consts::{PI, TAU};

use glamx::{Pose3, Quat, Vec3};
use phy_model::geometry::{Footprint, Point, Pose};
use phy_model::scene::Node;
use phy_model::shape::ShapeKind;

use super::fit::{Agreement, Freedom, fit};
use super::shot::{Detail, Owner, Shot, middle};
use super::sighting::Model;
use super::{Looking, single};
use crate::corners::box_corners;
use crate::detector::Gaze;

const PATCH_M: f64 = 0.7;
/// So many pixels go across the thinnest thing.
const PIXELS_ACROSS: f32 = 3.0;
/// Of a close-up of a cluster, for a shape to be tried.
const LEAST_POINTS: usize = 20;
/// How much coarser the floor is searched than furniture, and a glance is.
const FLOOR_COARSENESS: f32 = 1.5;
const GLANCE_COARSENESS: f32 = 3.0;
/// In one close-up.
const MAX_THINGS: usize = 24;

impl Looking<'_> {
    /// Returns the wide shots of what the gaze is over.
    pub(super) fn search_for_more(&mut self, gaze: &Gaze, has_lost: bool) -> Vec<Shot> {
        let (eye, mast) = (self.cameras.mast.eyes[0], self.cameras.mast);
        let here = Point::new(eye.x.into(), eye.y.into(), 0.0);
        let floor = |middle: Point, yaw: f64, half: [f64; 2]| Footprint {
            pose: Pose::new(middle.x, middle.y, yaw),
            half,
            radius: 0.0,
        };
        if let Gaze::Toward(point) = gaze {
            let yaw = here.bearing_to(*point);
            self.search(floor(here.along(yaw, 1.3), yaw, [0.7, 0.8]), 0.0, GLANCE_COARSENESS, false);
        }
        let mut shots = Vec::new();
        if gaze.is_glance() || *gaze == Gaze::Known && !has_lost {
            return shots;
        }
        let is_open = |node: &&Node| {
            node.fixed && self.tracker.door_of(node).is_none_or(|door| !self.tracker.is_closed(door))
        };
        for node in Vec::from_iter(self.tracker.nodes().filter(is_open).cloned()) {
            let is_over = matches!(gaze, Gaze::Over(id) if *id == node.id);
            // The shots of furniture show a tray on it too, but not what is raised high.
            let z = node
                .surface
                .map(|surface| surface.z)
                .filter(|z| node.is_furniture() || z - node.bottom_z() > 0.05 || is_over);
            let taken = z.map(|z| self.search(node.surface_area(), z, 1.0, is_over)).unwrap_or_default();
            shots.extend(taken.into_iter().filter(|_| is_over));
        }
        let is_unexplained = self.look.vacant.len() > self.found.len().min(self.tried.len());
        if mast.minds_floor && (*gaze == Gaze::AllRound || is_unexplained) {
            let reach_m = f64::from((mast.range_m.powi(2) - eye.z.powi(2)).max(0.0).sqrt());
            self.search(floor(here, 0.0, [reach_m; 2]), 0.0, FLOOR_COARSENESS, false);
        }
        shots
    }

    /// The width of a pixel of a wide shot, and the height of the tallest thing.
    fn scale_m(&self) -> (f32, f32) {
        let halves = || self.models.iter().map(|model| model.body.half);
        let thinnest = halves().map(|half| 2.0 * half.min_element()).fold(f32::MAX, f32::min);
        (
            (thinnest / PIXELS_ACROSS).clamp(0.003, 0.012),
            halves().map(|half| 2.0 * half.max_element()).fold(0.0, f32::max),
        )
    }

    /// Searches what is in range of an area at a height, and returns the wide shots. `coarseness` scales their pixels.
    fn search(&mut self, area: Footprint, z: f64, coarseness: f32, with_all_cameras: bool) -> Vec<Shot> {
        let ((pixel_m, tallest_m), mut shots) = (self.scale_m(), Vec::new());
        let counts =
            area.half.map(|half| (2.0 * half / (PATCH_M * f64::from(coarseness))).ceil().max(1.0) as u32);
        let half = [0, 1].map(|axis| area.half[axis] / f64::from(counts[axis]));
        for (column, row) in (0..counts[0]).flat_map(|column| (0..counts[1]).map(move |row| (column, row))) {
            let along = |axis: usize, step: u32| f64::from(2 * step + 1) * half[axis] - area.half[axis];
            let place = |x: f32, y: f32| {
                single(area.pose.to_map(Point::new(
                    along(0, column) + f64::from(x),
                    along(1, row) + f64::from(y),
                    z,
                )))
            };
            let patch = box_corners(Vec3::new(half[0] as f32, half[1] as f32, 1.0));
            let patch = patch.map(|it| place(it.x, it.y) + Vec3::Z * it.z.max(0.0) * tallest_m.min(0.15));
            if !self.is_in_range(place(0.0, 0.0), half[0].hypot(half[1]) as f32) || (self.is_called_off)() {
                continue;
            }
            for camera in 0..self.cameras.mast.eyes.len() {
                let Some(mut shot) = self.shoot(camera, &patch, Detail::Metres(pixel_m * coarseness)) else {
                    continue;
                };
                self.explain(&mut shot, camera);
                let is_blocked =
                    200 * shot.owners.iter().filter(|it| **it == Owner::Own).count() > shot.owners.len();
                shots.push(shot);
                if !is_blocked && !with_all_cameras {
                    break;
                }
            }
        }
        shots
    }

    /// Zooms in on each cluster that has the colour of something.
    fn explain(&mut self, wide: &mut Shot, camera: usize) {
        for mut cluster in wide.clusters() {
            cluster.retain(|pixel| wide.owners[*pixel] == Owner::Open);
            let models = Vec::from_iter(
                self.kinds.iter().map(|like| &self.models[*like]).filter(|it| could_be(it, wide, &cluster)),
            );
            let is_colored = |pixel: &&usize| models.iter().any(|model| model.has_color(wide, **pixel));
            let points: Vec<Vec3> =
                cluster.iter().filter(is_colored).map(|pixel| wide.points[*pixel]).collect();
            let center = middle(&points);
            let is_tried = |(tried, by): &(Vec3, usize)| *by == camera && tried.distance(center) < 0.015;
            if points.len() < 2 || !self.is_in_range(center, 0.0) || self.tried.iter().any(is_tried) {
                continue;
            }
            self.tried.push((center, camera));
            let all = cluster.iter().map(|pixel| wide.points[*pixel]);
            let [least, most] =
                all.fold([center; 2], |[least, most], point| [least.min(point), most.max(point)]);
            let around =
                box_corners((most - least) / 2.0 + 0.012).map(|corner| least.midpoint(most) + corner);
            let pixels = (4.0 * cluster.len() as f32).clamp(4000.0, 40_000.0);
            let Some(mut close) = self.shoot(camera, &around, Detail::Pixels(pixels)) else { continue };
            close.claim(Owner::Known, |point| (least - point).max(point - most).max_element() > 0.03);
            for _ in 0..MAX_THINGS {
                let Some((like, pose)) = self.find_one(&close, camera) else { break };
                close.claim_for(Owner::Known, &self.models[like].body, &pose);
                wide.claim_for(Owner::Known, &self.models[like].body, &pose);
            }
        }
    }

    /// The guess that explains the most is looked at first.
    fn find_one(&mut self, shot: &Shot, camera: usize) -> Option<(usize, Pose3)> {
        let mut guesses = Vec::new();
        for cluster in shot.clusters().iter().take(4).filter(|cluster| cluster.len() >= LEAST_POINTS) {
            for &like in self.kinds {
                let found = guess(&self.models[like], shot, cluster);
                guesses.extend(found.into_iter().map(|(score, pose)| (score, like, pose)));
            }
        }
        guesses.sort_by(|a, b| b.0.total_cmp(&a.0));
        guesses
            .into_iter()
            .take(4)
            .find_map(|(_, like, pose)| Some((like, self.confirm_new(like, pose, camera)?)))
    }
}

fn pixel_m2(shot: &Shot, point: Vec3) -> f32 {
    (point.distance(shot.image.camera.eye) / shot.image.camera.focal).powi(2)
}

/// Whether a cluster is large enough to be a quarter of it, from its narrowest side.
fn could_be(model: &Model, shot: &Shot, cluster: &[usize]) -> bool {
    let (half, first) = (model.body.half, cluster.first().map_or(Vec3::ZERO, |pixel| shot.points[*pixel]));
    (cluster.len() + 2) as f32 * pixel_m2(shot, first) > 0.8 * half.element_product() / half.max_element()
}

/// The best poses from starts in each way that it can lie, with their scores.
fn guess(model: &Model, shot: &Shot, cluster: &[usize]) -> Vec<(f32, Pose3)> {
    if !could_be(model, shot, cluster) {
        return Vec::new();
    }
    let (body, eye) = (&model.body, shot.image.camera.eye);
    let own = Vec::from_iter(
        cluster.iter().filter(|pixel| model.has_color(shot, **pixel)).map(|it| shot.points[*it]),
    );
    if own.len() < LEAST_POINTS / 2 {
        return Vec::new();
    }
    let sparse =
        |points: &[Vec3]| Vec::from_iter(points.iter().copied().step_by(points.len().div_ceil(50).max(1)));
    let highest = own.iter().copied().fold(own[0], |top, point| if point.z > top.z { point } else { top });
    // Where several of one colour touch, the highest comes first.
    let near = |point: &Vec3| point.distance(highest) < 2.0 * body.half.length();
    let own: Vec<Vec3> = own.into_iter().filter(near).collect();
    let all = Vec::from_iter(cluster.iter().map(|pixel| shot.points[*pixel]).filter(near));
    let top = Vec::from_iter(own.iter().copied().filter(|point| point.z > highest.z - 0.003));
    let (few, few_of_all) = (sparse(&own), sparse(&all));
    let (center, wide_m) =
        (middle(&own).truncate(), body.half.min_element().max(0.4 * body.half.max_element()));
    let away = (center - eye.truncate()).normalize_or_zero() * body.half.min_element();
    let tight_m = 2.0 * shot.margin_m() + body.slack_m;
    let top_m2 =
        top.iter().filter(|point| point.z > highest.z - 0.001).count() as f32 * pixel_m2(shot, highest);
    let mut tries = Vec::new();
    for up in model.stable_ups() {
        let (is_round, lying) =
            (model.declared.shape().is_round() && up.z != 0.0, Quat::from_rotation_arc(*up, Vec3::Z));
        let (count, span) = match model.declared.shape() {
            _ if is_round => (1, 0.0),
            ShapeKind::Box | ShapeKind::Cylinder => (4, PI),
            _ => (8, TAU),
        };
        let z = highest.z - body.half.dot(up.abs());
        // Its top may be out of sight, and then its colour ends under its marking.
        let is_standing = up.z > 0.0 && top_m2 < 0.1 * body.half.x * body.half.y;
        let rise_m = if is_standing { model.marking.depth_m } else { 0.0 };
        let places = [middle(&top).with_z(z), (center + 0.5 * away).extend(z + rise_m)];
        for (turn, place) in (0..count).flat_map(|turn| places.map(|place| (turn, place))) {
            let start =
                Pose3::from_parts(place, Quat::from_rotation_z(span * turn as f32 / count as f32) * lying);
            let rough = fit(
                body,
                start,
                &few,
                &[],
                &[2.0 * wide_m, wide_m, wide_m, wide_m, wide_m / 2.0],
                Freedom::Level,
            );
            let pose = fit(body, rough, &few_of_all, &[], &[2.0 * tight_m, tight_m], Freedom::Level);
            let closeness = |point: &Vec3| {
                (1.0 - (body.distance(pose.inverse_transform_point(*point)) / tight_m).abs()).max(0.0)
            };
            tries.push((few.iter().chain(&few_of_all).map(closeness).sum::<f32>(), pose));
        }
    }
    tries.sort_by(|a, b| b.0.total_cmp(&a.0));
    let leaning = tries.first().map(|(_, pose)| {
        fit(body, *pose, &own, &[], &[wide_m, wide_m, wide_m, wide_m / 2.0, tight_m, tight_m], Freedom::Any)
    });
    let mut poses: Vec<Pose3> = Vec::new();
    for pose in tries.into_iter().map(|(_, pose)| pose).chain(leaning) {
        let corners = body.corners(&pose, 0.0);
        let is_new = |other: &Pose3| {
            let others = body.corners(other, 0.0);
            !body.is_convex() && (other.rotation * Vec3::Z).dot(pose.rotation * Vec3::Z) < 0.5
                || corners.iter().any(|at| others.iter().all(|other| other.distance(*at) > tight_m))
        };
        if (poses.len() < 4 || Some(pose) == leaning) && poses.iter().all(is_new) {
            poses.push(pose);
        }
    }
    let scored = poses.into_iter().map(|pose| (Agreement::of(shot, body, &pose).score(), pose));
    let mut scored: Vec<(f32, Pose3)> = scored.filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.truncate(2);
    scored
}
