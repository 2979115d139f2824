//! A liquid's level and colour, as they show through a vessel's wall.

use glamx::Vec3;
use phy_model::chemistry::Rgb;
use phy_model::geometry::round;
use phy_model::shape::ShapeKind;

use super::marking::PAPER;
use super::reading::Tag;
use super::sighting::{Model, Sighting};
use crate::color::{levels, median, median_color, rgb};
use crate::detection::Level;

/// The wall is read within this of the side that faces the camera, as a sine.
const FACING: f32 = 0.7;
/// What differs from the vessel's own colour by more, in levels, is liquid.
const CONTRAST: f32 = 30.0;
/// The most of the wall that may be out of sight where the liquid ends.
const GAP_M: f32 = 0.003;
/// The most of its foot that may be, for it to look empty.
const UNSEEN_M: f32 = 0.008;
const LEAST_PIXELS: usize = 8;
/// Of a channel of the colour: what shade and rounding leave, however many pixels there are.
const COLOR_NOISE: f32 = 1.6;
/// A paler liquid has no indicator in it.
const LEAST_SATURATION: f32 = 0.6;

/// With the standard deviation of each channel.
type Color = (Rgb, f64);

pub(super) struct Liquid {
    pub level: Option<Level>,
    pub looks_empty: bool,
    /// The most that may lie too low to show, if it does.
    pub unseen_ml: f64,
    pub color: Option<Color>,
}

#[derive(Default)]
struct Wall {
    /// Of the liquid, above the vessel's underside.
    height_m: Option<f32>,
    /// How much of its foot does not show, where no liquid does.
    unseen_m: f32,
    color: Option<Color>,
}

/// A pixel of the wall: how far round from the camera, how high above the underside, and its colour.
struct Spot {
    round: f32,
    height_m: f32,
    color: Vec3,
}

impl Model {
    pub fn read_liquid(&self, seen: &Sighting, tag: Option<&Tag>) -> Liquid {
        let (node, half) = (&self.declared.track.node, self.body.half);
        let cavity = node.cavity();
        let floor_m = 2.0 * half.z - cavity.depth_m as f32;
        let Wall { height_m, unseen_m, color } = match self.declared.shape() {
            _ if (seen.pose.rotation * Vec3::Z).z < 0.998 => Wall::default(),
            ShapeKind::Bowl => Wall { height_m: self.surface_m(seen, floor_m), ..Wall::default() },
            _ => self.read_wall(seen, tag).unwrap_or_default(),
        };
        let ml = |metres: f32| f64::from(metres) * cavity.ml_per_m();
        let unseen_ml = ml(unseen_m - floor_m).max(0.0);
        let level = height_m.filter(|_| cavity.radius_m > Level::READABLE_RADIUS_M).map(|height_m| Level {
            ml: round(ml(height_m - floor_m).max(0.0), 1),
            accuracy_ml: round(ml(0.0003 + 1.5 * seen.shot.deviation_m) + unseen_ml + 0.1, 1),
        });
        Liquid { level, looks_empty: height_m.is_some_and(|height_m| height_m <= floor_m), unseen_ml, color }
    }

    /// Of a vessel that is looked into. Things that lie in it are not flat.
    fn surface_m(&self, seen: &Sighting, floor_m: f32) -> Option<f32> {
        let radius_m = 0.9 * self.declared.shape().floor_radius(self.declared.track.node.own_size()) as f32;
        let inside = seen
            .shot
            .open
            .iter()
            .map(|pixel| seen.own(*pixel))
            .filter(|own| own.truncate().length() < radius_m);
        let heights: Vec<f32> = inside.map(|own| own.z + self.body.half.z).collect();
        let height_m = median(heights.clone()).filter(|_| heights.len() > 30)?;
        let flat = heights.iter().filter(|other| (*other - height_m).abs() < 0.0015).count();
        if height_m < floor_m + 0.001 {
            Some(0.0)
        } else {
            (10 * flat > 9 * heights.len()).then_some(height_m)
        }
    }

