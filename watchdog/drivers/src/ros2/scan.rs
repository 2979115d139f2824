//! From a laser scan to how far a round base can go in each of four directions.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use phy_workspaces::profile::Clearance;

use super::messages::LaserScan;

/// Scanners drop single beams all the time. A blind spot wider than this makes its whole side unknown.
pub(super) const BLIND_RAD: f64 = 0.06;

/// `beams` are how far each is free, if that is known, and `obstacles` lie in the base's frame.
/// A side that is unknown is not a number.
pub(super) fn clearance(
    scan: &LaserScan,
    beams: &[Option<f64>],
    obstacles: &[Point],
    mount: Pose,
    radius_m: f64,
) -> Clearance {
    let [front, left, back, right] = [0.0, 1.0, 2.0, 3.0]
        .map(|quarters| free_toward(scan, beams, obstacles, mount, radius_m, quarters * FRAC_PI_2));
    Clearance { front, left, back, right }
}

fn free_toward(
    scan: &LaserScan,
    beams: &[Option<f64>],
    obstacles: &[Point],
    mount: Pose,
    radius_m: f64,
    heading: f64,
) -> f64 {
    let (step, side) = (f64::from(scan.angle_increment), Pose::new(0.0, 0.0, heading));
    let way_to = |point: Point| match side.to_local(point) {
        point if point.x > 0.0 && point.y.abs() < radius_m => {
            point.x - (radius_m.powi(2) - point.y.powi(2)).sqrt()
        }
        _ => f64::INFINITY,
    };
    let mut free = obstacles.iter().copied().map(way_to).fold(f64::from(scan.range_max) - radius_m, f64::min);
    let mut seen = Vec::new();
    for (beam, &distance) in beams.iter().enumerate() {
        let Some(distance) = distance else { continue };
        let angle = scan.angle(beam);
        let off_heading = wrap_angle(mount.yaw + angle - heading);
        if distance > 0.0 {
            free = free.min(way_to(mount.to_map(Point::default().along(angle, distance))));
        } else if off_heading.abs() <= FRAC_PI_4 {
            free = 0.0;
        }
        seen.push(off_heading);
    }
    seen.sort_by(f64::total_cmp);
    // Each beam vouches for half a step to either side of it.
    let (reach, mut covered) = (step.abs().min(FRAC_PI_2) / 2.0, -FRAC_PI_4);
    for angle in seen {
        if angle - reach <= covered + BLIND_RAD {
            covered = covered.max(angle + reach);
        }
    }
    if covered + BLIND_RAD >= FRAC_PI_4 && !free.is_nan() { free.max(0.0) } else { f64::NAN }
}
