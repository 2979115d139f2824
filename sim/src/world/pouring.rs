//! Liquid runs over the lip of a vessel that is tilted or too full. It falls straight down, into a vessel or beside.

use phy_workspaces::geometry::Point;
use rapier3d::prelude::{QueryFilter, Ray, Vector};
use serde::{Deserialize, Serialize};

use super::World;
use crate::TICK_S;
use crate::part::{Part, point};

/// What stands over the lip runs off in about this time, at a rate between these.
const DRAINING_S: f64 = 0.15;
const FLOW_ML_S: [f64; 2] = [5.0, 150.0];
/// How deep a puddle is, and how near to one a spill becomes part of it.
const PUDDLE_M: f64 = 0.002;
const MERGING_M: f64 = 0.05;
const MAX_PUDDLES: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Puddle {
    /// The vessel that it came from.
    pub source: usize,
    pub at: Point,
    pub ml: f64,
}

impl Puddle {
    pub fn part(&self) -> Part {
        let radius = (self.ml * 1e-6 / PUDDLE_M / std::f64::consts::PI).sqrt();
        Part::cylinder(radius, PUDDLE_M, [self.at.x, self.at.y, self.at.z], [150, 186, 210])
    }
}

impl World {
    /// One tick's flow from a vessel.
    pub(super) fn run_over(&mut self, index: usize) {
        let vessel = &mut self.objects[index];
        let tilt = vessel.uprightness(&self.physics).clamp(-1.0, 1.0).acos();
        let excess_ml = vessel.liquid.ml() - vessel.spec.cavity().kept_ml(tilt);
        vessel.stream = None;
        if excess_ml <= 1e-9 {
            return;
        }
        let flow_ml_s = (excess_ml / DRAINING_S).clamp(FLOW_ML_S[0], FLOW_ML_S[1]);
        let (poured, pose) =
            (vessel.liquid.draw(excess_ml.min(flow_ml_s * TICK_S)), vessel.pose(&self.physics));
        let downhill = (pose.rotation.conjugate() * Vector::NEG_Z).with_z(0.0).normalize_or(Vector::X);
        let lip = pose * (downhill * vessel.spec.size.x as f32 / 2.0 + Vector::Z * vessel.spec.size.z as f32);
        let others = QueryFilter::new().exclude_rigid_body(vessel.body);
        let fall_m = self
            .physics
            .cast_ray(&Ray::new(lip, Vector::NEG_Z), 10.0, true, others)
            .map_or(0.0, |(_, metres)| metres);
        let end = lip - Vector::Z * fall_m;
        vessel.stream = Some([lip, end]);
        self.physics.wake_up(vessel.body, true);
        // A bottle is solid to a ray, so what lands on its top counts as inside.
        let catches = |other: &usize| {
            let other = &self.objects[*other];
            other.spec.capacity_ml().is_some()
                && other.uprightness(&self.physics) > 0.9
                && other.height_inside(end - Vector::Z * 0.001, &self.physics).is_some()
        };
        match (0..self.objects.len()).filter(|other| *other != index).find(catches) {
            Some(other) => {
                self.objects[other].liquid.pour_in(&poured);
                self.physics.wake_up(self.objects[other].body, true);
            }
            None => self.spill(Puddle { source: index, at: point(end), ml: poured.ml() }),
        }
    }

    fn spill(&mut self, new: Puddle) {
        let (is_crowded, puddles) = (self.mishaps.puddles.len() >= MAX_PUDDLES, &mut self.mishaps.puddles);
        let is_near = |puddle: &&mut Puddle| {
            puddle.source == new.source && (is_crowded || puddle.at.distance(new.at) < MERGING_M)
        };
        match puddles.iter_mut().find(is_near) {
            Some(puddle) => puddle.ml += new.ml,
            None => puddles.push(new),
        }
    }
}
