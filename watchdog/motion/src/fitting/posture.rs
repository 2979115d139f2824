//! Chooses the posture in which a chain rests, and from which all its other postures follow.

use std::f64::consts::FRAC_PI_2;

use phy_model::geometry::Point;
use phy_model::profile::Approach;
use phy_model::robot::{Chain, Joints, widest_change};

use crate::solver::Solver;
use crate::target::ToolTarget;

/// Where a resting place is sought, in this order: shares of the arm's length, outward and downward.
const RADII: [f64; 4] = [0.55, 0.4, 0.7, 0.25];
const MOBILE_RADII: [f64; 4] = [0.3, 0.4, 0.55, 0.7];
const DROPS: [f64; 5] = [0.0, 0.1, 0.2, 0.35, 0.5];
/// How far to either side an arm works: at most, and if it has no turret.
const MAX_BEARING: f64 = 2.0;
const USUAL_BEARING: f64 = 0.6;
/// With this much, no better way to bolt the hand on is sought.
const AMPLE_BEARING: f64 = 1.5;
/// A home nearer to the base must win this share of the space.
const MORE_ROOM: f64 = 0.07;
/// How far the hand of an arm that tilts leans outward, where it cannot point down.
const LEAN: f64 = 0.3;

#[derive(Clone, Copy)]
pub(super) struct Stance {
    pub length_m: f64,
    pub mount_m: f64,
    pub is_mobile: bool,
}

pub(super) struct Resting<'a> {
    pub chain: &'a Chain,
    pub stance: Stance,
    pub shoulder: Point,
    pub stowed: ToolTarget,
    /// The joints at `stowed`.
    pub home: Joints,
    pub max_bearing: f64,
}

/// On the first joint, as high as the second.
pub(super) fn shoulder(chain: &Chain) -> Point {
    let places: Vec<_> = chain.frames(&[0.0; 2]).map(|frame| frame.translation).collect();
    Point::new(places[0].x, places[0].y, places[1].z).rounded(6)
}

/// An arm of five hinges, three of them level, chooses its tool's pitch, and has too little room with only one.
pub(super) fn tilts(chain: &Chain) -> bool {
    let axes = chain.frames(&[0.0; 4]).zip(chain.joints()).map(|(frame, joint)| frame.rotation * joint.axis);
    let level = axes.skip(1).filter(|axis| axis.z.abs() < 0.01).count();
    chain.links.len() == 5 && level == 3 && chain.joints().all(|joint| !joint.slides)
}

/// The hand pointing down at a place, and then leaning if it may.
fn downward(chain: &Chain, bearing: f64, radius: f64, z: f64) -> impl Iterator<Item = ToolTarget> + use<> {
    let down = ToolTarget {
        bearing,
        radius,
        z,
        ..ToolTarget::new(Point::default(), Point::default(), Approach::Down)
    };
    [down].into_iter().chain(tilts(chain).then_some(ToolTarget { pitch: FRAC_PI_2 - LEAN, ..down }))
}

impl<'a> Resting<'a> {
    /// The best of one arm's chains, which differ in how the hand is turned, with its index. The first wins a near tie.
    /// `None` if the hand points down nowhere ahead of the base.
    pub fn find(chains: &'a [Chain], stance: Stance) -> Option<(usize, Self)> {
        let mut best: Option<(f64, (usize, Self))> = None;
        for (index, chain) in chains.iter().enumerate() {
            let Some(resting) = Self::of(chain, stance) else { continue };
            // A hand that rests below its mount may be inside the table that the arm stands at.
            let is_high = resting.stowed.z > stance.mount_m + 0.1 * stance.length_m;
            let has_choice = resting.solver().turret().is_some() && !resting.solver().turns_freely();
            if !has_choice || is_high && resting.max_bearing >= AMPLE_BEARING && resting.rolls_freely() {
                return Some((index, resting));
            }
            let rating = resting.max_bearing
                + if is_high { MAX_BEARING } else { 0.0 }
                + if resting.rolls_freely() { 0.5 } else { 0.0 };
            if best.as_ref().is_none_or(|(best, _)| rating > best + 0.1) {
                best = Some((rating, (index, resting)));
            }
        }
        best.map(|(_, found)| found)
    }

