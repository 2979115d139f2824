//! Walking to a place, or up to something. The way itself is found as the robot sets off.

use std::f64::consts::TAU;

use phy_model::geometry::{Point, Pose};
use phy_model::profile::Command;

use super::builder::Builder;
use crate::primitive::{Primitive, Walk};
use crate::surroundings;

impl Builder<'_> {
    pub fn navigate_to(
        &mut self,
        there: Point,
        yaw: Option<f64>,
        avoided: Vec<Point>,
    ) -> Result<String, String> {
        let here = self.base.point();
        let onward = if here.ground_distance(there) < 0.3 { self.base.yaw } else { here.bearing_to(there) };
        self.walk(Walk {
            goal: Pose::new(there.x, there.y, yaw.unwrap_or(onward)),
            avoided,
            ..Walk::default()
        })
    }

    /// PhyAgentOS's `semantic_navigate` and `target_navigation`.
    pub fn approach(&mut self, command: &Command) -> Result<String, String> {
        let timeout_s = command.number("timeout_s");
        if let Some(goal) = command.pose("goal_pose") {
            return self.walk_to(goal, timeout_s);
        }
        let landmark = command.refs().next().and_then(|(id, _)| self.tracker.get(id));
        let node = landmark.ok_or("it needs `target_ref` or `goal_pose`")?.node.clone();
        let gap_m =
            command.number("approach_distance").or(command.number("success_distance_m")).unwrap_or(0.5);
        if !(0.0..=10.0).contains(&gap_m) {
            return Err(format!("the distance to keep, {gap_m} m, is outside the range 0 to 10"));
        }
        // The gap counts from the robot's outline to the landmark's.
        let (problem, here) = (self.problem, self.base.point());
        let floor =
            surroundings::floor(&problem.robots, self.index, |robot| &problem.states[robot], &self.tracker);
        let places = (0..72).map(|step| {
            let heading = TAU * f64::from(step) / 72.0;
            let edge = node.footprint().nearest(node.center.along(heading, node.size.x + node.size.y));
            edge.along(heading, gap_m.max(0.1) + self.robot.profile.radius_m).with_z(0.0)
        });
        let free = places.filter(|&place| floor.spare_m(place) > 0.02);
        let place = free.min_by(|a, b| a.ground_distance(here).total_cmp(&b.ground_distance(here)));
        let place = place.ok_or_else(|| format!("there is no free floor {gap_m} m from {}", node.id))?;
        self.walk_to(Pose::facing(place, node.center), timeout_s)?;
        Ok(format!("Arrived at {}", node.id))
    }

    fn walk_to(&mut self, goal: Pose, timeout_s: Option<f64>) -> Result<String, String> {
        self.walk(Walk { goal, timeout_s, ..Walk::default() })
    }

    fn walk(&mut self, walk: Walk) -> Result<String, String> {
        let goal = walk.goal;
        (0..self.arms.len()).try_for_each(|arm| self.stow(arm))?;
        self.extend([Primitive::Walk(walk)]);
        if self.base.point().ground_distance(goal.point()) < 0.01 {
            return Ok(format!("Turned to a heading of {:.2} rad", goal.yaw));
        }
        Ok(format!("Arrived at ({:.2}, {:.2})", goal.x, goal.y))
    }
}
