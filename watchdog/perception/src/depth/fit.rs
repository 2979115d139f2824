//! Fits a shape to points, and holds the result against the whole picture.

use glamx::{Pose3, Quat, Vec3};

use super::shot::{Owner, Shot};
use super::solid::Body;

const MAX_POINTS: usize = 200;
/// Every so many rows and columns are held against a shape.
const STRIDE: usize = 2;
/// A ray may graze a wall for this long.
const BEHIND_M: f32 = 0.01;
/// A point that is no deeper inside speaks neither for a shape nor against it, so that a dented thing is found.
const DENT_M: f32 = 0.007;

/// How a fit may move a shape.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Freedom {
    /// As on a table.
    Slide,
    /// Up and down too.
    Level,
    Any,
}

/// Gauss-Newton on the points' distances. Points further off than a scale count for nothing, and that shrinks
/// through `scales_m`. `empty` are places that a ray has passed, and so must be outside.
pub(super) fn fit(
    body: &Body,
    mut pose: Pose3,
    points: &[Vec3],
    empty: &[Vec3],
    scales_m: &[f32],
    freedom: Freedom,
) -> Pose3 {
    let (lever, stride) = (body.half.length(), points.len().div_ceil(MAX_POINTS).max(1));
    let outside =
        empty.iter().step_by(empty.len().div_ceil(MAX_POINTS / 4).max(1)).map(|point| (*point, true));
    let all = points.iter().step_by(stride).map(|point| (*point, false)).chain(outside);
    for scale_m in scales_m {
        let mut rows = [[0.0_f32; 7]; 6];
        for (point, is_empty) in all.clone() {
            let own = pose.inverse_transform_point(point);
            let distance = body.distance(own);
            let weight = match is_empty {
                true => f32::from(distance < 0.0),
                false => (1.0 - (distance / scale_m).powi(2)).max(0.0).powi(2),
            };
            if weight == 0.0 {
                continue;
            }
            let mut normal = pose.rotation * body.slope(own, distance);
            let mut turn = (point - pose.translation).cross(normal) / lever;
            if freedom != Freedom::Any {
                turn = Vec3::Z * turn.z;
            }
            if freedom == Freedom::Slide {
                normal.z = 0.0;
            }
            let terms = [normal.x, normal.y, normal.z, turn.x, turn.y, turn.z, distance];
            for (row, term) in rows.iter_mut().zip(terms) {
                row.iter_mut().zip(terms).for_each(|(sum, other)| *sum += weight * term * other);
            }
        }
        let [x, y, z, about_x, about_y, about_z] = solve(rows);
        pose.translation += Vec3::new(x, y, z).clamp_length_max(*scale_m);
        let turn = (Vec3::new(about_x, about_y, about_z) / lever).clamp_length_max(0.4);
        pose.rotation = (Quat::from_scaled_axis(turn) * pose.rotation).normalize();
    }
    pose
}

/// Damped, so that what the points do not decide stays as it is.
fn solve(mut rows: [[f32; 7]; 6]) -> [f32; 6] {
    (0..6).for_each(|index| rows[index][index] += 0.2);
    for pivot in 0..6 {
        let lead = rows[pivot].map(|value| value / rows[pivot][pivot]);
        for row in &mut rows {
            let share = row[pivot];
            row.iter_mut().zip(lead).for_each(|(value, lead)| *value -= share * lead);
        }
        rows[pivot] = lead;
    }
    rows.map(|row| row[6])
}

/// The pixels in which a shape at a pose should appear, by what they really show.
#[derive(Default)]
pub(super) struct Agreement {
    pub on_it: usize,
    /// The same, each by how near it is.
    closeness: f32,
    pub behind_own: usize,
    behind_other: usize,
    /// For each ray that has passed through it, a place inside.
    pub empty: Vec<Vec3>,
}

pub(super) fn tolerance_m(shot: &Shot, body: &Body) -> f32 {
    0.0006 + 3.0 * shot.deviation_m + body.slack_m
}

impl Agreement {
    pub fn of(shot: &Shot, body: &Body, pose: &Pose3) -> Self {
        let (camera, tolerance_m, mut all) = (shot.image.camera, tolerance_m(shot, body), Self::default());
        let (eye, depth_m) = (pose.inverse_transform_point(camera.eye), (tolerance_m / 2.0).min(0.0012));
        let rows = (0..camera.height).step_by(STRIDE);
        for pixel in rows
            .flat_map(|row| (0..camera.width).step_by(STRIDE).map(move |column| row * camera.width + column))
        {
            let distance = || body.distance(pose.inverse_transform_point(shot.points[pixel]));
            let share = if shot.owners[pixel] == Owner::Open { distance() / tolerance_m } else { 1.0 };
            let (way, range_m) = (|| pose.rotation.conjugate() * shot.ray(pixel), shot.range_m(pixel));
            // The inside of a cup fits an upturned one too, but would not show.
            let is_behind_itself = || {
                !body.is_convex()
                    && body.hit(eye, way(), depth_m).is_some_and(|hit_m| hit_m < range_m - BEHIND_M)
            };
            if share.abs() < 1.0 && !is_behind_itself() {
                (all.on_it, all.closeness) = (all.on_it + 1, all.closeness + 1.0 - share * share);
                continue;
            }
            if body.is_convex() && (-DENT_M..0.0).contains(&(share * tolerance_m)) {
                all.on_it += 1;
                continue;
            }
            let way = way();
            let Some(hit_m) = body.hit(eye, way, depth_m) else { continue };
            if range_m > hit_m + tolerance_m {
                let places = [0.0, 0.002, 0.005, 0.012]
                    .map(|more_m| eye + way * (hit_m + more_m).min(range_m - tolerance_m));
                let deepest =
                    places.into_iter().min_by(|a, b| body.distance(*a).total_cmp(&body.distance(*b)));
                all.empty.extend(deepest.map(|own| *pose * own));
            } else if shot.owners[pixel] == Owner::Own {
                all.behind_own += 1;
            } else {
                all.behind_other += 1;
            }
        }
        all
    }

    pub fn score(&self) -> f32 {
        self.closeness - 1.5 * self.empty.len() as f32
    }

    /// From 1 for a shape that fits wherever it can be seen.
    pub fn quality(&self) -> f32 {
        self.score() / (self.on_it + self.empty.len()).max(1) as f32
    }

    pub fn total(&self) -> usize {
        (self.on_it + self.empty.len() + self.behind_own + self.behind_other).max(1)
    }

    /// The share of it that nothing stands before.
    pub fn in_view(&self) -> f32 {
        (self.on_it + self.empty.len()) as f32 / self.total() as f32
    }
}
