//! Detections drawn into a picture, for people.

use font8x8::legacy::BASIC_LEGACY;
use phy_model::chemistry::Rgb;

use crate::detection::Detection;
use crate::image::Image;

const KNOWN: Rgb = [60, 255, 90];
const STRANGER: Rgb = [255, 170, 30];
const GLYPH: i32 = 8;

/// A frame and its words.
pub struct Caption<'a> {
    pub text: &'a str,
    /// The upper left and the lower right one.
    pub corners: [[i32; 2]; 2],
    pub is_known: bool,
}

impl Image {
    /// A frame round each, and its ref where there is room. That of `focus` is written first.
    pub fn draw_detections(&mut self, detections: &[Detection], focus: Option<&str>) {
        let mut ordered: Vec<&Detection> = detections.iter().collect();
        ordered.sort_by_key(|it| Some(it.seen.node.id.as_str()) != focus);
        let captions = ordered.into_iter().filter_map(|Detection { seen, .. }| {
            let corners =
                self.camera.frame_of(&seen.node)?.map(|corner| corner.to_array().map(|at| at as i32));
            Some(Caption { text: &seen.node.id, corners, is_known: seen.stranger.is_none() })
        });
        self.draw_captions(Vec::from_iter(captions));
    }

    /// Words that would cover earlier ones are left out.
    pub fn draw_captions<'a>(&mut self, all: impl IntoIterator<Item = Caption<'a>>) {
        let mut captions: Vec<(&str, [i32; 2], Rgb)> = Vec::new();
        for Caption { text: id, corners: [[left, top], [right, bottom]], is_known } in all {
            let color = if is_known { KNOWN } else { STRANGER };
            self.fill([left, top], [right, top], color);
            self.fill([left, bottom], [right, bottom], color);
            self.fill([left, top], [left, bottom], color);
            self.fill([right, top], [right, bottom], color);
            let width = |text: &str| GLYPH * text.chars().count() as i32;
            let last = self.camera.width as i32 - width(id);
            let at = [left.min(last).max(0), (top - GLYPH - 1).max(0)];
            let is_clear = |(other, [x, y], _): &(&str, [i32; 2], Rgb)| {
                (y - at[1]).abs() > GLYPH || *x >= at[0] + width(id) || at[0] >= x + width(other)
            };
            if captions.iter().all(is_clear) {
                captions.push((id, at, color));
            }
        }
        captions.into_iter().for_each(|(text, at, color)| self.write(text, at, color));
    }

    /// Copies another picture into the lower right corner.
    pub fn inset(&mut self, other: &Self) {
        let [width, height] = [other.camera.width, other.camera.height].map(|side| side as i32);
        let [right, bottom] = [self.camera.width, self.camera.height].map(|side| side as i32);
        self.fill([right - width - 1, bottom - height - 1], [right, bottom], [0; 3]);
        for (index, color) in (0..).zip(&other.pixels) {
            let at = [right - width + index % width, bottom - height + index / width];
            self.fill(at, at, *color);
        }
    }

    fn write(&mut self, text: &str, [left, top]: [i32; 2], color: Rgb) {
        for (x, letter) in (left..).step_by(GLYPH as usize).zip(text.chars()) {
            self.fill([x, top], [x + GLYPH - 1, top + GLYPH - 1], [0; 3]);
            let glyph = BASIC_LEGACY.get(letter as usize).unwrap_or(&BASIC_LEGACY[usize::from(b'?')]);
            for (y, bits) in (top..).zip(glyph) {
                (0..GLYPH)
                    .filter(|bit| bits >> bit & 1 == 1)
                    .for_each(|bit| self.fill([x + bit, y], [x + bit, y], color));
            }
        }
    }

    /// With both corners.
    fn fill(&mut self, [left, top]: [i32; 2], [right, bottom]: [i32; 2], color: Rgb) {
        let within =
            |from: i32, to: i32, count: usize| from.max(0) as usize..((to + 1).max(0) as usize).min(count);
        for row in within(top, bottom, self.camera.height) {
            within(left, right, self.camera.width)
                .for_each(|column| self.pixels[row * self.camera.width + column] = color);
        }
    }
}
