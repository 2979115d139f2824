//! Where a robot should stand: to reach something, to see something, or to meet another robot.

use std::f64::consts::PI;

use phy_workspaces::geometry::{Footprint, Point, Pose, wrap_angle};
use phy_workspaces::profile::{Approach, Arm, Profile};
use phy_workspaces::scene::{Node, Scene, Surface, floor_obstacles};
use phy_workspaces::state::{self, State};

use super::draft::Draft;

/// Reach that a plan leaves unused, for the grip's height and for errors in what is believed.
pub(super) const SPARE_REACH_M: f64 = 0.06;
const SPARE_FLOOR_M: f64 = 0.04;
/// Within this of a place where a robot has failed, other places are preferred.
const DEAD_END_M: f64 = 0.2;
const TURN_STEP: f64 = PI / 12.0;
/// What an object that is held out may need below it, as a tool does for its tip.
const HANGING_M: f64 = 0.2;
/// The sides, from straight in front, from which a doubtful item is looked at in each round.
const RECHECKS_RAD: [f64; 4] = [-TURN_STEP, 2.0 * TURN_STEP, -2.0 * TURN_STEP, TURN_STEP];

/// Both robots' poses for a hand-over, and where the object is held out.
pub(super) struct Meeting {
    pub giver: Pose,
    pub taker: Pose,
    pub point: Point,
}

/// A heading, then those to either side of it, nearest first.
fn fan(middle: f64, steps: i32) -> impl Iterator<Item = f64> {
    (0..=2 * steps)
        .map(move |n| middle + f64::from((n + 1) / 2 * if n % 2 == 0 { -1 } else { 1 }) * TURN_STEP)
}

fn distances(from_cm: u32, to_cm: u32) -> impl DoubleEndedIterator<Item = f64> {
    (from_cm / 2..=to_cm / 2).map(|step| f64::from(step) * 0.02)
}

/// Whether the place is on this furniture, or is the handle of its door.
fn serves(scene: &Scene, furniture: &Node, place: Point) -> bool {
    // Most things are too far off to be worth the trigonometry.
    let (size, center) = (furniture.size, furniture.center);
    if (center.x - place.x).abs().max((center.y - place.y).abs()) > size.x + size.y + 0.2 {
        return false;
    }
    let gap = furniture.footprint().distance(place).min(furniture.surface_area().distance(place));
    gap <= 0.0
        || gap < 0.2
            && state::door_of(scene, &furniture.id)
                .is_some_and(|door| door.center.ground_distance(place) < 0.01)
}

/// The furthest distance on the ground at which a robot still reads a label there, if its camera is high enough.
fn reading_distance(profile: &Profile, node: &Node) -> Option<f64> {
    let camera = profile.camera.filter(|_| profile.can("scan"))?;
    let above_m = camera.height_m - node.board_z().unwrap_or(node.bottom_z());
    (above_m >= 0.1).then(|| (camera.reading_range_m.powi(2) - above_m.powi(2)).max(0.0).sqrt() - 0.12)
}

/// From the middle of a robot to anything on the floor.
pub(super) fn floor_needed_m(profile: &Profile) -> f64 {
    profile.radius_m + profile.limits.clearance_m.unwrap_or_default().widest() + SPARE_FLOOR_M
}

/// Whether level hands also get there when they point down.
fn reaches_from_above(profile: &Profile, pose: Pose, point: Point, radius_m: f64) -> bool {
    let down = |arm: &Arm| Arm { approach: Approach::Down, height_m: [f64::MIN, f64::MAX], ..arm.clone() };
    let above = point.with_z(point.z + SPARE_REACH_M);
    reaches_down(profile)
        || profile
            .arms
            .iter()
            .all(|arm| down(arm).reaches(pose, above, SPARE_REACH_M / 2.0 + radius_m / 2.0).is_ok())
}

/// Its hands come from above, so they need no way in from the side.
pub(super) fn reaches_down(profile: &Profile) -> bool {
    profile.arms.iter().all(|arm| arm.approach == Approach::Down)
}

