//! Printed tags: four by four cells in a black frame, in the middle of a thing's top and square to its sides.
//!
//! The thing's pose is known before its tag is read, so a cell needs only about three pixels.

use std::sync::LazyLock;

use glamx::Vec2;

use super::labels::color_at;
use super::outline::Outline;
use super::solid::Solid;
use crate::corners::box_corners;
use crate::image::{Image, Pinhole};

/// Their numbers are below this.
pub const TAGS: u16 = 24;
/// A tag's side, as a share of the shorter side of the top that it is on.
pub const TAG_SHARE: f32 = 0.7;
const CELLS: usize = 6;
/// Between any two codes, however they are turned. One wrong cell is mended.
const DISTANCE: u32 = 5;
/// Between black and white, summed over the channels.
const LEAST_CONTRAST: f32 = 120.0;

static CODES: LazyLock<Vec<u16>> = LazyLock::new(|| {
    let mut codes: Vec<u16> = Vec::new();
    // An odd factor visits every word, in an order that favours no corner.
    for word in
        (0..=u16::MAX).map(|it| it.wrapping_mul(40503)).filter(|it| (6..=10).contains(&it.count_ones()))
    {
        let is_far = |other: u16| (word ^ other).count_ones() >= DISTANCE;
        if turns(word).skip(1).all(is_far) && codes.iter().flat_map(|code| turns(*code)).all(is_far) {
            codes.push(word);
        }
        if codes.len() == usize::from(TAGS) {
            break;
        }
    }
    codes
});

fn turns(word: u16) -> impl Iterator<Item = u16> {
    let turned = |word: &u16| Some((0..16).map(|bit| (word >> bit & 1) << (bit % 4 * 4 + 3 - bit / 4)).sum());
    std::iter::successors(Some(word), turned).take(4)
}

/// Which bit a cell shows, unless it is of the frame.
fn bit_of(row: usize, column: usize) -> Option<usize> {
    [row, column].iter().all(|it| (1..CELLS - 1).contains(it)).then(|| (row - 1) * 4 + column - 1)
}

/// Row by row from the top, and true where it is white.
pub fn draw_tag(number: u16) -> Option<[[bool; CELLS]; CELLS]> {
    let code = CODES.get(usize::from(number))?;
    let is_white = |row, column| bit_of(row, column).is_some_and(|bit| code >> bit & 1 == 1);
    Some(std::array::from_fn(|row| std::array::from_fn(|column| is_white(row, column))))
}

pub(super) fn outline(camera: &Pinhole, thing: &Solid) -> Outline {
    let corners = box_corners(Vec2::splat(TAG_SHARE * thing.width() / 2.0).extend(0.0));
    Outline::round(camera, corners.map(|corner| corner.with_z(thing.half.z)).map(thing.placing()))
}

/// The number on a thing's top.
pub(super) fn read(image: &Image, thing: &Solid) -> Option<u16> {
    // The fit may be off by a little, and says nothing of how a round thing is turned.
    let yaws = if thing.period() == 0.0 { 0..12 } else { -1..2 };
    let shifts = |yaw: i8| (0..25u8).map(move |it| (yaw, Vec2::new((it % 5).into(), (it / 5).into()) - 2.0));
    let readings = yaws.flat_map(shifts).filter_map(|(yaw, shift)| {
        word_on(image, &Solid { yaw: thing.yaw + 0.13 * f32::from(yaw), ..*thing }, shift * 0.35)
    });
    let (word, _) = readings.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let is_near = |code: &u16| turns(*code).any(|it| (it ^ word).count_ones() <= 1);
    CODES.iter().position(is_near).and_then(|number| number.try_into().ok())
}

/// With how clearly its cells are black or white. `shift` is in cells.
fn word_on(image: &Image, thing: &Solid, shift: Vec2) -> Option<(u16, f32)> {
    let (cell_m, placed) = (TAG_SHARE * thing.width() / CELLS as f32, thing.placing());
    let (mut frame, mut bits) = (Vec::new(), [0.0; 16]);
    for (row, column) in (0..CELLS * CELLS).map(|cell| (cell / CELLS, cell % CELLS)) {
        let own = (Vec2::new(column as f32 - 2.5, 2.5 - row as f32) + shift) * cell_m;
        let grey = color_at(image, image.camera.project(placed(own.extend(thing.half.z)))?)?.element_sum();
        match bit_of(row, column) {
            Some(bit) => bits[bit] = grey,
            None => frame.push(grey),
        }
    }
    let (black, white) =
        bits.iter().fold((f32::MAX, f32::MIN), |(least, most), it| (it.min(least), it.max(most)));
    let middle = black.midpoint(white);
    let word = (0..).zip(bits).map(|(bit, grey)| u16::from(grey > middle) << bit).sum();
    let clarity = bits.iter().map(|it| (it - middle).abs()).chain(frame.iter().map(|it| middle - it)).sum();
    (white - black > LEAST_CONTRAST && frame.iter().all(|it| *it < middle)).then_some((word, clarity))
}
