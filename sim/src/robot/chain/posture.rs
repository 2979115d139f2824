//! Chooses the posture in which a chain rests, and from which all its other postures follow.

use std::f64::consts::{PI, TAU};

use phy_workspaces::geometry::Point;

use super::{Chain, Solver};
use crate::robot::kinematics::{Aim, JointSpec, Joints, MAX_BEARING};

const GUESSES: u32 = 40;
/// The square roots of these spread the guesses evenly, each joint by its own.
const PRIMES: [f64; 12] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0, 19.0, 23.0, 29.0, 31.0, 37.0];
/// Where a resting place is sought, in this order: shares of the arm's length, outward and downward.
const RADII: [f64; 4] = [0.55, 0.4, 0.7, 0.25];
const DROPS: [f64; 5] = [0.0, 0.1, 0.2, 0.35, 0.5];
/// How far to either side an arm works that has no turret.
const USUAL_BEARING: f64 = 0.6;

impl Chain {
    /// On the first joint, as high as the second.
    fn shoulder(&self) -> Point {
        let frames = self.placed(&vec![0.0; self.segments.len()]).segments;
        Point::new(frames[0].place.x, frames[0].place.y, frames[1].place.z).rounded(6)
    }

    fn turret(&self) -> Option<f64> {
        let first = &self.segments[0];
        let up = first.origin.x_axis().z;
        (!first.joint.slides && up.abs() > 0.9999).then(|| up.signum())
    }

    /// From the shoulder to the hand.
    pub(super) fn length_m(&self) -> f64 {
        let rise_m = (self.shoulder().z - self.segments[0].origin.place.z).abs();
        self.length_after(0) - rise_m
    }

    /// The same posture, with each angle within half a turn of the middle of its range.
    fn unwound(&self, joints: &[f64]) -> Joints {
        let turns = |(joint, &position): (&JointSpec, &f64)| match joint.slides {
            true => position,
            false => position - ((position - joint.middle()) / TAU).round() * TAU,
        };
        self.joints().zip(joints).map(turns).collect()
    }
}

impl Solver {
    /// `None` if the hand points down nowhere ahead of the base.
    pub(super) fn for_chain(chain: &Chain, mount_m: f64) -> Option<Self> {
        let (shoulder, length_m) = (chain.shoulder(), chain.length_m());
        let top = shoulder.z.max(mount_m + 0.3 * length_m);
        let aims = DROPS.iter().flat_map(|drop| {
            RADII.map(|share| Aim { bearing: 0.0, radius: share * length_m, z: top - drop * length_m })
        });
        aims.filter(|aim| aim.z > 0.05).find_map(|stowed| {
            let homeless = Self { shoulder, stowed, home: Joints::new(), turret: chain.turret() };
            let solvers = homeless.postures(chain).into_iter().map(|home| Self { home, ..homeless });
            let rated = solvers.filter_map(|solver| Some((solver.merit(chain)?, solver)));
            rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, solver)| solver)
        })
    }

    /// The different ways in which the chain can hold its hand at the resting place.
    fn postures(&self, chain: &Chain) -> Vec<Joints> {
        let mut found: Vec<Joints> = Vec::new();
        for guess in 0..GUESSES {
            let spread = chain.joints().zip(PRIMES).map(|(joint, prime)| {
                let half = ((joint.range[1] - joint.range[0]) / 2.0).min(PI);
                joint.middle() + half * (2.0 * (0.5 + f64::from(guess) * prime.sqrt()).fract() - 1.0)
            });
            let is_new = |joints: &Joints| {
                found.iter().all(|known| known.iter().zip(joints).any(|(a, b)| (a - b).abs() > 0.1))
            };
            let posture = self.settled(chain, spread.collect()).filter(is_new);
            found.extend(posture);
        }
        found
    }

    fn settled(&self, chain: &Chain, mut joints: Joints) -> Option<Joints> {
        (0..30).find(|_| self.step(chain, &mut joints, self.stowed) < 0.01)?;
        joints = chain.unwound(&joints);
        // An arm with joints to spare drifts toward the middles of their ranges. Any other springs back.
        for _ in 0..20 {
            for (joint, position) in chain.joints().zip(&mut joints) {
                *position += (0.25 * (joint.middle() - *position)).clamp(-0.2, 0.2);
            }
            self.step(chain, &mut joints, self.stowed);
        }
        self.refined(chain, joints, self.stowed).filter(|joints| chain.allows(joints))
    }

    /// Most of all a high elbow, which stays clear of the table; then much room to work in. `None` with no room.
    fn merit(&self, chain: &Chain) -> Option<f64> {
        let (length_m, frames) = (chain.length_m(), chain.placed(&self.home).segments);
        let height = frames.iter().map(|frame| frame.place.z).sum::<f64>() / length_m;
        let samples = (0..25).map(|cell| (f64::from(cell % 5), f64::from(cell / 5)));
        let solved = samples.filter(|(out, down)| {
            self.works_at(chain, (0.2 + 0.15 * out) * length_m, self.stowed.z - 0.12 * down * length_m)
        });
        let room = solved.count() as f64 / 25.0 * self.max_bearing(chain) / MAX_BEARING;
        let strain: f64 = chain.joints().zip(&self.home).map(|(joint, at)| (at - joint.middle()).abs()).sum();
        (room > 0.0).then_some(4.0 * height + room - 0.01 * strain)
    }

    pub(super) fn max_bearing(&self, chain: &Chain) -> f64 {
        let [lower, upper] = chain.segments[0].joint.range;
        // An arm with a sideways offset or elbow turns further as it draws in, by about as much as it has at rest.
        let room = (self.home[0] - lower).min(upper - self.home[0]) - 0.15 - self.home[0].abs().min(0.7);
        let bearing = if self.turret.is_some() { room.clamp(0.0, MAX_BEARING) } else { USUAL_BEARING };
        (bearing * 100.0).floor() / 100.0
    }

    /// Whether the hand gets to this radius and height at all the bearings at which the arm works.
    pub(super) fn works_at(&self, chain: &Chain, radius: f64, z: f64) -> bool {
        let shares: &[f64] = if self.turret.is_some() { &[-1.0, 1.0] } else { &[-1.0, 1.0, 0.0, -0.5, 0.5] };
        let widest = self.max_bearing(chain);
        shares.iter().all(|share| self.inverse(chain, Aim { bearing: share * widest, radius, z }).is_some())
    }
}
