//! Collision-free paths for a base: A* on a grid, then straightened.
//!
//! A walking robot reserves the rest of its path, and others plan round that or wait. So two robots never
//! meet on the way, and none has to give way.

use std::collections::HashMap;

use pathfinding::directed::astar::astar;
use phy_model::geometry::{Bounds, Footprint, Point};
use phy_model::profile::Profile;

const CELL_M: f64 = 0.1;
/// Kept on top of the robot's clearance limit, for the corners that it rounds.
const TRACKING_M: f64 = 0.03;
/// Less free floor than this beside a path costs extra.
const COMFORT_M: f64 = 0.3;

#[derive(Clone)]
pub struct Floor {
    /// Each with its `reach_m`, which a search asks for at every cell.
    obstacles: Vec<(Footprint, f64)>,
    enclosures: Vec<Footprint>,
    /// The robot's radius and the clearance that it must keep.
    room_m: f64,
}

type Cell = (i32, i32);

fn with_reach(obstacle: Footprint) -> (Footprint, f64) {
    (obstacle, obstacle.reach_m())
}

impl Floor {
    pub fn new(
        profile: &Profile,
        room: Option<Bounds>,
        furniture: impl IntoIterator<Item = Footprint>,
    ) -> Self {
        let limits = &profile.limits;
        let zones = limits.keep_out.iter().map(|zone| zone.bounds.footprint());
        // The stowed hands must stay inside the workspace too, so it encloses the robot as the walls do.
        let enclosures = limits.workspace.iter().chain(&room).map(Bounds::footprint).collect();
        let room_m = profile.radius_m + limits.clearance_m.unwrap_or_default().widest();
        Self { obstacles: furniture.into_iter().chain(zones).map(with_reach).collect(), enclosures, room_m }
    }

    /// Another robot, with the floor that it will still cross or needs to brake on.
    #[must_use]
    pub fn with_robot(mut self, radius_m: f64, here: Point, velocity: Point, route: &[Point]) -> Self {
        self.obstacles.push(with_reach(Footprint::circle(here, radius_m)));
        if !route.is_empty() || velocity.ground_distance(Point::default()) > 0.01 {
            let stop = Point::new(here.x + velocity.x * 0.2, here.y + velocity.y * 0.2, 0.0);
            let leg = |&[from, to]: &[Point; 2]| Footprint::line(from, to, radius_m + 2.0 * TRACKING_M);
            self.obstacles.extend([&[stop, here], route].concat().array_windows().map(leg).map(with_reach));
        }
        self
    }

    #[must_use]
    pub fn with(mut self, obstacle: Footprint) -> Self {
        self.obstacles.push(with_reach(obstacle));
        self
    }

    /// The floor to spare around the robot if it stood here; negative where it may not stand.
    pub fn spare_m(&self, place: Point) -> f64 {
        let inside_m = self.enclosures.iter().map(|it| -it.distance(place)).fold(f64::MAX, f64::min);
        let nearer = |least_m: f64, (it, reach_m): &(Footprint, f64)| {
            // Most are too far off to be worth the trigonometry.
            let at_least_m = it.pose.point().ground_distance(place) - reach_m;
            if at_least_m > least_m + 1e-9 { least_m } else { least_m.min(it.distance(place)) }
        };
        self.obstacles.iter().fold(inside_m, nearer) - self.room_m
    }

    pub fn path(&self, from: Point, to: Point) -> Option<Vec<Point>> {
        if from.ground_distance(to) < 0.01 || self.is_straight(from, to, COMFORT_M) && self.spare_m(to) >= 0.0
        {
            return Some(vec![from, to]);
        }
        if self.spare_m(to) < 0.0 {
            return None;
        }
        let place =
            |(x, y): Cell| Point::new(from.x + f64::from(x) * CELL_M, from.y + f64::from(y) * CELL_M, 0.0);
        let least_m = TRACKING_M.min(self.spare_m(from));
        let mut spare = HashMap::new();
        let successors = |&(x, y): &Cell| {
            let steps = [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
            let open = steps.into_iter().filter_map(|(dx, dy)| {
                let cell = (x + dx, y + dy);
                let spare_m = *spare.entry(cell).or_insert_with(|| self.spare_m(place(cell)));
                let length = if dx * dy == 0 { 100.0 } else { 142.0 };
                (spare_m >= least_m)
                    .then(|| (cell, (length * (1.0 + 8.0 * (COMFORT_M - spare_m).max(0.0))) as u32))
            });
            open.collect::<Vec<_>>()
        };
        let estimate =
            |&cell: &Cell| ((place(cell).ground_distance(to) / CELL_M - 1.5).max(0.0) * 100.0) as u32;
        let (cells, _) =
            astar(&(0, 0), successors, estimate, |&cell| place(cell).ground_distance(to) < 1.5 * CELL_M)?;
        Some(self.straightened(cells.into_iter().map(place).chain([to]).collect()))
    }

    fn straightened(&self, points: Vec<Point>) -> Vec<Point> {
        let mut corners = vec![points[0]];
        let mut at = 0;
        while at + 1 < points.len() {
            // A shortcut may be as tight as the stretch that it replaces, but no tighter.
            let mut tightest_m = COMFORT_M;
            let from = points[at];
            at += 1;
            while at + 1 < points.len() {
                tightest_m = tightest_m.min(self.spare_m(points[at]));
                if !self.is_straight(from, points[at + 1], tightest_m) {
                    break;
                }
                at += 1;
            }
            corners.push(points[at]);
        }
        corners
    }

    /// Whether the line keeps `wanted_m` to spare, or as much as its ends allow.
    fn is_straight(&self, from: Point, to: Point, wanted_m: f64) -> bool {
        let (length, at_start, at_end) = (from.ground_distance(to), self.spare_m(from), self.spare_m(to));
        let samples = (length / CELL_M).ceil().max(2.0) as u32;
        (1..samples).map(|sample| f64::from(sample) / f64::from(samples)).all(|share| {
            let by_ends = (at_start + 0.3 * share * length).min(at_end + 0.3 * (1.0 - share) * length);
            self.spare_m(from.toward(to, share)) >= wanted_m.min(by_ends) - 1e-6
        })
    }
}

#[cfg(test)]
mod tests {
    use phy_model::geometry::Pose;

    use super::*;

    #[test]
    fn passing_over_far_obstacles_changes_no_result() {
        let obstacles = [
            Footprint::circle(Point::new(1.0, 0.5, 0.0), 0.3),
            Footprint { pose: Pose::new(-0.5, 0.0, 0.7), half: [0.9, 0.6], radius: 0.0 },
            Footprint::line(Point::new(-2.0, -1.5, 0.0), Point::new(2.0, -1.0, 0.0), 0.2),
            Footprint { pose: Pose::new(0.2, 0.4, -0.3), half: [0.5, 0.5], radius: 0.1 },
        ];
        let floor = Floor::new(&Profile::default(), None, obstacles);
        for (x, y) in (-30..=30).flat_map(|x| (-30..=30).map(move |y| (x, y))) {
            let place = Point::new(f64::from(x) * CELL_M, f64::from(y) * CELL_M, 0.0);
            let nearest_m = obstacles.iter().map(|it| it.distance(place)).fold(f64::MAX, f64::min);
            assert_eq!(floor.spare_m(place), nearest_m - floor.room_m, "{place}");
        }
    }
}
