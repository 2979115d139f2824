//! Reads what is printed on a thing: which end is its top, its tag, and where its front is.

use std::f32::consts::PI;

use glamx::{Pose3, Quat, Vec2, Vec3};
use phy_model::shape::ShapeKind;

use super::marking::{self, BANDS, PAPER, WHEEL, WHEEL_SWING};
use super::shot::{Cameras, Detail, Shot};
use super::sighting::{Model, Sighting};
use crate::color::{levels, may_show, median_color};
use crate::corners::box_corners;

/// Sides that differ by less may be each other.
const EQUAL_M: f32 = 0.001;
/// Of each band of a tag.
const LEAST_PIXELS: usize = 6;
const PIXELS_A_BAND: f32 = 8.0;

pub(super) enum Print {
    Tag(Tag),
    /// Where a tag would be, there is none.
    Bare,
    Unreadable,
}

pub(super) struct Tag {
    pub number: u16,
    /// Where the thing's front points, if it stands.
    pub yaw: Option<f32>,
    /// Its bare paper: each pixel's point and colour.
    pub paper: Vec<(Vec3, Vec3)>,
}

impl Model {
    /// Whether a point of its surface is on neither end.
    pub fn is_on_side(&self, own: Vec3) -> bool {
        match self.declared.shape() {
            ShapeKind::Box => {
                let inside = self.body.half - own.abs();
                inside.x.min(inside.y) < inside.z
            }
            ShapeKind::Cylinder => {
                self.body.half.x - own.truncate().length() < self.body.half.z - own.z.abs()
            }
            _ => true,
        }
    }

    /// The poses that look the same but for the marking, the likeliest first.
    pub fn turnings(&self, seen: &Sighting) -> Vec<Pose3> {
        let (half, shape) = (self.body.half, self.declared.shape());
        let mut turns = vec![Quat::IDENTITY];
        turns
            .extend(matches!(shape, ShapeKind::Box | ShapeKind::Cylinder).then(|| Quat::from_rotation_x(PI)));
        for (axis, side) in [(Vec3::X, half.y), (Vec3::Y, half.x)] {
            let is_equal = shape == ShapeKind::Box && (side - half.z).abs() < EQUAL_M;
            turns.extend(
                [0.5, -0.5].iter().filter(|_| is_equal).map(|share| Quat::from_axis_angle(axis, share * PI)),
            );
        }
        let likelihood = |(order, turn): (usize, Quat)| {
            let pose = Pose3 { rotation: (seen.pose.rotation * turn).normalize(), ..seen.pose };
            let is_in_marking = |pixel: &&usize| {
                let own = pose.inverse_transform_point(seen.shot.points[**pixel]);
                (0.15 * BANDS..0.85 * BANDS).contains(&self.marking.band_at(own)) && self.is_on_side(own)
            };
            let is_printed = |pixel: usize| match self.declared.tag {
                Some(_) => !self.has_color(&seen.shot, pixel),
                None => may_show(seen.shot.color(pixel), levels(self.marking.collar), 2.0 * seen.shot.noise),
            };
            let votes: Vec<bool> =
                seen.pixels.iter().filter(is_in_marking).map(|pixel| is_printed(*pixel)).collect();
            // An end that is out of sight is as likely as not, and what was believed comes first.
            let share = (votes.iter().filter(|it| **it).count() as f32 + 1.2) / (votes.len() as f32 + 4.0);
            (share + if order == 0 { 0.1 } else { 0.02 * (pose.rotation * Vec3::Z).z }, pose)
        };
        let mut poses: Vec<(f32, Pose3)> = turns.into_iter().enumerate().map(likelihood).collect();
        poses.sort_by(|a, b| b.0.total_cmp(&a.0));
        poses.into_iter().map(|(_, pose)| pose).collect()
    }

    /// Zooms in on the part of its tag that is turned to a camera.
    pub fn read_print(&self, cameras: &mut Cameras<'_>, camera: usize, pose: &Pose3) -> Print {
        let (marking, half) = (&self.marking, self.body.half);
        let toward = pose.inverse_transform_point(cameras.mast.eyes[camera]).truncate().normalize_or(Vec2::X);
        let out_m = match self.declared.shape() {
            ShapeKind::Box | ShapeKind::Mesh => (half.truncate() / toward.abs()).min_element(),
            _ => half.x,
        };
        let middle = (toward * out_m).extend(marking.foot_m() + marking.depth_m / 2.0);
        let around =
            box_corners(Vec3::new(0.35, 0.35, 0.6) * marking.depth_m).map(|corner| *pose * (middle + corner));
        let detail = Detail::Metres(marking.depth_m / BANDS / PIXELS_A_BAND);
        cameras.shoot(camera, &around, detail).map_or(Print::Unreadable, |shot| self.decode(&shot, pose))
    }

    fn decode(&self, shot: &Shot, pose: &Pose3) -> Print {
        let mut bands: [Vec<(Vec3, Vec3)>; BANDS as usize] = Default::default();
        for &pixel in &shot.open {
            let own = pose.inverse_transform_point(shot.points[pixel]);
            // The edge between the two bands of paper is no edge.
            let band = Some(self.marking.band_at(own))
                .map(|band| if (0.6..1.4).contains(&band) { 0.5 } else { band });
            let band = band.filter(|band| {
                (0.25..0.75).contains(&band.fract()) && !(0.0..0.5).contains(band) && *band < BANDS
            });
            if let Some(band) = band.filter(|_| {
                self.is_on_side(own) && self.body.distance(own).abs() < shot.margin_m() + self.body.slack_m
            }) {
                bands[band as usize].push((shot.points[pixel], shot.color(pixel)));
            }
        }
        let typical = |band: &[(Vec3, Vec3)]| {
            median_color(&Vec::from_iter(band.iter().map(|(_, color)| *color)))
                .filter(|_| band.len() >= LEAST_PIXELS)
        };
        let Some(colors) =
            [0, 3, 4, 5, 6].iter().map(|band| typical(&bands[*band])).collect::<Option<Vec<Vec3>>>()
        else {
            return Print::Unreadable;
        };
        let (white, own) = (colors[0], levels(self.declared.color));
        let is_clear = |color: &Vec3| (*color / white - 0.55).abs().min_element() > 0.15;
        let digits = std::array::from_fn(|place| colors[place + 1].cmpgt(0.55 * white).bitmask() as u8);
        let is_read = may_show(white, levels(PAPER), shot.noise) && colors.iter().all(is_clear);
        match marking::tag_of(digits).filter(|_| is_read) {
            Some(number) => {
                let turn = |(point, color): &(Vec3, Vec3)| {
                    let way = marking::way_of(*color);
                    (*point - pose.translation)
                        .truncate()
                        .normalize_or_zero()
                        .rotate(Vec2::new(way.x, -way.y))
                };
                let (sum, most) = bands[WHEEL]
                    .iter()
                    .map(turn)
                    .fold((Vec2::ZERO, 0.0), |(sum, most), way| (sum + way, most + way.length()));
                // All its pixels must say the same, and as strongly as a wheel does.
                let swing = most / bands[WHEEL].len() as f32 / white.z;
                let yaw = (sum.length() > 0.97 * most && (swing / WHEEL_SWING - 1.0).abs() < 0.25)
                    .then(|| sum.to_angle());
                Print::Tag(Tag { number, yaw, paper: std::mem::take(&mut bands[0]) })
            }
            None if colors[2..].iter().all(|color| may_show(*color, own, shot.noise)) => Print::Bare,
            None => Print::Unreadable,
        }
    }
}