    fn of(chain: &'a Chain, stance: Stance) -> Option<Self> {
        let (shoulder, Stance { length_m, mount_m, is_mobile }) = (shoulder(chain), stance);
        let (radii, rise) = if is_mobile { (MOBILE_RADII, 0.45) } else { (RADII, 0.3) };
        let top = shoulder.z.max(mount_m + rise * length_m);
        let best_at = |share: f64, z: f64| {
            downward(chain, 0.0, share * length_m, z).find_map(|stowed| {
                let homes = postures(Solver { chain, shoulder, home: &[] }, stowed).into_iter();
                let candidates = homes.map(|home| Self::at(chain, stance, home));
                let roomy =
                    candidates.map(|resting| (resting.room(), resting)).filter(|(room, _)| *room > 0.0);
                roomy.max_by(|a, b| a.1.merit(a.0).total_cmp(&b.1.merit(b.0)))
            })
        };
        let mut heights = DROPS.iter().map(|drop| top - drop * length_m).filter(|z| *z > 0.05);
        heights.find_map(|z| {
            let (rank, first) =
                radii.iter().enumerate().find_map(|(rank, share)| Some((rank, best_at(*share, z)?)))?;
            // From a home that is nearly stretched, the solver does not get close to the base.
            let nearer = (rank == 0 && !is_mobile).then(|| best_at(radii[1], z)).flatten();
            Some(nearer.filter(|nearer| nearer.0 > first.0 + MORE_ROOM).unwrap_or(first).1)
        })
    }

    pub fn at(chain: &'a Chain, stance: Stance, home: Joints) -> Self {
        let solver = Solver { chain, shoulder: shoulder(chain), home: &home };
        let (stowed, [lower, upper]) = (solver.target_of(&home), chain.links[0].joint.limits);
        // An arm with a sideways offset or elbow turns further as it draws in or reaches out.
        let moved = [0.75, 1.3].map(|share| {
            solver.from_home(ToolTarget {
                radius: share * stowed.radius,
                z: stowed.z - 0.1 * stance.length_m,
                ..stowed
            })
        });
        let drift = moved.iter().flatten().map(|joints| 3.0 * (joints[0] - home[0]).abs()).reduce(f64::max);
        let room = (home[0] - lower).min(upper - home[0])
            - 0.15
            - drift.unwrap_or(f64::MAX).min(home[0].abs()).min(0.7);
        let bearing = if solver.turret().is_some() { room.clamp(0.0, MAX_BEARING) } else { USUAL_BEARING };
        Self {
            chain,
            stance,
            shoulder: solver.shoulder,
            stowed,
            max_bearing: (bearing * 100.0).floor() / 100.0,
            home,
        }
    }

    fn solver(&self) -> Solver<'_> {
        Solver { chain: self.chain, shoulder: self.shoulder, home: &self.home }
    }

    /// Whether the jaws can be turned to fit whatever lies below them.
    fn rolls_freely(&self) -> bool {
        [-FRAC_PI_2, FRAC_PI_2]
            .iter()
            .all(|&roll| self.solver().from_home(ToolTarget { roll, ..self.stowed }).is_some())
    }

    /// Most of all a high elbow, which stays clear of the table; then much room to work in.
    fn merit(&self, room: f64) -> f64 {
        let height = self.chain.frames(&self.home).map(|frame| frame.translation.z).sum::<f64>()
            / self.stance.length_m;
        let strain: f64 =
            self.chain.joints().zip(&self.home).map(|(joint, at)| (at - joint.middle()).abs()).sum();
        4.0 * height + room - 0.01 * strain
    }

    /// The share of the space below and around it that it works in.
    fn room(&self) -> f64 {
        let length_m = self.stance.length_m;
        let samples = (0..25).map(|cell| (f64::from(cell % 5), f64::from(cell / 5)));
        let solved = samples.filter(|(out, down)| {
            self.works_at((0.2 + 0.15 * out) * length_m, self.stowed.z - 0.12 * down * length_m)
        });
        solved.count() as f64 / 25.0 * self.max_bearing / MAX_BEARING
    }

    /// The joints that follow from home, with the hand at a place.
    pub fn solve(&self, bearing: f64, radius: f64, z: f64) -> Option<Joints> {
        downward(self.chain, bearing, radius, z).find_map(|target| self.solver().from_home(target))
    }

    /// Whether the hand gets to this radius and height at all the bearings at which the arm works.
    pub fn works_at(&self, radius: f64, z: f64) -> bool {
        let shares: &[f64] =
            if self.solver().turret().is_some() { &[-1.0, 1.0] } else { &[-1.0, 1.0, 0.0, -0.5, 0.5] };
        shares.iter().all(|share| self.solve(share * self.max_bearing, radius, z).is_some())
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
