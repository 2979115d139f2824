//! The moving jaw in two pictures of an arm that is otherwise still. What differs is the jaw, whatever its colour.

use glamx::Vec2;
use phy_model::robot::{ArmModel, motion};
use phy_model::spatial::{Pose3, Vec3};

use super::labels::is_whole;
use crate::color::{levels, median};
use crate::image::Image;

/// The jaw's angles from closed for the two pictures. Shut, it could not be told from the other jaw.
pub const JAW_RAD: [f64; 2] = [0.35, 1.15];
/// Of a pixel's colour, beside the picture's noise.
const LEAST_CHANGE: f32 = 22.0;
/// A shadow keeps a colour to within this angle, and at least this share of its light.
const SHADOW: [f32; 2] = [0.06, 0.3];
const LEAST_PIXELS: usize = 40;

/// Where a moving jaw is by the joints, in the map frame.
#[derive(Clone, Copy, Debug)]
pub struct Jaw {
    pub hinge: Vec3,
    pub tip: Vec3,
}

#[derive(Clone, Debug)]
pub struct Wave {
    pub(super) jaws: [Jaw; 2],
    pub(super) size: [usize; 2],
    /// The pixels that differ.
    pub(super) changed: Vec<Vec2>,
}

impl Jaw {
    /// Of an arm whose one hinged jaw meets the tool's origin when it is closed.
    pub fn of(arm: &ArmModel, tool: &Pose3, angle_rad: f64) -> Option<Self> {
        let link = &arm.linkage.as_ref()?.links.first().filter(|it| !it.link.joint.slides)?.link;
        let frame = *tool * link.origin * motion(false, link.joint.axis, angle_rad);
        Some(Self { hinge: frame.translation, tip: frame * link.origin.inverse().translation })
    }
}

impl Wave {
    /// `None` if nothing has moved, or much more than a jaw. Of a picture's camera only the size is read.
    pub fn between(pictures: [&Image; 2], jaws: [Jaw; 2]) -> Option<Self> {
        let [size, other] = pictures.map(|it| [it.camera.width, it.camera.height]);
        let turn = (jaws[0].tip - jaws[0].hinge).cross(jaws[1].tip - jaws[1].hinge);
        if size != other || !pictures.into_iter().all(is_whole) || turn.try_normalize().is_none() {
            return None;
        }
        let pairs =
            || pictures[0].pixels.iter().zip(&pictures[1].pixels).map(|(a, b)| (levels(*a), levels(*b)));
        // A webcam may have changed its exposure meanwhile.
        let gain =
            median(pairs().step_by(97).map(|(a, b)| (a.length() + 1.0) / (b.length() + 1.0)).collect())?;
        let noise = median(pairs().step_by(97).map(|(a, b)| a.distance(b * gain)).collect())?;
        let changes = |with_shadows: bool| {
            let differs = pairs().map(|(a, b)| (a + 4.0, b * gain + 4.0)).map(|(a, b)| {
                let is_shadow = || {
                    let share = a.length().min(b.length()) / a.length().max(b.length());
                    a.angle_between(b) < SHADOW[0] + noise / a.length().min(b.length()) && share > SHADOW[1]
                };
                a.distance(b) > LEAST_CHANGE + 2.0 * noise && (with_shadows || !is_shadow())
            });
            let changed = without_specks(&Vec::from_iter(differs), size[0]);
            let is_jaw = (LEAST_PIXELS..size[0] * size[1] / 10).contains(&changed.len());
            is_jaw.then(|| changed.into_iter().map(|pixel| pictures[0].camera.middle_of(pixel)).collect())
        };
        // A grey jaw over a grey table is like its own shadow.
        Some(Self { jaws, size, changed: changes(false).or_else(|| changes(true))? })
    }

    /// The middle of what has changed, and the point of the jaws that it roughly shows.
    pub(super) fn middle(&self) -> (Vec2, Vec3) {
        let along =
            |axis: usize| median(self.changed.iter().map(|at| at[axis]).collect()).unwrap_or_default();
        let [first, second] = self.jaws.map(|jaw| jaw.hinge.lerp(jaw.tip, 0.45));
        (Vec2::new(along(0), along(1)), first.midpoint(second))
    }

    /// The end of what has changed toward `out`, within `reach` pixels of where it is expected.
    pub(super) fn tip_near(&self, expected: Vec2, out: Vec2, reach: f32) -> Option<Vec2> {
        let near: Vec<Vec2> =
            self.changed.iter().map(|at| *at - expected).filter(|at| at.length() < reach).collect();
        let furthest = near.iter().map(|at| at.dot(out)).max_by(f32::total_cmp)?;
        let end = near.iter().filter(|at| at.dot(out) > furthest - 0.2 * reach);
        let across = median(end.map(|at| at.dot(out.perp())).collect())?;
        (furthest < 0.9 * reach).then(|| expected + out * furthest + out.perp() * across)
    }
}

/// The marked pixels that have mostly marked neighbours. An arm that trembles leaves only thin lines.
fn without_specks(marks: &[bool], width: usize) -> Vec<usize> {
    let around = |pixel: usize| {
        [pixel - width, pixel, pixel + width].into_iter().flat_map(|it| &marks[it - 1..=it + 1])
    };
    let inner = width + 1..marks.len().saturating_sub(width + 1);
    inner.filter(|pixel| marks[*pixel] && around(*pixel).filter(|it| **it).count() >= 5).collect()
}
