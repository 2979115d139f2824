//! What a goal rests on, and which of that may have been disturbed since a camera last showed it.

use phy_workspaces::goal::{Condition, Goal};
use phy_workspaces::predicate::Subgoal;
use phy_workspaces::scene::{Node, Scene};

use super::Fresh;
use crate::coverage::sound_beside_rejects;

/// A colour has changed if a channel is off by this many times its noise.
const COLOR_NOISES: f64 = 8.0;

/// The goals that watch something: the bound ones, and those about rejects, which also keep sound items out.
pub(crate) fn watchers<'g>(goals: &'g [Goal], bound: &'g [Goal]) -> impl Iterator<Item = &'g Goal> {
    bound.iter().chain(goals.iter().filter(|goal| goal.condition.rejects_into().is_some()))
}

/// The things that a disturbance would undo one of the `watchers` by, and that a look would tell of.
pub(crate) fn watched<'s>(condition: &Condition, scene: &'s Scene) -> Vec<&'s Node> {
    if condition.rejects_into().is_some() {
        return sound_beside_rejects(condition, scene);
    }
    let Some(subject) = condition.subject.id().and_then(|id| scene.node(id)) else { return Vec::new() };
    let definition = condition.predicate.definition();
    match definition.subgoal(&subject.id, scene) {
        // What an inspection has found stays true wherever the thing goes.
        Subgoal::Look | Subgoal::Grade(_) => Vec::new(),
        Subgoal::Titrate => subject.rgb.iter().map(|_| subject).collect(),
        _ => {
            let others = definition.objects().into_iter().filter_map(|id| scene.node(id));
            [subject].into_iter().chain(others.filter(|other| !other.fixed)).collect()
        }
    }
}

/// Those of them that must be seen again before the goal counts as met.
pub(crate) fn stale<'s>(condition: &Condition, scene: &'s Scene, fresh: &Fresh) -> Vec<&'s Node> {
    // A glance in passing leaves no evidence, and yet it may have shown another colour.
    let has_changed_color = |node: &Node| {
        fresh.color(&node.id).zip(node.rgb).is_some_and(|((then, noise), now)| {
            then.iter().zip(now).any(|(then, now)| f64::from(then.abs_diff(now)) > COLOR_NOISES * noise)
        })
    };
    let mut nodes = watched(condition, scene);
    nodes.retain(|node| node.stale || condition.ph().is_some() && has_changed_color(node));
    nodes
}
