//! Cracks and dents.

use phy_model::shape::ShapeKind;
use phy_model::state::State;

use super::fit::tolerance_m;
use super::sighting::{Model, Sighting};
use crate::color::levels;

/// The side is judged in so many slices. The lowest may be behind the rim of a tray.
const SLICES: usize = 16;
const MAY_HIDE: usize = 4;
/// As shares of its pixels.
const FLAWED: f32 = 0.015;
const GLARING: f32 = 0.05;
/// A crack shows less than this share of the thing's brightness, and no shade does.
const DARK: f32 = 0.25;
const SHALLOWEST_DENT_M: f32 = 0.004;
const DEEPEST_DENT_M: f32 = 0.01;

impl Model {
    pub fn grade(&self, seen: &Sighting) -> State {
        let (shot, half, mut slices) = (&seen.shot, self.body.half, [0; SLICES]);
        let (tolerance_m, top_m) = (tolerance_m(shot, &self.body), self.marking.foot_m() - 0.001);
        // Other shapes are not known well enough for a dent to show.
        let is_exact = matches!(self.declared.shape(), ShapeKind::Box | ShapeKind::Cylinder);
        let (mut flawed, mut glaring) = (0, 0);
        for &pixel in &shot.open {
            let own = seen.own(pixel);
            let distance = self.body.distance(own);
            if own.z > top_m || !(-DEEPEST_DENT_M..tolerance_m).contains(&distance) || !self.is_on_side(own) {
                continue;
            }
            slices[(((own.z + half.z) / (top_m + half.z) * SLICES as f32) as usize).min(SLICES - 1)] += 1;
            let is_dark =
                shot.color(pixel).max_element() < DARK * levels(self.declared.color).max_element().min(150.0);
            flawed +=
                usize::from(is_dark && distance > -tolerance_m || is_exact && distance < -1.3 * tolerance_m);
            glaring += usize::from(shot.image.pixels[pixel].iter().all(|level| *level > 250));
        }
        let share = |count: usize| count as f32 / slices.iter().sum::<usize>().max(200) as f32;
        match () {
            () if share(glaring) > GLARING => State::Doubtful,
            () if share(flawed) > FLAWED => State::Defective,
            // Its tag covers too much of it, or it is too far off for a dent to show.
            () if top_m < 0.1 * half.z || is_exact && 1.3 * tolerance_m > SHALLOWEST_DENT_M => {
                State::Doubtful
            }
            () if slices[MAY_HIDE..].iter().any(|count| *count < 8) => State::Doubtful,
            () => State::Sound,
        }
    }
}
