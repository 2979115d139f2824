//! What is printed round a thing's top, so that it can be read from any side.
//!
//! A tag has seven bands: two of bare paper, a colour wheel that tells where the front is, three digits and a check
//! digit. A digit is three bits, one in each channel. A box or a cylinder with no tag has a plain collar there.

use glamx::{Vec2, Vec3};
use phy_model::chemistry::Rgb;
use phy_model::shape::ShapeKind;

use crate::catalogue::Declared;
use crate::color::{are_confusable, levels};

pub const MAX_TAGS: usize = 512;
pub(super) const PAPER: Rgb = [240; 3];
pub(super) const INK: Rgb = [24; 3];
pub(super) const BANDS: f32 = 7.0;
pub(super) const WHEEL: usize = 2;
/// As shares of the paper: the wheel's grey, and by how much red and green swing about it.
const WHEEL_GREY: f32 = 0.55;
pub(super) const WHEEL_SWING: f32 = 0.4;

#[derive(Clone, Copy, Debug)]
pub struct Marking {
    top_m: f32,
    /// How far down from there it reaches.
    pub(super) depth_m: f32,
    tag: Option<u16>,
    pub(super) collar: Rgb,
}

impl Marking {
    pub fn of(thing: &Declared) -> Self {
        let height_m = thing.track.node.own_size().z as f32;
        let depth_m = match thing.shape() {
            _ if thing.tag.is_some() => (height_m / 4.0).clamp(0.0105, 0.028).min(0.8 * height_m),
            ShapeKind::Box | ShapeKind::Cylinder => (0.16 * height_m).min(0.008),
            _ => 0.0,
        };
        let is_pale = are_confusable(thing.color, PAPER);
        Self {
            top_m: height_m / 2.0,
            depth_m,
            tag: thing.tag,
            collar: if is_pale { [200, 40, 120] } else { PAPER },
        }
    }

    /// The height of its lower edge, from the thing's middle.
    pub(super) fn foot_m(&self) -> f32 {
        self.top_m - self.depth_m
    }

    /// Counted from the top, of a point in the thing's own frame.
    pub(super) fn band_at(&self, own: Vec3) -> f32 {
        BANDS * (self.top_m - own.z) / self.depth_m
    }

    /// The colour at a point of the thing's side, if that is printed on.
    pub fn color_at(&self, own: Vec3) -> Option<Vec3> {
        let band = Some(self.band_at(own)).filter(|_| own.z > self.foot_m() && self.depth_m > 0.0)? as usize;
        let Some(tag) = self.tag else { return Some(levels(self.collar)) };
        Some(match band.checked_sub(WHEEL) {
            None => levels(PAPER),
            Some(0) => {
                levels(PAPER) * (WHEEL_GREY + WHEEL_SWING * own.truncate().normalize_or_zero().extend(0.0))
            }
            Some(place) => {
                let digit = digits(tag)[(place - 1).min(3)];
                Vec3::from(
                    [0, 1, 2].map(|bit| f32::from(if digit >> bit & 1 == 1 { PAPER[0] } else { INK[0] })),
                )
            }
        })
    }
}

/// No tag is of one colour throughout, or reads the same a band lower.
fn digits(tag: u16) -> [u8; 4] {
    let [a, b, c] = [0, 3, 6].map(|shift| (tag >> shift & 7) as u8);
    [a, b, c, (a + 3 * b + 5 * c + 3) % 8]
}

/// The tag with these digits, if its check digit is right.
pub(super) fn tag_of(read: [u8; 4]) -> Option<u16> {
    Some(u16::from(read[0]) | u16::from(read[1]) << 3 | u16::from(read[2]) << 6)
        .filter(|tag| digits(*tag) == read)
}

/// The way from the axis to a point of the wheel in the thing's own frame, by its colour.
pub(super) fn way_of(color: Vec3) -> Vec2 {
    color.truncate() - color.z
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_misread_digit_never_gives_another_tag() {
        for tag in 0..MAX_TAGS as u16 {
            assert_eq!(tag_of(digits(tag)), Some(tag));
            for (place, change) in (0..4).flat_map(|place| (1..8).map(move |change| (place, change))) {
                let mut read = digits(tag);
                read[place] ^= change;
                assert_eq!(tag_of(read), None);
            }
        }
    }
}
