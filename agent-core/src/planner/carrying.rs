//! Getting an object into a robot's hand, through as many other hands as reach requires.

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::standard::LEAST_HANDED_M;
use phy_workspaces::profile::{Arm, Profile};
use phy_workspaces::scene::Node;
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;
use super::stance::reaches_down;

/// What a hand-over costs in time, against walking further.
const HAND_OVER_S: f64 = 10.0;
/// The same for a pick from where the thing may be hidden.
const UNSEEN_S: f64 = 60.0;
/// What a camera has found within this time is not hidden, whatever seems to stand before it.
const JUST_SEEN_S: f64 = 1.0;
/// How often a thing is put down on its way, and within what share of a fixed taker's reach.
const MAX_RELAYS: usize = 2;
const RELAY_REACH: f64 = 0.8;
/// No robot picks a thing from further away.
const FURTHEST_STANCE_M: f64 = 2.5;

impl<'a> Draft<'a> {
    /// A hand that was stopped on its way may be around an object, or where another must go. All wait for it.
    pub fn clear_the_way(&mut self) -> Result<(), String> {
        for profile in self.profiles.iter().filter(|profile| profile.can("stow")) {
            if self.scene.robots.get(&profile.id).is_some_and(|robot| robot.is_reaching) {
                self.add(profile, "stow", json!({}), "clear the way")?;
                self.profiles.iter().for_each(|other| self.hold_back(other, profile));
            }
        }
        Ok(())
    }

    pub fn bring(&mut self, object: &str, to: &'a Profile) -> Result<(), Obstacle> {
        self.bring_to_any(object, &to.id, |profile| profile.id == to.id).map(drop)
    }

