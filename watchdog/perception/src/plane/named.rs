//! Things that another detector has found by their names. Their shapes are unknown, so each is measured in its box.

use glamx::{Vec2, Vec3};
use phy_model::geometry::{Point, round};
use phy_model::hue::Hue;
use phy_model::scene::{Hidden, Node};

use super::labels::{color_at, difference, robot_spans};
use super::places::Places;
use super::solid::{Solid, on_level};
use super::{Setting, detect, from_box};
use crate::catalogue::Declared;
use crate::color::{levels, median_color, rgb};
use crate::detection::{Detection, Look};
use crate::detector::Beliefs;
use crate::image::Image;
use crate::track::Track;

/// How far round its box a thing is looked for, as a share of the box's longer side.
const SLACK: f32 = 0.15;
/// A colour is the background's if this share of the box's surroundings is within `ALIKE_RAD` of it.
const BACKGROUND: f32 = 0.12;
const ALIKE_RAD: f32 = 0.11;
/// How far shade may turn a thing's own colour.
const OWN_RAD: f32 = 0.18;
/// The share of its box that a thing must fill.
const LEAST_FILL: f32 = 0.12;
/// The share of some pixels that may be noise.
const STRAY: f32 = 0.02;
/// A thing that is this many times as long as it is thick has a heading.
const LONG: f32 = 1.8;
/// A square bar shows its diagonal, and is then narrower than it looks by nearly this share.
const WIDTH_DOUBT: f64 = 0.35;

pub struct Named {
    pub id: String,
    /// The upper left and the lower right corner of its one box, in pixels.
    pub corners: Option<[[f32; 2]; 2]>,
}

struct Reading<'a> {
    image: &'a Image,
    setting: &'a Setting,
    is_robot: Vec<bool>,
    /// All that is not named, and of that the containers that this picture shows.
    places: Places,
    containers: Vec<Solid>,
}

/// As [`detect`], and with loose things that are not in the catalogue.
///
/// One is detected if it lies free on the table, or if all that shows of it is within a container's opening. Anywhere
/// else a box does not tell how high it is, and it counts as hidden.
pub fn detect_with_named(
    image: Image,
    catalogue: &[Declared],
    named: &[Named],
    beliefs: &Beliefs,
    setting: &Setting,
) -> Look {
    if named.is_empty() {
        return detect(image, catalogue, beliefs, setting);
    }
    // Their believed boxes are too rough to rule out other things' places.
    let mut others = beliefs.clone();
    named.iter().for_each(|it| others.tracker.remove(&it.id));
    let mut look = detect(image.clone(), catalogue, &others, setting);
    if look.fault.is_some() {
        return look;
    }
    others.tracker.take_in(&look, 0.0);
    let mut is_robot = vec![false; image.pixels.len()];
    for (span, _) in robot_spans(&image.camera, beliefs, setting.error_m as f32) {
        is_robot[span].fill(true);
    }
    let seen = look.detections.iter().map(|it| Solid::of(&it.seen.node));
    let reading = Reading {
        image: &image,
        setting,
        is_robot,
        places: Places::new(image.camera, setting.table_z as f32, others.tracker.nodes()),
        containers: seen.filter(|it| it.floor().is_some()).collect(),
    };
    for Named { id, corners } in named {
        let known = beliefs.tracker.get(id).map(|track| &track.node);
        let found = corners.map(|corners| reading.locate(id, corners.map(Vec2::from), known));
        match (found, known.filter(|node| !node.missing)) {
            (Some(Ok(track)), _) => look.detections.push(Detection::bare(track, true)),
            (_, None) => {}
            (Some(Err(Hidden::ByArm)), _) => look.hidden.push((id.clone(), Hidden::ByArm)),
            (_, Some(node)) => match reading.obstacle(node) {
                Some(hidden) => look.hidden.push((id.clone(), hidden)),
                None => look.vacant.push(id.clone()),
            },
        }
    }
    look
}

