//! Opens and closes doors and drawers.

use std::ops::RangeInclusive;

use phy_workspaces::door::{Door, DoorKind};
use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::Node;
use phy_workspaces::spatial::{Vec3, heading};
use phy_workspaces::state::{self, State};
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;
use super::stance::{all_arms_reach, floor_needed_m, reaches_down};

/// What may be left to do after a pull, as shares of the door's whole way, and the least that a pull must gain.
const STAGES: [f64; 4] = [0.0, 0.25, 0.5, 0.75];
const LEAST_STAGE: f64 = 0.1;
/// From where a hand gets at a handle, with straight in front at zero. A hinged door's free edge is on the plus side.
const HINGED_SIDES_RAD: RangeInclusive<f64> = -0.9..=1.6;
const DRAWER_SIDES_RAD: RangeInclusive<f64> = -0.5..=0.5;
/// What a hand needs between its own robot and a handle.
const HAND_M: f64 = 0.12;
/// How far before a closed door a robot stands to work behind it.
const FRONT_M: f64 = 1.0;
const NEIGHBOUR_M: f64 = 2.5;

/// The shares at which a pull is checked. The fourth is its middle.
fn shares_along([from, until]: [f64; 2]) -> [f64; 7] {
    std::array::from_fn(|step| from + (until - from) * step as f64 / 6.0)
}

impl<'a> Draft<'a> {
    /// Opens the door in front of a place, if there is one.
    pub fn open_up(&mut self, place: Point) -> Result<(), Obstacle> {
        let Some(door) = state::door_before(&self.scene, place).map(|door| door.id.clone()) else {
            return Ok(());
        };
        let opener = self.slide(&door, State::Open)?;
        self.profiles.iter().for_each(|other| self.hold_back(other, opener));
        Ok(())
    }

