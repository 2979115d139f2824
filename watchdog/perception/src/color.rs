//! Colours as cameras give them: of unknown brightness, and under a light that may not be white.

use glamx::Vec3;
use phy_model::chemistry::Rgb;

/// How much of its declared colour a surface may show, between shade and full light.
const SHADES: [f32; 2] = [0.35, 1.25];
/// Angles between colours: within the first they are the same, and within the second a pixel may be either.
const SAME_RAD: f32 = 0.028;
const ALIKE_RAD: f32 = 0.11;

#[inline]
pub fn levels(color: Rgb) -> Vec3 {
    Vec3::from(color.map(f32::from))
}

pub(crate) fn rgb(color: Vec3) -> Rgb {
    color.to_array().map(|level| level.round() as u8)
}

/// Whether a pixel may be of a surface of this colour. `noise` is the standard deviation of each channel.
pub fn may_show(pixel: Vec3, color: Vec3, noise: f32) -> bool {
    let nearest = color * (pixel.dot(color) / color.length_squared().max(1.0)).clamp(SHADES[0], SHADES[1]);
    pixel.distance(nearest) < ALIKE_RAD * nearest.length() + 2.0 * noise
}

/// For the middle of many pixels, which has little noise left.
pub fn is_same(typical: Vec3, color: Vec3) -> bool {
    (typical + 1e-3).angle_between(color + 1e-3) < SAME_RAD + 1.0 / typical.length().max(1.0)
}

/// Whether some shade could make two declared colours hard to tell apart.
pub fn are_confusable(a: Rgb, b: Rgb) -> bool {
    let [a, b] = [a, b].map(|color| levels(color) + 8.0);
    a.angle_between(b) < 2.0 * ALIKE_RAD && (0.3..3.3).contains(&(a.length() / b.length()))
}

pub fn median(mut values: Vec<f32>) -> Option<f32> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f32::total_cmp).1)
}

/// Channel by channel.
pub fn median_color(colors: &[Vec3]) -> Option<Vec3> {
    let [red, green, blue] = [0, 1, 2].map(|channel| median(colors.iter().map(|it| it[channel]).collect()));
    Some(Vec3::new(red?, green?, blue?))
}
