//! The space that the arms of one watchdog share: where each is, and what its running motion will sweep.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use phy_model::geometry::Point;
use phy_model::spatial::Geom;

/// More than a resting arm's readings flicker by, and well within the berth that robots keep from each other.
const MOVED_M: f64 = 0.005;

/// The space of one arm, in the map frame.
#[derive(Clone, Debug)]
pub struct Occupancy {
    pub robot: String,
    pub arm: usize,
    /// Where its robot stands.
    pub base: Point,
    pub now: Vec<Geom>,
    /// Reserved for a motion that runs.
    pub sweep: Option<Arc<[Geom]>>,
}

impl Occupancy {
    /// Whether the arm is somewhere else than in an earlier view.
    pub fn has_moved_since(&self, view: &[Self]) -> bool {
        let stays = |(then, now): (&Geom, &Geom)| {
            then.bounds().into_iter().zip(now.bounds()).all(|(then, now)| then.distance(now) < MOVED_M)
        };
        let then = view.iter().find(|then| then.robot == self.robot && then.arm == self.arm);
        !then
            .is_some_and(|then| then.now.len() == self.now.len() && then.now.iter().zip(&self.now).all(stays))
    }
}

/// Clones are the same workcell. Its lock is held only to copy.
#[derive(Clone, Default)]
pub struct Workcell(Arc<Mutex<Arms>>);

#[derive(Default)]
struct Arms {
    all: Vec<Occupancy>,
    /// How many reservations there have been.
    revision: u64,
}

impl Workcell {
    fn arms(&self) -> MutexGuard<'_, Arms> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says where an arm is now. Its reservation stays.
    pub fn update(&self, robot: &str, arm: usize, base: Point, now: Vec<Geom>) {
        let all = &mut self.arms().all;
        match all.iter_mut().find(|known| known.robot == robot && known.arm == arm) {
            Some(known) => (known.base, known.now) = (base, now),
            None => all.push(Occupancy { robot: robot.to_owned(), arm, base, now, sweep: None }),
        }
    }

    /// All arms, and the revision that a plan made against them is good for.
    pub fn view(&self) -> (Vec<Occupancy>, u64) {
        let arms = self.arms();
        (arms.all.clone(), arms.revision)
    }

    /// Reserves sweeps by robot and arm, unless somebody has reserved since `revision`.
    pub fn reserve<'a>(
        &self,
        revision: u64,
        sweeps: impl IntoIterator<Item = (&'a str, usize, Arc<[Geom]>)>,
    ) -> bool {
        let mut arms = self.arms();
        if arms.revision != revision {
            return false;
        }
        for (robot, arm, sweep) in sweeps {
            arms.revision += 1;
            let known = arms.all.iter_mut().find(|known| known.robot == robot && known.arm == arm);
            known.into_iter().for_each(|known| known.sweep = Some(Arc::clone(&sweep)));
        }
        true
    }

    pub fn free(&self, robot: &str) {
        self.arms().all.iter_mut().filter(|known| known.robot == robot).for_each(|known| known.sweep = None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_plans_made_against_one_view_only_the_first_is_reserved() {
        let cell = Workcell::default();
        ["a", "b"].iter().for_each(|robot| cell.update(robot, 0, Point::default(), Vec::new()));
        let (_, revision) = cell.view();
        assert!(cell.reserve(revision, [("a", 0, Arc::from([]))]));
        assert!(!cell.reserve(revision, [("b", 0, Arc::from([]))]));
        let reserved = || Vec::from_iter(cell.view().0.iter().map(|arm| arm.sweep.is_some()));
        assert_eq!(reserved(), [true, false]);
        cell.free("a");
        assert_eq!(reserved(), [false, false]);
    }

    #[test]
    fn an_arm_has_moved_if_it_is_new_or_further_off_than_its_readings_flicker() {
        let cell = Workcell::default();
        let view_at = |x: f64| {
            cell.update("a", 0, Point::default(), vec![Geom::cuboid([0.1; 3], [x, 0.0, 0.0], [0; 3])]);
            cell.view().0
        };
        let first = view_at(0.0);
        assert!(first[0].has_moved_since(&[]));
        assert_eq!([0.001, 0.01].map(|x| view_at(x)[0].has_moved_since(&first)), [false, true]);
    }
}
