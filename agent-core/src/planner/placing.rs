//! Putting objects down: on a free spot that a hand can get to.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use phy_workspaces::door::DRAWER_ROOM_M;
use phy_workspaces::geometry::{Footprint, Pose, round, wrap_angle};
use phy_workspaces::profile::{CONFIRM, Profile};
use phy_workspaces::scene::{Hidden, Node};
use phy_workspaces::state;
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;
use super::packing::Berth;
use super::spots::{is_roomy, is_within};
use super::stance::reaches_down;

/// What a level hand needs beside the thing that it puts down.
const LANE_M: f64 = 0.07;

/// A robot that cannot see gets other evidence of what it can reach.
fn is_witness(profile: &Profile, pose: Pose, node: &Node) -> bool {
    profile.can(CONFIRM) && profile.may_reach(pose, node.center, None, &node.id).is_ok()
}

impl<'a> Draft<'a> {
    /// With a `region`, the object's middle must be in that.
    pub fn put(&mut self, object: &str, support: &str, region: Option<Footprint>) -> Result<(), Obstacle> {
        if self.located(object).is_err() {
            self.survey_first(support)?;
        }
        self.located(object)?;
        if self.located(support)?.surface.is_none() {
            self.stand(support)?;
        }
        let (node, surface) = (self.located(object)?, self.located(support)?);
        if surface.surface.is_none() {
            return Err(format!("nothing can be put on {support}").into());
        }
        let is_in_region = is_within(region, node.center);
        let lies_there = is_in_region
            && self.scene.holders(object).is_empty()
            && self.scene.surface_under(node.center, object).is_some_and(|(under, _)| under.id == support);
        if let Some(witness) =
            self.profiles.iter().rfind(|profile| lies_there && is_witness(profile, self.pose(profile), &node))
        {
            self.look_past_arm(witness, &node)?;
            return self.confirm(witness, object, support);
        }
        if is_in_region && self.scene.rests_on(object, support) {
            return Ok(());
        }
        if surface.surface.is_some_and(|floor| floor.drawn_m.is_some()) && node.size.z > DRAWER_ROOM_M {
            return Err(
                format!("{object} is {} m tall, and {support} takes {DRAWER_ROOM_M} m", node.size.z).into()
            );
        }
        self.require_survey(&surface)?;
        self.open_up(surface.center)?;
        if !surface.fixed && !is_roomy(&surface, &node) {
            self.clear_top(support)?;
        }
        self.put_by_either_grip(object, support, region)
    }

    /// A level hand needs a lane to each spot. Where there is none, or the lanes would fill a tray, it comes from above.
    fn put_by_either_grip(
        &mut self,
        object: &str,
        support: &str,
        region: Option<Footprint>,
    ) -> Result<(), Obstacle> {
        let (node, surface) = (self.located(object)?, self.located(support)?);
        let has_choice = self.may_take_from_above(&node)
            && !self.is_taken_from_above(object)
            && !self.profiles.iter().all(reaches_down)
            && surface.surface.is_some_and(|floor| floor.open_yaw.is_none());
        if !has_choice {
            return self.carry_to(object, support, region);
        }
        let riders = self.scene.riders(support);
        let inside = riders.iter().map(String::as_str).filter(|id| self.scene.rests_on(id, support));
        let count = BTreeSet::from_iter(inside.chain(self.wishes.bound_for(support))).len();
        let is_crowded = surface.surface.is_some_and(|floor| floor.contains)
            && count as f64 * (node.size.x.max(node.size.y) + LANE_M) > surface.size.x.max(surface.size.y);
        let attempt = |from_above: bool| {
            let mut trial = self.clone();
            if from_above {
                trial.bring_into_the_open(&node)?;
                trial.wishes.lowered.push(object.to_owned());
            }
            trial.carry_to(object, support, region)?;
            trial.wishes.lowered.retain(|id| id != object);
            Ok(trial)
        };
        *self = attempt(is_crowded).or_else(|why: Obstacle| attempt(!is_crowded).map_err(|_| why))?;
        Ok(())
    }

