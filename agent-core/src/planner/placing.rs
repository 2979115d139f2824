//! Putting objects down: on a free spot that a hand can get to.

use phy_workspaces::geometry::{Footprint, Point, Pose};
use phy_workspaces::profile::{CONFIRM, Profile};
use phy_workspaces::scene::Node;
use phy_workspaces::state;
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;
use super::stance::{all_arms_reach, can_walk, reaches_down};

const GRID_M: f64 = 0.03;
/// Spots are tried no further than this from the point of a surface that is nearest to the robot.
const SEARCH_STEPS: i32 = 30;
/// Room for a finger beside the object, and the room beyond which more is no better.
const LEAST_ROOM_M: f64 = 0.035;
const AMPLE_ROOM_M: f64 = 0.11;

/// A robot that cannot see gets other evidence of what it can reach.
fn is_witness(profile: &Profile, pose: Pose, node: &Node) -> bool {
    profile.can(CONFIRM) && profile.may_reach(pose, node.center, None, &node.id).is_ok()
}

fn is_within(region: Option<Footprint>, point: Point) -> bool {
    region.is_none_or(|region| region.distance(point) <= 0.0)
}

impl<'a> Draft<'a> {
    /// With a `region`, the object's middle must be in that.
    pub fn put(&mut self, object: &str, support: &str, region: Option<Footprint>) -> Result<(), Obstacle> {
        if self.located(object).is_err() {
            self.survey_first(support)?;
        }
        let (node, surface) = (self.located(object)?, self.located(support)?);
        if surface.surface.is_none() {
            return Err(format!("nothing can be put on {support}").into());
        }
        let is_in_region = is_within(region, node.center);
        let lies_there = is_in_region
            && self.scene.holders(object).is_empty()
            && self.scene.surface_under(node.center).is_some_and(|(under, _)| under.id == support);
        if let Some(witness) =
            self.profiles.iter().rfind(|profile| lies_there && is_witness(profile, self.pose(profile), &node))
        {
            return self.confirm(witness, object, support);
        }
        if is_in_region && self.scene.support(object).is_some_and(|current| current.id == support) {
            return Ok(());
        }
        self.require_survey(&surface)?;
        self.open_up(surface.center)?;
        if !surface.fixed {
            self.clear_top(support)?;
        }
        let snapshot = self.clone();
        let has_spot = |profile: &Profile| snapshot.spot_on(profile, &node, &surface, region).is_some();
        let preposition = if surface.surface.is_some_and(|surface| surface.contains) { "in" } else { "on" };
        let last = self.bring_to_any(object, support, has_spot).map_err(|obstacle| match obstacle {
            Obstacle::Impossible(_) if !snapshot.profiles.iter().any(has_spot) => {
                format!("no robot finds room for {object} {preposition} {support} within its reach").into()
            }
            obstacle => obstacle,
        })?;
        // The support may have lain on the object, and so have been put aside by now.
        let surface = self.located(support)?;
        self.place(last, &node, &surface, region, &format!("put {object} {preposition} {support}"))?;
        if last.can(CONFIRM) { self.confirm(last, object, support) } else { Ok(()) }
    }

    /// Before a search, so that no robot leaves what it has found to look at where it goes.
    pub fn survey_first(&self, support: &str) -> Result<(), Obstacle> {
        self.located(support).ok().map_or(Ok(()), |surface| self.require_survey(&surface))
    }