    /// Brings an object to the robot, among those that `is_end` accepts, that can have it soonest.
    /// `destination` names the goal in messages.
    pub fn bring_to_any(
        &mut self,
        object: &str,
        destination: &str,
        is_end: impl Fn(&Profile) -> bool,
    ) -> Result<&'a Profile, Obstacle> {
        if self.scene.holders(object).is_empty() {
            // What is carried is put down as it lay.
            let is_of_no_use_fallen =
                |node: Node| node.vessel.is_some() || node.instrument.is_some() || node.is_hollow();
            if is_of_no_use_fallen(self.located(object)?) || self.wishes.must_face(object) {
                self.stand(object)?;
            }
            self.open_up(self.located(object)?.center)?;
            self.clear_top(object)?;
            let node = self.located(object)?;
            let can_take = |draft: &Self| {
                draft.nearest_first(node.center).iter().any(|it| draft.stance_to_pick(it, &node).is_some())
            };
            let can_see = |draft: &Self| {
                let sees = |it: &Profile| {
                    draft.stance_to_pick(it, &node).is_some_and(|at| draft.has_sight(it, at, &node))
                };
                draft.nearest_first(node.center).into_iter().any(sees)
            };
            let is_just_seen = node.seen_s.is_none_or(|seen_s| self.scene.seconds - seen_s < JUST_SEEN_S);
            if !can_take(self) {
                self.clear_way_to(&node, can_take)?;
            } else if !is_just_seen && !self.has_touched(object) && !can_see(self) {
                self.clear_way_to(&node, can_see)?;
            } else if self.cramped.extract_if(.., |id| id == object).count() > 0 {
                self.uncramp(&node);
            }
        }
        let node = self.located(object)?;
        let route = match self.route(&node, &is_end) {
            Some(route) => route,
            None => self.relay(&node, &is_end, &[]).ok_or_else(|| self.no_route(&node, destination))?,
        };
        let node = self.located(object)?;
        let purpose = format!("bring {object} to {destination}");
        let holders: Vec<String> = self.scene.holders(object).into_iter().map(str::to_owned).collect();
        if holders.is_empty() {
            self.pick(route[0], &node, &purpose)?;
        }
        // A stop in the middle of a hand-over leaves it in two hands.
        for other in holders.iter().filter(|holder| **holder != route[0].id) {
            let other = self.profile(other)?;
            self.add(other, "release", json!({"object": object}), &purpose)?;
            self.hold_back(route[0], other);
        }
        for pair in route.windows(2) {
            self.hand_over(pair[0], pair[1], &node, &purpose)?;
        }
        if route.len() > 1 {
            let names: Vec<&str> = route.iter().map(|profile| profile.id.as_str()).collect();
            self.notes.push(format!("{object} goes {}", names.join(" → ")));
        }
        Ok(route[route.len() - 1])
    }

    fn stance_to_pick(&self, profile: &Profile, node: &Node) -> Option<Pose> {
        profile.may_lift(node).ok().filter(|()| profile.does("pick"))?;
        self.stance_to_take(profile, node).or_else(|| self.stance_over(profile, node))
    }

    /// The quickest chain of robots, by Dijkstra's method. The first holds the object or can pick it up.
    pub fn route(&self, node: &Node, is_end: impl Fn(&Profile) -> bool) -> Option<Vec<&'a Profile>> {
        let holders = self.scene.holders(&node.id);
        let able: Vec<&Profile> =
            self.profiles.iter().filter(|profile| profile.may_lift(node).is_ok()).collect();
        let start = |&profile: &&'a Profile| {
            let (seconds, place) = if holders.is_empty() {
                let pose = self.stance_to_pick(profile, node)?;
                let blindly_s = if self.has_sight(profile, pose, node) { 0.0 } else { UNSEEN_S };
                (self.travel_s(profile, pose.point()) + blindly_s, pose.point())
            } else {
                holders.contains(&profile.id.as_str()).then(|| (0.0, self.pose(profile).point()))?
            };
            Some((seconds, place, vec![profile]))
        };
        // A robot is asked for a stance only once it might be the quickest.
        let at_least_s = |it: &Profile| {
            let way_m = (self.pose(it).point().ground_distance(node.center) - FURTHEST_STANCE_M).max(0.0);
            it.cruise_m_s.filter(|_| holders.is_empty()).map_or(0.0, |speed| way_m / speed)
        };
        let mut unasked = able.clone();
        unasked.sort_by(|a, b| at_least_s(a).total_cmp(&at_least_s(b)));
        let (mut unasked, mut open) =
            (unasked.into_iter().peekable(), Vec::<(f64, Point, Vec<&Profile>)>::new());
        let can_be_handed = node.size.z >= LEAST_HANDED_M && !self.is_taken_from_above(&node.id);
        let mut reached: Vec<&str> = Vec::new();
        loop {
            while let Some(next) =
                unasked.next_if(|it| open.iter().all(|(seconds, ..)| at_least_s(it) <= *seconds))
            {
                open.extend(start(&next));
            }
            let best = (0..open.len()).min_by(|&a, &b| open[a].0.total_cmp(&open[b].0))?;
            let (seconds, place, route) = open.remove(best);
            let giver = route[route.len() - 1];
            if is_end(giver) {
                return Some(route);
            }
            if !can_be_handed
                || reached.contains(&giver.id.as_str())
                || !giver.does("offer")
                || !giver.does("release")
            {
                continue;
            }
            reached.push(&giver.id);
            for &taker in
                able.iter().filter(|taker| taker.does("receive") && !reached.contains(&taker.id.as_str()))
            {
                if let Some(meeting) = self.meeting(giver, taker, node) {
                    let walk_s = giver
                        .cruise_m_s
                        .map_or(0.0, |speed| place.ground_distance(meeting.giver.point()) / speed);
                    let onward = route.iter().copied().chain([taker]).collect();
                    open.push((seconds + walk_s + HAND_OVER_S, meeting.taker.point(), onward));
                }
            }
        }
    }

    /// Where hands cannot meet, one robot puts the thing down for another. Returns the route from there.
    /// `past` are the robots that have had it.
    fn relay(
        &mut self,
        node: &Node,
        is_end: &dyn Fn(&Profile) -> bool,
        past: &[&str],
    ) -> Option<Vec<&'a Profile>> {
        if !self.may_relay || past.len() >= MAX_RELAYS || !self.profiles.iter().any(is_end) {
            return None;
        }
        let fresh =
            || self.profiles.iter().filter(|it| !past.contains(&it.id.as_str()) && it.may_lift(node).is_ok());
        for giver in fresh().filter(|it| self.route(node, |end| end.id == it.id).is_some()) {
            let mut holding = self.clone();
            if holding.bring(&node.id, giver).is_err() {
                continue;
            }
            let mut takers: Vec<&Profile> = fresh().filter(|it| it.id != giver.id).collect();
            takers.sort_by_key(|taker| !is_end(taker));
            for (taker, table) in takers
                .into_iter()
                .flat_map(|it| self.parking_for(giver, node).into_iter().map(move |table| (it, table)))
            {
                let reach_m = taker.arms.iter().map(|arm| arm.reach_m[1]).fold(0.0, f64::max);
                let region = (!taker.can_walk())
                    .then(|| Footprint::circle(self.pose(taker).point(), RELAY_REACH * reach_m));
                let mut trial = holding.clone();
                let purpose = format!("leave {} for {}", node.id, taker.id);
                let left =
                    trial.place(giver, node, &table, region, &purpose).and_then(|()| trial.located(&node.id));
                let Some(left) = left.ok().filter(|it| trial.stance_to_pick(taker, it).is_some()) else {
                    continue;
                };
                trial.notes.push(format!("{} leaves {} on {} for {}", giver.id, node.id, table.id, taker.id));
                let past = [past, &[&giver.id]].concat();
                if let Some(route) = trial.route(&left, is_end).or_else(|| trial.relay(&left, is_end, &past))
                {
                    *self = trial;
                    return Some(route);
                }
            }
        }
        None
    }

    fn no_route(&self, node: &Node, destination: &str) -> String {
        let can_start = |profile: &Profile| {
            profile.may_lift(node)?;
            let is_at_its_height =
                profile.arms.iter().any(|arm| (arm.height_m[0]..=arm.height_m[1]).contains(&node.center.z));
            let unreached = || match profile.may_reach(self.pose(profile), node.center, None, "it") {
                _ if !is_at_its_height => format!("{} does not work at that height", profile.id),
                _ if profile.can_walk() => {
                    format!("{} finds no free floor from which its hand gets there", profile.id)
                }
                Err(why) => why,
                Ok(()) => format!("the hand of {} has no way in to it", profile.id),
            };
            self.stance_to_pick(profile, node).map(drop).ok_or_else(unreached)
        };
        match self.profiles.iter().map(can_start).map(Result::err).collect::<Option<Vec<String>>>() {
            Some(reasons) if self.scene.holders(&node.id).is_empty() => {
                format!("no robot can pick up {} at {}: {}", node.id, node.center, reasons.join("; "))
            }
            _ => format!(
                "no chain of robots can bring {} to {destination}: their reaches do not meet",
                node.id
            ),
        }
    }

    fn pick(&mut self, profile: &'a Profile, node: &Node, purpose: &str) -> Result<(), Obstacle> {
        self.free_a_hand(profile)?;
        let beside = self.stance_to_take(profile, node);
        let pose = beside.or_else(|| self.stance_over(profile, node));
        self.walk(
            profile,
            pose.ok_or_else(|| format!("{} finds no place from which to reach {}", profile.id, node.id))?,
            purpose,
        )?;
        self.look_past_arm(profile, node)?;
        let mut parameters = json!({"object": node.id});
        let from = match reaches_down(profile) {
            true => self.wishes.poured.contains(&node.id).then_some("side"),
            false => (beside.is_none() || self.is_taken_from_above(&node.id)).then_some("above"),
        };
        if let Some(from) =
            from.filter(|_| profile.counterpart("pick").is_some_and(|pick| pick.takes("from")))
        {
            parameters["from"] = from.into();
        }
        if let Some(arm) = self.arm_to_carry(profile, node) {
            parameters["arm"] = arm.name.clone().into();
        }
        self.add(profile, "pick", parameters, purpose)?;
        Ok(())
    }

    /// Left to itself a robot takes the nearer hand, which may not get to where the thing goes. Each round of
    /// planning tries the next that does.
    fn arm_to_carry(&self, profile: &'a Profile, node: &Node) -> Option<&'a Arm> {
        let has_choice = profile.counterpart("pick")?.takes("arm")
            && !profile.can_walk()
            && self.held_by(profile).is_empty();
        let (pose, end) = (self.pose(profile), self.scene.node(self.wishes.destination(&node.id)?)?);
        let ends = [node.center, end.center.with_z(end.surface?.z + node.size.z / 2.0)];
        let stretch_m = |arm: &Arm| {
            ends.map(|end| pose.to_map(arm.shoulder).distance(end)).into_iter().fold(0.0, f64::max)
        };
        let mut arms: Vec<&Arm> = profile
            .arms
            .iter()
            .filter(|arm| ends.iter().all(|end| arm.reaches(pose, *end, 0.0).is_ok()))
            .collect();
        arms.sort_by(|a, b| stretch_m(a).total_cmp(&stretch_m(b)));
        arms.iter().cycle().nth(self.round).copied().filter(|_| has_choice && !end.blocks_floor())
    }

    fn hand_over(
        &mut self,
        giver: &'a Profile,
        taker: &'a Profile,
        node: &Node,
        purpose: &str,
    ) -> Result<(), Obstacle> {
        self.free_a_hand(taker)?;
        let meeting = self
            .meeting(giver, taker, node)
            .ok_or_else(|| format!("{} and {} find no place to meet", giver.id, taker.id))?;
        self.walk(taker, meeting.taker, purpose)?;
        self.walk(giver, meeting.giver, purpose)?;
        let (object, point) = (&node.id, meeting.point);
        // Nothing is held out to a robot that is still turning or working.
        self.hold_back(giver, taker);
        self.add(
            giver,
            "offer",
            json!({"object": object, "x": point.x, "y": point.y, "z": point.z}),
            purpose,
        )?;
        self.add(taker, "receive", json!({"object": object}), purpose)?;
        self.add(giver, "release", json!({"object": object}), purpose)?;
        self.hold_back(taker, giver);
        Ok(())
    }
}
