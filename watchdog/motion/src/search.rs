//! The path search: straight if it can be, otherwise RRT-Connect with shortcuts.

use phy_model::geometry::Point;
use phy_model::robot::{Joints, between};
use phy_model::spatial::Vec3;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::arm::Path;
use crate::collision::{Allowance, Checker, LEAVING_M, Objection};
use crate::target::ToolTarget;

const MAX_SAMPLES: usize = 2000;
const SHORTCUTS: usize = 60;
/// How far a tree grows at a time, as a share of the arm's length.
const STRIDE: f64 = 0.25;
/// What a path keeps from everything, as a share of the arm's length.
const ROOM: f64 = 0.015;
/// How far a load may tilt on the way.
const LOAD_TILT: f64 = 0.3;

impl Checker<'_> {
    /// The straight legs of a free way between two postures. With none, gives what is in the straight way.
    /// It gives up soon after `is_called_off` says so.
    pub fn search(
        &self,
        from: &[f64],
        to: &[f64],
        is_called_off: &dyn Fn() -> bool,
    ) -> Result<Vec<Path>, Objection> {
        self.check_posture(to)?;
        let mut search = Search::new(self, from, to);
        let straight = self.arm.through(&[from.to_vec(), to.to_vec()]);
        if search.is_free(from, to) {
            return Ok(vec![straight]);
        }
        let Some(corners) = search.connect(from, to, is_called_off) else {
            // It may only have been too tight for comfort.
            return self.check_path(&straight).map(|()| vec![straight]);
        };
        Ok(search.shortened(corners).windows(2).map(|leg| self.arm.through(leg)).collect())
    }
}

struct Search<'a> {
    checker: &'a Checker<'a>,
    room_m: f64,
    allowance: Allowance,
    /// With a load: which way is up in the frame of the tool, the cosine of the most tilt, and the goal.
    upright: Option<(Vec3, f64, ToolTarget)>,
    random: ChaCha8Rng,
}

/// Postures, each with the index of the one that it was reached from.
type Tree = Vec<(Joints, Option<usize>)>;

impl<'a> Search<'a> {
    fn new(checker: &'a Checker<'a>, from: &[f64], to: &[f64]) -> Self {
        let (arm, room_m) = (checker.arm, ROOM * checker.arm.length_m());
        let upright = checker.hand.load.first().map(|_| {
            let up = arm.model.chain.tool_pose(from).rotation.conjugate() * Vec3::Z;
            let at_goal = (arm.model.chain.tool_pose(to).rotation * up).angle_between(Vec3::Z);
            (up, (at_goal + LOAD_TILT).cos(), arm.target_of(to))
        });
        let allowance = checker.allowance([from, to], room_m, LEAVING_M);
        Self { checker, room_m, allowance, upright, random: ChaCha8Rng::seed_from_u64(0) }
    }

    fn is_free(&self, from: &[f64], to: &[f64]) -> bool {
        let chain = &self.checker.arm.model.chain;
        self.checker.arm.through(&[from.to_vec(), to.to_vec()]).iter().all(|joints| {
            self.upright.is_none_or(|(up, least, _)| (chain.tool_pose(joints).rotation * up).z >= least)
                && self.checker.check(joints, self.room_m, &self.allowance).is_ok()
        })
    }

    fn share(&mut self) -> f64 {
        f64::from(self.random.next_u32()) / 2f64.powi(32)
    }

    /// Few postures of all keep a load upright, so with one it is the tool's place that is drawn.
    fn sample(&mut self) -> Option<Joints> {
        let arm = self.checker.arm;
        match self.upright {
            Some((.., goal)) => {
                let offset = Vec3::from_array([(); 3].map(|()| 2.0 * self.share() - 1.0)) * arm.length_m();
                let point = Point::from(Vec3::from(arm.model.shoulder) + offset * Vec3::new(1.0, 1.0, 0.5));
                arm.solver().from_home(goal.moved_to(arm.model.shoulder, point))
            }
            None => {
                let ranges = arm.model.chain.joints().map(|joint| joint.range());
                Some(ranges.map(|[least, most]| least + (most - least) * self.share()).collect())
            }
        }
    }

    /// One stride from the tree's nearest posture toward another. Says whether that got there.
    fn grow(&self, tree: &mut Tree, toward: &[f64]) -> Option<bool> {
        let arm = self.checker.arm;
        let distances = tree.iter().map(|(joints, _)| arm.sweep_m(joints, toward)).enumerate();
        let (nearest, distance_m) = distances.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let share = (STRIDE * arm.length_m() / distance_m).min(1.0);
        let next = between(&tree[nearest].0, toward, share);
        self.is_free(&tree[nearest].0, &next).then(|| {
            tree.push((next, Some(nearest)));
            share >= 1.0
        })
    }

