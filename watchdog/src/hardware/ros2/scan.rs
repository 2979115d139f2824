//! From a laser scan to how far a round base can go in each of four directions.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use phy_workspaces::geometry::{Point, Pose, wrap_angle};
use phy_workspaces::profile::Clearance;

use super::messages::LaserScan;

/// Scanners drop single beams all the time. A blind spot wider than this makes its whole side unknown.
const BLIND_RAD: f64 = 0.06;

/// A side that is unknown is not a number.
pub(super) fn clearance(scan: &LaserScan, mount: Pose, radius_m: f64) -> Clearance {
    let [front, left, back, right] =
        [0.0, 1.0, 2.0, 3.0].map(|quarters| free_toward(scan, mount, radius_m, quarters * FRAC_PI_2));
    Clearance { front, left, back, right }
}

/// By REP 117: minus infinity is too close to measure, and plus infinity is no return.
fn distance(scan: &LaserScan, range: f32) -> Option<f64> {
    match range {
        f32::NEG_INFINITY => Some(0.0),
        f32::INFINITY => Some(scan.range_max.into()).filter(|most: &f64| most.is_finite()),
        _ => (range > 0.0 && (scan.range_min..=scan.range_max).contains(&range)).then_some(range.into()),
    }
}

fn free_toward(scan: &LaserScan, mount: Pose, radius_m: f64, heading: f64) -> f64 {
    let (step, side) = (f64::from(scan.angle_increment), Pose::new(0.0, 0.0, heading));
    let (mut free, mut seen) = (f64::from(scan.range_max) - radius_m, Vec::new());
    for (beam, &range) in scan.ranges.iter().enumerate() {
        let Some(distance) = distance(scan, range) else { continue };
        let angle = f64::from(scan.angle_min) + beam as f64 * step;
        let off_heading = wrap_angle(mount.yaw + angle - heading);
        let point = side.to_local(mount.to_map(Point::default().along(angle, distance)));
        if distance == 0.0 && off_heading.abs() <= FRAC_PI_4 {
            free = 0.0;
        } else if point.x > 0.0 && point.y.abs() < radius_m && distance > 0.0 {
            free = free.min(point.x - (radius_m.powi(2) - point.y.powi(2)).sqrt());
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sides(angle_min: f64, span: f64, ranges: Vec<f32>, mount: Pose) -> [String; 4] {
        let mut scan = LaserScan::default();
        (scan.angle_min, scan.angle_increment) = (angle_min as f32, (span / ranges.len() as f64) as f32);
        (scan.range_min, scan.range_max, scan.ranges) = (0.1, 8.0, ranges);
        clearance(&scan, mount, 0.2).sides().map(|(_, free)| format!("{free:.2}"))
    }

    const TURN: f64 = std::f64::consts::TAU;

    #[test]
    fn an_unknown_beam_is_not_free_space() {
        let ranges = vec![0.8, f32::NAN, 0.0, f32::INFINITY];
        assert_eq!(sides(0.0, TURN, ranges, Pose::default()), ["0.60", "NaN", "NaN", "7.80"]);
    }

    #[test]
    fn a_dropped_beam_is_borne_but_a_blind_spot_is_not() {
        let mut ranges = vec![2.0; 360];
        (ranges[3], ranges[180]) = (f32::NAN, f32::NEG_INFINITY);
        ranges[80..86].fill(f32::NAN);
        assert_eq!(sides(0.0, TURN, ranges, Pose::default()), ["1.80", "NaN", "0.00", "1.80"]);
    }

    #[test]
    fn a_scanner_knows_only_the_way_that_it_faces() {
        let backward = Pose::new(-0.1, 0.0, TURN / 2.0);
        assert_eq!(sides(-TURN / 4.0, TURN / 2.0, vec![1.0; 180], backward), ["NaN", "NaN", "0.90", "NaN"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn nothing_else_in_a_scan_hides_what_is_straight_ahead(
            near in 0.2f32..8.0,
            rest in prop::collection::vec(prop_oneof![20 => 0.0f32..9.0, 1 => prop::num::f32::ANY], 0..400),
        ) {
            let [front, ..] = sides(0.0, TURN, [vec![near], rest].concat(), Pose::default());
            let front: f32 = front.parse().unwrap();
            prop_assert!(front.is_nan() || front <= near - 0.19);
        }
    }
}