    /// What stands there must be known before anything is put among it.
    fn require_survey(&self, surface: &Node) -> Result<(), Obstacle> {
        let below = std::iter::successors(Some(surface), |node| self.scene.support(&node.id));
        let furniture = below.take(self.scene.nodes.len()).last().unwrap_or(surface);
        if !furniture.surveyed && self.can_inspect(furniture) {
            return Err(Obstacle::unseen(&furniture.id));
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
        let is_stand = |surface: &Node| surface.size.x.max(surface.size.y) < 3.0 * node.size.x;
        let suits = |surface: &&Node| match surface.surface {
            Some(_) if node.instrument.is_some() => is_stand(surface),
            Some(_) => surface.blocks_floor() && state::door_before(&self.scene, surface.center).is_none(),
            None => false,
        };
        let mut surfaces: Vec<Node> = self.scene.nodes.iter().filter(suits).cloned().collect();
        let here = if node.instrument.is_some() { node.center } else { self.pose(profile).point() };
        surfaces.sort_by(|a, b| a.footprint().distance(here).total_cmp(&b.footprint().distance(here)));
        let surface = surfaces.iter().find(|surface| self.spot_on(profile, &node, surface, None).is_some());
        let surface =
            surface.ok_or_else(|| format!("{} finds no free place to put {object} down", profile.id))?;
        self.place(profile, &node, surface, None, &format!("put {object} down"))
    }

    pub fn free_a_hand(&mut self, profile: &'a Profile) -> Result<(), Obstacle> {
        let held = self.held_by(profile);
        if held.len() < profile.arms.len() {
            return Ok(());
        }
        // Tools go back last, and what a goal wants held goes back only if nothing else can.
        let is_tool = |id: &str| self.scene.node(id).is_some_and(|node| node.instrument.is_some());
        let spare = held.iter().min_by_key(|id| (self.kept_in_hand.contains(id), is_tool(id)));
        self.put_aside(profile, spare.ok_or_else(|| format!("{} has no hand", profile.id))?)
    }

    /// Takes down whatever is stacked on `object`.
    pub fn clear_top(&mut self, object: &str) -> Result<(), Obstacle> {
        let is_on_it = |node: &&Node| {
            node.id != object
                && self
                    .scene
                    .support(&node.id)
                    .is_some_and(|under| under.id == object && under.center.z < node.center.z)
        };
        let Some(top) = self.scene.nodes.iter().find(is_on_it).map(|node| node.id.clone()) else {
            return Ok(());
        };
        let robot = self.bring_to_any(&top, "a free place", |profile| profile.can("place"))?;
        self.put_aside(robot, &top)
    }

    pub fn place(
        &mut self,
        profile: &Profile,
        node: &Node,
        surface: &Node,
        region: Option<Footprint>,
        purpose: &str,
    ) -> Result<(), Obstacle> {
        let (pose, spot) = self
            .spot_on(profile, node, surface, region)
            .ok_or_else(|| format!("there is no room on {}", surface.id))?;
        self.walk(profile, self.stance_to_face(profile, &node.id, surface, spot).unwrap_or(pose), purpose)?;
        self.add(
            profile,
            "place",
            json!({"object": node.id, "x": spot.x, "y": spot.y, "z": spot.z}),
            purpose,
        )?;
        Ok(())
    }

    /// Where the robot stands, and where the object's middle goes.
    pub fn spot_on(
        &self,
        profile: &Profile,
        node: &Node,
        surface: &Node,
        region: Option<Footprint>,
    ) -> Option<(Pose, Point)> {
        let (area, surface_z, here) =
            (surface.footprint(), surface.surface.filter(|_| profile.can("place"))?.z, self.pose(profile));
        if !surface.fixed {
            let spot = surface.center.with_z(surface_z + node.size.z / 2.0).rounded(3);
            return Some((self.stance_to_reach(profile, spot, &node.id)?, spot)).filter(|_| region.is_none());
        }
        let is_neighbour = |other: &&Node| {
            other.id != node.id
                && !other.missing
                && (other.bottom_z() - surface_z).abs() < 0.02
                && other.id != surface.id
                && self.scene.holders(&other.id).is_empty()
        };
        let neighbours: Vec<&Node> = self.scene.nodes.iter().filter(is_neighbour).collect();
        let room = |spot: Point| {
            let gaps = neighbours.iter().map(|other| other.footprint().distance(spot) - node.size.x / 2.0);
            gaps.fold(if reaches_down(profile) { 2.0 * LEAST_ROOM_M } else { AMPLE_ROOM_M }, f64::min)
        };
        // A wide surface keeps a margin at its edges; a narrow one is used along its middle.
        let extent = area
            .half
            .map(|half| (half - node.size.x / 2.0 - if half > 0.19 { 0.07 } else { 0.015 }).max(0.0));
        let nearest = area.pose.to_local(area.nearest(region.map_or(here, |region| region.pose).point()));
        let line = |axis: usize, near: f64| {
            let steps = (-SEARCH_STEPS..=SEARCH_STEPS)
                .map(move |step| ((near / GRID_M).round() + f64::from(step)) * GRID_M);
            steps.filter(move |offset| offset.abs() <= extent[axis] + 1e-9)
        };
        let grid = line(0, nearest.x)
            .flat_map(|x| line(1, nearest.y).map(move |y| Point::new(x, y, surface_z + node.size.z / 2.0)));
        let mut spots: Vec<(f64, Point)> =
            grid.map(|spot| area.pose.to_map(spot).rounded(3)).map(|spot| (room(spot), spot)).collect();
        spots.retain(|(room, spot)| {
            *room >= LEAST_ROOM_M
                && is_within(region, *spot)
                && area.half.iter().all(|half| *half > node.size.x / 2.0)
        });
        // Behind a door, an arm has room only along the middle.
        let is_enclosed = state::door_of(&self.scene, &surface.id).is_some();
        let aside =
            |spot: Point| if is_enclosed { (area.pose.to_local(spot).y / GRID_M).round().abs() } else { 0.0 };
        spots.sort_by(|a, b| {
            b.0.total_cmp(&a.0)
                .then(aside(a.1).total_cmp(&aside(b.1)))
                .then(self.awkwardness(profile, a.1).total_cmp(&self.awkwardness(profile, b.1)))
        });
        let stance = |spot: Point| match can_walk(profile) {
            true => self.stance_to_reach(profile, spot, &node.id),
            // A tool's own stand need only be within reach of the hand that took it, and so need a spot under one hand.
            false if node.instrument.is_some() || reaches_down(profile) => {
                self.stance_to_reach(profile, spot, &node.id)
            }
            false => Some(here).filter(|_| {
                all_arms_reach(profile, here, spot) && self.has_room_for_hand(here, spot, &node.id)
            }),
        };
        let tries = if can_walk(profile) { 40 } else { usize::MAX };
        spots.into_iter().take(tries).find_map(|(_, spot)| Some((stance(spot)?, spot)))
    }

    /// How far a spot is from where the robot works best.
    fn awkwardness(&self, profile: &Profile, spot: Point) -> f64 {
        let ahead = profile
            .arms
            .first()
            .map_or(0.0, |arm| arm.reach_m[1] * if reaches_down(profile) { 0.5 } else { 0.7 });
        self.pose(profile).to_map(Point::new(ahead, 0.0, 0.0)).ground_distance(spot)
    }
}