    /// Onto a table, if it is held from the side or stands where a hand cannot come down on it.
    fn bring_into_the_open(&mut self, node: &Node) -> Result<(), Obstacle> {
        if self.scene.holders(&node.id).is_empty() && self.open_side(node.center).is_none() {
            return Ok(());
        }
        let shelves =
            self.scene.nodes.iter().filter(|it| it.surface.is_some_and(|floor| floor.open_yaw.is_some()));
        self.move_out_of(&node.id, Vec::from_iter(shelves.map(Node::footprint)))
    }

    fn carry_to(&mut self, object: &str, support: &str, region: Option<Footprint>) -> Result<(), Obstacle> {
        let (node, surface) = (self.located(object)?, self.located(support)?);
        self.make_room_in(support, |draft| {
            draft
                .nearest_first(surface.center)
                .iter()
                .any(|it| draft.spot_on(it, &node, &surface, region).is_some())
        });
        let snapshot = self.clone();
        // A robot that cannot see what it has put there brings no evidence, so it comes last.
        let would_see = |profile: &Profile| {
            let (pose, Berth { center, .. }) = snapshot.spot_on(profile, &node, &surface, region)?;
            Some(snapshot.has_sight(profile, pose, &Node { center, ..node.clone() }))
        };
        let answers = Vec::from_iter(
            snapshot.nearest_first(surface.center).into_iter().map(|it| (it, OnceCell::new())),
        );
        let sees = |profile: &Profile| {
            let (_, answer) = answers.iter().find(|(it, _)| it.id == profile.id)?;
            *answer.get_or_init(|| would_see(profile))
        };
        let can_fetch = |id: &str| snapshot.route(&node, |end| end.id == id).is_some();
        let needs_sight =
            answers.len() > 1 && answers.iter().any(|(it, _)| sees(it) == Some(true) && can_fetch(&it.id));
        let has_spot = |profile: &Profile| sees(profile).is_some_and(|sees| sees || !needs_sight);
        let preposition = if surface.surface.is_some_and(|surface| surface.contains) { "in" } else { "on" };
        let last = self.bring_to_any(object, support, has_spot).map_err(|obstacle| match obstacle {
            Obstacle::Impossible(_) if answers.iter().all(|(it, _)| sees(it).is_none()) => {
                let why = snapshot.why_no_room(&node, &surface, region);
                format!("no robot finds room for {object} {preposition} {support}{why}").into()
            }
            obstacle => obstacle,
        })?;
        // The support may have lain on the object, and so have been put aside by now.
        let (node, surface) = (self.located(object)?, self.located(support)?);
        self.place(last, &node, &surface, region, &format!("put {object} {preposition} {support}"))?;
        if last.can(CONFIRM) {
            return self.confirm(last, object, support);
        }
        if self.profiles.len() > 1 && !self.has_sight(last, self.pose(last), &self.located(object)?) {
            let mut witnessed = self.clone();
            if witnessed.inspect(object).is_ok() {
                *self = witnessed;
            }
        }
        Ok(())
    }

    /// Before a search, so that no robot leaves what it has found to look at where it goes.
    pub fn survey_first(&self, support: &str) -> Result<(), Obstacle> {
        self.located(support).ok().map_or(Ok(()), |surface| self.require_survey(&surface))
    }

    /// What stands there must be known before anything is put among it.
    fn require_survey(&self, surface: &Node) -> Result<(), Obstacle> {
        let furniture = self.scene.supports(&surface.id).last().unwrap_or(surface);
        // A taught arm's camera shows its whole table in every look.
        let is_taught = self.profiles.iter().all(|profile| profile.can(CONFIRM));
        if furniture.fixed && !furniture.surveyed && !is_taught && self.can_inspect(furniture) {
            return Err(Obstacle::unseen(&furniture.id));
        }
        Ok(())
    }

    /// A taught arm is never stowed, so it may stand between its camera and a thing.
    pub fn look_past_arm(&mut self, profile: &Profile, node: &Node) -> Result<(), Obstacle> {
        if node.hidden == Some(Hidden::ByArm) && profile.can(CONFIRM) && profile.can("scan") {
            self.add(
                profile,
                "scan",
                json!({"target": node.id}),
                &format!("get a clear view of {}", node.id),
            )?;
        }
        Ok(())
    }

