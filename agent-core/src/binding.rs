//! Finds the objects that a goal describes. The planner and the verifier must pick the same ones.

use std::cmp::Reverse;

use phy_workspaces::goal::{Condition, Goal, Selector};
use phy_workspaces::predicate::Predicate;
use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::State;

/// The goals with ids for subjects, in their order.
///
/// A goal about every item in some state appears once for each that is known, which may be never.
/// A goal about a label keeps its subject until an item with that label is found.
pub(crate) fn bind(goals: &[Goal], scene: &Scene) -> Vec<Goal> {
    let bound = |goal: &Goal| -> Vec<Goal> {
        let about = |node: &Node| Goal { id: goal.id.clone(), condition: goal.condition.about(&node.id) };
        match &goal.condition.subject {
            Selector::Named(_) => vec![goal.clone()],
            Selector::Labelled(label) => {
                vec![best_labelled(label, goals, scene).map_or_else(|| goal.clone(), about)]
            }
            Selector::Every(state) => {
                scene.nodes.iter().filter(|node| state.holds(scene, &node.id)).map(about).collect()
            }
        }
    };
    goals.iter().flat_map(bound).collect()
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
