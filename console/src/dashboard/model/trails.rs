//! Where the robots have been.

use std::collections::{BTreeMap, VecDeque};

use phy_workspaces::geometry::Point;

const STEP_M: f64 = 0.1;
const MAX_STEPS: usize = 5000;
/// Places nearer than this to one another have much the same view.
const VANTAGE_M: f64 = 0.5;

#[derive(Default)]
pub(in crate::dashboard) struct Trails(BTreeMap<String, Trail>);

#[derive(Default)]
struct Trail {
    steps: VecDeque<(f64, Point)>,
    vantages: Vec<(f64, Point)>,
}

impl Trails {
    pub fn visit(&mut self, robot: &str, seconds: f64, place: Point) {
        let trail = self.0.entry(robot.to_owned()).or_default();
        if trail.steps.back().is_some_and(|(_, last)| last.ground_distance(place) < STEP_M) {
            return;
        }
        trail.steps.push_back((seconds, place));
        trail.steps.drain(..trail.steps.len().saturating_sub(MAX_STEPS));
        let is_new = trail.vantages.iter().all(|(_, other)| other.ground_distance(place) > VANTAGE_M);
        if is_new && trail.vantages.len() < MAX_STEPS {
            trail.vantages.push((seconds, place));
        }
    }

    pub fn steps(&self, robot: &str, until_s: f64) -> impl Iterator<Item = Point> {
        until(self.0.get(robot).into_iter().flat_map(|trail| &trail.steps), until_s)
    }

    pub fn vantages(&self, robot: &str, until_s: f64) -> impl Iterator<Item = Point> {
        until(self.0.get(robot).into_iter().flat_map(|trail| &trail.vantages), until_s)
    }
}

fn until<'a>(visits: impl Iterator<Item = &'a (f64, Point)>, until_s: f64) -> impl Iterator<Item = Point> {
    visits.filter(move |(seconds, _)| *seconds <= until_s).map(|(_, place)| *place)
}