/// The robot chooses the hand itself, so a plan needs all of them to reach.
pub(super) fn all_arms_reach(profile: &Profile, pose: Pose, point: Point) -> bool {
    !profile.arms.is_empty()
        && profile.arms.iter().all(|arm| arm.reaches(pose, point, SPARE_REACH_M).is_ok())
        && profile.limits.allows_tool(point, -SPARE_REACH_M).is_ok()
}

impl<'a> Draft<'a> {
    pub fn travel_s(&self, profile: &Profile, to: Point) -> f64 {
        profile.cruise_m_s.map_or(0.0, |speed| self.pose(profile).point().ground_distance(to) / speed)
    }

    /// For asking whether any robot can do something there. A way across a hall is slow to find.
    pub fn nearest_first(&self, place: Point) -> Vec<&'a Profile> {
        let away_m = |it: &Profile| self.pose(it).point().ground_distance(place);
        let mut profiles = Vec::from_iter(self.profiles);
        profiles.sort_by(|a, b| away_m(a).total_cmp(&away_m(b)));
        profiles
    }

    /// The robot that gets to its stance soonest, among those that have one.
    pub fn quickest(&self, stance: impl Fn(&Profile) -> Option<Pose>) -> Option<&'a Profile> {
        let able = self.profiles.iter().filter_map(|it| Some((self.travel_s(it, stance(it)?.point()), it)));
        able.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, profile)| profile)
    }

    pub fn is_free_to_stand(&self, profile: &Profile, place: Point, may_displace: bool) -> bool {
        self.is_free_among(
            floor_obstacles(self.scene.nodes.iter()).map(|(_, it)| it),
            profile,
            place,
            may_displace,
        )
    }

    fn is_free_among(
        &self,
        mut furniture: impl Iterator<Item = Footprint>,
        profile: &Profile,
        place: Point,
        may_displace: bool,
    ) -> bool {
        let room = floor_needed_m(profile);
        let mut others = self.scene.robots.iter().filter(|(id, _)| {
            **id != profile.id && !(may_displace && self.profile(id).is_ok_and(Profile::can_walk))
        });
        profile.limits.allows_base(place, room).is_ok()
            && self
                .scene
                .floor
                .iter()
                .chain(&profile.limits.workspace)
                .all(|area| area.footprint().distance(place) < -room)
            && furniture.all(|footprint| footprint.distance(place) > room)
            && others.all(|(_, other)| other.pose.point().ground_distance(place) > room + other.radius_m)
    }

    pub fn is_untried(&self, pose: Pose) -> bool {
        self.setbacks.dead_ends.iter().all(|tried| tried.ground_distance(pose.point()) > DEAD_END_M)
    }

    /// The side that a place must be approached from, if the furniture under it has only one.
    pub fn open_side(&self, place: Point) -> Option<f64> {
        let below = self.scene.nodes.iter().filter(|node| serves(&self.scene, node, place));
        below.filter_map(|node| node.surface?.open_yaw).next()
    }

    /// Whether a wall stands between a robot and what it would work on.
    fn is_walled_off(&self, stand: Point, place: Point) -> bool {
        let is_wall = |node: &&Node| node.blocks_floor() && node.surface.is_none() && node.top_z() > place.z;
        let mut walls = self
            .scene
            .nodes
            .iter()
            .filter(is_wall)
            .map(Node::footprint)
            .filter(|wall| wall.distance(place) > 0.0);
        walls
            .any(|wall| (1..40).any(|step| wall.distance(stand.toward(place, f64::from(step) / 40.0)) < 0.05))
    }

    /// Free poses that face a place from these distances, the best first.
    fn poses_facing(
        &self,
        profile: &Profile,
        place: Point,
        distances: Vec<f64>,
    ) -> impl Iterator<Item = Pose> {
        let headings: Vec<f64> = match self.open_side(place) {
            Some(open) => fan(open, 2).collect(),
            None => fan(place.bearing_to(self.pose(profile).point()), 12).collect(),
        };
        // Hundreds of places are tried, so the rest of a large hall is left out once.
        let furthest_m =
            distances.iter().copied().fold(0.0, f64::max) + floor_needed_m(profile) + SPARE_FLOOR_M;
        let furniture = floor_obstacles(self.scene.nodes.iter()).map(|(_, it)| it);
        let near = Vec::from_iter(furniture.filter(|it| it.distance(place) < furthest_m));
        let can_walk = profile.can_walk();
        let places = headings
            .into_iter()
            .flat_map(move |heading| distances.clone().into_iter().map(move |far| place.along(heading, far)));
        places
            .filter(move |&at| {
                can_walk
                    && self.is_free_among(near.iter().copied(), profile, at, self.may_displace)
                    && !self.is_walled_off(at, place)
            })
            .map(move |at| Pose::facing(at, place))
    }

    /// Free poses at arm's length all round a place, which they face.
    pub fn poses_around(&self, profile: &Profile, place: Point) -> impl Iterator<Item = Pose> {
        let places = distances(40, 100)
            .flat_map(move |far| fan(0.0, 12).map(move |heading| place.along(heading, far)));
        places
            .filter(|at| profile.can_walk() && self.is_free_to_stand(profile, *at, self.may_displace))
            .map(move |at| Pose::facing(at, place))
    }

    /// Whether a level hand that comes from the robot's side has room at a point. `own` is the object there.
    pub fn has_room_for_hand(&self, pose: Pose, point: Point, own: &str) -> bool {
        let heading = point.bearing_to(pose.point());
        let in_the_way = |node: &&Node| {
            node.id != own
                && !state::is_door(node)
                && !node.missing
                && node.clearing_z() > point.z
                && self.scene.holders(&node.id).is_empty()
        };
        let mut near = self
            .scene
            .nodes
            .iter()
            .filter(|node| node.center.ground_distance(point) < 0.5)
            .filter(in_the_way);
        near.all(|node| {
            [0.07, 0.11, 0.15]
                .iter()
                .all(|&back| node.footprint().distance(point.along(heading, back)) > 0.05)
        })
    }

    pub fn stance_to_reach(&self, profile: &Profile, point: Point, own: &str) -> Option<Pose> {
        self.first_with_way(profile, || self.poses_that_reach(profile, point, own))
    }

    /// Every such place, with those that have not failed yet in front.
    pub fn stances_to_reach(&self, profile: &Profile, point: Point, own: &str) -> Vec<Pose> {
        let mut poses: Vec<Pose> = self.poses_that_reach(profile, point, own).collect();
        poses.sort_by_key(|pose| !self.is_untried(*pose));
        poses
    }

    /// For a thing in a crowd that has no way in from the side, and need not be held from there.
    pub fn stance_over(&self, profile: &Profile, node: &Node) -> Option<Pose> {
        let is_open_above = self.open_side(node.center).is_none();
        let poses = || self.poses_for_hand(profile, node.center, &node.id, true);
        (self.may_take_from_above(node) && is_open_above)
            .then(|| self.first_with_sight(profile, node, poses))?
    }

    pub fn poses_that_reach(&self, profile: &Profile, point: Point, own: &str) -> impl Iterator<Item = Pose> {
        let is_from_above = self.is_taken_from_above(own);
        let poses = move || self.poses_for_hand(profile, point, own, is_from_above);
        // In a crowd a robot may choose a steeper grasp than was asked for, and that does not reach as far.
        let may_slant = |it: &&Node| {
            !is_from_above
                && !it.fixed
                && it.grip.is_none()
                && self.may_take_from_above(it)
                && profile.can_walk()
        };
        let radius_m = self.scene.node(own).filter(may_slant).map(|it| it.footprint().reach_m());
        let near = radius_m.filter(|_| self.open_side(point).is_none()).map(move |radius_m| {
            poses().filter(move |pose| reaches_from_above(profile, *pose, point, radius_m))
        });
        near.into_iter().flatten().chain(poses())
    }

    fn poses_for_hand(
        &self,
        profile: &Profile,
        point: Point,
        own: &str,
        is_from_above: bool,
    ) -> impl Iterator<Item = Pose> {
        let can_walk = profile.can_walk();
        // A robot that faces the point reaches it from all sides or from none, so most distances are ruled out at once.
        let may_reach = |far: &f64| {
            let pose = Pose::facing(point.along(0.0, *far), point);
            profile.arms.iter().all(|arm| arm.reaches(pose, point, SPARE_REACH_M - 1e-6).is_ok())
        };
        let elsewhere = (can_walk && !profile.arms.is_empty())
            .then(|| self.poses_facing(profile, point, distances(50, 100).filter(may_reach).collect()));
        let all = std::iter::once(self.pose(profile)).chain(elsewhere.into_iter().flatten());
        let from_above = self.scene.node(own).filter(|_| is_from_above).map(|it| it.footprint().reach_m());
        let has_room = move |pose: Pose| match from_above {
            Some(radius_m) => !can_walk || reaches_from_above(profile, pose, point, radius_m),
            None => reaches_down(profile) || self.has_room_for_hand(pose, point, own),
        };
        all.filter(move |&pose| match can_walk {
            true => all_arms_reach(profile, pose, point) && self.clears_panels(pose, point) && has_room(pose),
            false => profile.may_reach(pose, point, None, own).is_ok() && has_room(pose),
        })
    }

    /// Whether the way from a pose to a point on a shelf leads in through its front, clear of its sides.
    fn clears_panels(&self, pose: Pose, point: Point) -> bool {
        let below = self.scene.nodes.iter().filter(|node| serves(&self.scene, node, point));
        let mut shelves = below
            .filter(|node| node.surface.is_some_and(|surface| surface.open_yaw.is_some()))
            .map(Node::footprint);
        shelves.all(|shelf| {
            let (from, to) = (shelf.pose.to_local(pose.point()), shelf.pose.to_local(point));
            let depth = shelf.half[0] - to.x;
            let at_front = to.y + (from.y - to.y) * depth / (from.x - to.x);
            // The camera is beside the arm, and needs more room the deeper it must look.
            let room = (0.04 + 0.5 * depth).min(shelf.half[1]);
            from.x > shelf.half[0]
                && (from.y - to.y).abs() < 0.8 * (from.x - to.x)
                && at_front.abs() <= shelf.half[1] - room + 0.01
        })
    }

    /// Poses with a close view of a piece of furniture, each from another side of a spot on it.
    pub fn stances_to_peer(&self, profile: &Profile, furniture: &Node, spot: Point) -> Vec<Pose> {
        let Some(reading_m) = reading_distance(profile, furniture) else { return Vec::new() };
        let open_yaw = furniture.surface.and_then(Surface::viewing_yaw);
        let has_view = |at: &Point| {
            furniture.footprint().distance(*at) < reading_m
                && open_yaw.is_none_or(|open| (furniture.center.bearing_to(*at) - open).cos() > 0.6)
        };
        if !profile.can_walk() {
            return Vec::from_iter(Some(self.pose(profile)).filter(|pose| has_view(&pose.point())));
        }
        let turns: &[f64] = if open_yaw.is_some() {
            &[2.0, -2.0, 0.0, 3.0, -3.0]
        } else {
            &[0.0, 6.0, 12.0, 18.0, 3.0, 15.0]
        };
        let from_side = |turn: &f64| {
            let heading = open_yaw.unwrap_or(furniture.yaw) + turn * TURN_STEP;
            let mut places = distances(60, 200).map(|far| spot.along(heading, far)).filter(has_view);
            let free = places.find(|&at| {
                self.is_free_to_stand(profile, at, self.may_displace) && !self.is_walled_off(at, spot)
            });
            free.filter(|at| self.has_way(profile, *at))
        };
        turns.iter().filter_map(from_side).map(|at| Pose::facing(at, spot)).collect()
    }

    /// A pose with a close view of an object, or of what stands on a piece of furniture.
    pub fn stance_to_see(&self, profile: &Profile, node: &Node) -> Option<Pose> {
        let reading_m = reading_distance(profile, node)?;
        let is_close = |pose: &Pose| node.footprint().distance(pose.point()) < reading_m;
        let here = self.pose(profile);
        if !profile.can_walk() {
            return Some(here).filter(is_close);
        }
        let distances: Vec<f64> = distances(90, 200).chain(distances(50, 85).rev()).collect();
        let poses = || self.poses_facing(profile, node.center, distances.clone()).filter(is_close);
        if State::Doubtful.holds(&self.scene, &node.id) {
            let side = self.open_side(node.center).unwrap_or_default()
                + RECHECKS_RAD[self.round % RECHECKS_RAD.len()];
            return poses().min_by_key(|pose| {
                wrap_angle(node.center.bearing_to(pose.point()) - side).abs().to_degrees().round() as u32
            });
        }
        if self.needs_other_view(node) {
            // Round a table, each turn is from where the robot stands by then.
            let turn = RECHECKS_RAD[self.setbacks.vain_looks_at(&node.id) % RECHECKS_RAD.len()];
            let round_about = node.center.bearing_to(here.point()) + 3.0 * turn.abs();
            let side = self.open_side(node.center).map_or(round_about, |open| open + turn);
            let mut nearest: Vec<Pose> = poses().collect();
            nearest.sort_by_key(|pose| {
                let off_rad = wrap_angle(node.center.bearing_to(pose.point()) - side).abs();
                (
                    (off_rad / TURN_STEP).round() as u32,
                    (100.0 * node.center.ground_distance(pose.point())) as u32,
                )
            });
            return self.first_with_sight(profile, node, || nearest.iter().copied());
        }
        self.first_with_sight(profile, node, poses)
    }

    /// One robot stays where it is, turning if it can, and the other walks up to face it.
    pub fn meeting(&self, giver: &Profile, taker: &Profile, object: &Node) -> Option<Meeting> {
        let giver_hosts = !giver.can_walk();
        let (host, guest) = if giver_hosts { (giver, taker) } else { (taker, giver) };
        let (stand, guest_now) = (self.pose(host), self.pose(guest));
        let arms = || giver.arms.iter().chain(&taker.arms);
        let lowest = arms().map(|arm| arm.height_m[0]).fold(0.0, f64::max) + SPARE_REACH_M + 0.01;
        let highest = arms().map(|arm| arm.height_m[1]).fold(f64::MAX, f64::min) - SPARE_REACH_M - 0.01;
        let headings = if host.can_walk() {
            fan(stand.point().bearing_to(guest_now.point()), 12)
        } else {
            fan(stand.yaw, 6)
        };
        let heights: Vec<f64> = distances(0, 60)
            .map(|up| (lowest + 0.05).min(highest) + up)
            .filter(|&z| lowest <= z && z <= highest)
            .collect();
        for heading in headings {
            let host_pose = Pose { yaw: if host.can_walk() { heading } else { stand.yaw }, ..stand };
            let points = heights.iter().flat_map(|&z| {
                distances(50, 100).map(move |far| stand.point().along(heading, far).with_z(z))
            });
            for point in points
                .filter(|&point| all_arms_reach(host, host_pose, point) && self.is_in_the_open(point, object))
            {
                let walked = distances(50, 80).map(|far| Pose::facing(point.along(heading, far), point));
                let walked = walked.filter(|pose| {
                    guest.can_walk()
                        && self.is_untried(*pose)
                        && self.is_free_to_stand(guest, pose.point(), self.may_displace)
                });
                let mut poses = walked.chain(Some(guest_now).filter(|_| !guest.can_walk()));
                if let Some(guest_pose) = poses.find(|&pose| all_arms_reach(guest, pose, point))
                    && self.has_way(guest, guest_pose.point())
                {
                    let (giver, taker) =
                        if giver_hosts { (host_pose, guest_pose) } else { (guest_pose, host_pose) };
                    return Some(Meeting { giver, taker, point: point.rounded(3) });
                }
            }
        }
        None
    }

    fn is_in_the_open(&self, point: Point, object: &Node) -> bool {
        let underside =
            point.z - object.size.z / 2.0 - if object.instrument.is_some() { HANGING_M } else { 0.05 };
        let mut near = self.scene.nodes.iter().filter(|node| node.footprint().distance(point) < 0.25);
        near.all(|node| {
            node.id == object.id || node.top_z() < underside || !self.scene.holders(&node.id).is_empty()
        })
    }
}
