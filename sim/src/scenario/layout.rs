//! Where a seed puts the loose things. Each is drawn again until it fits, and otherwise stays where it was written.

use std::f64::consts::PI;

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::scene::Node;

use super::objects::{TOUCH_M, bottom_up, is_nearer, standing_room};
use super::{ObjectSpec, RobotSpec, Scenario};
use crate::noise::{Noise, Stream};

/// A scatter that is any wider also turns things, and keeps them handy.
pub(super) const USUAL_SCATTER_M: f64 = 0.015;
/// How far the seed turns a labelled item.
const ASKEW_RAD: f64 = 0.15;
const DRAWS: usize = 200;
/// The room that a wide scatter leaves for fingers, at an edge, and at the end of an arm's reach.
const FINGER_M: f64 = 0.04;
const EDGE_M: f64 = 0.02;
/// How far in from an edge a walking robot is sure to reach.
const HANDY_M: f64 = 0.25;

impl Scenario {
    /// The objects, each where this seed puts it.
    pub(crate) fn layout(&self, seed: u64) -> Vec<ObjectSpec> {
        let mut specs = self.objects.clone();
        let mut nodes: Vec<Node> = specs.iter().map(ObjectSpec::node).collect();
        for index in bottom_up(&specs).into_iter().filter(|index| self.objects[*index].kind.is_loose()) {
            let (written, mut dice) = (&self.objects[index], Noise::new(seed, Stream::Placement, index, 0));
            let pose = match written.support.filter(|support| specs[*support].kind.is_loose()) {
                Some(support) => carried(written.pose, self.objects[support].pose, specs[support].pose),
                None => {
                    let site = Site { scenario: self, nodes: &nodes, index, written };
                    let drawn = (0..DRAWS).map(|_| site.draw(&mut dice)).find(|pose| site.suits(*pose));
                    drawn.unwrap_or(written.pose)
                }
            };
            specs[index].pose = pose;
            nodes[index] = specs[index].node();
        }
        specs
    }
}

/// A pose on something that has gone from one pose to another.
fn carried(pose: Pose, from: Pose, to: Pose) -> Pose {
    let place = to.to_map(from.to_local(pose.point()));
    Pose::new(place.x, place.y, pose.yaw + to.yaw - from.yaw)
}

/// One object among the others. Those that have not been drawn yet are where they were written.
struct Site<'a> {
    scenario: &'a Scenario,
    nodes: &'a [Node],
    index: usize,
    written: &'a ObjectSpec,
}

impl Site<'_> {
    fn is_wide(&self) -> bool {
        self.written.scatter_m > USUAL_SCATTER_M
    }

    fn draw(&self, dice: &mut Noise) -> Pose {
        let ObjectSpec { pose, scatter_m, printed, .. } = self.written;
        let place = pose.to_map(Point::new(dice.within(*scatter_m), dice.within(*scatter_m), 0.0));
        let turn = match printed {
            Some(_) if *scatter_m > 0.0 => dice.within(ASKEW_RAD),
            None if self.is_wide() => dice.within(PI),
            _ => 0.0,
        };
        Pose::new(place.x, place.y, pose.yaw + turn)
    }

    fn suits(&self, pose: Pose) -> bool {
        let (node, Scenario { objects, robots, room, .. }) =
            (ObjectSpec { pose, ..self.written.clone() }.node(), self.scenario);
        let (footprint, [gap_m, edge_m]) =
            (node.footprint(), if self.is_wide() { [FINGER_M, EDGE_M] } else { [-TOUCH_M; 2] });
        let area =
            self.written.support.map_or(room.footprint(), |support| standing_room(&self.nodes[support]));
        let is_beside =
            |other: &usize| *other != self.index && objects[*other].support == self.written.support;
        let neighbours = || (0..objects.len()).filter(is_beside).map(|other| &self.nodes[other]);
        let stands = robots.iter().map(|robot| Footprint::circle(robot.pose.point(), robot.model.radius_m));
        let mut taken = neighbours().map(Node::footprint).chain(stands.filter(|_| self.is_wide()));
        area.room_for(&footprint) > edge_m
            && !taken.any(|other| is_nearer(&other, &footprint, gap_m))
            && (!self.is_wide()
                || robots.iter().all(|robot| self.stays_handy(robot, &node, area, neighbours())))
    }

    /// A robot that reaches it as it was written still does, and sees it and its neighbours.
    fn stays_handy<'n>(
        &self,
        robot: &RobotSpec,
        node: &Node,
        area: Footprint,
        mut neighbours: impl Iterator<Item = &'n Node>,
    ) -> bool {
        let (profile, written) = (&robot.profile, self.nodes[self.index].center);
        if profile.cruise_m_s.is_some() {
            let has_one_side = self.written.support.and_then(|it| self.nodes[it].surface?.open_yaw).is_some();
            let depth_m = |place: Point| match has_one_side {
                true => area.half[0] - area.pose.to_local(place).x,
                false => -area.distance(place),
            };
            return self.written.support.is_none() || depth_m(node.center) <= depth_m(written).max(HANDY_M);
        }
        let reaches = |place: Point| profile.may_reach(robot.pose, place, None, "").is_ok();
        let around =
            |side: u32| node.center.along(PI * f64::from(side) / 4.0, node.footprint().reach_m() + EDGE_M);
        let eye = robot.eye();
        !reaches(written)
            || (0..8).map(around).all(reaches)
                && neighbours.all(|other| !hides(other, node, eye) && !hides(node, other, eye))
    }
}

/// Whether one thing is in the way of a look at the top of another.
fn hides(front: &Node, back: &Node, eye: Point) -> bool {
    let top = back.center.with_z(back.surface.map_or(back.top_z(), |surface| surface.z));
    let way = (1..=100).map(|step| top.toward(eye, f64::from(step) / 100.0));
    way.take_while(|point| point.z < front.top_z()).any(|point| front.footprint().distance(point) < EDGE_M)
}