fn share(places: &[Vec2], holds: impl Fn(Vec2) -> bool) -> f32 {
    places.iter().filter(|at| holds(**at)).count() as f32 / places.len().max(1) as f32
}

fn mean(places: &[Vec2]) -> Vec2 {
    places.iter().sum::<Vec2>() / places.len() as f32
}

/// The least and the greatest of some numbers, but for strays.
fn extent(numbers: impl Iterator<Item = f32>) -> Option<[f32; 2]> {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_by(f32::total_cmp);
    let strays = (STRAY / 4.0 * numbers.len() as f32) as usize;
    Some([*numbers.get(strays)? - 0.5, numbers[numbers.len() - 1 - strays] + 0.5])
}

impl Reading<'_> {
    fn shows_robot(&self, at: Vec2) -> bool {
        self.image.camera.pixel_at(at).is_some_and(|pixel| self.is_robot[pixel])
    }

    fn shows(&self, at: Vec2, color: Vec3) -> bool {
        color_at(self.image, at).is_some_and(|it| difference(it, color) < OWN_RAD)
    }

    /// The pixels of the thing in a box, and its colour: the commonest there that its surroundings do not have.
    fn silhouette(&self, [least, most]: [Vec2; 2]) -> Result<(Vec<Vec2>, Vec3), Hidden> {
        let camera = &self.image.camera;
        let (slack, size) =
            (SLACK * (most - least).max_element(), Vec2::new(camera.width as f32, camera.height as f32));
        let [first, last] = [(least - slack).max(Vec2::ZERO), (most + slack).min(size)];
        let row = |y: u32| (first.x as u32..last.x as u32).map(move |x| Vec2::new(x as f32, y as f32) + 0.5);
        let all = Vec::from_iter((first.y as u32..last.y as u32).flat_map(row));
        // A hand that is next to it may be holding it.
        if share(&all, |at| self.shows_robot(at)) > STRAY {
            return Err(Hidden::ByArm);
        }
        let (inside, around): (Vec<Vec2>, Vec<Vec2>) =
            all.iter().partition(|at| at.cmpgt(least).all() && at.cmplt(most).all());
        let colors = |places: &[Vec2], most: usize| {
            let spread = places.iter().step_by((places.len() / most) | 1);
            Vec::from_iter(spread.filter_map(|at| color_at(self.image, *at)))
        };
        let background = colors(&around, 64);
        let stands_out = |color: &Vec3| {
            let alike = background.iter().filter(|it| difference(**it, *color) < ALIKE_RAD).count();
            (alike as f32) < BACKGROUND * background.len() as f32
        };
        let color = median_color(&Vec::from_iter(colors(&inside, 500).into_iter().filter(stands_out)));
        let color = color.ok_or(Hidden::ByThing)?;
        let is_own =
            |at: &Vec2| self.shows(*at, color) && color_at(self.image, *at).is_some_and(|it| stands_out(&it));
        let own = Vec::from_iter(all.into_iter().filter(is_own));
        // One that goes on outside the picture is not seen whole.
        let is_cut = least.min_element() < 1.0 || (size - most).min_element() < 1.0;
        match is_cut || (own.len() as f32) < LEAST_FILL * inside.len().max(1) as f32 {
            true => Err(Hidden::ByThing),
            false => Ok((own, color)),
        }
    }

    fn locate(&self, id: &str, corners: [Vec2; 2], known: Option<&Node>) -> Result<Track, Hidden> {
        let ((own, color), camera) = (self.silhouette(corners)?, &self.image.camera);
        let holds_it = |container: &&Solid| {
            let is_within = |place: Vec3| container.ground_distance(place) < 0.0;
            share(&own, |at| on_level(camera, at, container.top()).is_some_and(is_within)) > 1.0 - STRAY
        };
        let is_free =
            || share(&own, |at| self.places.shows_table(at) && self.places.first(at).is_none()) > 1.0 - STRAY;
        let container = self.containers.iter().find(holds_it);
        let level =
            container.and_then(Solid::floor).or_else(|| is_free().then_some(self.setting.table_z as f32));
        let mut track = level.and_then(|level| self.measure(id, &own, level)).ok_or(Hidden::ByThing)?;
        let node = &mut track.node;
        // A rim may hide a part of it.
        if let Some(known) = known.filter(|_| container.is_some()) {
            (node.center.z, node.size) = (node.bottom_z() + known.size.z / 2.0, known.size);
        }
        if container.is_some_and(|it| it.ground_distance(Solid::of(node).center) > 0.0) {
            return Err(Hidden::ByThing);
        }
        let color = rgb(color);
        (node.rgb, node.hue) = (Some(color), Some(Hue::of(color)));
        track.width_doubt_m = round(WIDTH_DOUBT * node.size.x.min(node.size.y), 4);
        track.deviation_m = round(track.deviation_m.hypot(self.setting.error_m), 4);
        Ok(track)
    }

    /// A long thing is taken to lie flat, and to be round in its middle. That is its place, also if it is bent.
    fn measure(&self, id: &str, own: &[Vec2], level: f32) -> Option<Track> {
        let (camera, middle) = (&self.image.camera, mean(own));
        let along = |axis: Vec2, places: &[Vec2]| extent(places.iter().map(|at| (*at - middle).dot(axis)));
        let ([left, right], [top, bottom]) = (along(Vec2::X, own)?, along(Vec2::Y, own)?);
        let corners = [[left, top], [right, bottom]].map(|it| (middle + Vec2::from(it)).to_array());
        let mut track = from_box(self.image, id, corners, level.into()).ok()?.track;

        // Squared as complex numbers, opposite ends of an axis add up.
        let doubled: Vec2 = own.iter().map(|at| (*at - middle).rotate(*at - middle)).sum();
        let axis = Vec2::from_angle(doubled.to_angle() / 2.0);
        let [tail, head] = along(axis, own)?;
        let is_in_waist =
            |at: &Vec2| ((*at - middle).dot(axis) - tail.midpoint(head)).abs() < (head - tail) / 10.0;
        let waist = Vec::from_iter(own.iter().copied().filter(is_in_waist));
        let [near, far] = along(axis.perp(), &waist)?;
        if head - tail > LONG * (far - near) {
            let place = on_level(camera, mean(&waist), level)?;
            let rough_m = (far - near) * camera.to_local(place).z / camera.focal;
            let center = on_level(camera, mean(&waist), level + rough_m / 2.0)?;
            let thick_m = (far - near) * camera.to_local(center).z / camera.focal;
            let [from, to] = [tail, head].map(|end| on_level(camera, middle + axis * end, center.z));
            let (span, node) = ((to? - from?).truncate(), &mut track.node);
            node.center = Point::from(center.with_z(level + thick_m / 2.0).as_dvec3()).rounded(4);
            node.size = Point::from(Vec3::new(span.length(), thick_m, thick_m).as_dvec3()).rounded(4);
            (node.yaw, track.deviation_m) = (round(span.to_angle().into(), 3), f64::from(thick_m) / 4.0);
        }
        Some(track)
    }

    /// What keeps the picture from showing that a thing has left its place. That it has no box shows nothing.
    fn obstacle(&self, node: &Node) -> Option<Hidden> {
        let was = Solid::of(node);
        let samples = Vec::from_iter(was.outline(&self.image.camera).samples(0.0));
        if share(&samples, |at| self.shows_robot(at)) > STRAY {
            return Some(Hidden::ByArm);
        }
        let is_clear = |at| color_at(self.image, at).is_some() && !self.places.covers(&was, at);
        let is_gone = |color| share(&samples, |at| self.shows(at, levels(color))) < STRAY;
        (share(&samples, is_clear) < 0.5 || !node.rgb.is_some_and(is_gone)).then_some(Hidden::ByThing)
    }
}
