//! How far a door is open. It has one way to move, so each place along that is held against the depths.

use glamx::{Pose3, Vec3};
use phy_model::door::Door;
use phy_model::scene::Node;
use phy_model::spatial::Geom;

use super::shot::{Cameras, Detail, Owner, Shot};
use super::solid::Body;
use crate::corners::box_corners;

const COARSE_STEP_M: f32 = 0.04;
const FINE_STEPS_M: [f32; 2] = [0.006, 0.0015];
/// Round the handle.
const CLOSE_M: f32 = 0.11;
/// Of the pixels of a close-up: the least that must show the door, and the share of those that a rival must lose.
const LEAST_PIXELS: f32 = 60.0;
const RIVAL_M: f32 = 0.012;

/// The share by which it is open, and the standard deviation of its handle's place.
pub(super) fn locate(cameras: &mut Cameras<'_>, door: &Door, handle: &Node) -> Option<(f64, f32)> {
    let mut geoms = door.leaf([0; 3]);
    geoms.push(Geom::cylinder(handle.size.x / 2.0, handle.size.z, [0.0; 3], [0; 3]));
    let reach =
        geoms.iter().flat_map(Geom::bounds).fold(Vec3::ZERO, |most, end| most.max(end.as_vec3().abs()));
    let (body, way_m) = (Body::of_geoms(&geoms, reach), door.way_m() as f32);
    let pose = |along_m: f32| Pose3::from(door.handle_at((along_m / way_m).into()));
    let best = |shot: &Shot, middle_m: f32, step_m: f32, steps: i32| {
        let places = (-steps..=steps).map(|step| middle_m + step as f32 * step_m);
        let scored = places.map(|along_m| (along_m, score(shot, &body, &pose(along_m), step_m)));
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    let close_up = |cameras: &mut Cameras<'_>, camera: usize, near_m: f32| {
        let around = box_corners(Vec3::splat(CLOSE_M)).map(|corner| pose(near_m) * corner);
        let shot = cameras.shoot(camera, &around, Detail::Pixels(3000.0))?;
        let (rough_m, _) = best(&shot, near_m, FINE_STEPS_M[0], 5);
        let (along_m, most) = best(&shot, rough_m, FINE_STEPS_M[1], 3);
        let rival =
            [-RIVAL_M, RIVAL_M].map(|off_m| score(&shot, &body, &pose(along_m + off_m), FINE_STEPS_M[1]));
        let is_sure = most > LEAST_PIXELS
            && rival.iter().all(|rival| *rival < most - 4.0)
            && most > 0.6 * open_near(&shot, &body, &pose(along_m));
        is_sure.then_some((f64::from(along_m / way_m), 0.001 + shot.deviation_m))
    };
    let believed_m = door.share_at(handle.center) as f32 * way_m;
    let count = cameras.mast.eyes.len();
    (0..count).find_map(|camera| {
        close_up(cameras, camera, believed_m).or_else(|| {
            let whole = [0.0, 0.5, 1.0]
                .map(|share| box_corners(Vec3::splat(CLOSE_M)).map(|it| pose(share * way_m) * it));
            let shot = cameras.shoot(camera, whole.as_flattened(), Detail::Pixels(3000.0))?;
            let (rough_m, most) =
                best(&shot, way_m / 2.0, COARSE_STEP_M, (way_m / 2.0 / COARSE_STEP_M).ceil() as i32);
            (most > 0.0).then(|| close_up(cameras, camera, rough_m))?
        })
    })
}

/// The pixels that would show it there, less those that see through it. `step_m` is how far off it may be.
fn score(shot: &Shot, body: &Body, pose: &Pose3, step_m: f32) -> f32 {
    let (eye, tolerance_m) =
        (pose.inverse_transform_point(shot.image.camera.eye), step_m / 2.0 + shot.margin_m());
    let of_pixel = |pixel: usize| {
        let share = body.distance(pose.inverse_transform_point(shot.points[pixel])) / tolerance_m;
        if share.abs() < 1.0 {
            return if shot.owners[pixel] == Owner::Open { 1.0 - share * share } else { 0.0 };
        }
        let hit_m = body.hit(eye, pose.rotation.conjugate() * shot.ray(pixel), 0.0);
        -f32::from(hit_m.is_some_and(|hit_m| shot.range_m(pixel) > hit_m))
    };
    (0..shot.points.len()).step_by(3).map(of_pixel).sum()
}

/// As many pixels as `score` counts that show something unknown close to it.
fn open_near(shot: &Shot, body: &Body, pose: &Pose3) -> f32 {
    let is_near =
        |pixel: &&usize| body.distance(pose.inverse_transform_point(shot.points[**pixel])) < RIVAL_M;
    shot.open.iter().filter(is_near).count() as f32 / 3.0
}
