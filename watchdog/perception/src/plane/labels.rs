//! What each pixel may show, by its colour alone.

use std::ops::Range;

use glamx::{Vec2, Vec3};
use phy_model::chemistry::Rgb;
use phy_model::scene::Hidden;

use super::outline::Outline;
use crate::color::{levels, median_color};
use crate::detector::Beliefs;
use crate::image::{Image, Pinhole};

/// How far light and a webcam's white balance may turn a colour.
const CAST_RAD: f32 = 0.24;
/// Colours that are nearer than this are one paint.
const SAME_PAINT_RAD: f32 = 0.09;
/// What a factor of e in brightness counts for. Shade makes it a weak sign.
const BRIGHTNESS_RAD: f32 = 0.09;
/// Added to each channel, since a dark pixel's hue is mostly noise.
const PEDESTAL: f32 = 12.0;
/// How far a robot may stand out of its believed shapes.
const ROBOT_MARGIN_M: f32 = 0.006;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    Table,
    /// A place in the palette.
    Paint(u8),
    /// A robot is in the way, or it is outside the picture.
    Masked(Hidden),
    Other,
}

/// The colours that are looked for.
#[derive(Default)]
pub(super) struct Palette(Vec<Vec3>);

pub(super) struct Labels<'a> {
    pub image: &'a Image,
    pub all: Vec<Label>,
    /// The table's colour.
    pub table: Vec3,
}

/// Between two colours, as an angle.
pub(super) fn difference(a: Vec3, b: Vec3) -> f32 {
    let (a, b) = (a + PEDESTAL, b + PEDESTAL);
    a.normalize().distance(b.normalize()).hypot(BRIGHTNESS_RAD * (a.length() / b.length()).ln())
}

impl Palette {
    /// The paint of a colour, which is added if it is new.
    pub fn paint(&mut self, color: Rgb) -> u8 {
        let color = levels(color);
        let known = self.0.iter().position(|it| difference(*it, color) < SAME_PAINT_RAD);
        let place = known.unwrap_or_else(|| {
            self.0.push(color);
            self.0.len() - 1
        });
        u8::try_from(place).unwrap_or(u8::MAX)
    }

    fn label(&self, color: Vec3, table: Vec3) -> Label {
        let paints = (0..=u8::MAX).zip(&self.0).map(|(paint, it)| (Label::Paint(paint), *it));
        let each = [(Label::Table, table)].into_iter().chain(paints);
        let nearest =
            each.map(|(label, it)| (label, difference(color, it))).min_by(|a, b| a.1.total_cmp(&b.1));
        nearest.filter(|(_, angle)| *angle < CAST_RAD).map_or(Label::Other, |(label, _)| label)
    }
}

/// The pixels in which robots may be.
pub(super) fn robot_spans(camera: &Pinhole, beliefs: &Beliefs, error_m: f32) -> Vec<(Range<usize>, Hidden)> {
    let mut spans = Vec::new();
    for (geoms, hidden) in [(&beliefs.others, Hidden::ByThing), (&beliefs.own, Hidden::ByArm)] {
        for geom in geoms {
            let depth = camera.to_local(geom.pose.translation.as_vec3()).z.max(0.05);
            let margin = (ROBOT_MARGIN_M + error_m) * camera.focal / depth;
            spans.extend(Outline::of_geom(camera, geom).spans(camera, margin).map(|span| (span, hidden)));
        }
    }
    spans
}

/// The colour at a place, between its four nearest pixels.
pub(super) fn color_at(image: &Image, at: Vec2) -> Option<Vec3> {
    let corner = (at - 0.5).floor();
    let share = at - 0.5 - corner;
    let pixel =
        |x: f32, y: f32| Some(levels(*image.pixels.get(image.camera.pixel_at(corner + Vec2::new(x, y))?)?));
    let row = |y: f32| Some(pixel(0.0, y)?.lerp(pixel(1.0, y)?, share.x));
    Some(row(0.0)?.lerp(row(1.0)?, share.y))
}

pub(super) fn is_whole(image: &Image) -> bool {
    !image.pixels.is_empty()
        && image.camera.width.checked_mul(image.camera.height) == Some(image.pixels.len())
}

impl<'a> Labels<'a> {
    /// The table's colour is that of most of the places for which `is_table` holds, so it needs no declaring.
    pub fn of(
        image: &'a Image,
        palette: &Palette,
        robots: &[(Range<usize>, Hidden)],
        is_table: impl Fn(Vec2) -> bool,
    ) -> Self {
        let spread = (0..image.pixels.len()).step_by((image.pixels.len() / 1500) | 1);
        let on_table = spread.filter(|pixel| is_table(image.camera.middle_of(*pixel)));
        let table = median_color(&Vec::from_iter(on_table.map(|pixel| levels(image.pixels[pixel]))))
            .unwrap_or_default();
        // A picture has few colours at five bits a channel, and each is judged once.
        let mut judged = vec![None; 1 << 15];
        let label = |pixel: &Rgb| {
            let [red, green, blue] = *pixel;
            let key = usize::from(red >> 3) << 10 | usize::from(green >> 3) << 5 | usize::from(blue >> 3);
            let judge = || palette.label(levels(pixel.map(|it| it & !7 | 4)), table);
            *judged[key].get_or_insert_with(judge)
        };
        let mut all: Vec<Label> = image.pixels.iter().map(label).collect();
        robots.iter().for_each(|(span, hidden)| all[span.clone()].fill(Label::Masked(*hidden)));
        Self { image, all, table }
    }

    pub fn at(&self, at: Vec2) -> Label {
        self.image.camera.pixel_at(at).map_or(Label::Masked(Hidden::ByThing), |pixel| self.all[pixel])
    }
}
