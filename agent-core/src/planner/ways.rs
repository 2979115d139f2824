//! Ways across the floor, by the same search as the base will make: whether there is one, and who must step aside.

use phy_motion::Floor;
use phy_workspaces::geometry::{Footprint, Point, Pose, wrap_angle};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::floor_obstacles;
use serde_json::json;

use super::draft::{Draft, Passage};
use super::stance::floor_needed_m;

/// A place this near to one that is cut off is taken to be so too, which saves a search.
const POCKET_M: f64 = 0.15;
/// How many obstacles are tried as the one that cuts a way.
const MAX_SUSPECTS: usize = 16;

fn distance_from(way: &[Point], place: Point) -> f64 {
    let leg = |&[from, to]: &[Point; 2]| Footprint::line(from, to, 0.0).distance(place);
    way.array_windows().map(leg).fold(f64::MAX, f64::min)
}

impl<'a> Draft<'a> {
    /// Round the map's obstacles but the one `without`, round robots that are bolted down, and round `more`.
    /// A robot with no map finds its own way, so there it is a straight line.
    fn way_round(
        &self,
        profile: &Profile,
        ends: [Point; 2],
        more: &[Footprint],
        without: Option<&str>,
    ) -> Option<Vec<Point>> {
        let Some(room) = self.scene.floor else {
            let is_free = more.iter().all(|it| it.distance(ends[1]) > profile.radius_m);
            return is_free.then(|| ends.to_vec());
        };
        let mapped = floor_obstacles(self.scene.nodes.iter()).filter(|(node, _)| Some(&*node.id) != without);
        let bolted = self
            .profiles
            .iter()
            .filter(|it| !it.can_walk() && it.id != profile.id && Some(&*it.id) != without);
        let obstacles = mapped.map(|(_, footprint)| footprint).chain(bolted.map(|it| self.footing(it)));
        Floor::new(profile, Some(room), obstacles.chain(more.iter().copied())).path(ends[0], ends[1])
    }

    fn footing(&self, robot: &Profile) -> Footprint {
        Footprint::circle(self.pose(robot).point(), robot.radius_m)
    }

    pub fn walkers_but(&self, robot: &Profile) -> impl Iterator<Item = &'a Profile> + use<'a> {
        let id = robot.id.clone();
        self.profiles.iter().filter(move |other| other.id != id && other.can_walk())
    }

    fn way_among_robots(&self, profile: &Profile, to: Point) -> Option<Vec<Point>> {
        let others: Vec<Footprint> = self.walkers_but(profile).map(|it| self.footing(it)).collect();
        self.way_round(profile, [self.pose(profile).point(), to], &others, None)
    }

    /// Other walking robots do not count, since they can step aside.
    pub fn has_way(&self, profile: &Profile, to: Point) -> bool {
        self.has_way_past(profile, [self.pose(profile).point(), to], None, None)
    }

    /// The same from one place to another, with a door standing so.
    pub fn has_way_past(
        &self,
        profile: &Profile,
        ends: [Point; 2],
        door: Option<&str>,
        leaf: Option<Footprint>,
    ) -> bool {
        !profile.can_walk()
            || self.missing_ways.is_some()
            || self.way_round(profile, ends, leaf.as_slice(), door).is_some()
    }

    /// The first of these that the robot can get to. Those where it has failed come last.
    pub fn first_with_way<I: Iterator<Item = Pose>>(
        &self,
        profile: &Profile,
        poses: impl Fn() -> I,
    ) -> Option<Pose> {
        let mut cut_off: Vec<Point> = Vec::new();
        let untried = poses().filter(|pose| self.is_untried(*pose));
        untried.chain(poses().filter(|pose| !self.is_untried(*pose))).find(|pose| {
            let at = pose.point();
            if cut_off.iter().any(|place| place.ground_distance(at) < POCKET_M) {
                return false;
            }
            let has_way = self.has_way(profile, at);
            cut_off.extend((!has_way).then_some(at));
            has_way
        })
    }

    /// Names the obstacle, if one alone is the cause.
    fn why_no_way(&self, profile: &Profile, to: Point) -> String {
        let ends = [self.pose(profile).point(), to];
        let mut suspects: Vec<(f64, &str)> = floor_obstacles(self.scene.nodes.iter())
            .map(|(node, footprint)| (footprint.gap(&Footprint::line(ends[0], to, 0.0)), &*node.id))
            .chain(
                self.profiles
                    .iter()
                    .filter(|it| !it.can_walk())
                    .map(|it| (distance_from(&ends, self.pose(it).point()), &*it.id)),
            )
            .collect();
        suspects.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut suspects = suspects.into_iter().map(|(_, id)| id).take(MAX_SUSPECTS);
        let cause = suspects.find(|id| self.way_round(profile, ends, &[], Some(id)).is_some());
        let cause = cause.map(|id| format!(", since {id} blocks it")).unwrap_or_default();
        format!("{} has no way to ({:.2}, {:.2}){cause}", profile.id, to.x, to.y)
    }

