//! Finds the objects that a goal describes. The planner and the verifier must pick the same ones.

use std::cmp::Reverse;

use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::{Predicate, Subgoal};
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::selection::Selection;
use phy_workspaces::state::State;

/// The goals with ids for subjects, in their order.
///
/// A goal about every item in some state appears once for each that is known, which may be never. A goal about a
/// label or a selection keeps its subject until enough is found. What a later stage is about drops out of earlier ones.
pub(crate) fn bind(goals: &[Goal], scene: &Scene) -> Vec<Goal> {
    let mut bound: Vec<Vec<Goal>> = vec![Vec::new(); goals.len()];
    // A count takes what the others leave.
    let mut order: Vec<usize> = (0..goals.len()).collect();
    order.sort_by_key(|index| goals[*index].condition.subject.at_least().is_some());
    for index in order {
        let goal = &goals[index];
        let about = |node: &Node| Goal { condition: goal.condition.about(&node.id), ..goal.clone() };
        bound[index] = match &goal.condition.subject {
            Selector::Named(_) => vec![goal.clone()],
            Selector::Labelled(label) => {
                vec![best_labelled(label, goals, scene).map_or_else(|| goal.clone(), about)]
            }
            Selector::Every(state) => {
                scene.nodes.iter().filter(|node| state.holds(scene, &node.id)).map(about).collect()
            }
            Selector::Matching(selection) => {
                let chosen = selected(selection, goal, goals, &bound.concat(), scene);
                let is_short = chosen.len() < selection.at_least.unwrap_or(1);
                chosen.into_iter().map(about).chain(is_short.then(|| goal.clone())).collect()
            }
        };
    }
    let bound = bound.concat();
    let is_staged = goals.iter().any(|goal| goal.stage != goals[0].stage);
    bound.iter().filter(|goal| !is_staged || !goal.is_superseded_among(&bound)).cloned().collect()
}

/// Of a count, those that are furthest along and that no other goal needs, so that the choice holds from plan to plan.
fn selected<'a>(
    selection: &Selection,
    goal: &Goal,
    goals: &[Goal],
    bound: &[Goal],
    scene: &'a Scene,
) -> Vec<&'a Node> {
    let own = goal.condition.predicate.definition().objects();
    let fits = |node: &&Node| selection.includes(node, scene) && !own.contains(&node.id.as_str());
    let mut nodes: Vec<&Node> = scene.nodes.iter().filter(fits).collect();
    let Some(count) = selection.at_least else { return nodes };
    let is_rival = |other: &&Goal| {
        other.stage == goal.stage
            && other.condition.support().is_some()
            && other.condition.predicate != goal.condition.predicate
    };
    nodes.retain(|node| !node.missing);
    nodes.sort_by_cached_key(|node| {
        let is_claimed = goal.condition.support().is_some()
            && bound.iter().filter(is_rival).any(|other| other.condition.subject.is(&node.id));
        let is_moved_on =
            bound.iter().any(|other| other.stage > goal.stage && other.condition.subject.is(&node.id));
        let serves = |other: &Goal| seems_met(&other.condition.about(&node.id), scene);
        let serves_another = goals.iter().filter(is_rival).any(serves);
        (is_claimed, !serves(goal), !is_moved_on, scene.holders(&node.id).is_empty(), serves_another)
    });
    nodes.truncate(count);
    nodes
}

/// By the believed scene, whatever the evidence. What only a measurement shows does not seem so.
pub(crate) fn seems_met(condition: &Condition, scene: &Scene) -> bool {
    let Some(node) = condition.subject.id().and_then(|id| scene.node(id)) else { return false };
    let (id, holders) = (&node.id, scene.holders(&node.id));
    match condition.predicate.definition().subgoal(id, scene) {
        Subgoal::Put { support, region } => {
            scene.rests_on(id, &support) && region.is_none_or(|region| region.distance(node.center) <= 0.0)
        }
        Subgoal::Remove { from, zone } => {
            holders.is_empty()
                && from.is_none_or(|support| !scene.rests_on(id, &support))
                && zone.is_none_or(|zone| zone.distance(node.center) > 0.0)
        }
        Subgoal::Give { robot } => holders == [robot],
        Subgoal::Slide(state) | Subgoal::Grade(state) => state.holds(scene, id),
        Subgoal::Face => State::Facing.holds(scene, id),
        Subgoal::Stand => node.is_upright(),
        _ => false,
    }
}

/// The item that is furthest along, so that the choice holds from one plan to the next.
fn best_labelled<'a>(label: &str, goals: &[Goal], scene: &'a Scene) -> Option<&'a Node> {
    let subject = Selector::Labelled(label.to_owned());
    let progress = |node: &&Node| {
        let holders = scene.holders(&node.id);
        let is_so = |condition: &&Condition| match &condition.predicate {
            Predicate::Held(held) => holders.contains(&held.robot.as_str()),
            _ => condition
                .support()
                .is_some_and(|wanted| scene.support(&node.id).is_some_and(|under| under.id == wanted)),
        };
        let alike = goals.iter().map(|goal| &goal.condition).filter(|condition| condition.subject == subject);
        Reverse((alike.filter(is_so).count(), holders.len()))
    };
    let is_fit = |node: &&Node| {
        !node.fixed
            && !node.missing
            && node.class.eq_ignore_ascii_case(label)
            && !State::Defective.holds(scene, &node.id)
    };
    scene.nodes.iter().filter(is_fit).min_by_key(progress)
}
