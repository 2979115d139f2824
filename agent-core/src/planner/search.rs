//! Looking for what has not been seen, one place at a time, so that the search ends as soon as it can.

use std::cmp::Reverse;

use phy_workspaces::geometry::Pose;
use phy_workspaces::goal::Selector;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Hidden, Node};
use serde_json::json;

use super::Obstacle;
use super::draft::Draft;
use crate::experience::furniture_of;

const LAST_RESORT_S: f64 = 1000.0;
/// Detections flicker, so a thing is given up only after its place has been empty for this long.
const PATIENCE_S: f64 = 3.0;
/// The wait before a second look from the same place.
const PASSING_S: f64 = 2.0;

/// Whether a look from where it was last seen would show all that there is to know of it.
fn is_in_view(node: &Node) -> bool {
    !node.blocks_floor() && node.vessel.as_ref().is_none_or(|vessel| vessel.label.is_some())
}

impl<'a> Draft<'a> {
    /// Plans a look at the most promising place. `false` if there is none left.
    pub fn search_for(&mut self, wanted: &Selector) -> Result<bool, String> {
        // A place that was looked over before something went missing may hold it now.
        let lost_s = self
            .scene
            .nodes
            .iter()
            .filter(|node| node.missing)
            .filter_map(|node| node.seen_s)
            .fold(f64::MIN, f64::max);
        let is_unsearched =
            |node: &Node| node.is_furniture() && (!node.surveyed || node.seen_s < Some(lost_s));
        let is_unread = |node: &Node| {
            let is_by_label = match wanted {
                Selector::Matching(selection) => selection.traits.label.is_some(),
                other => matches!(other, Selector::Labelled(_)),
            };
            let has_print = is_by_label && node.may_be_labelled();
            !node.missing && (has_print || node.vessel.as_ref().is_some_and(|vessel| vessel.label.is_none()))
        };
        let finds = |node: &Node| {
            furniture_of(&self.scene, node).map_or(0, |place| self.experience.finds(wanted, &place.id))
        };
        // Shelves, since things are stored there, then tables, then far labels.
        let habit = |node: &Node| match node.surface {
            Some(surface) if surface.open_yaw.is_some() => 1,
            Some(_) => 2,
            None => 3,
        };
        // Before any of those come what is wanted itself, and where earlier tasks have found it.
        let rank = |node: &Node| (!wanted.is(&node.id), Reverse(finds(node)), habit(node));
        let places = self.scene.nodes.iter().filter(|node| is_unsearched(node) || is_unread(node));
        let option = |node| Some((rank(node), self.best_viewer(node)?, node));
        let best = places.filter_map(option).min_by(|a, b| a.0.cmp(&b.0).then(a.1.0.total_cmp(&b.1.0)));
        let Some((_, (_, profile, pose), node)) = best.or_else(|| self.places_of_loss().find_map(option))
        else {
            return Ok(false);
        };
        let place = node.id.clone();
        let why = if finds(node) > 0 { ", which earlier tasks found there" } else { "" };
        let aim = if wanted.is(&place) { String::new() } else { format!(", looking for {wanted}{why}") };
        self.notes.push(format!("{} scans {place}{aim}", profile.id));
        self.sought = Some(wanted.clone());
        self.scan(profile, pose, &place, &format!("look for {wanted}")).map_err(Obstacle::into_reason)?;
        Ok(true)
    }

    /// The furniture on which something has just gone out of sight.
    fn places_of_loss(&self) -> impl Iterator<Item = &Node> {
        self.scene.nodes.iter().filter(|node| node.missing).filter_map(|lost| {
            let until_s = lost.seen_s? + PATIENCE_S;
            self.scene.nodes.iter().find(|place| {
                place.is_furniture()
                    && place.footprint().distance(lost.center) <= 0.0
                    && place.seen_s < Some(until_s)
            })
        })
    }

    pub fn can_inspect(&self, node: &Node) -> bool {
        self.best_viewer(node).is_some()
    }

    pub fn inspect(&mut self, object: &str) -> Result<(), Obstacle> {
        let node = self.located(object)?;
        let (_, profile, pose) =
            self.best_viewer(&node).ok_or_else(|| format!("no robot can get a close view of {object}"))?;
        self.scan(profile, pose, object, &format!("inspect {object}"))
    }

    /// The robot that can have a close view soonest: the seconds, the robot and its pose.
    fn best_viewer(&self, node: &Node) -> Option<(f64, &'a Profile, Pose)> {
        let view = |profile: &'a Profile| {
            let holds_it = self.held_by(profile).contains(&node.id);
            let pose = if holds_it { self.pose(profile) } else { self.stance_to_see(profile, node)? };
            // A robot that is bolted down has looked around already, so another viewpoint tells more.
            let is_old_view = !holds_it && !profile.can_walk() && !is_in_view(node);
            let is_old_view = is_old_view || !profile.can_walk() && self.needs_other_view(node);
            Some((
                self.travel_s(profile, pose.point())
                    + if is_old_view || !self.has_sight(profile, pose, node) { LAST_RESORT_S } else { 0.0 },
                profile,
                pose,
            ))
        };
        self.profiles.iter().filter_map(view).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The last look at it has shown too little, and the same look would do so again.
    pub fn needs_other_view(&self, node: &Node) -> bool {
        node.hidden == Some(Hidden::ByThing) || node.stale && self.setbacks.vain_looks_at(&node.id) > 0
    }

    /// For a robot that stays where it is. What is in the way may go by itself.
    pub fn wait_for_view(&mut self, profile: &Profile, node: &Node) -> Result<(), String> {
        if self.needs_other_view(node) && profile.can("wait") {
            self.add(
                profile,
                "wait",
                json!({"seconds": PASSING_S}),
                &format!("wait for a view of {}", node.id),
            )?;
        }
        Ok(())
    }

    pub fn scan(
        &mut self,
        profile: &'a Profile,
        pose: Pose,
        target: &str,
        purpose: &str,
    ) -> Result<(), Obstacle> {
        let (node, steps_before) = (self.located(target)?, self.len());
        self.open_up(node.center)?;
        // Whoever opened the door now stands in front of it.
        let viewer = (self.len() > steps_before).then(|| self.best_viewer(&node)).flatten();
        let (profile, pose) = viewer.map_or((profile, pose), |(_, profile, pose)| (profile, pose));
        self.walk(profile, pose, purpose)?;
        if self.len() == steps_before {
            self.wait_for_view(profile, &node)?;
        }
        self.add(profile, "scan", json!({"target": target}), purpose)?;
        Ok(())
    }
}
