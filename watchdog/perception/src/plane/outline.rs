//! The convex outline of a thing in a picture.

use std::f32::consts::TAU;
use std::ops::Range;

use glamx::{Vec2, Vec3};
use phy_model::spatial::{Geom, Shape};

use crate::corners::box_corners;
use crate::image::Pinhole;

/// Of the polygon that stands for a circle.
const SIDES: u16 = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Outline {
    corners: Vec<Vec2>,
    /// Each side's outward normal, and its distance from the origin along that.
    sides: Vec<(Vec2, f32)>,
}

/// The corners of a polygon that keeps near to the unit circle, now inside it and now outside.
pub(super) fn circle() -> impl Iterator<Item = Vec2> + Clone {
    let turn = Vec2::from_angle(TAU / f32::from(SIDES));
    std::iter::successors(Some(Vec2::X * 1.013), move |at| Some(turn.rotate(*at))).take(SIDES.into())
}

impl Outline {
    /// Round those of the points that are before the lens.
    pub fn round(camera: &Pinhole, points: impl IntoIterator<Item = Vec3>) -> Self {
        let mut points: Vec<Vec2> = points.into_iter().filter_map(|point| camera.project(point)).collect();
        points.retain(|point| point.is_finite());
        points.sort_unstable_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
        let mut corners: Vec<Vec2> = Vec::with_capacity(points.len() + 1);
        for _ in 0..2 {
            let kept = corners.len();
            for point in &points {
                while matches!(corners[kept..], [.., a, b] if (b - a).perp_dot(*point - a) <= 1e-4) {
                    corners.pop();
                }
                corners.push(*point);
            }
            corners.pop();
            points.reverse();
        }
        let ends = corners.iter().zip(corners.iter().cycle().skip(1));
        let sides = ends.filter_map(|(a, b)| (*a - *b).perp().try_normalize().map(|out| (out, out.dot(*a))));
        Self { sides: sides.collect(), corners }
    }

    pub fn of_ball(camera: &Pinhole, center: Vec3, radius: f32) -> Self {
        let (u, v) = (center - camera.eye).normalize_or(Vec3::Z).any_orthonormal_pair();
        Self::round(camera, circle().map(|at| center + (u * at.x + v * at.y) * radius))
    }

    pub fn of_geom(camera: &Pinhole, geom: &Geom) -> Self {
        let placed = |point: Vec3| (geom.pose * point.as_dvec3()).as_vec3();
        match &geom.shape {
            Shape::Cuboid { half } => Self::round(camera, box_corners(half.as_vec3()).map(placed)),
            Shape::Cylinder { radius, half_height } => {
                let ends =
                    |at: Vec2| [-half_height, *half_height].map(|z| (at * *radius as f32).extend(z as f32));
                Self::round(camera, circle().flat_map(ends).map(placed))
            }
            Shape::Sphere { radius } => Self::of_ball(camera, placed(Vec3::ZERO), *radius as f32),
            Shape::Mesh(mesh) => Self::round(camera, mesh.vertices.iter().map(|it| placed(Vec3::from(*it)))),
        }
    }

    /// In pixels, and negative inside.
    pub fn distance(&self, at: Vec2) -> f32 {
        let least = if self.sides.len() < 3 { 1e4 } else { f32::MIN };
        let each = self.sides.iter().map(|(out, offset)| out.dot(at) - offset);
        each.fold(least, |most, it| if it > most { it } else { most })
    }

    /// Of the circle with its area.
    pub fn radius(&self) -> f32 {
        let ends = self.corners.iter().zip(self.corners.iter().cycle().skip(1));
        (ends.map(|(a, b)| a.perp_dot(*b)).sum::<f32>().abs() / TAU).sqrt()
    }

    /// The upper left and the lower right corner.
    pub fn bounds(&self) -> [Vec2; 2] {
        self.corners.iter().fold([Vec2::MAX, Vec2::MIN], |[least, most], at| [least.min(*at), most.max(*at)])
    }

    /// A few hundred places that are evenly spread over it, at least `inset` pixels from its edge.
    pub fn samples(&self, inset: f32) -> impl Iterator<Item = Vec2> {
        const GRID: u16 = 20;
        let [least, most] = self.bounds();
        let share = |step: u16| (f32::from(step) + 0.5) / f32::from(GRID);
        (0..GRID * GRID)
            .map(move |cell| least + (most - least) * Vec2::new(share(cell % GRID), share(cell / GRID)))
            .filter(move |at| self.distance(*at) < -inset)
    }

    /// The indices of the pixels that are in it or within `margin` of it, row by row.
    pub fn spans(&self, camera: &Pinhole, margin: f32) -> impl Iterator<Item = Range<usize>> {
        let ([least, most], width) = (self.bounds(), camera.width);
        let rows = (least.y - margin) as usize..((most.y + margin + 1.0) as usize).min(camera.height);
        rows.filter_map(move |row| {
            let (mut left, mut right) = (least.x - margin, most.x + margin);
            for (out, offset) in &self.sides {
                let x = (offset + margin - out.y * (row as f32 + 0.5)) / out.x;
                if out.x.is_sign_positive() { right = right.min(x) } else { left = left.max(x) }
            }
            let [left, right] = [left, right].map(|x| ((x + 0.5) as usize).min(width));
            (left < right).then(|| row * width + left..row * width + right)
        })
    }
}
