//! Chooses the posture in which a chain rests, and from which all its other postures follow.

use std::f64::consts::FRAC_PI_2;

use phy_model::geometry::Point;
use phy_model::robot::{Chain, Joints, widest_change};

use crate::solver::Solver;
use crate::target::ToolTarget;

/// Where a resting place is sought, in this order: shares of the arm's length, outward and downward.
const RADII: [f64; 4] = [0.55, 0.4, 0.7, 0.25];
const DROPS: [f64; 5] = [0.0, 0.1, 0.2, 0.35, 0.5];
/// How far to either side an arm works: at most, and if it has no turret.
const MAX_BEARING: f64 = 2.0;
const USUAL_BEARING: f64 = 0.6;
/// With this much, no better way to bolt the hand on is sought.
const AMPLE_BEARING: f64 = 1.5;

pub(super) struct Resting<'a> {
    pub chain: &'a Chain,
    pub length_m: f64,
    pub shoulder: Point,
    pub stowed: ToolTarget,
    /// The joints at `stowed`.
    pub home: Joints,
}

/// On the first joint, as high as the second.
pub(super) fn shoulder(chain: &Chain) -> Point {
    let places: Vec<_> = chain.frames(&[0.0; 2]).map(|frame| frame.translation).collect();
    Point::new(places[0].x, places[0].y, places[1].z).rounded(6)
}

fn downward(bearing: f64, radius: f64, z: f64) -> ToolTarget {
    ToolTarget { bearing, radius, z, pitch: FRAC_PI_2, roll: 0.0 }
}

impl<'a> Resting<'a> {
    /// The best of one arm's chains, which differ in how the hand is bolted on. The first wins a near tie.
    /// `None` if the hand points down nowhere ahead of the base.
    pub fn find(chains: &'a [Chain], length_m: f64, mount_m: f64) -> Option<Self> {
        let mut best: Option<(f64, Self)> = None;
        for resting in chains.iter().filter_map(|chain| Self::of(chain, length_m, mount_m)) {
            // A hand that rests below its mount may be inside the table that the arm stands at.
            let is_high = resting.stowed.z > mount_m + 0.1 * length_m;
            let has_choice = resting.solver().turret().is_some() && !resting.solver().turns_freely();
            if !has_choice || is_high && resting.max_bearing() >= AMPLE_BEARING {
                return Some(resting);
            }
            let rating = resting.max_bearing() + if is_high { MAX_BEARING } else { 0.0 };
            if best.as_ref().is_none_or(|(best, _)| rating > best + 0.1) {
                best = Some((rating, resting));
            }
        }
        best.map(|(_, resting)| resting)
    }

    fn of(chain: &'a Chain, length_m: f64, mount_m: f64) -> Option<Self> {
        let shoulder = shoulder(chain);
        let top = shoulder.z.max(mount_m + 0.3 * length_m);
        let places = DROPS
            .iter()
            .flat_map(|drop| RADII.map(|share| downward(0.0, share * length_m, top - drop * length_m)));
        places.filter(|place| place.z > 0.05).find_map(|stowed| {
            let homes = postures(Solver { chain, shoulder, home: &[] }, stowed).into_iter();
            let candidates = homes.map(|home| Self { chain, length_m, shoulder, stowed, home });
            let rated = candidates.filter_map(|resting| Some((resting.merit()?, resting)));
            rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, resting)| resting)
        })
    }

    pub fn solver(&self) -> Solver<'_> {
        Solver { chain: self.chain, shoulder: self.shoulder, home: &self.home }
    }

    /// Most of all a high elbow, which stays clear of the table; then much room to work in. `None` with no room.
    fn merit(&self) -> Option<f64> {
        let length_m = self.length_m;
        let height = self.chain.frames(&self.home).map(|frame| frame.translation.z).sum::<f64>() / length_m;
        let samples = (0..25).map(|cell| (f64::from(cell % 5), f64::from(cell / 5)));
        let solved = samples.filter(|(out, down)| {
            self.works_at((0.2 + 0.15 * out) * length_m, self.stowed.z - 0.12 * down * length_m)
        });
        let room = solved.count() as f64 / 25.0 * self.max_bearing() / MAX_BEARING;
        let strain: f64 =
            self.chain.joints().zip(&self.home).map(|(joint, at)| (at - joint.middle()).abs()).sum();
        (room > 0.0).then_some(4.0 * height + room - 0.01 * strain)
    }

    pub fn max_bearing(&self) -> f64 {
        let [lower, upper] = self.chain.links[0].joint.limits;
        // An arm with a sideways offset or elbow turns further as it draws in, by about as much as it has at rest.
        let room = (self.home[0] - lower).min(upper - self.home[0]) - 0.15 - self.home[0].abs().min(0.7);
        let bearing =
            if self.solver().turret().is_some() { room.clamp(0.0, MAX_BEARING) } else { USUAL_BEARING };
        (bearing * 100.0).floor() / 100.0
    }

    /// Whether the hand gets to this radius and height at all the bearings at which the arm works.
    pub fn works_at(&self, radius: f64, z: f64) -> bool {
        let (solver, widest) = (self.solver(), self.max_bearing());
        let shares: &[f64] =
            if solver.turret().is_some() { &[-1.0, 1.0] } else { &[-1.0, 1.0, 0.0, -0.5, 0.5] };
        shares.iter().all(|share| solver.from_home(downward(share * widest, radius, z)).is_some())
    }
}

/// The different ways in which the chain can hold its hand at a place.
fn postures(solver: Solver<'_>, place: ToolTarget) -> Vec<Joints> {
    let mut found: Vec<Joints> = Vec::new();
    for guess in solver.restarts() {
        let is_new = |joints: &Joints| found.iter().all(|known| widest_change(known, joints) > 0.1);
        let posture = settled(solver, guess, place).filter(is_new);
        found.extend(posture);
    }
    found
}

fn settled(solver: Solver<'_>, guess: Joints, place: ToolTarget) -> Option<Joints> {
    let mut joints = solver.approach(guess, place)?;
    // An arm with joints to spare drifts toward the middles of their ranges. Any other springs back.
    for _ in 0..20 {
        for (joint, position) in solver.chain.joints().zip(&mut joints) {
            *position += (0.25 * (joint.middle() - *position)).clamp(-0.2, 0.2);
        }
        solver.step(&mut joints, place);
    }
    solver.track(joints, place)
}
