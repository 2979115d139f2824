//! A tour that shows the cameras all of the floor that they can get a view of.

use std::collections::BTreeSet;

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::floor_obstacles;
use serde_json::json;

use super::draft::Draft;
use super::{Plan, Situation};
use crate::tour::{CELL_M, Tour, floor_sight_m};

const MAX_CELLS: usize = 4_000;

/// If a goal needs it: the tour by the robots at hand, and what that leaves to the others.
pub(crate) fn sweep(situation: &Situation<'_>, tour: &Tour) -> Option<Result<(Plan, Tour), String>> {
    let goal = situation.goals.iter().find(|goal| tour.is_needed_by(goal, situation.scene))?;
    let is_absent = |robot: &&Profile| {
        !situation.profiles.iter().any(|it| it.id == robot.id && floor_sight_m(it).is_some())
    };
    let absent = Vec::from_iter(tour.awaited().iter().filter(is_absent));
    if absent.len() == tour.awaited().len() {
        let robots = tour.names();
        return Some(Err(format!(
            "{robots} must look over the floor first, and cannot be sent from here; select by `on` or `in`"
        )));
    }
    let mut draft = Draft::new(situation);
    draft.serving = Some(goal.id.clone());
    let rest = draft.clear_the_way().and_then(|()| draft.sweep_floor(&absent));
    Some(rest.map(|rest| (draft.into_plan(true), rest)))
}

/// A robot on its tour.
struct Sweeper<'a> {
    profile: &'a Profile,
    stops: Vec<Point>,
    /// Where it may stop, each with the cells that it sees from there.
    views: Vec<(Point, Vec<usize>)>,
}

impl<'a> Draft<'a> {
    /// Each robot in turn takes the stop that shows the most that is new. Then it visits its stops, the nearest first.
    /// What is left of the tour is for those of the `absent` that could show more.
    fn sweep_floor(&mut self, absent: &[&Profile]) -> Result<Tour, String> {
        let cells = self.floor_cells()?;
        let mut sweepers: Vec<Sweeper<'a>> =
            self.profiles.iter().filter_map(|it| self.sweeper(it, &cells)).collect();
        let mut seen: BTreeSet<usize> = BTreeSet::new();
        while let Some(sweeper) =
            sweepers.iter_mut().filter(|it| !it.views.is_empty()).min_by_key(|it| it.stops.len())
        {
            let Sweeper { profile, stops, views } = sweeper;
            views.iter_mut().for_each(|(_, cells)| cells.retain(|cell| !seen.contains(cell)));
            views.retain(|(_, cells)| !cells.is_empty());
            let Some(best) = (0..views.len()).max_by_key(|index| views[*index].1.len()) else { continue };
            let (at, shown) = views.swap_remove(best);
            if self.has_way(profile, at) {
                stops.push(at);
                seen.extend(shown);
            }
        }
        let shows_more = |Sweeper { profile, views, .. }: Sweeper<'_>| {
            let mut new = views.iter().filter(|(_, shown)| shown.iter().any(|cell| !seen.contains(cell)));
            new.any(|(at, _)| self.has_way(profile, *at))
        };
        let rest =
            Tour::of(absent.iter().copied().filter(|it| self.sweeper(it, &cells).is_some_and(shows_more)));
        self.notes.push("some may lie on the floor, so that is looked over too".to_owned());
        for Sweeper { profile, mut stops, .. } in sweepers {
            while !stops.is_empty() {
                let here = self.pose(profile).point();
                stops.sort_by(|a, b| b.ground_distance(here).total_cmp(&a.ground_distance(here)));
                let at = stops.pop().unwrap_or(here);
                self.walk(profile, Pose::new(at.x, at.y, here.bearing_to(at)), "see the floor")?;
                self.add(profile, "observe", json!({}), "see the floor")?;
            }
        }
        Ok(rest)
    }

    /// The middles of those that no furniture stands on.
    fn floor_cells(&self) -> Result<Vec<Point>, String> {
        let Some(room) = self.scene.floor else { return Ok(Vec::new()) };
        let line = |least: f64, most: f64| {
            (0..((most - least) / CELL_M).ceil() as usize)
                .map(move |step| least + (step as f64 + 0.5) * CELL_M)
        };
        let all = line(room.min.x, room.max.x)
            .flat_map(|x| line(room.min.y, room.max.y).map(move |y| Point::new(x, y, 0.0)));
        let cells: Vec<Point> = all.take(MAX_CELLS + 1).collect();
        if cells.len() > MAX_CELLS {
            let most = MAX_CELLS as f64 * CELL_M * CELL_M;
            return Err(format!("a floor of over {most:.0} m² is not searched; select by `on` or `in`"));
        }
        let furniture = Vec::from_iter(floor_obstacles(self.scene.nodes.iter()).map(|(_, it)| it));
        Ok(cells.into_iter().filter(|cell| furniture.iter().all(|it| it.distance(*cell) > 0.0)).collect())
    }

    fn sweeper<'p>(&self, profile: &'p Profile, cells: &[Point]) -> Option<Sweeper<'p>> {
        let sight_m = floor_sight_m(profile)?;
        let furniture = Vec::from_iter(floor_obstacles(self.scene.nodes.iter()).map(|(_, it)| it));
        let view = |at: Point| {
            let near = Vec::from_iter(furniture.iter().filter(|it| it.distance(at) < sight_m));
            let shows = |cell: Point| {
                at.ground_distance(cell) <= sight_m
                    && near.iter().all(|it| it.gap(&Footprint::line(at, cell, 0.0)) > 0.0)
            };
            (at, Vec::from_iter((0..cells.len()).filter(|index| shows(cells[*index]))))
        };
        let stops = cells.iter().copied().filter(|at| self.is_free_to_stand(profile, *at, true));
        Some(Sweeper { profile, stops: Vec::new(), views: stops.map(view).collect() })
    }
}

#[cfg(test)]
mod tests {
    use phy_workspaces::geometry::Bounds;

    use super::*;
    use crate::Experience;
    use crate::fixture::{Room, goals, rejects};

    #[test]
    fn a_robot_that_is_not_at_hand_is_awaited_only_for_floor_that_the_others_cannot_see() {
        let open = || Room::new().rover("west", -2.0, 0.0).rover("east", 2.0, 0.0);
        let walled = || open().table("wall", 0.0, 0.0).with("wall", |wall| wall.size.y = 12.0);
        for (mut room, at_hand, awaited) in [(open(), 1, ""), (walled(), 1, "east"), (walled(), 2, "")] {
            room.scene.floor =
                Some(Bounds { min: Point::new(-3.0, -1.5, 0.0), max: Point::new(3.0, 1.5, 3.0) });
            let (wanted, experience) = (goals([rejects("bin")]), Experience::default());
            let situation =
                Situation::new(&wanted, &room.profiles[..at_hand], &room.scene, &room.fresh, &experience);
            let (plan, rest) = sweep(&situation, &Tour::of(&room.profiles)).unwrap().unwrap();
            assert!(plan.steps.iter().any(|step| step.action_type == "observe"));
            assert_eq!(rest.names(), awaited);
        }
    }
}