    fn read_wall(&self, seen: &Sighting, tag: Option<&Tag>) -> Option<Wall> {
        let (half, own_color) = (self.body.half, levels(self.declared.color));
        let toward = (seen.shot.image.camera.eye - seen.pose.translation).truncate().normalize_or_zero();
        let spot = |point: Vec3, color: Vec3| {
            let offset = point - seen.pose.translation;
            let (way, is_outside) =
                (offset.truncate().normalize_or_zero(), offset.truncate().length() > 0.94 * half.x);
            let spot = Spot { round: toward.perp_dot(way), height_m: offset.z + half.z, color };
            (is_outside && toward.dot(way) > 0.0 && spot.round.abs() < FACING).then_some(spot)
        };
        let top_m = half.z + self.marking.foot_m() - 0.0015;
        let wall =
            seen.pixels.iter().filter_map(|pixel| spot(seen.shot.points[*pixel], seen.shot.color(*pixel)));
        let mut wall: Vec<Spot> = wall.filter(|spot| spot.height_m < top_m).collect();
        wall.sort_by(|a, b| a.height_m.total_cmp(&b.height_m));
        // The white reference is the tag's paper, which is lit as the wall below it is. No liquid reaches the brim.
        let shade = match tag {
            Some(tag) => Shade::fit(
                &Vec::from_iter(tag.paper.iter().filter_map(|(at, color)| spot(*at, *color))),
                levels(PAPER),
            ),
            None => Shade::fit(&wall[wall.partition_point(|spot| spot.height_m < 0.92 * top_m)..], own_color),
        }?;
        let colors: Vec<Vec3> = wall.iter().map(|spot| spot.color / shade.at(spot.round)).collect();
        let contrast = CONTRAST + 3.0 * seen.shot.noise;
        let rough = split(colors.iter().map(|color| color.distance(own_color) > contrast));
        let Some(liquid) = median_color(&colors[..rough]).filter(|_| rough >= LEAST_PIXELS) else {
            let unseen_m = wall.get(LEAST_PIXELS)?.height_m;
            return Some(Wall { height_m: (unseen_m < UNSEEN_M).then_some(0.0), unseen_m, color: None });
        };
        let count =
            split(colors.iter().map(|color| color.distance(liquid) < color.distance(own_color))).max(1);
        let (below_m, above_m) = (wall[count - 1].height_m, wall.get(count).map(|spot| spot.height_m));
        let height_m =
            above_m.filter(|above_m| above_m - below_m < GAP_M).map(|above_m| above_m.midpoint(below_m));
        let is_pure =
            |(spot, _): &(&Spot, &Vec3)| spot.height_m < below_m - 0.0015 && shade.covers(spot.round);
        let pure: Vec<Vec3> = wall.iter().zip(&colors).filter(is_pure).map(|(_, color)| *color).collect();
        let color = median_color(&pure).filter(|color| {
            tag.is_some()
                && pure.len() >= 12
                && color.min_element() < (1.0 - LEAST_SATURATION) * color.max_element()
        });
        let scatter = 2.5 * seen.shot.noise / (pure.len().min(shade.count) as f32).sqrt();
        let noise = round(COLOR_NOISE.hypot(scatter).into(), 1);
        Some(Wall { height_m, unseen_m: 0.0, color: color.map(|color| (rgb(color), noise)) })
    }
}

/// How many from the start are best taken for `true`, if all the rest are taken for `false`.
fn split(votes: impl Iterator<Item = bool>) -> usize {
    let leads = votes.scan(0_i32, |lead, vote| {
        *lead += if vote { 1 } else { -1 };
        Some(*lead)
    });
    (0..).zip([0].into_iter().chain(leads)).min_by_key(|(_, lead)| -lead).map_or(0, |(count, _)| count)
}

/// How brightly a wall is lit, as a line over the way round it.
struct Shade {
    round: f32,
    light: Vec3,
    slope: Vec3,
    span: [f32; 2],
    count: usize,
}

impl Shade {
    fn fit(spots: &[Spot], color: Vec3) -> Option<Self> {
        let (count, lit) = (spots.len() as f32, |spot: &Spot| spot.color / color.max(Vec3::ONE));
        let round = spots.iter().map(|spot| spot.round).sum::<f32>() / count;
        let spread = spots.iter().map(|spot| (spot.round - round).powi(2)).sum::<f32>() + 0.01;
        let light = spots.iter().map(lit).sum::<Vec3>() / count;
        let slope =
            spots.iter().map(|spot| (lit(spot) - light) * (spot.round - round)).sum::<Vec3>() / spread;
        let span = spots
            .iter()
            .fold([f32::MAX, f32::MIN], |[least, most], it| [least.min(it.round), most.max(it.round)]);
        (spots.len() >= 6).then_some(Self { round, light, slope, span, count: spots.len() })
    }

    fn at(&self, round: f32) -> Vec3 {
        (self.light + self.slope * (round - self.round)).max(Vec3::splat(0.05))
    }

    fn covers(&self, round: f32) -> bool {
        (self.span[0]..=self.span[1]).contains(&round)
    }
}
