//! What a task remembers beside its goals: the stage that it has passed, and how things stood when it began.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Check, Finding};
use crate::goal::{Goal, Selector, stages};
use crate::profile::Profile;
use crate::scene::Scene;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Course {
    /// The last stage that was verified.
    pub passed: u32,
    /// What each loose thing was on or in when it was first seen.
    origins: BTreeMap<String, Vec<String>>,
    /// Where the first robot faced.
    view_yaw: Option<f64>,
}

impl Course {
    /// Whether these goals would mean something else to a task that had lost its course.
    pub fn matters_to(goals: &[Goal]) -> bool {
        let depends = |goal: &Goal| {
            let mut viewed = goal.condition.predicate.clone();
            viewed.view_from(0.0);
            matches!(goal.condition.subject, Selector::Matching(_)) || viewed != goal.condition.predicate
        };
        stages(goals).len() > 1 || goals.iter().any(depends)
    }

    pub fn note(&mut self, scene: &Scene, profiles: &[Profile]) {
        self.view_yaw = self.view_yaw.or_else(|| Some(scene.robots.get(&profiles.first()?.id)?.pose.yaw));
        for node in scene.nodes.iter().filter(|node| !node.fixed && !node.missing) {
            let is_placed = || scene.support(&node.id).is_some() || !scene.holders(&node.id).is_empty();
            if !self.origins.contains_key(&node.id) && is_placed() {
                let places = scene.supports(&node.id).filter(|under| scene.rests_on(&node.id, &under.id));
                self.origins.insert(node.id.clone(), places.map(|under| under.id.clone()).collect());
            }
        }
    }

    /// The one that is being worked on.
    pub fn stage(&self, goals: &[Goal]) -> u32 {
        let stages = stages(goals);
        stages.iter().find(|stage| **stage > self.passed).or(stages.last()).copied().unwrap_or(1)
    }

    fn is_standing(&self, goal: &Goal, begun: &[Goal]) -> bool {
        begun.contains(goal) && (goal.stage > self.passed || !goal.is_superseded_among(begun))
    }

    fn begun(&self, goals: &[Goal]) -> Vec<Goal> {
        let stage = self.stage(goals);
        goals.iter().filter(|goal| goal.stage <= stage).cloned().collect()
    }

    /// The goals that must hold at the end of this stage.
    pub fn standing(&self, goals: &[Goal]) -> Vec<Goal> {
        let begun = self.begun(goals);
        let mut standing: Vec<Goal> =
            begun.iter().filter(|goal| self.is_standing(goal, &begun)).cloned().collect();
        for Goal { condition, .. } in &mut standing {
            self.view_yaw.into_iter().for_each(|yaw| condition.predicate.view_from(yaw));
            if let Selector::Matching(selection) = &mut condition.subject
                && let Some(place) = &selection.traits.place
            {
                let there = self.origins.iter().filter(|(_, places)| places.contains(place));
                selection.began_there = Some(there.map(|(id, _)| id.clone()).collect());
            }
        }
        standing
    }

    /// A check for each of `goals`, from those of the standing ones.
    pub fn all_checks(&self, goals: &[Goal], of_standing: Vec<Check>) -> Vec<Check> {
        let (begun, mut checks) = (self.begun(goals), of_standing.into_iter());
        let check = |goal: &Goal| match begun.contains(goal) {
            true if self.is_standing(goal, &begun) => checks.next(),
            true => {
                Some(Check::noted(&goal.id, Finding::Met, format!("it was verified in stage {}", goal.stage)))
            }
            false => Some(Check::noted(
                &goal.id,
                Finding::NoEvidence,
                format!("stage {} has not begun", goal.stage),
            )),
        };
        goals.iter().filter_map(check).collect()
    }
}