    /// Returns the robot that finishes it. A neighbour that stands open and takes the floor for that is closed first.
    pub fn slide(&mut self, id: &str, to: State) -> Result<&'a Profile, Obstacle> {
        let (start, handle) = (self.clone(), self.located(id)?);
        self.slide_in_stages(id, to).or_else(|obstacle| {
            let stands_out = |it: &&Node| {
                it.id != id
                    && it.door != DoorKind::Sliding
                    && !State::Closed.holds(&start.scene, &it.id)
                    && it.center.ground_distance(handle.center) < NEIGHBOUR_M
            };
            let after_closing = |other: &Node| {
                let mut trial = start.clone();
                trial.notes.push(format!("{} is in the way of {id}, so it is closed first", other.id));
                let robot = trial
                    .slide_in_stages(&other.id, State::Closed)
                    .and_then(|_| trial.slide_in_stages(id, to));
                Some((robot.ok()?, trial))
            };
            let (robot, trial) =
                start.scene.nodes.iter().filter(stands_out).find_map(after_closing).ok_or(obstacle)?;
            *self = trial;
            Ok(robot)
        })
    }

    /// A wide door is swung in several, with a few steps between them.
    fn slide_in_stages(&mut self, id: &str, to: State) -> Result<&'a Profile, Obstacle> {
        let action = if to == State::Open { "open" } else { "close" };
        let purpose = format!("{action} {id}");
        loop {
            let handle = self.located(id)?;
            let door = self.scene.door(&handle).ok_or_else(|| format!("{id} is not a door"))?;
            let (from, end) =
                (door.share_at(handle.center), Point::from(door.handle_at(to.share()).translation));
            let unreached =
                || format!("no robot can {action} {id}: its handle goes from {} to {end}", handle.center);
            let stance = |draft: &Self, profile: &Profile, until: f64| {
                let is_able =
                    profile.counterpart(action).is_some_and(|it| until == to.share() || it.takes("share"));
                draft.stance_to_pull(profile, &handle, &door, [from, until]).filter(|_| is_able)
            };
            let is_a_stage = |share: &f64| {
                door.kind == DoorKind::Hinged
                    && (share - to.share()).abs() < (from - to.share()).abs() - LEAST_STAGE
            };
            let mut stops =
                STAGES.map(|stage| if to == State::Open { 1.0 - stage } else { stage }).into_iter();
            let able = |until: f64| Some((until, self.quickest(|profile| stance(self, profile, until))?));
            let found = stops.next().into_iter().chain(stops.filter(is_a_stage)).find_map(able);
            let (until, profile) = found.ok_or_else(unreached)?;
            self.free_a_hand(profile)?;
            self.walk(profile, stance(self, profile, until).ok_or_else(unreached)?, &purpose)?;
            self.clear_swing(profile, &door, [from, until], to)?;
            if until == to.share() {
                self.add(profile, action, json!({"target": id}), &purpose)?;
                return Ok(profile);
            }
            self.add(profile, action, json!({"target": id, "share": until}), &purpose)?;
        }
    }

    /// No door moves while another robot works behind it, or walks or stands where it swings.
    fn clear_swing(
        &mut self,
        profile: &Profile,
        door: &Door,
        pull: [f64; 2],
        to: State,
    ) -> Result<(), String> {
        let swing = Vec::from_iter(shares_along(pull).into_iter().filter_map(|share| door.footprint(share)));
        for other in self.walkers_but(profile) {
            let is_clear = |at: Point, spare_m: f64| {
                swing.iter().all(|it| it.distance(at) > floor_needed_m(other) + spare_m)
            };
            if !is_clear(self.pose(other).point(), 0.0) {
                self.step_aside(other, profile, |at| is_clear(at, FRONT_M / 2.0))?;
            }
        }
        let may_meet = to == State::Closed || !swing.is_empty();
        self.profiles.iter().filter(|_| may_meet).for_each(|other| self.hold_back(profile, other));
        Ok(())
    }

    /// From where a robot takes a handle from one share to another.
    fn stance_to_pull(
        &self,
        profile: &Profile,
        handle: &Node,
        door: &Door,
        [from, until]: [f64; 2],
    ) -> Option<Pose> {
        let shares = shares_along([from, until]);
        let place = |share: f64| Point::from(door.handle_at(share).translation);
        if door.kind == DoorKind::Sliding {
            let stances = || self.poses_that_reach(profile, handle.center, &handle.id);
            let to_the_end = |pose: &Pose| all_arms_reach(profile, *pose, place(until));
            return self.first_with_way(profile, || stances().filter(to_the_end));
        }
        // The most by which a level hand is askew to the door, if it can stay on the handle all the way.
        let askew = |pose: Pose| {
            shares.into_iter().try_fold(0.0, |most: f64, share| {
                if !profile.can_walk() {
                    profile.may_reach(pose, place(share), None, "").ok()?;
                } else {
                    let is_clear = door.footprint(share)?.distance(pose.point()) > floor_needed_m(profile)
                        && place(share).ground_distance(pose.point()) > profile.radius_m + HAND_M;
                    (is_clear && all_arms_reach(profile, pose, place(share))).then_some(())?;
                }
                let side = heading(door.handle_at(share).inverse_transform_point(pose.point().into()));
                let allowed = if door.kind == DoorKind::Hinged { HINGED_SIDES_RAD } else { DRAWER_SIDES_RAD };
                (reaches_down(profile) || allowed.contains(&side)).then_some(most.max(side.abs()))
            })
        };
        // A robot must not shut itself in behind the door.
        let front = place(0.0).along(heading(door.handle_at(0.0).rotation * Vec3::X), FRONT_M).with_z(0.0);
        let gets_out = |pose: &Pose| {
            let has_way = |share: f64| {
                self.has_way_past(profile, [pose.point(), front], Some(&handle.id), door.footprint(share))
            };
            door.kind != DoorKind::Hinged || until < 1.0 || has_way(until) || !has_way(0.0)
        };
        let here = self.pose(profile);
        if askew(here).is_some() && (self.is_untried(here) || !profile.can_walk()) && gets_out(&here) {
            return Some(here);
        }
        let poses =
            self.poses_around(profile, place(shares[3])).filter_map(|pose| Some((askew(pose)?, pose)));
        // In steps, so that among equals the nearest to the door is taken.
        let mut poses: Vec<(f64, Pose)> = poses.collect();
        poses.sort_by_key(|(askew, _)| (askew * 10.0) as u32);
        self.first_with_way(profile, || poses.iter().map(|(_, pose)| *pose).filter(gets_out))
    }
}
