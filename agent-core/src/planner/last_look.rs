//! The last look before a verdict, at what may have been disturbed while other work went on.

use phy_workspaces::goal::Goal;
use phy_workspaces::predicate::Subgoal;
use phy_workspaces::profile::Profile;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::door_of;
use phy_workspaces::task::Finding;
use serde_json::json;

use super::draft::Draft;
use super::methods::reach_goal;
use super::{Obstacle, Plan, Situation, draft_for};
use crate::binding::bind;
use crate::verifier::{check_place, staleness};

/// At one thing, before one verdict. They outlast anything that passes by itself.
pub(crate) const MAX_LOOKS: usize = 4;

/// In the order in which they are run. Moving a door is work, so all that needs one moved comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Errand {
    LookInside,
    RestoreDoor,
    Look,
    WalkBack,
}

/// What a look may undo on its way: how a door stands, and where a robot does.
fn restoring(goal: &Goal, scene: &Scene) -> Option<Errand> {
    match goal.condition.predicate.definition().subgoal(goal.condition.subject.id()?, scene) {
        Subgoal::Slide(_) => Some(Errand::RestoreDoor),
        Subgoal::Navigate { .. } => Some(Errand::WalkBack),
        _ => None,
    }
}

fn is_met(goal: &Goal, situation: &Situation<'_>) -> bool {
    check_place(goal, situation.scene, situation.fresh).finding == Finding::Met
}

fn has_door_before(node: &Node, scene: &Scene) -> bool {
    let mut around = scene.nodes.iter().filter(|it| it.fixed && it.covers(node.center));
    !node.fixed && around.any(|it| door_of(scene, &it.id).is_some())
}

/// The goals that hold now, and that a look may undo.
pub(crate) fn at_stake(situation: &Situation<'_>) -> Vec<Goal> {
    let mut goals = bind(situation.goals, situation.scene);
    goals.retain(|goal| restoring(goal, situation.scene).is_some() && is_met(goal, situation));
    goals
}

/// The next errand and the ref that it is about. One at a time, since a look shows more than it is meant for.
pub(crate) fn next(situation: &Situation<'_>, at_stake: &[Goal]) -> Option<(String, Plan)> {
    let Situation { scene, fresh, setbacks, .. } = *situation;
    let bound = bind(situation.goals, scene);
    let stale = staleness::watchers(situation.goals, &bound).flat_map(|goal| {
        let mut nodes = staleness::stale(&goal.condition, scene, fresh);
        nodes.retain(|node| !node.missing);
        // Detections flicker, so what one of these looks has lost gets one more.
        let is_just_lost = |node: &&Node| node.missing && setbacks.last_looks_at(&node.id) == 1;
        nodes.extend(staleness::watched(&goal.condition, scene).into_iter().filter(is_just_lost));
        nodes.into_iter().map(move |node| {
            let errand = if has_door_before(node, scene) { Errand::LookInside } else { Errand::Look };
            (errand, node.id.as_str(), goal)
        })
    });
    let undone = at_stake.iter().filter(|goal| !is_met(goal, situation));
    let undone =
        undone.filter_map(|goal| Some((restoring(goal, scene)?, goal.condition.subject.id()?, goal)));
    let mut errands: Vec<_> =
        stale.chain(undone).filter(|(_, id, _)| setbacks.last_looks_at(id) < MAX_LOOKS).collect();
    errands.sort_by(|a, b| a.0.cmp(&b.0));
    errands.into_iter().find_map(|(errand, id, goal)| {
        let mut draft = Draft::new(situation);
        draft.serving = Some(goal.id.clone());
        draft.may_displace = true;
        match errand {
            Errand::LookInside | Errand::Look => draft.look_again_at(id).ok()?,
            Errand::RestoreDoor | Errand::WalkBack => reach_goal(&mut draft, &goal.condition).ok()?,
        }
        Some((id.to_owned(), draft.into_plan(true)))
    })
}

/// The whole plan with its last look, for sessions, which nobody plans for again.
pub(crate) fn planned_ahead(situation: &Situation<'_>) -> Option<Plan> {
    let mut draft = draft_for(situation).ok()?;
    let (scene, bound) = (draft.scene.clone(), bind(situation.goals, situation.scene));
    let last = draft.last_robot()?;
    let is_out_of_view = |node: &&Node| {
        let is_near = last.camera.is_some_and(|camera| {
            draft.pose(last).point().with_z(camera.height_m).distance(node.center) < camera.reading_range_m
        });
        let is_safe = has_door_before(node, &scene) || !scene.holders(&node.id).is_empty();
        !(is_safe || is_near && draft.has_sight(last, draft.pose(last), node))
    };
    let watchers = staleness::watchers(situation.goals, &bound);
    let watched = watchers.flat_map(|goal| staleness::watched(&goal.condition, &scene));
    let mut unseen: Vec<&str> =
        watched.filter(is_out_of_view).filter(|it| draft.can_inspect(it)).map(|it| &*it.id).collect();
    unseen.sort_unstable();
    unseen.dedup();
    if !unseen.is_empty() {
        for robot in situation.profiles {
            situation.profiles.iter().for_each(|other| draft.hold_back(robot, other));
        }
        draft.add(last, "observe", json!({}), "take a last look").ok()?;
        unseen.into_iter().try_for_each(|id| draft.inspect(id)).ok()?;
        let mut walks = bound.iter().filter(|goal| restoring(goal, &scene) == Some(Errand::WalkBack));
        walks.try_for_each(|goal| reach_goal(&mut draft, &goal.condition)).ok()?;
    }
    Some(draft.into_plan(false))
}

impl Draft<'_> {
    /// What no robot can get close to may still show from where they are.
    fn look_again_at(&mut self, id: &str) -> Result<(), Obstacle> {
        self.notes.push(format!("{id} may have been disturbed meanwhile, so it is looked at again"));
        let (node, mut close) =
            (self.scene.node(id).cloned().ok_or_else(|| Obstacle::unseen(id))?, self.clone());
        let last_place =
            self.scene.nodes.iter().find(|it| node.missing && it.is_furniture() && it.covers(node.center));
        if close.inspect(last_place.map_or(id, |place| &place.id)).is_ok() {
            *self = close;
            return Ok(());
        }
        let can_look = |profile: &&Profile| profile.camera.is_some() && profile.can("observe");
        for profile in self.profiles.iter().filter(can_look) {
            self.wait_for_view(profile, &node)?;
            self.add(profile, "observe", json!({}), &format!("see {id} again"))?;
        }
        Ok(())
    }
}