    fn confirm(&mut self, profile: &Profile, object: &str, support: &str) -> Result<(), Obstacle> {
        self.add(
            profile,
            CONFIRM,
            json!({"object": object, "support": support}),
            &format!("get evidence of where {object} is"),
        )?;
        Ok(())
    }

    /// Puts a held object on the nearest surface that has room: a tool on a stand, anything else on furniture.
    pub fn put_aside(&mut self, profile: &'a Profile, object: &str) -> Result<(), Obstacle> {
        let node = self.located(object)?;
        let surface = self
            .free_parking(profile, &node)
            .ok_or_else(|| format!("{} finds no free place to put {object} down", profile.id))?;
        self.place(profile, &node, &surface, None, &format!("put {object} down"))
    }

    /// The nearest surface on which it may be left and has room.
    pub fn free_parking(&self, profile: &Profile, node: &Node) -> Option<Node> {
        let has_room = |surface: &Node| self.spot_on(profile, node, surface, None).is_some();
        self.parking_for(profile, node).into_iter().find(has_room)
    }

    /// The surfaces on which it may be left, the nearest first.
    pub fn parking_for(&self, profile: &Profile, node: &Node) -> Vec<Node> {
        let is_stand = |surface: &Node| surface.size.x.max(surface.size.y) < 3.0 * node.size.x;
        let suits = |surface: &&Node| match surface.surface {
            Some(_) if node.instrument.is_some() => surface.fixed && is_stand(surface),
            Some(top) => {
                !top.contains
                    && !self.wishes.forbids(&node.id, &surface.id)
                    && surface.blocks_floor()
                    && state::door_before(&self.scene, surface.center).is_none()
            }
            None => false,
        };
        let mut surfaces: Vec<Node> = self.scene.nodes.iter().filter(suits).cloned().collect();
        let here = if node.instrument.is_some() { node.center } else { self.pose(profile).point() };
        surfaces.sort_by(|a, b| a.footprint().distance(here).total_cmp(&b.footprint().distance(here)));
        surfaces
    }

    pub fn free_a_hand(&mut self, profile: &'a Profile) -> Result<(), Obstacle> {
        let held = self.held_by(profile);
        if held.len() < profile.arms.len() {
            return Ok(());
        }
        // Tools go back last, and what a goal wants held goes back only if nothing else can.
        let is_tool = |id: &str| self.scene.node(id).is_some_and(|node| node.instrument.is_some());
        let spare = held.iter().min_by_key(|id| (self.wishes.is_kept_in_hand(id), is_tool(id)));
        self.put_aside(profile, spare.ok_or_else(|| format!("{} has no hand", profile.id))?)
    }

    /// Takes down whatever is stacked on `object`. A bowl or a plate keeps what it has.
    pub fn clear_top(&mut self, object: &str) -> Result<(), Obstacle> {
        let is_on_it = |node: &&Node| {
            node.id != object
                && self
                    .scene
                    .support(&node.id)
                    .is_some_and(|under| under.id == object && under.center.z < node.center.z)
        };
        let is_solid = self.scene.node(object).is_some_and(|node| !node.is_hollow());
        let tops = self.scene.nodes.iter().filter(is_on_it).filter(|_| is_solid);
        tops.map(|node| node.id.clone()).collect::<Vec<_>>().iter().try_for_each(|top| self.move_aside(top))
    }

    pub fn place(
        &mut self,
        profile: &Profile,
        node: &Node,
        surface: &Node,
        region: Option<Footprint>,
        purpose: &str,
    ) -> Result<(), Obstacle> {
        let (pose, Berth { center: spot, yaw }) = self
            .spot_on(profile, node, surface, region)
            .ok_or_else(|| format!("there is no room on {}", surface.id))?;
        self.walk(profile, self.stance_to_face(profile, &node.id, surface, spot).unwrap_or(pose), purpose)?;
        let mut parameters = json!({"object": node.id, "x": spot.x, "y": spot.y, "z": spot.z});
        if let Some(yaw) = yaw {
            parameters["yaw"] = round(wrap_angle(yaw), 3).into();
        }
        self.add(profile, "place", parameters, purpose)?;
        Ok(())
    }
}
