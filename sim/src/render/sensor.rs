//! What a lens and a sensor add to a drawn picture.

use phy_perception::depth::depth_noise_m;
use phy_workspaces::chemistry::Rgb;

/// The standard deviation of each channel.
const NOISE: f32 = 1.5;
/// The share of a pixel that comes from each of its four neighbours, in 32nds.
const BLUR: u16 = 2;

/// Four numbers with a mean of 0 and a deviation of 1. A pixel has no time for a better generator than SplitMix.
#[inline]
fn grain(seed: u64, pixel: usize) -> [f32; 4] {
    let mut bits = seed.wrapping_add((pixel as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    let [a, b, c, d, e, f, g, h] = (bits ^ (bits >> 31)).to_le_bytes();
    let sum = |a: u8, b: u8| (f32::from(a) + f32::from(b) - 255.0) / 104.5;
    [sum(a, b), sum(c, d), sum(e, f), sum(g, h)]
}

/// Blur and noise.
pub(crate) fn develop(pixels: &mut [Rgb], width: usize, seed: u64) {
    let sharp = pixels.to_vec();
    for (row, line) in pixels.chunks_mut(width).enumerate() {
        let of = |row: usize| &sharp[row.min(sharp.len() / width - 1) * width..][..width];
        let (above, here, below) = (of(row.saturating_sub(1)), of(row), of(row + 1));
        for (column, pixel) in line.iter_mut().enumerate() {
            let (left, right) = (here[column.saturating_sub(1)], here[(column + 1).min(width - 1)]);
            let (up, down, grain) = (above[column], below[column], grain(seed, row * width + column));
            let level = |at: usize| {
                let around = left[at] as u16 + right[at] as u16 + up[at] as u16 + down[at] as u16;
                ((BLUR * around + (32 - 4 * BLUR) * pixel[at] as u16) as f32 / 32.0 + NOISE * grain[at] + 0.5)
                    as u8
            };
            *pixel = [level(0), level(1), level(2)];
        }
    }
}

pub(crate) fn roughen(depths: &mut [f32], seed: u64) {
    for (pixel, depth) in depths.iter_mut().enumerate().filter(|(_, depth)| **depth > 0.0) {
        *depth += depth_noise_m(*depth) * grain(seed, pixel)[3];
    }
}