    /// Does nothing if the robot stands so already.
    pub fn walk(&mut self, profile: &Profile, to: Pose, purpose: &str) -> Result<(), String> {
        let (from, to) = (self.pose(profile), to.rounded(3));
        if from.point().ground_distance(to.point()) < 0.01 && wrap_angle(from.yaw - to.yaw).abs() < 0.02 {
            return Ok(());
        }
        let way = self.make_way_for(profile, to.point()).map_err(|why| format!("cannot {purpose}: {why}"))?;
        let step = self.add(profile, "navigate_to", json!({"x": to.x, "y": to.y, "yaw": to.yaw}), purpose)?;
        let passage = Passage { step, robot: self.profile(&profile.id)?, way };
        self.add_passage(passage.clone(), |draft, earlier| draft.must_wait(&passage, earlier));
        Ok(())
    }

    /// The way that a robot will take, once those that would block it have stepped aside.
    fn make_way_for(&mut self, profile: &Profile, to: Point) -> Result<Vec<Point>, String> {
        if let Some(way) = self.way_among_robots(profile, to) {
            return Ok(way);
        }
        let way = self.way_round(profile, [self.pose(profile).point(), to], &[], None);
        let Some(way) = way else {
            let why = self.why_no_way(profile, to);
            self.missing_ways.as_mut().ok_or_else(|| why.clone())?.push((self.serving.clone(), why));
            return Ok(vec![self.pose(profile).point(), to]);
        };
        let mut others: Vec<&Profile> = self.walkers_but(profile).collect();
        let off_way_m = |draft: &Self, other: &Profile| distance_from(&way, draft.pose(other).point());
        others.sort_by(|a, b| off_way_m(self, a).total_cmp(&off_way_m(self, b)));
        for other in others {
            let room_m = floor_needed_m(profile) + other.radius_m;
            if off_way_m(self, other) < room_m && !self.being_freed.contains(&other.id) {
                self.step_aside(other, profile, |at| distance_from(&way, at) > room_m + 0.2)?;
                if let Some(way) = self.way_among_robots(profile, to) {
                    return Ok(way);
                }
            }
        }
        Ok(way)
    }

    pub fn step_aside(
        &mut self,
        robot: &'a Profile,
        for_whom: &Profile,
        is_aside: impl Fn(Point) -> bool,
    ) -> Result<(), String> {
        let stand = self.pose(robot);
        let ring = |metres: f64| {
            (0..24).map(move |turn| stand.point().along(f64::from(turn).to_radians() * 15.0, metres))
        };
        let mut places = (2..=12).flat_map(|step| ring(0.3 * f64::from(step)));
        let waiting = [self.footing(for_whom)];
        let aside = places.find(|at| {
            is_aside(*at)
                && self.is_free_to_stand(robot, *at, false)
                && self.way_round(robot, [stand.point(), *at], &waiting, None).is_some()
        });
        let aside = aside.ok_or_else(|| {
            format!("{} is in the way of {}, with no room to step aside", robot.id, for_whom.id)
        })?;
        self.being_freed.push(for_whom.id.clone());
        let stepped = self.walk(
            robot,
            Pose::new(aside.x, aside.y, stand.yaw),
            &format!("make way for {}", for_whom.id),
        );
        self.being_freed.pop();
        stepped.map(|()| self.hold_back(for_whom, robot))
    }

    /// Whether a walk must wait for an earlier one: the other robot blocks it until then, or would be blocked by it.
    fn must_wait(&self, later: &Passage<'_>, earlier: &Passage<'_>) -> bool {
        let ends = |it: &Passage<'_>| [it.way[0], it.way[it.way.len() - 1]];
        let blocks = |robot: &Profile, at: Point, walk: &Passage<'_>| {
            let room_m = robot.radius_m + floor_needed_m(walk.robot);
            at.ground_distance(ends(walk)[1]) < room_m + 0.03
                || distance_from(&walk.way, at) < room_m
                    && self
                        .way_round(walk.robot, ends(walk), &[Footprint::circle(at, robot.radius_m)], None)
                        .is_none()
        };
        later.robot.id != earlier.robot.id
            && (blocks(earlier.robot, ends(earlier)[0], later)
                || blocks(later.robot, ends(later)[1], earlier))
    }
}