    fn connect(&mut self, from: &[f64], to: &[f64], is_called_off: &dyn Fn() -> bool) -> Option<Vec<Joints>> {
        let mut trees: [Tree; 2] = [from, to].map(|root| vec![(root.to_vec(), None)]);
        for turn in (0..MAX_SAMPLES).take_while(|_| !is_called_off()) {
            let Some(sample) = self.sample() else { continue };
            let [first, second] = &mut trees;
            let (growing, other) = if turn % 2 == 0 { (first, second) } else { (second, first) };
            if self.grow(growing, &sample).is_none() {
                continue;
            }
            let newest = &growing.last()?.0;
            if std::iter::from_fn(|| self.grow(other, newest)).any(|has_arrived| has_arrived) {
                let [mut corners, onward] = trees.map(|tree| back_to_root(&tree));
                corners.reverse();
                corners.extend(onward.into_iter().skip(1));
                return Some(corners);
            }
        }
        None
    }

    /// Cuts between random points of two legs, and then drops the corners that are not needed.
    fn shortened(&mut self, corners: Vec<Joints>) -> Vec<Joints> {
        let mut corners = self.pruned(&corners);
        for _ in 0..SHORTCUTS {
            let [a, b] = [(); 2].map(|()| self.share() * (corners.len() - 1) as f64);
            let [(first, from), (last, to)] = [a.min(b), a.max(b)].map(|at| {
                (at as usize, between(&corners[at as usize], &corners[at as usize + 1], at.fract()))
            });
            // Parts of a leg are sampled anew, so they are checked anew.
            if first < last
                && self.is_free(&from, &to)
                && self.is_free(&corners[first], &from)
                && self.is_free(&to, &corners[last + 1])
            {
                corners.splice(first + 1..=last, [from, to]);
            }
        }
        self.pruned(&corners)
    }

    fn pruned(&self, corners: &[Joints]) -> Vec<Joints> {
        let next = |&at: &usize| {
            (at + 1..corners.len())
                .rev()
                .find(|&next| next == at + 1 || self.is_free(&corners[at], &corners[next]))
        };
        std::iter::successors(Some(0), next).map(|at| corners[at].clone()).collect()
    }
}

/// From the newest posture.
fn back_to_root(tree: &Tree) -> Vec<Joints> {
    let indices = std::iter::successors(tree.len().checked_sub(1), |&index| tree[index].1);
    indices.map(|index| tree[index].0.clone()).collect()
}

#[cfg(test)]
mod tests {
    use phy_model::spatial::Geom;

    use super::*;
    use crate::Hand;
    use crate::examples::{Bench, block};

    fn walled(height_m: f64) -> (Bench, Joints, Joints) {
        let wall = block("wall", [0.5, 0.02, height_m], [0.55, 0.0, height_m / 2.0]);
        let bench = Bench { obstacles: vec![wall], ..Bench::default() };
        let (from, to) = (bench.at(0.4, -0.3, 0.05), bench.at(0.4, 0.3, 0.05));
        (bench, from, to)
    }

    #[test]
    fn a_free_straight_way_is_taken() {
        let (bench, from, to) = walled(0.01);
        assert_eq!(bench.checker().search(&from, &to, &|| false).unwrap().len(), 1);
    }

    #[test]
    fn a_way_round_a_wall_is_free_when_checked_finely_and_the_same_each_time() {
        let (bench, from, to) = walled(0.5);
        let legs = bench.checker().search(&from, &to, &|| false).unwrap();
        let path = legs.concat();
        assert!((2..8).contains(&legs.len()), "{} legs", legs.len());
        assert!(path[0] == from && phy_model::robot::widest_change(path.last().unwrap(), &to) < 1e-12);
        for [a, b] in path.array_windows() {
            (0..4).for_each(|step| {
                bench.checker().check_posture(&between(a, b, f64::from(step) / 4.0)).unwrap()
            });
        }
        assert_eq!(bench.checker().search(&from, &to, &|| false).unwrap(), legs);
    }

    #[test]
    fn a_load_stays_upright_on_the_way_round() {
        let (bench, from, to) = walled(0.2);
        let load = vec![Geom::cuboid([0.04; 3], [0.0; 3], [0; 3])];
        let checker = Checker { hand: Hand { width_m: 0.04, load }, ..bench.checker() };
        let legs = checker.search(&from, &to, &|| false).unwrap();
        assert!(legs.len() > 1);
        for joints in legs.concat() {
            assert!((bench.arm.model.chain.tool_pose(&joints).rotation * Vec3::X).z < -0.95);
        }
    }

    #[test]
    fn a_search_that_is_called_off_names_what_is_in_the_straight_way() {
        let (bench, from, to) = walled(0.5);
        let objection = bench.checker().search(&from, &to, &|| true).unwrap_err();
        assert_eq!(objection.to_string(), "it would touch wall");
    }
}
