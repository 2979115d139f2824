//! Walking to a place, or up to something.

use std::f64::consts::TAU;

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::Command;

use super::path::Floor;
use super::phase::Phase;
use super::script::Script;
use crate::robot::Base;
use crate::sensors::{Belief, Gaze};
use crate::ticks;
use crate::world::World;

/// How long it waits for a way to come free once no other robot is walking.
const BLOCKED_PATIENCE_S: f64 = 5.0;
const GLANCE_S: f64 = 0.5;

pub(super) struct Walk {
    goal: Pose,
    timeout_s: Option<f64>,
    has_set_off: bool,
    blocked_ticks: u64,
    /// What it has come upon, and slows down for.
    roadblock: Option<usize>,
}

impl Script<'_> {
    pub fn walk_to(&mut self, goal: Pose, timeout_s: Option<f64>) -> Result<String, String> {
        (0..self.aims.len()).try_for_each(|arm| self.stow(arm))?;
        self.then(Phase::Walk(Walk {
            goal,
            timeout_s,
            has_set_off: false,
            blocked_ticks: 0,
            roadblock: None,
        }));
        if self.base.point().ground_distance(goal.point()) < 0.01 {
            return Ok(format!("Turned to a heading of {:.2} rad", goal.yaw));
        }
        Ok(format!("Arrived at ({:.2}, {:.2})", goal.x, goal.y))
    }

    /// The original's `semantic_navigate` and `target_navigation`.
    pub fn approach(&mut self, command: &Command) -> Result<String, String> {
        let timeout_s = command.number("timeout_s");
        if let Some(goal) = command.pose("goal_pose") {
            return self.walk_to(goal, timeout_s);
        }
        let landmark = command.refs().next().and_then(|(id, _)| self.belief.node(self.world.index_of(id)?));
        let node = landmark.ok_or("it needs `target_ref` or `goal_pose`")?;
        let gap_m =
            command.number("approach_distance").or(command.number("success_distance_m")).unwrap_or(0.5);
        if !(0.0..=10.0).contains(&gap_m) {
            return Err(format!("the distance to keep, {gap_m} m, is outside the range 0 to 10"));
        }
        // The gap counts from the robot's outline to the landmark's.
        let (floor, here) = (Floor::for_robot(self.world, self.index), self.base.point());
        let places = (0..72).map(|step| {
            let heading = TAU * f64::from(step) / 72.0;
            let edge = node.footprint().nearest(node.center.along(heading, node.size.x + node.size.y));
            edge.along(heading, gap_m.max(0.1) + self.robot.model.radius_m).with_z(0.0)
        });
        let free = places.filter(|&place| floor.spare_m(place) > 0.02);
        let place = free.min_by(|a, b| a.ground_distance(here).total_cmp(&b.ground_distance(here)));
        let place = place.ok_or_else(|| format!("there is no free floor {gap_m} m from {}", node.id))?;
        self.walk_to(Pose::facing(place, node.center), timeout_s)?;
        Ok(format!("Arrived at {}", node.id))
    }
}

impl Walk {
    /// Does one tick's work. `true` once it has arrived.
    pub fn advance(
        &mut self,
        index: usize,
        elapsed: u64,
        world: &mut World,
        belief: &mut Belief,
    ) -> Result<bool, String> {
        if elapsed == 0 {
            let navigation = &mut belief.robots[index].navigation;
            (navigation.mode, navigation.status) = ("navigating".into(), "running".into());
            (navigation.goal, navigation.last_error) = (Some(self.goal.rounded(4)), None);
        }
        if let Some(timeout_s) = self.timeout_s.filter(|&seconds| elapsed > ticks(seconds)) {
            return Err(format!("it did not arrive within {timeout_s} s"));
        }
        if let Some(object) = world.notice_roadblock(index) {
            belief.map(world, object);
            self.roadblock = Some(object);
        }
        if let Some(object) = self.roadblock {
            let is_rolling = world.robots[index].base.as_mut().is_some_and(Base::slow_down);
            let id = &world.objects[object].spec.id;
            return if is_rolling {
                Ok(false)
            } else {
                Err(format!("{id} stands in the way, and is now on the map"))
            };
        }
        let pose = world.robots[index].pose(&world.physics);
        if elapsed.is_multiple_of(ticks(GLANCE_S)) {
            belief.look(world, index, Gaze::Toward(pose.to_map(Point::new(2.0, 0.0, 0.7))));
            if !self.has_set_off {
                self.set_off(index, pose, world)?;
            }
        }
        let base = world.robots[index].base.as_ref().ok_or("it is bolted down")?;
        if base.lag_m(&world.physics) > 0.03 {
            return Err("it has run into something".to_owned());
        }
        Ok(self.has_set_off && !base.is_busy())
    }

    fn set_off(&mut self, index: usize, pose: Pose, world: &mut World) -> Result<(), String> {
        let path = Floor::for_robot(world, index).path(pose.point(), self.goal.point());
        let is_anyone_walking = world.robots.iter().flat_map(|robot| &robot.base).any(|base| base.is_busy());
        self.blocked_ticks = if is_anyone_walking { 0 } else { self.blocked_ticks + ticks(GLANCE_S) };
        match (path, &mut world.robots[index].base) {
            (Some(path), Some(base)) => {
                base.follow(path, self.goal.yaw);
                self.has_set_off = true;
            }
            _ if self.blocked_ticks > ticks(BLOCKED_PATIENCE_S) => {
                return Err(format!("every way to ({:.2}, {:.2}) is blocked", self.goal.x, self.goal.y));
            }
            _ => {}
        }
        Ok(())
    }
}
