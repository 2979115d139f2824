//! A* over the actions that drivers declare, for a goal that no method reaches from where things stand.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::predicate::Subgoal;
use phy_workspaces::scene::Scene;

use super::Obstacle;
use super::draft::Draft;
use super::grounding::groundings;
use super::spots::is_roomy;
use crate::binding::seems_met;

/// The actions that one search may try. A count, so that plans do not depend on the machine.
const MAX_TRIALS: usize = 40_000;

impl Draft<'_> {
    /// By the goal's `method` if that will do. Otherwise by declared actions, and the method after them if need be.
    /// Those of the `earlier` goals that hold now hold afterwards too.
    pub fn achieve(
        &mut self,
        condition: &Condition,
        earlier: &[&Goal],
        method: impl Fn(&mut Self) -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        if self.profiles.iter().all(|profile| profile.own_actions().next().is_none()) {
            return method(self);
        }
        let start = self.clone();
        let why = match method(self) {
            Err(Obstacle::Impossible(why)) => why,
            done_or_unseen => return done_or_unseen,
        };
        let kept = earlier.iter().map(|goal| &goal.condition).filter(|it| seems_met(it, &start.scene));
        let aim = Aim { condition, kept: kept.collect() };
        *self = aim.search(start, &method).map_err(|refusal| match refusal {
            Some(refusal) => format!("no declared actions lead to {condition}: {refusal}"),
            None => why,
        })?;
        Ok(())
    }
}

struct Aim<'g> {
    condition: &'g Condition,
    kept: Vec<&'g Condition>,
}

impl Aim<'_> {
    /// If there is no plan, why the action that would have met the goal was refused where it came nearest.
    fn search<'a>(
        &self,
        start: Draft<'a>,
        method: &impl Fn(&mut Draft<'a>) -> Result<(), Obstacle>,
    ) -> Result<Draft<'a>, Option<String>> {
        let (purpose, steps_before) = (format!("get {}", self.condition), start.len());
        let (mut seen, mut trials, mut refusals) = (BTreeSet::from([state_key(&start.scene)]), 0, Vec::new());
        // A waiting state is kept as the action that leads to it, since a draft holds a whole scene.
        let (mut open, mut moves) = (BinaryHeap::<Reverse<(usize, usize, usize)>>::new(), Vec::new());
        let mut current = Some(start);
        while let Some(draft) = current.map(Rc::new) {
            if draft.len() > steps_before {
                let mut finished = Draft::clone(&draft);
                if (self.is_met(&draft.scene) || method(&mut finished).is_ok())
                    && self.undone(&finished.scene) == 0
                {
                    return Ok(finished);
                }
            }
            for action in groundings(&draft, self.condition).take(MAX_TRIALS - trials) {
                trials += 1;
                match action.applied_to(&draft, &purpose) {
                    Ok(next) if seen.insert(state_key(&next.scene)) => {
                        let left = self.steps_left(&next.scene);
                        open.push(Reverse((next.len() + left, left, moves.len())));
                        moves.push((Rc::clone(&draft), action));
                    }
                    Err(why) if action.meets(self.condition) => {
                        refusals.push((self.steps_left(&draft.scene), why))
                    }
                    _ => {}
                }
            }
            if trials == MAX_TRIALS {
                refusals.push((usize::MAX, format!("none was found in {MAX_TRIALS} trials")));
                break;
            }
            let best = open.pop().map(|Reverse((.., index))| &moves[index]);
            current = best.and_then(|(from, action)| action.applied_to(from, &purpose).ok());
        }
        Err(refusals.into_iter().min_by_key(|(left, _)| *left).map(|(_, why)| why))
    }

    fn is_met(&self, scene: &Scene) -> bool {
        let Some(subject) = self.condition.subject.id() else { return false };
        match self.condition.predicate.definition().subgoal(subject, scene) {
            Subgoal::Fill(wanted) => {
                scene.node(subject).and_then(|node| node.vessel.as_ref()).is_some_and(|vessel| {
                    (vessel.volume_ml - wanted.target_ml).abs() < wanted.tolerance_ml / 3.0
                })
            }
            _ => seems_met(self.condition, scene),
        }
    }

    fn undone(&self, scene: &Scene) -> usize {
        self.kept.iter().filter(|condition| !seems_met(condition, scene)).count()
    }

    /// Two for each thing that is in the way or out of its place, less one for each of those that is in a hand.
    fn steps_left(&self, scene: &Scene) -> usize {
        let unmet = self.kept.iter().filter(|it| !seems_met(it, scene)).copied();
        let mut to_move = BTreeSet::new();
        for condition in unmet.chain((!self.is_met(scene)).then_some(self.condition)) {
            let Some(node) = condition.subject.id().and_then(|id| scene.node(id)) else { continue };
            let top = condition
                .support()
                .and_then(|id| scene.node(id))
                .filter(|it| !it.fixed && !is_roomy(it, node));
            to_move.insert(node.id.clone());
            to_move.extend(top.into_iter().chain([node]).flat_map(|it| scene.riders(&it.id)));
        }
        let held: Vec<&String> = scene.robots.values().flat_map(|robot| robot.holding.values()).collect();
        2 * to_move.iter().filter(|id| !held.contains(id)).count() + held.len()
    }
}

/// Equal for scenes in which the same actions apply, but for where on its support a thing lies.
fn state_key(scene: &Scene) -> u64 {
    let mut hasher = DefaultHasher::new();
    let hundredths = |value: f64| (value * 100.0).round() as i64;
    for node in &scene.nodes {
        let volume = node.vessel.as_ref().map(|it| (hundredths(it.volume_ml), it.needs_mixing));
        let states: Vec<&str> = scene.states_of(&node.id).map(|state| state.word()).collect();
        let support = scene.support_edge(&node.id).map(|edge| &edge.target);
        (support, &node.flags, node.attitude.is_some(), volume, states).hash(&mut hasher);
    }
    for robot in scene.robots.values() {
        (&robot.holding, [robot.pose.x, robot.pose.y].map(hundredths)).hash(&mut hasher);
    }
    hasher.finish()
}
