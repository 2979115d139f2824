//! The order in which goals are taken, and the method for each kind.

use phy_workspaces::geometry::Pose;
use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::predicate::{Sighting, Subgoal};
use phy_workspaces::profile::GO_TO;
use phy_workspaces::scene::Scene;
use phy_workspaces::state::State;
use phy_workspaces::task::Finding;
use serde_json::json;

use super::draft::Draft;
use super::{Obstacle, Situation, sorting};
use crate::binding::{bind, seems_met};
use crate::verifier::check_place;

/// These are quickly planned, and may need a look that is more urgent.
pub(super) const FEW_GOALS: usize = 8;

pub(super) fn reach_goals<'a>(draft: &mut Draft<'a>, situation: &Situation<'a>) -> Result<(), Obstacle> {
    draft.clear_the_way()?;
    draft.require_coverage(situation)?;
    draft.prepare_solutions(situation)?;
    let bound = bind(situation.goals, situation.scene);
    draft.take_back_sound_items(situation, &bound)?;
    if bound.iter().all(|goal| goal.condition.subject.id().is_some()) && draft.can_carry() {
        draft.take_stacks_apart()?;
    }
    let inspections = sorting::inspections(situation, &bound);
    let mut goals: Vec<&Goal> = bound.iter().chain(&inspections).collect();
    goals.sort_by_cached_key(|goal| order(&goal.condition, &bound, situation.scene));
    draft.look_ahead(&goals)?;
    for (done, goal) in goals.iter().enumerate() {
        draft.serving = Some(goal.id.clone());
        let landmarks = goal.condition.predicate.definition().landmarks();
        if goal.condition.subject.id().iter().chain(&landmarks).any(|id| draft.has_touched(id))
            || check_place(goal, situation.scene, situation.fresh).finding != Finding::Met
        {
            draft.achieve(&goal.condition, &goals[..done], |draft| reach_goal(draft, &goal.condition))?;
            for id in landmarks {
                if !draft.has_touched(id) && Sighting::of(id, situation.scene, &situation.fresh.0).is_none() {
                    draft.inspect(id)?;
                }
            }
        }
    }
    // What was in the way may have been in its own place.
    for Goal { id, condition, .. } in goals {
        draft.serving = Some(id.clone());
        let is_lasting = condition.support().is_some() || matches!(condition.state(), Some(State::Closed));
        if draft.has_moved_blockers && is_lasting && !seems_met(condition, &draft.scene) {
            draft.achieve(condition, &[], |draft| reach_goal(draft, condition))?;
        }
    }
    draft.serving = None;
    draft.put_vessels_back()
}

impl Draft<'_> {
    /// A long plan is not drafted anew before each look, only to end at the next thing that nobody has seen.
    fn look_ahead(&mut self, goals: &[&Goal]) -> Result<(), Obstacle> {
        let is_unseen = |goal: &&Goal| {
            goal.condition.support().is_some()
                && goal.condition.subject.id().is_some_and(|id| self.located(id).is_err())
        };
        let Some(goal) =
            goals.iter().position(is_unseen).filter(|first| *first >= FEW_GOALS).map(|first| goals[first])
        else {
            return Ok(());
        };
        self.serving = Some(goal.id.clone());
        match reach_goal(&mut self.clone(), &goal.condition) {
            Err(unseen @ Obstacle::Unseen { .. }) => Err(unseen),
            _ => Ok(()),
        }
    }
}

/// No goal may undo an earlier one: rejects make room, things stand up before they move, stacks grow from below, and doors close on
/// finished work. Things go into hands, and robots to their places, last.
fn order<'a>(condition: &'a Condition, goals: &'a [Goal], scene: &Scene) -> (u8, usize) {
    // What a goal puts its subject on or by must be in its own place first.
    let base = |condition: &&Condition| -> Option<&'a Condition> {
        let objects = condition.predicate.definition().objects();
        let mut conditions = goals.iter().map(|goal| &goal.condition);
        conditions.find(|other| {
            objects.iter().any(|id| other.subject.is(id))
                && !other.predicate.definition().objects().is_empty()
        })
    };
    let subject = condition.subject.id().unwrap_or_default();
    match condition.predicate.definition().subgoal(subject, scene) {
        Subgoal::Give { .. } => (5, 0),
        Subgoal::Navigate { .. } => (6, 0),
        Subgoal::Slide(_) => (4, 0),
        Subgoal::Face => (2, 0),
        Subgoal::Stand | Subgoal::Remove { .. } => (0, 1),
        Subgoal::Fill(_) => (0, 2),
        Subgoal::Grade(_) => (3, 0),
        _ if State::Defective.holds(scene, subject) => (0, 0),
        _ => (1, std::iter::successors(Some(condition), base).take(goals.len()).skip(1).count()),
    }
}

pub(super) fn reach_goal(draft: &mut Draft<'_>, condition: &Condition) -> Result<(), Obstacle> {
    let Some(subject) = condition.subject.id() else {
        condition.support().map_or(Ok(()), |support| draft.survey_first(support))?;
        return Err(Obstacle::unmatched(condition.subject.clone()));
    };
    let (steps_before, subgoal) =
        (draft.len(), condition.predicate.definition().subgoal(subject, &draft.scene));
    match &subgoal {
        Subgoal::Titrate => return Ok(()),
        Subgoal::Find { object } => return Err(Obstacle::unseen(object)),
        Subgoal::Impossible(why) => return Err(why.clone().into()),
        Subgoal::Slide(state) if !state.holds(&draft.scene, subject) => {
            draft.slide(subject, *state).map(drop)?
        }
        Subgoal::Face => draft.face(subject)?,
        Subgoal::Stand => draft.stand(subject).and_then(|()| draft.put_down_if_held(subject))?,
        Subgoal::Fill(volume) => draft.fill(subject, *volume)?,
        Subgoal::Grade(State::Sound) if State::Defective.holds(&draft.scene, subject) => {
            return Err(format!("{subject} is defective").into());
        }
        Subgoal::Put { support: pose, .. } if draft.scene.robots.contains_key(subject) => {
            draft.add(draft.profile(subject)?, GO_TO, json!({"target": pose}), &format!("go to {pose}"))?;
        }
        Subgoal::Put { support, region } => draft.put(subject, support, *region)?,
        Subgoal::Remove { zone, .. } if !seems_met(condition, &draft.scene) => {
            draft.move_out_of(subject, *zone)?
        }
        Subgoal::Give { robot } => draft.bring(subject, draft.profile(robot)?)?,
        Subgoal::Navigate { to } => {
            let profile = draft.profile(subject)?;
            let yaw = draft.pose(profile).point().bearing_to(*to);
            draft.walk(profile, Pose::new(to.x, to.y, yaw), "go to its place")?;
            if draft.len() == steps_before {
                draft.add(profile, "observe", json!({}), "confirm its place")?;
            }
        }
        Subgoal::Slide(_) | Subgoal::Grade(_) | Subgoal::Remove { .. } | Subgoal::Look => {}
    }
    // Nothing to do but no fresh evidence, or looking is the goal.
    // The step that put it right this time round brings its own evidence.
    let is_just_done = draft.has_touched(subject)
        && matches!(subgoal, Subgoal::Slide(State::Open) | Subgoal::Face | Subgoal::Stand)
        || draft.has_just_placed(subject) && matches!(subgoal, Subgoal::Put { .. } | Subgoal::Remove { .. });
    if draft.len() == steps_before && !is_just_done {
        draft.inspect(subject)?;
    }
    Ok(())
}
