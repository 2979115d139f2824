//! Notices a bumped camera, by small patches of what lay still when it was calibrated.
//!
//! Patches are compared by correlation, which the light's strength does not change. Each has one vote, so a thing
//! that is moved or a shadow that wanders is outvoted.

use glamx::Vec2;
use serde::{Deserialize, Serialize};

use super::labels::{is_whole, robot_spans};
use super::solid::Solid;
use crate::color::median;
use crate::detection::Beliefs;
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

/// A shrunk picture, with no value where something movable may be.
struct Still {
    factor: usize,
    size: Vec2,
    greys: Vec<Option<u8>>,
}

impl Still {
    fn of(image: &Image, beliefs: &Beliefs) -> Self {
        let (camera, factor) = (&image.camera, (image.camera.width / WIDTH).max(1));
        let mut is_movable = vec![false; image.pixels.len()];
        robot_spans(camera, beliefs, MARGIN_M).into_iter().for_each(|(span, _)| is_movable[span].fill(true));
        let is_movable_thing =
            |it: &&phy_model::scene::Node| !it.fixed || it.surface.is_some_and(|it| it.contains);
        for thing in beliefs.tracker.nodes().filter(is_movable_thing).map(Solid::of) {
            let margin = MARGIN_M * camera.focal / camera.to_local(thing.center).z.max(0.05);
            thing.outline(camera).spans(camera, margin).for_each(|span| is_movable[span].fill(true));
        }
        let [width, height] = [camera.width, camera.height].map(|side| side / factor);
        let grey = |cell: usize| {
            let first = (cell / width * camera.width + cell % width) * factor;
            let rows = (0..factor)
                .flat_map(|row| image.pixels[first + row * camera.width..][..factor].as_flattened());
            (!is_movable[first])
                .then(|| (rows.map(|it| usize::from(*it)).sum::<usize>() / (3 * factor * factor)) as u8)
        };
        Self {
            factor,
            size: Vec2::new(width as f32, height as f32),
            greys: (0..width * height).map(grey).collect(),
        }
    }

    fn patch(&self, at: Vec2) -> Option<Vec<u8>> {
        let is_inside = at.min_element() >= 0.0 && (at + SIDE as f32).cmple(self.size).all();
        let row =
            |row: usize| &self.greys[(at.y as usize + row) * self.size.x as usize + at.x as usize..][..SIDE];
        is_inside.then(|| (0..SIDE).flat_map(row).copied().collect())?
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
                Some(Patch { at: at.to_array().map(|it| it as u16), greys: still.patch(at)? })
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
