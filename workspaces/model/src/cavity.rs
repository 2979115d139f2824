//! The inside of a vessel, and how much liquid it keeps when it is tilted.

use std::f64::consts::PI;

use crate::geometry::Point;
use crate::shape::{FLOOR_M, ShapeKind};

/// Of a bottle or a test tube.
const GLASS_M: f64 = 0.001;
/// From this tilt on, the last drop runs out.
const DRAINING_RAD: f64 = 1.5;

/// A cylinder that is open at the top.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cavity {
    pub radius_m: f64,
    pub depth_m: f64,
}

impl Cavity {
    pub fn of(shape: Option<ShapeKind>, size: Point) -> Self {
        match shape.is_some_and(ShapeKind::is_hollow) {
            true => Self { radius_m: ShapeKind::mouth_radius(size), depth_m: size.z - FLOOR_M },
            false => Self { radius_m: size.x / 2.0 - GLASS_M, depth_m: size.z },
        }
    }

    /// What one metre of level holds.
    pub fn ml_per_m(self) -> f64 {
        PI * self.radius_m.powi(2) * 1e6
    }

    /// The most that stays in it at a tilt.
    pub fn kept_ml(self, tilt: f64) -> f64 {
        let (radius, slope) = (self.radius_m, tilt.tan());
        if tilt >= DRAINING_RAD {
            return 0.0;
        }
        if 2.0 * radius * slope <= self.depth_m {
            return self.ml_per_m() * (self.depth_m - radius * slope);
        }
        // Part of the floor is dry, and the liquid is a wedge that begins at this chord.
        let chord = radius - self.depth_m / slope;
        let half = (radius.powi(2) - chord.powi(2)).sqrt();
        let segment = radius.powi(2) * (chord / radius).acos() - chord * half;
        slope * (2.0 / 3.0 * half.powi(3) - chord * segment) * 1e6
    }

    /// The least tilt at which no more than this stays.
    pub fn tilt_to_keep(self, ml: f64) -> f64 {
        let [_, enough] = (0..40).fold([0.0, DRAINING_RAD], |[low, high]: [f64; 2], _| {
            let middle = low.midpoint(high);
            if self.kept_ml(middle) > ml { [middle, high] } else { [low, middle] }
        });
        enough
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTTLE: Cavity = Cavity { radius_m: 0.027, depth_m: 0.14 };

    #[test]
    fn what_stays_is_what_lies_under_the_lip() {
        for tilt in [0.0, 0.6, 1.2, 1.3, 1.45_f64] {
            let (steps, radius) = (4000, BOTTLE.radius_m);
            let slice = |step: i32| {
                let x = radius * (2.0 * (f64::from(step) + 0.5) / f64::from(steps) - 1.0);
                let level = (BOTTLE.depth_m - (radius - x) * tilt.tan()).max(0.0);
                2.0 * (radius * radius - x * x).sqrt() * level * 2.0 * radius / f64::from(steps)
            };
            let summed = (0..steps).map(slice).sum::<f64>() * 1e6;
            assert!((BOTTLE.kept_ml(tilt) - summed).abs() < 0.05, "{tilt}: {summed}");
            assert!((BOTTLE.tilt_to_keep(summed) - tilt).abs() < 0.001);
        }
        assert_eq!(BOTTLE.kept_ml(BOTTLE.tilt_to_keep(0.0)), 0.0);
    }
}
