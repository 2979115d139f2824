//! Notices a bumped camera, by small patches of what lay still when it was calibrated.
//!
//! Patches are compared by correlation, which the light's strength does not change. Each has one vote, so a thing
//! that is moved or a shadow that wanders is outvoted.

use glamx::Vec2;
use phy_model::scene::Node;
use serde::{Deserialize, Serialize};

use super::labels::{is_whole, robot_spans};
use super::solid::Solid;
use crate::color::median;
use crate::detector::Beliefs;
use crate::image::Image;

/// The picture is shrunk to about this width, and the next two are in its pixels.
const WIDTH: usize = 320;
const SIDE: usize = 10;
const SEARCH: f32 = 7.0;
/// The picture is divided so, and each part gives at most one patch.
const GRID: Vec2 = Vec2::new(8.0, 6.0);
/// The standard deviation of the grey in a patch that shows something.
const LEAST_CONTRAST: f32 = 4.0;
const MATCH: f32 = 0.85;
const LEAST_VOTES: usize = 3;
/// Round things and robots, for their shadows.
const MARGIN_M: f32 = 0.015;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backdrop {
    size: [usize; 2],
    patches: Vec<Patch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Patch {
    /// Its upper left corner.
    at: [u16; 2],
    greys: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mounting {
    Steady,
    Shifted {
        pixels: f32,
    },
    /// It has been moved far, or is covered, or it is dark.
    Unrecognised,
    /// Too little shows to tell.
    Featureless,
}

/// A shrunk picture, and where nothing movable is in it.
struct Still {
    factor: usize,
    size: Vec2,
    greys: Vec<u8>,
    is_still: Vec<bool>,
}

impl Still {
    fn of(image: &Image, beliefs: &Beliefs) -> Self {
        let (camera, factor) = (&image.camera, (image.camera.width / WIDTH).max(1));
        let mut is_movable = vec![false; image.pixels.len()];
        robot_spans(camera, beliefs, MARGIN_M).into_iter().for_each(|(span, _)| is_movable[span].fill(true));
        let is_movable_thing = |it: &&Node| !it.fixed || it.surface.is_some_and(|it| it.contains);
        for thing in beliefs.tracker.nodes().filter(is_movable_thing).map(Solid::of) {
            let margin = MARGIN_M * camera.focal / camera.to_local(thing.center).z.max(0.05);
            thing.outline(camera).spans(camera, margin).for_each(|span| is_movable[span].fill(true));
        }
        let [width, height] = [camera.width, camera.height].map(|side| side / factor);
        let (mut greys, mut is_still) = (Vec::new(), Vec::new());
        for first in (0..height).map(|row| row * factor * camera.width) {
            let mut sums = vec![0; width];
            for line in image.pixels[first..].chunks(camera.width).take(factor) {
                for (sum, pixels) in sums.iter_mut().zip(line.chunks(factor)) {
                    *sum += pixels.as_flattened().iter().map(|it| u32::from(*it)).sum::<u32>();
                }
            }
            greys.extend(sums.into_iter().map(|sum| (sum as f32 / (3 * factor * factor) as f32) as u8));
            is_still.extend(is_movable[first..].iter().step_by(factor).take(width).map(|it| !it));
        }
        Self { factor, size: Vec2::new(width as f32, height as f32), greys, is_still }
    }

    /// Unless something movable may be in it.
    fn patch(&self, at: Vec2) -> Option<[u8; SIDE * SIDE]> {
        if at.min_element() < 0.0 || (at + SIDE as f32).cmpgt(self.size).any() {
            return None;
        }
        let mut patch = [0; SIDE * SIDE];
        for (row, line) in (at.y as usize..).zip(patch.as_chunks_mut::<SIDE>().0) {
            let first = row * self.size.x as usize + at.x as usize;
            if self.is_still[first..][..SIDE] != [true; SIDE] {
                return None;
            }
            line.copy_from_slice(&self.greys[first..][..SIDE]);
        }
        Some(patch)
    }
}

/// The sum of the products of their differences from their means.
fn covariance(a: &[u8], b: &[u8]) -> f32 {
    let sum = |all: &[u8]| f64::from(all.iter().map(|it| u32::from(*it)).sum::<u32>());
    let products: u32 = a.iter().zip(b).map(|(a, b)| u32::from(*a) * u32::from(*b)).sum();
    (f64::from(products) - sum(a) * sum(b) / a.len() as f64) as f32
}

/// How well a patch pins its place. A corner does so both ways, and an edge only across.
fn distinctness(greys: &[u8]) -> f32 {
    let (side, mut sums) = (SIDE, [0.0_f32; 3]);
    for cell in (0..side * (side - 2)).filter(|cell| cell % side < side - 2) {
        let slope = |from: usize, to: usize| f32::from(greys[cell + to]) - f32::from(greys[cell + from]);
        let (x, y) = (slope(side, side + 2), slope(1, 2 * side + 1));
        sums = [sums[0] + x * x, sums[1] + y * y, sums[2] + x * y];
    }
    let (mean, spread) = (sums[0].midpoint(sums[1]), ((sums[0] - sums[1]) / 2.0).hypot(sums[2]));
    mean - 0.95 * spread
}

/// From the first corner up to the second.
fn cells(least: Vec2, most: Vec2, step: usize) -> impl Iterator<Item = Vec2> {
    let along = move |axis: usize| (least[axis] as i32..most[axis] as i32).step_by(step).map(|it| it as f32);
    along(1).flat_map(move |y| along(0).map(move |x| Vec2::new(x, y)))
}

impl Backdrop {
    pub fn of(image: &Image, beliefs: &Beliefs) -> Self {
        let size = [image.camera.width, image.camera.height];
        if !is_whole(image) {
            return Self { size, patches: Vec::new() };
        }
        let still = Still::of(image, beliefs);
        let part = ((still.size - SIDE as f32 - 2.0 * SEARCH) / GRID).floor();
        let best_in = |cell: Vec2| {
            let corners = cells(cell * part + SEARCH, (cell + 1.0) * part + SEARCH, 3);
            let patches = corners.filter_map(|at| {
                Some(Patch { at: at.to_array().map(|it| it as u16), greys: still.patch(at)?.to_vec() })
            });
            let clear =
                patches.filter(|it| covariance(&it.greys, &it.greys).sqrt() > LEAST_CONTRAST * SIDE as f32);
            clear.map(|it| (distinctness(&it.greys), it)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
        };
        Self { size, patches: cells(Vec2::ZERO, GRID, 1).filter_map(best_in).collect() }
    }

    pub fn check(&self, image: &Image, beliefs: &Beliefs) -> Mounting {
        if !is_whole(image) || self.size != [image.camera.width, image.camera.height] {
            return Mounting::Unrecognised;
        }
        let still = Still::of(image, beliefs);
        let (mut steady, mut shifts, mut lost) = (Vec::new(), Vec::new(), 0);
        for patch in &self.patches {
            let Some(here) = patch.likeness(&still, Vec2::ZERO) else { continue };
            let around = cells(Vec2::splat(-SEARCH), Vec2::splat(SEARCH + 1.0), 1).filter(|_| here < 0.97);
            // Along an edge all shifts match, and the shortest is taken.
            let scored = around
                .filter_map(|shift| Some((shift, patch.likeness(&still, shift)? - 0.004 * shift.length())));
            match scored.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((shift, there)) if is_better(there, here) => shifts.push(shift),
                _ if here > MATCH => steady.push((patch, here)),
                _ => lost += 1,
            }
        }
        let along =
            |axis: usize| median(shifts.iter().map(|it: &Vec2| it[axis]).collect()).unwrap_or_default();
        let typical = Vec2::new(along(0), along(1));
        // An edge along the shift cannot speak against it.
        let objects = |(patch, here): &&(&Patch, f32)| {
            typical == Vec2::ZERO
                || patch.likeness(&still, typical).is_none_or(|there| is_better(*here, there))
        };
        if shifts.len() >= LEAST_VOTES && shifts.len() > 2 * steady.iter().filter(objects).count() {
            let pixels = median(shifts.iter().map(|it| it.length()).collect()).unwrap_or_default();
            Mounting::Shifted { pixels: pixels * still.factor as f32 }
        } else if lost + shifts.len() >= LEAST_VOTES && lost + shifts.len() > 4 * steady.len() {
            Mounting::Unrecognised
        } else if steady.len() >= LEAST_VOTES {
            Mounting::Steady
        } else {
            Mounting::Featureless
        }
    }
}

fn is_better(likeness: f32, other: f32) -> bool {
    likeness > MATCH && 1.0 - other > 2.0 * (1.0 - likeness) + 0.03
}

impl Patch {
    /// Its correlation with the picture, unless something movable is there.
    fn likeness(&self, still: &Still, shift: Vec2) -> Option<f32> {
        let now = still
            .patch(Vec2::from(self.at.map(f32::from)) + shift)
            .filter(|it| it.len() == self.greys.len())?;
        let spreads = covariance(&now, &now) * covariance(&self.greys, &self.greys);
        Some(covariance(&now, &self.greys) / spreads.max(1.0).sqrt())
    }
}
