//! What an arm or a base must keep clear of, from the believed scene and the workcell.

use phy_hal::{BodyState, Occupancy};
use phy_model::geometry::{Bounds, Point};
use phy_model::scene::floor_obstacles;
use phy_model::spatial::Geom;
use phy_motion::{Floor, Obstacle, ObstacleKind};
use phy_perception::{Track, Tracker};

use crate::robot::Robot;

/// What rises less than this above the ground is part of it.
const FLUSH_M: f64 = 0.003;
/// For a hand and its load, beyond the length of the arm.
const SPARE_REACH_M: f64 = 0.3;
/// Robots whose bases are given as this near were not told where they stand, and so share no map.
const SAME_PLACE_M: f64 = 0.02;

/// One arm, on a base at a place.
pub(crate) struct Surroundings<'a> {
    pub robot: &'a Robot,
    pub arm: usize,
    pub base: Point,
}

impl Surroundings<'_> {
    fn reach_m(&self) -> f64 {
        self.robot.arms[self.arm].length_m()
            + self.robot.arms[self.arm].model.shoulder.ground_distance(Point::default())
            + SPARE_REACH_M
    }

    /// The solid things that stand free within reach.
    pub fn things<'t>(&self, tracker: &'t Tracker) -> impl Iterator<Item = &'t Track> {
        let (base, reach_m, ground_z) = (self.base, self.reach_m(), self.robot.model.ground.z);
        let carried = tracker.carried();
        tracker.tracks().iter().filter(move |Track { node, posture, .. }| {
            !node.missing
                && posture.is_none()
                && node.top_z() > ground_z + FLUSH_M
                && node.footprint().distance(base) < reach_m
                && !carried.contains(&node.id)
        })
    }

    /// All other arms on the same map.
    pub fn neighbours<'c>(&self, cell: &'c [Occupancy]) -> impl Iterator<Item = &'c Occupancy> {
        cell.iter().filter(|other| match other.robot == self.robot.id() {
            true => other.arm != self.arm,
            false => other.base.ground_distance(self.base) > SAME_PLACE_M,
        })
    }

    /// The first other robot among these arms that is in the way of a sweep, or has reserved some of it.
    pub fn crossed<'o>(
        &self,
        tracker: &Tracker,
        sweep: &[Geom],
        arms: impl Iterator<Item = &'o Occupancy>,
    ) -> Option<String> {
        let mut robots = self.obstacles(tracker, std::iter::empty(), arms);
        robots.retain(|other| other.kind == ObstacleKind::OtherRobot);
        if robots.is_empty() {
            return None;
        }
        let own = Obstacle::new("", ObstacleKind::Thing, sweep.iter().cloned());
        robots.into_iter().find(|other| own.collides_with(other)).map(|other| other.name)
    }

    /// The keep-out zones, these things, and these arms with all that they have reserved.
    pub fn obstacles<'o>(
        &self,
        tracker: &Tracker,
        things: impl Iterator<Item = &'o Track>,
        arms: impl Iterator<Item = &'o Occupancy>,
    ) -> Vec<Obstacle> {
        let zones = self.robot.profile.limits.keep_out.iter();
        let zones =
            zones.map(|zone| Obstacle::new(&zone.name, ObstacleKind::KeepOutZone, [geom_of(zone.bounds)]));
        let things =
            things.map(|track| Obstacle::new(&track.node.id, ObstacleKind::Thing, tracker.geoms(track)));
        let arms = arms.map(|other| {
            let kind =
                if other.robot == self.robot.id() { ObstacleKind::OwnArm } else { ObstacleKind::OtherRobot };
            let sweep = other.sweep.iter().flat_map(|sweep| sweep.iter());
            Obstacle::new(&other.robot, kind, other.now.iter().chain(sweep).cloned())
        });
        let shoulder = self.base.with_z(self.robot.arms[self.arm].model.shoulder.z).into();
        zones
            .chain(things)
            .chain(arms)
            .filter(|obstacle| obstacle.is_within(self.reach_m(), shoulder))
            .collect()
    }
}

fn geom_of(Bounds { min, max }: Bounds) -> Geom {
    let Point { x, y, z } = min.toward(max, 0.5);
    Geom::cuboid([max.x - min.x, max.y - min.y, max.z - min.z], [x, y, z], [0; 3])
}

/// The floor for one robot, among the mapped furniture and all the others.
pub(crate) fn floor<'s>(
    robots: &[Robot],
    index: usize,
    state_of: impl Fn(usize) -> &'s BodyState,
    tracker: &Tracker,
) -> Floor {
    let furniture = floor_obstacles(tracker.nodes()).map(|(_, footprint)| footprint);
    let others = robots.iter().enumerate().filter(|(other, _)| *other != index);
    others.fold(Floor::new(&robots[index].profile, tracker.floor, furniture), |floor, (other, robot)| {
        let state = &state_of(other).robot;
        floor.with_robot(robot.profile.radius_m, state.pose.point(), state.velocity, &state.route)
    })
}
